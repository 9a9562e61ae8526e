"""What the air does to the aircraft, told from the acceleration that tilt does not explain."""

import numpy as np

from uav_common.geometry import GRAVITY, norm
from uav_common.stamped import BodyState

DRAG_TIME_CONSTANT = 0.22  # Shorter passes on more of the odometry's velocity noise.
GUST_TIME_CONSTANT = 0.3  # The aircraft's own changes of speed are slower than this.
GUST_MEMORY = 6.0  # Longer than a lull.
SETTLING_TIME = 1.2  # Until then the estimate is still rising to the steady drag.


class Air:
    """`drag` is its horizontal push, and `gustiness` the RMS of that push's quick changes."""

    def __init__(self) -> None:
        self.drag, self._steady_drag = np.zeros(2), np.zeros(2)
        self.gustiness = self._flown_for = 0.0

    def observe(self, before: BodyState, after: BodyState, dt: float) -> None:
        """Take a step of free flight."""
        acceleration = (after.velocity - before.velocity) / dt
        lift = 1 + min(max(acceleration[2] / GRAVITY, -0.5), 0.5)
        thrust = lift * (tilt_acceleration(after) + tilt_acceleration(before)) / 2
        share = -np.expm1(-dt / DRAG_TIME_CONSTANT)
        self.drag = self.drag + share * (acceleration[:2] - thrust - self.drag)

        gust = self.drag - self._steady_drag
        self._steady_drag = self._steady_drag - np.expm1(-dt / GUST_TIME_CONSTANT) * gust
        self._flown_for += dt
        if self._flown_for > SETTLING_TIME:
            share = dt / min(self._flown_for - SETTLING_TIME + dt, GUST_MEMORY)
            self.gustiness = ((1 - share) * self.gustiness**2 + share * norm(gust) ** 2) ** 0.5

    def turn(self, rotation: np.ndarray) -> None:
        """Carry the estimate over a jump of the odometry's heading."""
        self.drag, self._steady_drag = rotation @ self.drag, rotation @ self._steady_drag


def tilt_acceleration(state: BodyState, ahead: float = 0.0) -> np.ndarray:
    """The horizontal part of a thrust that carries the aircraft's weight: g tan(tilt)."""
    roll_rate, pitch_rate, _ = state.body_rates
    up = state.pose.rotation @ (pitch_rate * ahead, -roll_rate * ahead, 1)
    return GRAVITY * up[:2] / max(up[2], 0.5)
