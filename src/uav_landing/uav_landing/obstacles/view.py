"""A depth image, pooled to the nearest return in each block and placed in odom."""

from functools import cached_property

import cv2
import numpy as np

from uav_common.camera import CameraModel
from uav_common.depth import in_metres, pixel_sigma
from uav_common.geometry import Pose
from uav_common.stamped import Image

POOLED_WIDTH = 80  # About a degree a block, which is twice the odometry's attitude error.
_MAX_POOLING = 4  # The least of more pixels would be mostly noise, so larger images are thinned.
_MARGIN, _MARGIN_SIGMAS = 0.1, 1.5  # Short of a return, what may still be its surface.
_NEAREST = 0.3
_REMAP = 32000  # The most that OpenCV looks up at once.
AROUND = np.ones((3, 3), np.uint8)


class Lens:
    """The rays of an image of this shape, at any resolution of its calibration."""

    def __init__(self, camera: CameraModel, shape: tuple[int, ...]) -> None:
        self.camera, self.shape = camera, shape
        self.stride = max(1, round(shape[1] / POOLED_WIDTH / _MAX_POOLING))
        self.pooling = max(1, round(shape[1] / POOLED_WIDTH / self.stride))
        self.block = self.stride * self.pooling
        self.rays = self._rays(self.block, (self.block - self.stride) / 2)
        scale = shape[1] / camera.size_px[0] / self.block
        self.matrix = np.diag([scale, scale, 1]) @ camera.matrix  # In blocks.
        self.matrix[:2, 2] += (scale - 1) / 2

    @cached_property
    def fine_rays(self) -> np.ndarray:
        """For the pixels that are pooled."""
        return self._rays(self.stride, 0)[
            tuple(slice(n * self.pooling) for n in self.rays.shape[:2])
        ]

    def _rays(self, step: int, first: float) -> np.ndarray:
        rows, columns = (first + step * np.arange(side // step) for side in self.shape)
        pixels = np.dstack(np.meshgrid(columns, rows)) + 0.5
        rays = self.camera.rays(pixels * self.camera.size_px[0] / self.shape[1] - 0.5)
        return rays.reshape(len(rows), len(columns), 3).astype(np.float32)


class View:
    """Pooling by the minimum keeps a pole that is one pixel wide, and fills small holes."""

    def __init__(self, image: Image, lens: Lens, pose: Pose, depth_range: float) -> None:
        self.stamp_ns, self.lens, self.pose = image.stamp_ns, lens, pose
        rows, columns = (side * lens.block for side in lens.rays.shape[:2])
        self.pixels = image.pixels[: rows : lens.stride, : columns : lens.stride]
        pooled = _pooled(self.pixels, lens.pooling)
        self.valid = (pooled > 0) & (pooled < depth_range)
        self.depth = np.where(self.valid, pooled, np.float32(depth_range))
        self.sigma = pixel_sigma(self.depth)
        self.directions = cv2.transform(lens.rays, pose.rotation)
        offsets = cv2.multiply(lens.rays, cv2.merge([self.depth] * 3), dtype=cv2.CV_64F)
        self.points = cv2.transform(offsets, np.column_stack([pose.rotation, pose.position]))
        # What lies beside a ray may be on it, for all that the attitude is known.
        nearest = cv2.erode(self.depth, AROUND)
        self.free_depth = nearest - _MARGIN - _MARGIN_SIGMAS * pixel_sigma(nearest)
        self._free_inside = cv2.copyMakeBorder(
            self.free_depth[1:-1, 1:-1], 1, 1, 1, 1, cv2.BORDER_CONSTANT
        )
        turn = lens.matrix @ pose.rotation.T
        self._projection = np.column_stack([turn, -turn @ pose.position])

    def points_of(self, mask: np.ndarray) -> np.ndarray:
        """Several times as fast as indexing with the mask."""
        return self.points.reshape(-1, 3).compress(mask.ravel(), axis=0)

    def sees_through(self, points: np.ndarray) -> np.ndarray:
        """Whether each point lies where this view shows only air."""
        columns, rows, depths = self._project(points).astype(np.float32)[:, None]
        free = np.empty_like(depths)
        for start in range(0, len(points), _REMAP):
            part = np.s_[:, start : start + _REMAP]
            free[part] = cv2.remap(self._free_inside, columns[part], rows[part], cv2.INTER_NEAREST)
        return ((depths > _NEAREST) & (depths < free))[0]

    def frames(self, points: np.ndarray) -> np.ndarray:
        """Whether each point is in the image."""
        seen, limits = self._project(points), np.array(self.depth.shape[::-1])[:, None] - 1.5
        return (seen[2] > _NEAREST) & ((seen[:2] >= 0.5) & (seen[:2] < limits)).all(axis=0)

    def _project(self, points: np.ndarray) -> np.ndarray:
        """Return the columns and rows in blocks, and the depths."""
        seen = self._projection[:, :3] @ points.T
        seen += self._projection[:, 3:]
        seen[:2] /= np.maximum(seen[2], _NEAREST)
        return seen


def _pooled(pixels: np.ndarray, side: int) -> np.ndarray:
    """Return the least return of each block in metres, or 0 where it has none."""
    if pixels.dtype != np.uint16:
        pixels = np.minimum(1000 * in_metres(pixels), 65535).round().astype(np.uint16)
    # Less one, a hole wraps round to the furthest depth of all.
    nearest = cv2.erode(pixels - np.uint16(1), np.ones((side, side), np.uint8), anchor=(0, 0))
    return (nearest[::side, ::side] + np.uint16(1)) * np.float32(0.001)
