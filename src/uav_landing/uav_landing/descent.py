"""When it is safe to go lower, and when the aircraft is down."""

from dataclasses import dataclass

import numpy as np

from uav_common.geometry import norm

COMMIT_HEIGHT = 0.35  # Below this the pad's centre may leave the view.
COMMIT_MISS = 0.14
COMMIT_WITHIN = 0.19  # On an older sighting, a swerve could not be answered before contact.
COMMIT_SLIP = 0.4  # Faster than this across the deck, a leg can trip the aircraft.
LAST_CHANCE_GAP = 0.04  # Under the lowest foot. Any lower, a go-around would still touch.
LAST_CHANCE_MISS, LAST_CHANCE_SLIP, LAST_CHANCE_SHARE = 0.22, 0.9, 1.2
SWERVE_SHEAR = 4.5
LEG_REACH = 0.3  # From the aircraft's centre to a foot, with 5 cm to spare.
FOOT_REACH = 0.2  # How far a foot lies from the centre toward the lean, typically.
MAX_TOUCH_TILT = np.radians(40)  # The rotors clear the deck up to 59 degrees, less a bounce.
MAX_GUSTINESS = 0.65  # In rougher air, one gust can blow it off the deck as the motors stop.
WAITING_HEIGHT = 1.2  # For a gate that may stay shut for long. The others can open in a moment.
LOOK_AHEAD = 0.3  # About what the aircraft needs to answer a change.
SIGMAS = 2.0
FUNNEL_SLOPE = 0.4
MAX_SINK_RATE = 1.3
TOUCH_SINK_RATE = 0.6
PRESS_SINK_RATE = 1.5
MAX_BLIND_TIME = 0.7  # From last sighting to contact. A braking car takes the deck away in that.

CONTACT_HEIGHT = 0.2  # Covers the estimate's error, and a tilted aircraft standing on one foot.
STALLED_SINK_RATE, SLOWED_SINK_RATE, FREE_SINK_RATE = 0.25, 0.4, 0.9
CONTACT_TIME = 0.25


@dataclass(frozen=True)
class Approach:
    """The aircraft relative to the deck."""

    offset: np.ndarray
    slip: np.ndarray
    shear: np.ndarray  # The slip's rate of change, which shows a swerve first.
    height: float  # Of the feet, were it level.
    tilt: float
    sink_rate: float
    sigma: float  # Of the touchdown on each axis: the deck's prediction, and how well it keeps up.
    unseen_for: float
    room: float  # From the pad's centre to where a foot would miss the deck.
    lean: float  # The tilt that drag and the deck's acceleration call for.
    gustiness: float

    @property
    def miss(self) -> float:
        """How far off centre it is or will shortly be, whichever is worse."""
        return max(norm(self.offset), norm(self.offset + LOOK_AHEAD * self.slip))

    @property
    def funnel_share(self) -> float:
        """The predicted touchdown and its uncertainty, as a share of the room for them."""
        return (self.miss + SIGMAS * self.sigma) / self._funnel_radius

    @property
    def leaves_deck(self) -> bool:
        return self.miss > self._funnel_radius

    @property
    def _funnel_radius(self) -> float:
        """Height is room too, as it gives time to correct."""
        return self.room + FUNNEL_SLOPE * max(0, self.height - COMMIT_HEIGHT)

    @property
    def swerves(self) -> bool:
        """Whether the deck is pulling away faster than the aircraft can lean after it."""
        return norm(self.shear) > SWERVE_SHEAR and float(self.shear @ self.slip) > 0

    @property
    def goes_astray(self) -> bool:
        """Whether a committed landing is turning bad, and can still be broken off."""
        if self.height - FOOT_REACH * np.sin(self.tilt) < LAST_CHANCE_GAP:
            return False
        slip = norm(self.slip + self.shear * LOOK_AHEAD / 2)
        drifts = self.miss > LAST_CHANCE_MISS or slip > LAST_CHANCE_SLIP
        return drifts or self.funnel_share > LAST_CHANCE_SHARE

    @property
    def _lasting_gate(self) -> str:
        if self.gustiness > MAX_GUSTINESS:
            return "too_gusty"
        if self.lean > MAX_TOUCH_TILT:
            return "too_much_tilt"
        return "too_uncertain" if SIGMAS * self.sigma + COMMIT_MISS > self.room else ""

    @property
    def closed_gate(self) -> str:
        """What forbids the last half metre, or nothing."""
        if gate := self._lasting_gate:
            return gate
        if self.unseen_for > COMMIT_WITHIN:
            return "camera_too_late"
        if self.miss > COMMIT_MISS:
            return "off_centre"
        return "slipping" if norm(self.slip) > COMMIT_SLIP or self.goes_astray else ""

    def allowed_sink_rate(self) -> float:
        """Full speed near the funnel's axis, none at its wall, and a stop short of the deck."""
        rate = min(MAX_SINK_RATE, TOUCH_SINK_RATE + 0.35 * self.height)
        rate *= min(max(3 * (1 - self.funnel_share), 0), 1)
        if not self.closed_gate:
            return rate
        above = self.height - (WAITING_HEIGHT if self._lasting_gate else COMMIT_HEIGHT + 0.1)
        return min(rate, 1.8 * above if above > 0 else max(4 * above, -1.5))


class TouchdownDetector:
    """Contact is a descent that stalls at deck height and stays stalled under a harder push.

    Ground speed and acceleration, which autopilots use, say nothing on a moving deck. The push
    also loads the legs, so that friction holds the aircraft against the wind.
    """

    def __init__(self, within: float = CONTACT_HEIGHT, lasting: float = CONTACT_TIME) -> None:
        self._within, self._lasting = within, lasting
        self._has_sunk = self.feels_contact = False
        self.stalled_for = 0.0

    def update(self, height: float, sink_rate: float, dt: float, tilt: float = 0.0) -> None:
        self._has_sunk |= sink_rate > STALLED_SINK_RATE
        # Pushed in free air, it passes this rate in half the time that a stall must last.
        if not self._has_sunk or abs(height) > self._within or sink_rate > FREE_SINK_RATE:
            self.feels_contact, self.stalled_for = False, 0.0
        elif sink_rate < STALLED_SINK_RATE:
            self.feels_contact = True
            self.stalled_for += dt
        else:
            # Leaning, it lands on one foot and goes on sinking as it levels. On a turning deck it
            # would slide all that while, so the push starts as soon as the descent slows.
            on_one_foot = height < FOOT_REACH * np.sin(tilt) + LAST_CHANCE_GAP
            self.feels_contact |= on_one_foot and sink_rate < SLOWED_SINK_RATE

    @property
    def sink_rate(self) -> float:
        return PRESS_SINK_RATE if self.feels_contact else TOUCH_SINK_RATE

    @property
    def is_down(self) -> bool:
        return self.stalled_for >= self._lasting
