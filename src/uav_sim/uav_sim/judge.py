"""Deciding a flight's outcome from Gazebo's true state."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from uav_common.geometry import norm
from uav_common.stamped import BodyState, to_seconds
from uav_sim import bodies

STAY_ABOARD_TIME = 3.0
REST_SPEED = 0.1
HOLD_TIME, HOLD_SPEED, HOLD_HEIGHT = 1.0, 0.7, bodies.DECK_HEIGHT + 1.0
TOUCH_GAP = 0.002
AIRBORNE_GAP = 0.1  # Contacts with less than this between them are bounces of one touchdown.
_CLEAR_OF_EVERYTHING = bodies.DECK_HEIGHT + 0.6

_RIM = bodies.ROTOR_RADIUS * np.exp(2j * np.pi * np.arange(16) / 16)
_RIMS = bodies.ROTORS[:, None] + np.column_stack([_RIM.real, _RIM.imag, np.zeros(16)])
_HULL = (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * bodies.HULL_SIZE
_FRAGILE_POINTS = np.concatenate([_RIMS.reshape(-1, 3), _HULL])


class Outcome(Enum):
    LANDED = "landed"
    ABORTED = "aborted"
    MISSED = "missed"
    COLLIDED = "collided"
    TIMEOUT = "timeout"
    COMPLETED = "completed"


@dataclass(frozen=True)
class Contact:
    stamp_ns: int
    error: float
    speed: float  # Relative to the deck, in all three axes.
    deck_speed: float


class Judge:
    """Call `watch` after every physics step. `outcome` is None until it is decided."""

    def __init__(self, time_limit: float) -> None:
        self.outcome: Outcome | None = None
        self.gave_up = False  # The stack's word, which counts only once the hover is seen.
        self.land_ordered_ns: int | None = None
        self._time_limit = time_limit
        self._contact: Contact | None = None
        self._airborne = False
        self._approach_speed = 0.0
        self._rest_error: float | None = None
        self._motors_off_height: float | None = None
        self._since_ns: dict[str, int] = {}

    def watch(self, aircraft: BodyState, vehicle: BodyState, armed: bool) -> None:
        if self.outcome:
            return
        now_ns, height = aircraft.stamp_ns, aircraft.pose.position[2]
        if self._airborne and not armed and self._motors_off_height is None:
            self._motors_off_height = max(0.0, height - bodies.DECK_HEIGHT - bodies.LEG_HEIGHT)
        resting = False
        if height < _CLEAR_OF_EVERYTHING:
            resting = self._watch_contact(aircraft, vehicle, armed)
        else:
            self._airborne, self._contact = True, None
        hovering = self.gave_up and height > HOLD_HEIGHT and norm(aircraft.velocity) < HOLD_SPEED
        if self._lasted("resting", resting, now_ns) >= STAY_ABOARD_TIME:
            self.outcome = Outcome.LANDED
        elif self._lasted("hovering", hovering, now_ns) >= HOLD_TIME:
            self.outcome = Outcome.ABORTED
        elif self.land_ordered_ns is not None and not (self.outcome or resting):
            overdue = to_seconds(now_ns - self.land_ordered_ns) > self._time_limit
            self.outcome = Outcome.TIMEOUT if overdue else None

    def end_without_landing(self) -> None:
        self.outcome = self.outcome or (Outcome.ABORTED if self.gave_up else Outcome.COMPLETED)

    def figures(self) -> dict[str, float | None]:
        contact, ordered_ns = self._contact, self.land_ordered_ns
        landing_time = None
        if contact and ordered_ns is not None:
            landing_time = to_seconds(contact.stamp_ns - ordered_ns)
        return {
            "touchdown_error_m": contact.error if contact else None,
            "rest_error_m": self._rest_error,
            "deck_speed_mps": contact.deck_speed if contact else None,
            "contact_speed_mps": contact.speed if contact else None,
            "time_to_land_s": landing_time,
            "motors_off_height_m": self._motors_off_height,
            "min_clearance_m": None,  # From obstacles, and these worlds have none.
        }

    def _watch_contact(self, aircraft: BodyState, vehicle: BodyState, armed: bool) -> bool:
        """Judge what it touches. Return whether it has flown and now rests on the deck, off."""
        vehicle_from_body = vehicle.pose.inverse() @ aircraft.pose
        fragile = vehicle_from_body.apply(_FRAGILE_POINTS)
        feet = vehicle_from_body.apply(bodies.FEET)
        foot_reach = bodies.FOOT_RADIUS + TOUCH_GAP
        on_deck = _touch(feet, bodies.DECK, foot_reach)
        if _touch(fragile, bodies.DECK, 0).any() or _touch_anything_else(fragile, 0):
            self.outcome = Outcome.COLLIDED
        elif _touch_anything_else(feet, foot_reach):
            self.outcome = Outcome.COLLIDED if self.land_ordered_ns is None else Outcome.MISSED

        x, y, _ = aircraft.pose.position - vehicle.pose.position
        deck_velocity = vehicle.velocity + vehicle.body_rates[2] * np.array([-y, x, 0])
        speed, error = norm(aircraft.velocity - deck_velocity), float(np.hypot(x, y))
        if feet[:, 2].min() > bodies.DECK_HEIGHT + AIRBORNE_GAP:
            self._airborne, self._contact = True, None
        elif on_deck.any() and self._airborne and not self._contact:
            # The speed of the step before, since this one's may already have been stopped.
            deck_speed = norm(vehicle.velocity)
            self._contact = Contact(aircraft.stamp_ns, error, self._approach_speed, deck_speed)
        self._approach_speed = speed
        resting = self._airborne and not armed and bool(on_deck.all()) and speed < REST_SPEED
        self._rest_error = error if resting else None
        return resting

    def _lasted(self, name: str, holds: bool, now_ns: int) -> float:
        if not holds:
            self._since_ns.pop(name, None)
            return 0.0
        return to_seconds(now_ns - self._since_ns.setdefault(name, now_ns))


def _touch(points: np.ndarray, box: np.ndarray, reach: float) -> np.ndarray:
    return np.all(np.abs(points - box[0]) <= box[1] / 2 + reach, axis=1)


def _touch_anything_else(points: np.ndarray, reach: float) -> bool:
    return bool(points[:, 2].min() <= reach or _touch(points, bodies.CHASSIS, reach).any())
