"""What moves the vehicle: a route, or a person's `cmd_vel`."""

import numpy as np

from uav_common.errors import InputError
from uav_sim.routes import MAX_ACCELERATION
from uav_sim.scenario import MAX_VEHICLE_SPEED
from uav_sim.timing import STEP

COMMAND_TIMEOUT = 0.6  # Longer than a held key's first repeat. After it the vehicle stops.
MAX_TURN_RATE, MAX_TURN_ACCELERATION, MAX_SIDEWAYS_ACCELERATION = 1.0, 2.0, 4.0


class RouteDriver:
    def __init__(self, poses: np.ndarray) -> None:
        self._rates = np.diff(poses, axis=0) / STEP
        self._step = 0

    def rates(self) -> np.ndarray:
        """Return the speeds east and north and the rate of turn, for the next physics step."""
        self._step += 1
        return self._rates[min(self._step, len(self._rates)) - 1]


class ManualDriver:
    """Follows the latest command as closely as a car could."""

    def __init__(self, heading: float) -> None:
        self._heading, self._speed, self._turn_rate = heading, 0.0, 0.0
        self._wanted, self._age = (0.0, 0.0), 0.0

    def command(self, speed: float, turn_rate: float) -> None:
        if not np.isfinite([speed, turn_rate]).all():
            raise InputError("cmd_vel holds NaN or infinity")
        self._wanted, self._age = (speed, turn_rate), 0.0

    def rates(self) -> np.ndarray:
        self._age += STEP
        speed, turn_rate = self._wanted if self._age < COMMAND_TIMEOUT else (0.0, 0.0)
        tightest = min(MAX_TURN_RATE, MAX_SIDEWAYS_ACCELERATION / max(abs(self._speed), 1))
        self._speed = _toward(self._speed, speed, MAX_VEHICLE_SPEED, MAX_ACCELERATION)
        self._turn_rate = _toward(self._turn_rate, turn_rate, tightest, MAX_TURN_ACCELERATION)
        self._heading += self._turn_rate * STEP
        east, north = self._speed * np.cos(self._heading), self._speed * np.sin(self._heading)
        return np.array([east, north, self._turn_rate])


def _toward(value: float, wanted: float, limit: float, rate: float) -> float:
    return value + min(max(min(max(wanted, -limit), limit) - value, -rate * STEP), rate * STEP)
