"""Where the planner believes the deck is, seen or not."""

import numpy as np

from uav_common.geometry import limit_norm
from uav_common.stamped import PredictedPath, to_ns, to_seconds

TRUSTED_FOR = 0.9  # Long enough for the blind end of a landing, short of a car's next move.
TILT_LAG = 0.1  # The airframe needs this long to lean, so acceleration is taken that far ahead.
BRAKING = 2.5


class Deck:
    """Follows the predicted path. Once that is stale, coasts on from under the aircraft."""

    def __init__(self, position: np.ndarray, velocity: np.ndarray, height: float | None) -> None:
        self.position, self.velocity = position[:2], velocity[:2]
        self.acceleration = np.zeros(2)
        self.height = height  # In odom, whose origin may be anywhere. None until it is known.
        self.climb_rate = 0.0
        self.unseen_for = np.inf

    @property
    def is_tracked(self) -> bool:
        return self.unseen_for < TRUSTED_FOR

    def advance(
        self,
        stamp_ns: int,
        dt: float,
        path: PredictedPath | None,
        aircraft: np.ndarray,
        brake: bool,
    ) -> None:
        was_tracked = self.is_tracked
        # A path from the future is on another clock, and no more use than an old one.
        self.unseen_for = abs(to_seconds(stamp_ns - path.stamp_ns)) if path else np.inf
        if path and self.is_tracked:
            position, velocity, _ = path.at(stamp_ns)
            self.position, self.velocity = position[:2], velocity[:2]
            self.acceleration = path.at(stamp_ns + to_ns(TILT_LAG))[2][:2]
            self.height, self.climb_rate = float(position[2]), float(velocity[2])
            return
        self.acceleration = -limit_norm(2 * self.velocity, BRAKING) * brake
        self.velocity = self.velocity + self.acceleration * dt
        self.position = aircraft[:2] if was_tracked else self.position + self.velocity * dt
        self.climb_rate = 0.0
