"""Depth images cast from the world's exact shapes."""

from collections.abc import Iterable

import numpy as np

from uav_common.camera import CameraModel
from uav_common.geometry import Pose
from uav_sim.solids import Solid

_NEAR = 0.02
_EDGES = np.array([(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]).T


class DepthCaster:
    def __init__(self, camera: CameraModel, size_px: tuple[int, int]) -> None:
        self._camera = CameraModel.pinhole(camera.frame, size_px, camera.horizontal_fov)
        pixels = np.mgrid[: size_px[1], : size_px[0]][::-1].reshape(2, -1).T.astype(float)
        rays = self._camera.rays(pixels).T.reshape(3, *size_px[::-1])
        self._rays = np.ascontiguousarray(rays, np.float32)

    def cast(self, camera: Pose, solids: Iterable[Solid]) -> np.ndarray:
        """Return the depth of the ground and the solids, in metres."""
        fall = np.tensordot(-camera.rotation[2].astype(np.float32), self._rays, 1)
        depth = float(camera.position[2]) / np.maximum(fall, 1e-6)
        camera_from_world = camera.inverse()
        for solid in solids:
            rows, columns = self._window(camera_from_world.apply(solid.corners()))
            if (patch := depth[rows, columns]).size:
                np.minimum(patch, solid.hits(camera, self._rays[:, rows, columns]), out=patch)
        return depth

    def _window(self, corners: np.ndarray) -> tuple[slice, slice]:
        """The rows and columns that hold the part of a box that is ahead of the camera."""
        ahead = corners[:, 2] > _NEAR
        if not ahead.any():
            return slice(0), slice(0)
        first, second = corners[_EDGES[:, ahead[_EDGES[0]] != ahead[_EDGES[1]]]]
        cuts = first + (second - first) * (_NEAR - first[:, 2:]) / (second - first)[:, 2:]
        points = np.vstack([corners[ahead], cuts]) @ self._camera.matrix.T
        pixels = np.clip(points[:, 1::-1] / points[:, 2:] + 1, 0, self._rays.shape[1:]).astype(int)
        rows, columns = map(slice, pixels.min(axis=0), pixels.max(axis=0))
        return rows, columns
