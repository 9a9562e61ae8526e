"""Poses and small vector operations."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

GRAVITY = 9.80665


@dataclass(frozen=True)
class Pose:
    """A rigid transform. `a_from_b @ b_from_c` is `a_from_c`."""

    position: np.ndarray
    rotation: np.ndarray

    @classmethod
    def from_rpy(
        cls, x: float, y: float, z: float, roll: float, pitch: float, yaw: float
    ) -> "Pose":
        rotation = Rotation.from_euler("xyz", [roll, pitch, yaw]).as_matrix()
        return cls(np.array([x, y, z], float), rotation)

    def __matmul__(self, other: "Pose") -> "Pose":
        return Pose(self.apply(other.position), self.rotation @ other.rotation)

    def apply(self, points: np.ndarray) -> np.ndarray:
        return points @ self.rotation.T + self.position

    def inverse(self) -> "Pose":
        return Pose(-self.position @ self.rotation, self.rotation.T)

    @property
    def yaw(self) -> float:
        return float(np.arctan2(self.rotation[1, 0], self.rotation[0, 0]))


def yaw_rotation(yaw: float) -> np.ndarray:
    cos, sin = np.cos(yaw), np.sin(yaw)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def norm(vector: np.ndarray) -> float:
    return float(vector @ vector) ** 0.5


def limit_norm(vector: np.ndarray, limit: float) -> np.ndarray:
    length = norm(vector)
    return vector if length <= limit else vector * (limit / length)


def wrap_angle(angle: float) -> float:
    return (angle + np.pi) % (2 * np.pi) - np.pi
