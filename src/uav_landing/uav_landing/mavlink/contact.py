"""Evidence, apart from the planner's, that something other than the rotors carries the aircraft."""

import numpy as np

from uav_common.stamped import BodyState, to_ns, to_seconds

LASTING_NS = to_ns(0.4)
MAX_GAP_NS = to_ns(0.25)
MAX_VERTICAL_SPEED, MAX_TILT = 0.25, np.radians(20)
MAX_SHARE_OF_HOVER = 0.65  # In the air it would then gain 1.4 m/s downward in that time.
HOVER_MEMORY = 4.0


class Contact:
    def __init__(self) -> None:
        self._hover_throttle = 0.0
        self._since_ns: int | None = None
        self._last_ns = 0

    def add(self, state: BodyState, throttle: float, throttle_ns: int) -> None:
        """Take each odometry of a flight, with the latest throttle."""
        gap_ns, self._last_ns = state.stamp_ns - self._last_ns, state.stamp_ns
        is_low = throttle < MAX_SHARE_OF_HOVER * self._hover_throttle
        is_fresh = max(gap_ns, state.stamp_ns - throttle_ns) < MAX_GAP_NS
        if is_fresh and not is_low:
            share = to_seconds(gap_ns) / HOVER_MEMORY
            self._hover_throttle += share * (throttle - self._hover_throttle)
        is_still = abs(state.velocity[2]) < MAX_VERTICAL_SPEED
        stands = is_fresh and is_low and is_still and state.pose.rotation[2, 2] > np.cos(MAX_TILT)
        self._since_ns = (self._since_ns or state.stamp_ns) if stands else None

    def is_proven(self, now_ns: int) -> bool:
        lasted_ns = self._last_ns - (self._since_ns or self._last_ns)
        return lasted_ns >= LASTING_NS and now_ns - self._last_ns < MAX_GAP_NS / 2
