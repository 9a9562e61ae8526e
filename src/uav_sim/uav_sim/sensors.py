"""The errors that stand between Gazebo's truth and the stack."""

import cv2
import numpy as np
from numpy.random import Generator

from uav_common.geometry import Pose
from uav_common.stamped import BodyState, VehicleReport
from uav_sim.noise import GaussMarkov

POSITION_DRIFT = 0.02  # Per root second.
VELOCITY_SIGMA = 0.05
ATTITUDE_SIGMA = np.radians(0.5)
ERROR_TIME_CONSTANT = 1.0

REPORT_SIGMA, REPORT_JITTER, REPORT_TIME_CONSTANT = 2.0, 0.2, 60.0

PIXEL_SIGMA = 3.0  # Grey levels.
DEPTH_RANGE = (0.2, 10.0)
DEPTH_SIGMA, DEPTH_SIGMA_PER_M2 = 0.001, 0.003
DEPTH_HOLE_SHARE = 0.05
_NOISE_POOL_SIZE = 2_000_000


class OdometryErrors:
    def __init__(self, dt: float, rng: Generator, is_exact: bool = False) -> None:
        self._is_exact = is_exact
        self._rng, self._drift_step = rng, POSITION_DRIFT * np.sqrt(dt)
        self._velocity = GaussMarkov(VELOCITY_SIGMA, ERROR_TIME_CONSTANT, dt, rng)
        self._attitude = GaussMarkov(ATTITUDE_SIGMA, ERROR_TIME_CONSTANT, dt, rng)
        self.drift = np.zeros(3)
        self.rotation: np.ndarray = np.eye(3)

    def step(self, truth: BodyState) -> BodyState:
        if self._is_exact:
            return truth
        self.drift = self.drift + self._drift_step * self._rng.standard_normal(3)
        self.rotation = cv2.Rodrigues(self._attitude.step())[0]
        pose = Pose(truth.pose.position + self.drift, self.rotation @ truth.pose.rotation)
        velocity = truth.velocity + self._velocity.step()
        return BodyState(truth.stamp_ns, pose, velocity, truth.body_rates)


class ReportErrors:
    """A plain GNSS receiver on the vehicle."""

    def __init__(self, dt: float, rng: Generator) -> None:
        self._rng, self._bias = rng, GaussMarkov(REPORT_SIGMA, REPORT_TIME_CONSTANT, dt, rng)

    def step(self, vehicle: BodyState) -> VehicleReport:
        error = self._bias.step() + self._rng.normal(0, REPORT_JITTER, 3)
        return VehicleReport(vehicle.stamp_ns, vehicle.pose.position + error)


class CameraErrors:
    """Cuts each frame's noise from a pool at a random place, ten times faster than drawing it."""

    def __init__(self, rng: Generator, pool_size: int = _NOISE_POOL_SIZE) -> None:
        self._rng = rng
        self._normal = rng.standard_normal(pool_size, np.float32)
        self._grain = np.rint(PIXEL_SIGMA * self._normal).astype(np.int8)
        self._solid = rng.random(pool_size, np.float32) >= DEPTH_HOLE_SHARE

    def colour(self, bgr: np.ndarray) -> np.ndarray:
        return cv2.add(bgr, self._cut(self._grain, bgr), dtype=cv2.CV_8U)

    def depth(self, metres: np.ndarray) -> np.ndarray:
        """Return 16-bit millimetres, with 0 for holes and for what is out of range."""
        valid = (
            (metres >= DEPTH_RANGE[0]) & (metres <= DEPTH_RANGE[1]) & self._cut(self._solid, metres)
        )
        z = np.where(valid, metres, 0)
        z += (DEPTH_SIGMA + DEPTH_SIGMA_PER_M2 * z * z) * self._cut(self._normal, z) * valid
        return np.rint(z * 1000).astype(np.uint16)

    def _cut(self, pool: np.ndarray, like: np.ndarray) -> np.ndarray:
        start = self._rng.integers(len(pool) - like.size)
        return pool[start : start + like.size].reshape(like.shape)
