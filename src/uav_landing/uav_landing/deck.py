"""Where the planner believes the deck is, seen or not."""

from enum import Enum, auto

import numpy as np

from uav_common.geometry import limit_norm, norm, turn_rate
from uav_common.stamped import PredictedPath, to_seconds
from uav_landing.descent import LOOK_AHEAD
from uav_landing.trajectory import Goal

TRUSTED_FOR = 0.88  # Long enough for the blind end of a landing, short of a car's next move.
TURN_MEMORY, JOLT_MEMORY = 5.0, 0.25
BRAKING = 2.5
MIN_COURSE_SPEED = 0.7
_UNSTATED_SIGMA = 0.05  # For a tracker that gives no uncertainty.


class Coasting(Enum):
    """What to fly after once the pad's predicted path is stale."""

    CHASE = auto()  # Where the vehicle has probably gone.
    KEEP = auto()  # Its last velocity, from where the aircraft is.
    BRAKE = auto()


class Deck:
    """Follows the predicted path. Once that is stale, coasts on."""

    def __init__(
        self, position: np.ndarray, velocity: np.ndarray, height: float | None, course: float
    ) -> None:
        self.position, self.velocity = position[:2], velocity[:2]
        self.acceleration = np.zeros(2)
        self.height = height  # In odom, whose origin may be anywhere. None until it is known.
        self.climb_rate = 0.0
        self.course = course  # The way that it last moved.
        self._steady_acceleration = np.zeros(2)
        self.sigma = np.inf  # Of its position shortly from now, on each axis.
        self.unseen_for = np.inf
        self.is_guided = False  # Whether its position still comes from the pad's.

    @property
    def is_tracked(self) -> bool:
        return self.unseen_for < TRUSTED_FOR

    @property
    def jolt(self) -> float:
        """How much its acceleration has just changed."""
        return norm(self.acceleration - self._steady_acceleration)

    def as_goal(self, offset: np.ndarray | float = 0.0) -> Goal:
        return Goal(self.position + offset, self.velocity, self.acceleration)

    def advance(
        self,
        stamp_ns: int,
        dt: float,
        path: PredictedPath | None,
        aircraft: Goal,
        coasting: Coasting,
    ) -> None:
        was_guided = self.is_guided
        change = self.acceleration - self._steady_acceleration
        self._steady_acceleration = self._steady_acceleration - np.expm1(-dt / JOLT_MEMORY) * change
        # A path from the future is on another clock, and no more use than an old one.
        self.unseen_for = abs(to_seconds(stamp_ns - path.stamp_ns)) if path else np.inf
        self.is_guided = self.is_tracked or (was_guided and coasting is Coasting.CHASE)
        if path and self.is_tracked:
            self._follow(path, stamp_ns)
            return
        if was_guided and not self.is_guided:
            self.position = aircraft.position - self.velocity * dt
        if self.is_guided:  # A vehicle that was turning probably still is.
            turning = turn_rate(self.velocity, self.acceleration, 1.0) * (1 - dt / TURN_MEMORY)
            self.acceleration = turning * np.array([-self.velocity[1], self.velocity[0]])
        else:
            self.acceleration = -limit_norm(2 * self.velocity, BRAKING) * (
                coasting is Coasting.BRAKE
            )
        self.velocity = self.velocity + self.acceleration * dt
        self.position = self.position + self.velocity * dt
        self.climb_rate, self.sigma = 0.0, np.inf

    def _follow(self, path: PredictedPath, stamp_ns: int) -> None:
        position, velocity, acceleration = path.at(stamp_ns)
        self.position, self.velocity = position[:2], velocity[:2]
        self.acceleration = acceleration[:2]
        self.height, self.climb_rate = float(position[2]), float(velocity[2])
        if norm(self.velocity) > MIN_COURSE_SPEED:
            self.course = float(np.arctan2(velocity[1], velocity[0]))
        self.sigma = _UNSTATED_SIGMA
        if path.covariances is not None:
            variances = path.covariances[:, :2, :2].trace(0, 1, 2) / 2
            self.sigma = np.interp(self.unseen_for + LOOK_AHEAD, path.times, variances) ** 0.5

    def restart_at(self, aircraft: Goal) -> None:
        """Coast on from the aircraft's own motion, when that is not the deck's."""
        self.position, self.velocity = aircraft.position, aircraft.velocity
        self.unseen_for, self.is_guided = np.inf, False
