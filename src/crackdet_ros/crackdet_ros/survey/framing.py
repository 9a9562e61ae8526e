"""Where a photo was taken from, and what part of which surface it shows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crackdet_ros.survey.planes import MASK_SIZE, Plane
from uav_common.camera import CameraModel
from uav_common.geometry import Pose, norm

EDGE_PX = 12  # Nearer to a photo's edge, a crack has no surface beside it to be measured against.
_HARMLESS_BLUR_PX = 2.0


@dataclass(frozen=True)
class Framing:
    """Points are in odom, as the odometry had it."""

    stamp_ns: int
    camera: CameraModel
    pose: Pose
    plane: Plane
    mask: np.ndarray  # The cells that count.
    smear_px: np.ndarray  # How far the picture moved during the exposure.

    def place(self, pixels: np.ndarray) -> np.ndarray:
        if not len(pixels):
            return np.zeros((0, 3))
        return self.pose.apply(self.plane.meet(self.camera.rays(pixels.astype(float))))

    def counts(self, pixels: np.ndarray) -> np.ndarray:
        """Whether each pixel shows the surface."""
        size = np.array(self.camera.size_px)
        inside = ((pixels > EDGE_PX) & (pixels < size - EDGE_PX)).all(axis=1)
        columns, rows = (pixels * inside[:, None] / size * MASK_SIZE).astype(int).T
        return inside & self.mask[rows, columns]

    def cell_centres(self) -> np.ndarray:
        cells = np.indices(self.mask.shape)[::-1].reshape(2, -1).T + 0.5
        return self.place(cells / MASK_SIZE * self.camera.size_px)

    @cached_property
    def centre(self) -> np.ndarray:
        return self.pose.apply(self.plane.meet(np.array([0, 0, 1.0])))

    @property
    def normal(self) -> np.ndarray:
        return self.pose.rotation @ self.plane.normal

    @property
    def metres_per_px(self) -> float:
        return 1 / float(self.plane.vector[2]) / self.camera.focal_px

    @cached_property
    def grain(self) -> float:
        """The finest detail that it holds, in metres."""
        return self.metres_per_px * max(1, norm(self.smear_px) / _HARMLESS_BLUR_PX)
