"""Depth as another camera would see it."""

import numpy as np

from uav_common.camera import CameraModel
from uav_common.depth import in_metres
from uav_common.geometry import Pose

WIDTH_PX = 160  # Enough for a range, and coarse enough to leave few holes.


def registered(
    depth: np.ndarray, source: CameraModel, target: CameraModel, target_from_source: Pose
) -> np.ndarray:
    """Return metres, in the target's shape at a low resolution. The nearest surface wins."""
    step, scale = max(1, depth.shape[1] // WIDTH_PX), source.size_px[0] / depth.shape[1]
    metres = in_metres(depth[::step, ::step])
    rows, columns = np.nonzero(metres)
    width = int(min(WIDTH_PX, target.size_px[0] * source.focal_px / target.focal_px / step / scale))
    small = target.resized((width, round(width * target.size_px[1] / target.size_px[0])))
    result = np.zeros(small.size_px[::-1], np.float32)
    if len(rows):
        rays = source.rays((step * np.column_stack([columns, rows]) + 0.5) * scale - 0.5)
        points = target_from_source.apply(rays * metres[rows, columns, None])
        points = points[np.argsort(-points[:, 2])][: (points[:, 2] > 0.01).sum()]
        pixels = np.rint(small.project(points)).astype(int)
        inside = ((pixels >= 0) & (pixels < small.size_px)).all(axis=1)
        result[pixels[inside, 1], pixels[inside, 0]] = points[inside, 2]
    return result
