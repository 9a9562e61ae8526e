"""A calibrated camera, and where it is mounted."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from uav_common.errors import InputError
from uav_common.geometry import Pose


@dataclass(frozen=True)
class CameraModel:
    frame: str
    size_px: tuple[int, int]  # Width, height.
    matrix: np.ndarray
    distortion: np.ndarray = field(default_factory=lambda: np.zeros(5))  # OpenCV's order.

    def __post_init__(self) -> None:
        finite = np.isfinite(self.matrix).all() and np.isfinite(self.distortion).all()
        if not finite or min(self.matrix[0, 0], self.matrix[1, 1], *self.size_px) <= 0:
            raise InputError("camera_info holds no calibration; calibrate the camera")

    @classmethod
    def pinhole(cls, frame: str, size_px: tuple[int, int], horizontal_fov: float) -> "CameraModel":
        width, height = size_px
        focal = width / 2 / np.tan(horizontal_fov / 2)
        matrix = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
        return cls(frame, size_px, matrix)

    @property
    def focal_px(self) -> float:
        return float(self.matrix[0, 0])

    @property
    def horizontal_fov(self) -> float:
        return float(2 * np.arctan(self.size_px[0] / 2 / self.focal_px))

    def resized(self, size_px: tuple[int, ...]) -> "CameraModel":
        scale = np.divide(size_px, self.size_px)
        matrix = np.diag([*scale, 1]) @ self.matrix
        matrix[:2, 2] += (scale - 1) / 2
        return replace(self, size_px=(size_px[0], size_px[1]), matrix=matrix)

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """Return the point at a depth of 1 behind each pixel, in the optical frame."""
        points = cv2.undistortPoints(pixels.reshape(-1, 1, 2), self.matrix, self.distortion)
        return np.column_stack([points.reshape(-1, 2), np.ones(len(points))])

    def project(self, points: np.ndarray) -> np.ndarray:
        if not self.distortion.any():  # OpenCV also works out Jacobians, which is slow for many.
            return np.atleast_2d(points) @ self.matrix[:2].T / np.atleast_2d(points)[:, 2:]
        zero = np.zeros(3)
        return cv2.projectPoints(points, zero, zero, self.matrix, self.distortion)[0].reshape(-1, 2)

    def contains(self, pixel: np.ndarray) -> bool:
        return bool(np.all((pixel >= 0) & (pixel < self.size_px)))

    def fits(self, pixels: np.ndarray) -> bool:
        """Whether an image is this camera's at some resolution."""
        height, width = pixels.shape[:2]
        return abs(height * self.size_px[0] / width - self.size_px[1]) < 1


@dataclass(frozen=True)
class MountedCamera:
    model: CameraModel
    body_from_camera: Pose


class Mounts:
    """The fixed transforms of /tf_static."""

    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, Pose]] = {}

    def add(self, parent: str, child: str, parent_from_child: Pose) -> None:
        self._parents[child] = parent, parent_from_child

    def add_all(self, links: list[tuple[str, str, Pose]]) -> None:
        for link in links:
            self.add(*link)

    def find(self, body_frame: str, sensor_frame: str) -> Pose:
        """Return body_from_sensor."""
        over_body = self._chain(body_frame)
        for frame, frame_from_sensor in self._chain(sensor_frame).items():
            if frame == body_frame:
                return frame_from_sensor
            if frame in over_body:
                return over_body[frame].inverse() @ frame_from_sensor
        raise InputError(f"/tf_static has no path from {body_frame} to {sensor_frame}")

    def first_link(self, body_frame: str, sensor_frame: str) -> str | None:
        """The body's child that carries the sensor."""
        chain = list(self._chain(sensor_frame))
        return chain[chain.index(body_frame) - 1] if body_frame in chain[1:] else None

    def _chain(self, frame: str) -> dict[str, Pose]:
        """The frame in itself, and in each one over it."""
        chain = {frame: Pose(np.zeros(3), np.eye(3))}
        while frame in self._parents and self._parents[frame][0] not in chain:
            parent, parent_from_frame = self._parents[frame]
            chain[parent], frame = parent_from_frame @ chain[frame], parent
        return chain
