"""The flat polygon to be surveyed, on the ground or on a wall."""

import numpy as np
import shapely

from uav_common.errors import InputError
from uav_common.geometry import Pose, norm

MAX_CORNERS, MAX_SIDE = 100, 2000.0
MIN_SIZE = 0.1  # Square metres.
FLOOR_COSINE = 0.7  # Anything steeper than 45 degrees is a wall.
_MAX_WARP, _MAX_WARP_SHARE = 0.3, 0.02
_SNAP = 0.03  # Sine of a tilt that is more likely the odometry's than the surface's.


def plane_frame(point: np.ndarray, normal: np.ndarray) -> Pose:
    """With z along the normal. On a floor x is east, and on a wall it is level and y is up."""
    if abs(normal[2]) > FLOOR_COSINE:
        normal = normal * (norm(normal[:2]) > _SNAP, norm(normal[:2]) > _SNAP, 1)
        x = np.cross((0, 1, 0), normal)
    else:
        normal = normal * (1, 1, abs(normal[2]) > _SNAP)
        x = np.cross((0, 0, 1), normal)
    x, z = x / norm(x), normal / norm(normal)
    return Pose(point, np.column_stack([x, np.cross(z, x), z]))


class Area:
    """`outline` is in the x and y of `frame`, whose z is up, or toward `viewpoint` on a wall."""

    def __init__(self, corners: np.ndarray, viewpoint: np.ndarray | None = None) -> None:
        self.corners = corners = np.asarray(corners, float).reshape(-1, 3)
        if not (3 <= len(corners) <= MAX_CORNERS and np.isfinite(corners).all()):
            raise InputError(f"a survey area needs 3 to {MAX_CORNERS} finite corners")
        if (side := np.ptp(corners, axis=0).max()) > MAX_SIDE:
            raise InputError(
                f"a survey area may be {MAX_SIDE:g} m across at most; is it in metres?"
            )
        middle = corners.mean(axis=0)
        normal = np.linalg.svd(corners - middle)[2][2]
        if np.abs((corners - middle) @ normal).max() > _MAX_WARP + _MAX_WARP_SHARE * side:
            raise InputError("the survey area's corners are not in one plane")
        self.is_floor = bool(abs(normal[2]) > FLOOR_COSINE)
        outward = np.array([0, 0, 1]) if self.is_floor or viewpoint is None else viewpoint - middle
        self.frame = plane_frame(middle, normal if normal @ outward >= 0 else -normal)
        self.outline = shapely.Polygon(self.frame.inverse().apply(corners)[:, :2])
        if not self.outline.is_valid or self.outline.area < MIN_SIZE:
            raise InputError(
                "the survey area crosses itself or is empty; list its corners in order"
            )

    @property
    def normal(self) -> np.ndarray:
        return self.frame.rotation[:, 2]

    def holds(self, points: np.ndarray, margin: float) -> np.ndarray:
        """Whether each point is over it, or within the margin of that."""
        x, y, _ = self.frame.inverse().apply(points).T
        return shapely.contains_xy(self.outline.buffer(margin), x, y)
