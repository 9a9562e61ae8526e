"""When it is safe to go lower, and when the aircraft is down."""

from dataclasses import dataclass

import numpy as np

from uav_common.geometry import norm

COMMIT_HEIGHT = 0.35  # Below this the pad's centre may leave the view.
COMMIT_MISS = 0.2
COMMIT_SLIP = 0.5  # Faster than this across the deck, a leg can trip the aircraft.
LEG_REACH = 0.3  # From the aircraft's centre to a foot, with 5 cm to spare.
FUNNEL_SLOPE = 0.3  # Half the camera's narrow view, leaving the other half for tilt.
MAX_SINK_RATE = 1.2
TOUCH_SINK_RATE = 0.6
PRESS_SINK_RATE = 1.5
MAX_BLIND_TIME = 0.7  # From last sighting to contact. A braking car takes the deck away in that.

CONTACT_HEIGHT = 0.2  # Covers the estimate's error, and a tilted aircraft standing on one foot.
STALLED_SINK_RATE = 0.25
CONTACT_TIME = 0.25


@dataclass(frozen=True)
class Approach:
    """The aircraft relative to the deck."""

    offset: np.ndarray
    slip: np.ndarray
    height: float  # Of the feet.
    sink_rate: float

    @property
    def miss(self) -> float:
        """How far off centre it is or will shortly be, whichever is worse."""
        return max(norm(self.offset), norm(self.offset + 0.3 * self.slip))

    @property
    def funnel_share(self) -> float:
        """0 on the axis of the funnel over the pad, 1 on its wall."""
        return self.miss / (1.5 * COMMIT_MISS + FUNNEL_SLOPE * max(0, self.height - COMMIT_HEIGHT))

    @property
    def may_commit(self) -> bool:
        return self.miss < COMMIT_MISS and norm(self.slip) < COMMIT_SLIP

    def allowed_sink_rate(self) -> float:
        """Full speed near the funnel's axis, none at its wall, and a stop short of the deck."""
        rate = min(MAX_SINK_RATE, TOUCH_SINK_RATE + 0.3 * self.height)
        rate *= float(np.clip(2 * (1 - self.funnel_share), 0, 1))
        return rate if self.may_commit else min(rate, 1.5 * (self.height - COMMIT_HEIGHT - 0.1))


class TouchdownDetector:
    """Contact is a descent that stalls at deck height and stays stalled under a harder push.

    Ground speed and acceleration, which autopilots use, say nothing on a moving deck. The push
    also loads the legs, so that friction holds the aircraft against the wind.
    """

    def __init__(self) -> None:
        self._has_sunk = False
        self._stalled_for = 0.0

    def update(self, approach: Approach, dt: float) -> None:
        sinking = approach.sink_rate > STALLED_SINK_RATE
        self._has_sunk |= sinking
        stalled = self._has_sunk and not sinking and abs(approach.height) < CONTACT_HEIGHT
        self._stalled_for = self._stalled_for + dt if stalled else 0.0

    @property
    def feels_contact(self) -> bool:
        return self._stalled_for > 0

    @property
    def sink_rate(self) -> float:
        return PRESS_SINK_RATE if self.feels_contact else TOUCH_SINK_RATE

    @property
    def is_down(self) -> bool:
        return self._stalled_for >= CONTACT_TIME
