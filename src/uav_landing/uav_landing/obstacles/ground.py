"""The ground, as the lowest broad and nearly level plane in a view."""

from dataclasses import dataclass
from math import hypot

import numpy as np

from uav_landing.obstacles.view import View

THICKNESS = 0.2  # Kerbs and grass are ground.
MAX_SLOPE = 0.3
_MAX_FITS = 4
_MIN_POINTS, _MIN_SHARE = 25, 0.06
_MIN_SPREAD = 0.15  # In its narrower direction, so that a slice of a wall does not count.


@dataclass(frozen=True)
class Ground:
    point: np.ndarray
    normal: np.ndarray  # Its z is 1.

    def height_of(self, points: np.ndarray) -> np.ndarray:
        heights = points.reshape(-1, 3) @ self.normal - self.point @ self.normal
        return heights.reshape(points.shape[:-1])

    def holds(self, view: View) -> np.ndarray:
        """Which blocks show the ground, or something lower."""
        noise = 1.5 * view.sigma * np.abs(view.directions[..., 2])
        return view.valid & (self.height_of(view.points) < THICKNESS + noise)

    def hits_within(self, view: View, depth: float) -> np.ndarray:
        """Which rays must meet something within this depth, if only the ground."""
        falls = view.directions.reshape(-1, 3) @ self.normal.astype(np.float32)
        return falls.reshape(view.depth.shape) < -self.height_of(view.pose.position) / depth


def fit_ground(view: View) -> Ground | None:
    points = view.points[::2, ::2].reshape(-1, 3).compress(view.valid[::2, ::2].ravel(), axis=0)
    heights, enough = np.sort(points[:, 2]), max(_MIN_POINTS, int(_MIN_SHARE * len(points)))
    dense = np.flatnonzero(heights[enough:] - heights[: len(heights[enough:])] < THICKNESS)
    if not len(dense) or heights[dense[0]] > view.pose.position[2] - THICKNESS:
        return None
    ground = Ground(np.array([0, 0, heights[dense[0] + enough // 2]]), np.array([0, 0, 1.0]))
    count = 0
    for _ in range(_MAX_FITS):  # Each fit reaches further along a slope.
        near = points.T.compress(np.abs(ground.height_of(points)) < THICKNESS, axis=1)
        if count and near.shape[1] < 1.05 * count:
            break
        if (count := near.shape[1]) < _MIN_POINTS:
            return None
        middle = near.sum(axis=1) / count
        offsets = near - middle[:, None]
        (xx, xy, xz), (_, yy, yz), _ = (offsets @ offsets.T / count).tolist()
        if (xx + yy) / 2 - hypot((xx - yy) / 2, xy) < _MIN_SPREAD**2:
            return None
        slope = np.array([xz * yy - yz * xy, yz * xx - xz * xy]) / (xx * yy - xy**2)
        ground = Ground(middle, np.append(-slope, 1))
    return ground if hypot(*ground.normal[:2]) < MAX_SLOPE else None
