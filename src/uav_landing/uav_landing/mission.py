"""The mission's phases, and what moves it from one to the next."""

from enum import Enum

import numpy as np

from uav_common.errors import InputError
from uav_common.geometry import norm
from uav_landing.deck import Deck
from uav_landing.descent import (
    COMMIT_HEIGHT,
    LEG_REACH,
    MAX_BLIND_TIME,
    PRESS_SINK_RATE,
    TOUCH_SINK_RATE,
    Approach,
    TouchdownDetector,
)
from uav_landing.settings import PlannerSettings

CLEAR_HEIGHT = 2.0  # Over the deck, from where braking cannot hit the vehicle.
CLIMB_RATE = 1.5
DESCEND_WITHIN = 0.3  # Seconds since the last sighting. Any later and it stops going down.
SEARCH_COAST_TIME = 3.0
LIFT_OFF_TIME = 0.5  # Until then the camera is too close to the pad to make much of it.
LANDING_TIMEOUT = 120.0  # Ends a chase that keeps finding and losing the pad.


class Order(Enum):
    TAKE_OFF = "take_off"
    FOLLOW = "follow"
    LAND = "land"
    ABORT = "abort"


class Phase(Enum):
    IDLE = "idle"
    ARM = "arm"
    TAKE_OFF = "take_off"
    SEARCH = "search"
    FOLLOW = "follow"
    DESCEND = "descend"
    COMMIT = "commit"
    DISARM = "disarm"
    CLIMB = "climb"
    HOLD = "hold"


TIMEOUTS = {
    Phase.ARM: 3.0,
    Phase.TAKE_OFF: 8.0,
    Phase.SEARCH: 10.0,
    Phase.DESCEND: 20.0,
    Phase.COMMIT: 2.5,
    Phase.DISARM: 3.0,
    Phase.CLIMB: 6.0,
}


class Mission:
    """`reason` says why it is in its phase whenever that is not simply the next step."""

    def __init__(self, reason: str = "") -> None:
        self.phase, self.reason = Phase.IDLE, reason
        self.elapsed = 0.0
        self._order = Order.FOLLOW
        self._attempts = 0
        self._since_order = 0.0
        self._touchdown = TouchdownDetector()

    def obey(self, order: Order, armed: bool) -> None:
        """Take an order, or raise with the reason for refusing it."""
        if self.phase is Phase.DISARM:
            raise InputError("it has touched down and is stopping the motors")
        if order is Order.TAKE_OFF:
            if armed or self.phase is not Phase.IDLE:
                raise InputError("the motors are already running")
            self._order = Order.FOLLOW
            self._enter(Phase.ARM)
            return
        if self.phase is Phase.IDLE and (order is Order.ABORT or not armed):
            raise InputError("it is not flying a mission; call take_off first")
        if order is self._order is Order.LAND and self.phase is not Phase.IDLE:
            return  # Repeating the order must not disturb a landing or refill its attempts.
        self._order, self._attempts, self._since_order = order, 0, 0.0
        reason = "operator_abort" if order is Order.ABORT else ""
        if self.phase in (Phase.IDLE, Phase.HOLD):
            if order is not Order.ABORT:
                self._enter(Phase.SEARCH)
        elif self.phase is Phase.ARM and order is Order.ABORT:
            self._enter(Phase.DISARM, reason)  # The request to arm may be on its way.
        elif self.phase in (Phase.ARM, Phase.TAKE_OFF):
            self.reason = reason
        elif order is not Order.LAND:
            self._enter(Phase.CLIMB, reason)

    @property
    def watches_pad(self) -> bool:
        lifting_off = self.phase is Phase.TAKE_OFF and self.elapsed < LIFT_OFF_TIME
        return not lifting_off and self.phase not in (Phase.ARM, Phase.HOLD)

    @property
    def may_brake(self) -> bool:
        coasted = self.phase is Phase.SEARCH and self.elapsed > SEARCH_COAST_TIME
        return coasted or self.phase is Phase.HOLD

    def step(
        self, dt: float, armed: bool, deck: Deck, approach: Approach, settings: PlannerSettings
    ) -> float:
        """Move on if it is time to, and return the climb rate relative to the deck."""
        self.elapsed += dt
        self._since_order += dt
        if self.phase is Phase.COMMIT:
            self._touchdown.update(approach, dt)
        if change := self._next_phase(armed, deck, approach, settings):
            self._enter(*change)
        return self._climb_rate(deck, approach, settings)

    def _next_phase(
        self, armed: bool, deck: Deck, approach: Approach, settings: PlannerSettings
    ) -> tuple[Phase, str] | None:
        phase, timed_out = self.phase, self.elapsed > TIMEOUTS.get(self.phase, np.inf)
        if phase is Phase.IDLE:
            return None
        if phase is Phase.ARM and not armed:
            return (Phase.IDLE, "arming_refused") if timed_out else None
        if not armed:
            return Phase.IDLE, "landed" if phase is Phase.DISARM else "disarmed"
        overdue = self._order is Order.LAND and self._since_order > LANDING_TIMEOUT
        match phase:
            case Phase.ARM:
                return Phase.TAKE_OFF, ""
            case Phase.SEARCH if overdue:
                self._order = Order.ABORT
                return Phase.CLIMB, "landing_timeout"
            case Phase.TAKE_OFF | Phase.CLIMB if approach.height > CLEAR_HEIGHT:
                return Phase.HOLD if self._order is Order.ABORT else Phase.SEARCH, self.reason
            case Phase.TAKE_OFF | Phase.CLIMB if timed_out:
                # Braking beside the vehicle is worse than carrying on, so only the operator hears.
                self.reason, self._order = "cannot_climb", Order.ABORT
            case Phase.SEARCH | Phase.FOLLOW if deck.unseen_for < DESCEND_WITHIN:
                if self._order is Order.LAND:
                    return Phase.DESCEND, ""
                return (Phase.FOLLOW, "") if phase is Phase.SEARCH else None
            case Phase.SEARCH if timed_out:
                self._order = Order.ABORT
                return Phase.HOLD, "pad_not_found"
            case Phase.FOLLOW if not deck.is_tracked:
                return Phase.SEARCH, "pad_lost"
            case Phase.DESCEND | Phase.COMMIT:
                return self._next_landing_phase(timed_out, deck, approach, settings)
            case Phase.DISARM if timed_out:
                self.reason = "disarming_refused"  # It keeps pressing down, and keeps asking.
        return None

    def _next_landing_phase(
        self, timed_out: bool, deck: Deck, approach: Approach, settings: PlannerSettings
    ) -> tuple[Phase, str] | None:
        if self.phase is Phase.COMMIT:
            if norm(approach.offset) > settings.deck_side / 2 - LEG_REACH:
                return self._go_around("off_centre", settings)
            if self._touchdown.is_down:
                return Phase.DISARM, ""
            blind_until_contact = deck.unseen_for + max(0, approach.height) / TOUCH_SINK_RATE
            too_blind = deck.unseen_for > DESCEND_WITHIN and blind_until_contact > MAX_BLIND_TIME
            if too_blind and not self._touchdown.feels_contact:
                return self._go_around("pad_lost", settings)
            return self._go_around("no_contact", settings) if timed_out else None
        if not deck.is_tracked and approach.height > CLEAR_HEIGHT:
            return Phase.SEARCH, "pad_lost"  # Nothing was risked, so it costs no attempt.
        if not deck.is_tracked:
            return self._go_around("pad_lost", settings)
        if approach.funnel_share > 1.5 and approach.height < CLEAR_HEIGHT / 2:
            return self._go_around("off_centre", settings)
        fresh = deck.unseen_for < DESCEND_WITHIN
        if approach.height < COMMIT_HEIGHT + 0.15 and approach.may_commit and fresh:
            self._touchdown = TouchdownDetector()
            return Phase.COMMIT, ""
        return self._go_around("never_aligned", settings) if timed_out else None

    def _go_around(self, reason: str, settings: PlannerSettings) -> tuple[Phase, str]:
        self._attempts += 1
        if self._attempts >= settings.max_attempts:
            self._order = Order.ABORT
        return Phase.CLIMB, reason

    def _climb_rate(self, deck: Deck, approach: Approach, settings: PlannerSettings) -> float:
        def toward(height: float) -> float:
            return float(np.clip(1.5 * (height - approach.height), -1.0, CLIMB_RATE))

        match self.phase:
            case Phase.TAKE_OFF | Phase.CLIMB:
                return CLIMB_RATE
            case Phase.FOLLOW:
                return toward(settings.follow_height)
            case Phase.SEARCH if deck.height is not None:
                return max(0.0, toward(settings.search_height))
            case Phase.DESCEND if deck.unseen_for < DESCEND_WITHIN:
                return -approach.allowed_sink_rate()
            case Phase.DESCEND:
                return max(0.0, toward(CLEAR_HEIGHT))  # Height brings the pad back into view.
            case Phase.COMMIT:
                return -self._touchdown.sink_rate
            case Phase.DISARM:
                return -PRESS_SINK_RATE
        return 0.0

    def _enter(self, phase: Phase, reason: str = "") -> None:
        self.phase, self.reason, self.elapsed = phase, reason, 0.0
