"""A path onto a moving goal that the aircraft can really fly."""

from dataclasses import dataclass

import numpy as np

from uav_common.geometry import limit_norm, norm

JUMP, VELOCITY_JUMP = 0.25, 1.0  # More than a new sighting moves the goal: this is another goal.
LEASH = 0.8  # The path waits for an aircraft that falls further behind.
CLOSING_GAIN, CLOSING_VELOCITY_GAIN = 1.3, 4.0
MAX_CLOSING_SPEED = 2.5
CLOSING_ACCELERATION = 1.5  # Leaning toward the pad swings the camera away from it.


@dataclass(frozen=True)
class Goal:
    """A point in the horizontal plane to stay over, and how fast to climb."""

    position: np.ndarray
    velocity: np.ndarray
    acceleration: np.ndarray
    climb_rate: float


class Reference:
    """The goal, plus an offset that starts at the aircraft and fades smoothly.

    Given the far goal itself, the autopilot's integrator would wind up on the way there, and then
    hold the aircraft 10 cm off centre for the several seconds that a descent takes.
    """

    def __init__(self) -> None:
        self._goal: Goal | None = None
        self._offset, self._rate = np.zeros(2), np.zeros(2)

    def step(self, goal: Goal, position: np.ndarray, velocity: np.ndarray, dt: float) -> Goal:
        last, self._goal = self._goal, goal
        gap = position - goal.position
        if (
            last is None
            or norm(goal.position - last.position - last.velocity * dt) > JUMP
            or norm(goal.velocity - last.velocity) > VELOCITY_JUMP
        ):
            self._offset, self._rate = gap, velocity - goal.velocity
        self._offset = gap + limit_norm(self._offset - gap, LEASH)

        wanted_rate = limit_norm(-CLOSING_GAIN * self._offset, MAX_CLOSING_SPEED)
        # A vehicle that is getting away is worth more tilt.
        limit = CLOSING_ACCELERATION + 0.7 * norm(self._rate)
        closing = limit_norm(CLOSING_VELOCITY_GAIN * (wanted_rate - self._rate), limit)
        reference = Goal(
            goal.position + self._offset,
            goal.velocity + self._rate,
            goal.acceleration + closing,
            goal.climb_rate,
        )
        self._offset, self._rate = self._offset + self._rate * dt, self._rate + closing * dt
        return reference
