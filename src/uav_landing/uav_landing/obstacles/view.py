"""A depth image, pooled to the nearest return in each block and placed in odom."""

from functools import cached_property

import cv2
import numpy as np

from imm_tracker.depth import in_metres, pixel_sigma
from uav_common.camera import CameraModel
from uav_common.geometry import Pose
from uav_common.stamped import Image

POOLED_WIDTH = 80  # About a degree a block, which is twice the odometry's attitude error.
_MAX_POOLING = 4  # The least of more pixels would be mostly noise, so larger images are thinned.
_MARGIN, _MARGIN_SIGMAS = 0.1, 1.5  # Short of a return, what may still be its surface.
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
        self.focal = camera.matrix.diagonal()[:2] * scale
        self.centre = (camera.matrix[:2, 2] + 0.5) * scale  # From the first block's corner.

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
        self.depth = np.where(self.valid, pooled, depth_range).astype(np.float32)
        self.sigma = pixel_sigma(self.depth)
        self.directions = lens.rays @ pose.rotation.T.astype(np.float32)
        self.points = pose.position + self.directions * self.depth[..., None]
        # What lies beside a ray may be on it, for all that the attitude is known.
        nearest = cv2.erode(self.depth, AROUND)
        self.free_depth = nearest - _MARGIN - _MARGIN_SIGMAS * pixel_sigma(nearest)

    def sees_through(self, points: np.ndarray) -> np.ndarray:
        """Whether each point lies where this view shows only air."""
        blocks, depths, inside = self.locate(points)
        return inside & (depths < self.free_depth.take(blocks))

    def locate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each point's block, its depth, and whether it is in the image at all."""
        x, y, z = self.pose.rotation.T @ (points.T - self.pose.position[:, None])
        scale, (rows, columns) = 1 / np.maximum(z, 1e-3), self.depth.shape
        column = x * scale * self.lens.focal[0] + self.lens.centre[0]
        row = y * scale * self.lens.focal[1] + self.lens.centre[1]
        inside = (z > 0.3) & (column >= 1) & (column < columns - 1) & (row >= 1) & (row < rows - 1)
        blocks = (row * inside).astype(int) * columns + (column * inside).astype(int)
        return blocks, z, inside


def _pooled(pixels: np.ndarray, side: int) -> np.ndarray:
    """Return the least return of each block in metres, or 0 where it has none."""
    if pixels.dtype != np.uint16:
        pixels = np.minimum(1000 * in_metres(pixels), 65535).round().astype(np.uint16)
    # Less one, a hole wraps round to the furthest depth of all.
    nearest = cv2.erode(pixels - np.uint16(1), np.ones((side, side), np.uint8), anchor=(0, 0))
    return in_metres(nearest[::side, ::side] + np.uint16(1))
