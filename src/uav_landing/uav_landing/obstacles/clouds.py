"""A view's points at full resolution, without what moves, for a SLAM."""

from dataclasses import dataclass

import cv2
import numpy as np

from uav_common.depth import in_metres, pixel_sigma
from uav_common.stamped import Cloud
from uav_landing.obstacles.ground import THICKNESS, Ground
from uav_landing.obstacles.view import AROUND, View

_SAME_THING, _SAME_THING_SIGMAS = 0.5, 5  # In depth, behind the nearest return of a moving block.
_FAR_AWAY = np.float32(1e3)


@dataclass(frozen=True)
class SortedView:
    view: View
    moving: np.ndarray  # For each block.
    ground: Ground
    looks_ahead: bool

    def sorted_pixels(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each pixel's point in the optical frame, if it stands, and if it is ground."""
        view, depth = self.view, in_metres(self.view.pixels).astype(np.float32)
        points, sigma = view.lens.fine_rays * depth[..., None], pixel_sigma(depth)
        up = (self.ground.normal @ view.pose.rotation).astype(np.float32)
        heights = points @ up + float(self.ground.height_of(view.pose.position))
        is_ground = heights < THICKNESS / 2 + sigma
        # A block holds an object's edge and what lies behind it, and only depth tells them apart.
        front = cv2.erode(np.where(self.moving, view.depth, _FAR_AWAY), AROUND)
        front = cv2.resize(front, depth.shape[::-1], interpolation=cv2.INTER_NEAREST)
        moves = np.abs(depth - front) < _SAME_THING + _SAME_THING_SIGMAS * sigma
        return points, (depth > 0) & (is_ground | ~moves), is_ground

    def static_cloud(self, with_ground: bool = True) -> Cloud:
        points, stands, is_ground = self.sorted_pixels()
        kept = stands if with_ground else stands & ~is_ground
        return Cloud(self.view.stamp_ns, points[kept], self.view.lens.camera.frame)
