"""Deciding a flight's outcome from Gazebo's true state."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from uav_common.geometry import Pose, norm
from uav_common.stamped import BodyState, to_seconds
from uav_sim import bodies
from uav_sim.solids import Solids

STAY_ABOARD_TIME = 3.0
REST_SPEED = 0.1
HOLD_TIME, HOLD_SPEED, HOLD_HEIGHT = 1.0, 0.7, bodies.DECK_HEIGHT + 1.0
TOUCH_GAP = 0.002
AIRBORNE_GAP = 0.1  # Contacts with less than this between them are bounces of one touchdown.
BRAKING_ALLOWANCE = 15.0  # For an aircraft that gave up in time to come to its hover.
SITE_RADIUS = 1.5
_REACH = 0.6  # No part of the aircraft is further than this below its centre.
FIGURES = (
    "touchdown_error_m",
    "touchdown_ahead_m",
    "touchdown_left_m",
    "rest_error_m",
    "deck_speed_mps",
    "contact_speed_mps",
    "time_to_land_s",
    "sight_to_land_s",
    "motors_off_height_m",
    "min_clearance_m",
    "final_speed_mps",
    "target_in_view",
    "max_height_m",
)

_RIM = bodies.ROTOR_RADIUS * np.exp(2j * np.pi * np.arange(16) / 16)
_RIMS = bodies.ROTORS[:, None] + np.column_stack([_RIM.real, _RIM.imag, np.zeros(16)])
_HULL = (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * bodies.HULL_SIZE
_FRAGILE_POINTS = np.concatenate([_RIMS.reshape(-1, 3), _HULL])
_AIRFRAME = np.concatenate([_FRAGILE_POINTS, bodies.ROTORS, bodies.FEET])
_SPAN = np.linalg.norm(_AIRFRAME, axis=1).max()
_OBSTACLE_GAP = 0.02  # About half the spacing of those points.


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
    place: np.ndarray  # Ahead of and left of the pad's centre.
    deck_speed: float


class Judge:
    """Call `watch` after every physics step. `outcome` is None until it is decided."""

    def __init__(
        self,
        time_limit: float,
        bodywork: Sequence[np.ndarray] = (),
        safe_site: tuple[float, ...] = (),
    ) -> None:
        self.outcome: Outcome | None = None
        self.gave_up = False  # The stack's word, which counts only once the hover is seen.
        self.land_ordered_ns: int | None = None
        self.first_sight_ns: int | None = None
        self._time_limit, self._safe_site = time_limit, safe_site
        self._solids = [bodies.CHASSIS, *bodywork]
        self._top = max(box[0, 2] + box[1, 2] / 2 for box in (bodies.DECK, *bodywork))
        self._vehicle_speed = 0.0
        self._at_site = False
        self._contact: Contact | None = None
        self._airborne = False
        self._approach_speed = 0.0
        self._hardest_contact: float | None = None  # A touch and go counts too.
        self._rest_error: float | None = None
        self._motors_off_height: float | None = None
        self._clearance, self._max_height = np.inf, 0.0
        self._views: Counter[bool] = Counter()
        self._since_ns: dict[str, int] = {}

    def watch(self, aircraft: BodyState, vehicle: BodyState, armed: bool) -> None:
        if self.outcome:
            return
        now_ns, height = aircraft.stamp_ns, aircraft.pose.position[2]
        self._max_height = max(self._max_height, float(height))
        if self._airborne and not armed and self._motors_off_height is None:
            floor = 0 if self._at_site else bodies.DECK_HEIGHT
            lowest = aircraft.pose.apply(bodies.FEET)[:, 2].min() - bodies.FOOT_RADIUS
            self._motors_off_height = max(0.0, lowest - floor)
        resting, self._vehicle_speed = False, norm(vehicle.velocity)
        if height < self._top + _REACH:
            resting = self._watch_contact(aircraft, vehicle, armed)
        else:
            self._airborne, self._contact = True, None
        hovering = self.gave_up and height > HOLD_HEIGHT and norm(aircraft.velocity) < HOLD_SPEED
        if self._lasted("resting", resting, now_ns) >= STAY_ABOARD_TIME:
            self.outcome = Outcome.LANDED
        elif self._lasted("safe", hovering or (self._at_site and not armed), now_ns) >= HOLD_TIME:
            self.outcome = Outcome.ABORTED
        elif self.land_ordered_ns is not None and not (self.outcome or resting):
            allowed = self._time_limit + BRAKING_ALLOWANCE * self.gave_up
            overdue = to_seconds(now_ns - self.land_ordered_ns) > allowed
            self.outcome = Outcome.TIMEOUT if overdue else None

    def watch_obstacles(self, aircraft: Pose, obstacles: Solids) -> None:
        """Once a tick is enough: at 3 m/s that is 6 cm, and a rotor is 25 cm across."""
        if self.outcome or not obstacles.solids:
            return
        rows = np.flatnonzero(obstacles.distances(aircraft.position) < self._clearance + _SPAN)
        if len(rows):
            gap = obstacles.distances(aircraft.apply(_AIRFRAME), rows).min()
            self._clearance = min(self._clearance, float(gap))
        if self._clearance <= _OBSTACLE_GAP:
            self.outcome = Outcome.COLLIDED

    def count_view(self, holds_target: bool) -> None:
        if self._airborne and not self._contact:
            self._views[holds_target] += 1

    def end_without_landing(self) -> None:
        self.outcome = self.outcome or (Outcome.ABORTED if self.gave_up else Outcome.COMPLETED)

    def figures(self) -> dict[str, float | None]:
        figures: dict[str, float | None] = dict.fromkeys(FIGURES)
        figures["rest_error_m"], figures["final_speed_mps"] = self._rest_error, self._vehicle_speed
        figures["min_clearance_m"] = self._clearance if self._clearance < np.inf else None
        figures["target_in_view"] = self._views[True] / self._views.total() if self._views else None
        figures["max_height_m"] = self._max_height
        figures["motors_off_height_m"] = self._motors_off_height
        figures["contact_speed_mps"] = self._hardest_contact
        if contact := self._contact:
            figures["touchdown_error_m"] = norm(contact.place)
            figures["touchdown_ahead_m"], figures["touchdown_left_m"] = contact.place.tolist()
            figures["deck_speed_mps"] = contact.deck_speed
            starts = {
                "time_to_land_s": self.land_ordered_ns,
                "sight_to_land_s": self.first_sight_ns,
            }
            for key, start_ns in starts.items():
                figures[key] = None if start_ns is None else to_seconds(contact.stamp_ns - start_ns)
        return figures

    def _watch_contact(self, aircraft: BodyState, vehicle: BodyState, armed: bool) -> bool:
        """Judge what it touches. Return whether it has flown and now rests on the deck, off."""
        vehicle_from_body = vehicle.pose.inverse() @ aircraft.pose
        fragile = vehicle_from_body.apply(_FRAGILE_POINTS)
        feet = vehicle_from_body.apply(bodies.FEET)
        foot_reach = bodies.FOOT_RADIUS + TOUCH_GAP
        on_deck = _touch(feet, bodies.DECK, foot_reach)
        grounded = feet[:, 2].min() <= foot_reach
        self._at_site = grounded and self._is_over_site(aircraft)
        strays = grounded and self._airborne and not self._at_site
        if fragile[:, 2].min() <= 0 or _touch_any(fragile, [bodies.DECK, *self._solids], 0):
            self.outcome = Outcome.COLLIDED
        elif strays or _touch_any(feet, self._solids, foot_reach):
            self.outcome = Outcome.COLLIDED if self.land_ordered_ns is None else Outcome.MISSED

        x, y, _ = aircraft.pose.position - vehicle.pose.position
        deck_velocity = vehicle.velocity + vehicle.body_rates[2] * np.array([-y, x, 0])
        speed, error = norm(aircraft.velocity - deck_velocity), float(np.hypot(x, y))
        if feet[:, 2].min() > bodies.DECK_HEIGHT + AIRBORNE_GAP:
            self._airborne, self._contact = True, None
        elif on_deck.any() and self._airborne and not self._contact:
            # The speed of the step before, since this one's may already have been stopped.
            self._hardest_contact = max(self._hardest_contact or 0, self._approach_speed)
            place = vehicle_from_body.position[:2]
            self._contact = Contact(aircraft.stamp_ns, place, self._vehicle_speed)
        self._approach_speed = speed
        resting = self._airborne and not armed and bool(on_deck.all()) and speed < REST_SPEED
        self._rest_error = error if resting else None
        return resting

    def _is_over_site(self, aircraft: BodyState) -> bool:
        site = self._safe_site[:2]
        return bool(site) and norm(aircraft.pose.position[:2] - site) < SITE_RADIUS

    def _lasted(self, name: str, holds: bool, now_ns: int) -> float:
        if not holds:
            self._since_ns.pop(name, None)
            return 0.0
        return to_seconds(now_ns - self._since_ns.setdefault(name, now_ns))


def _touch(points: np.ndarray, box: np.ndarray, reach: float) -> np.ndarray:
    return np.all(np.abs(points - box[0]) <= box[1] / 2 + reach, axis=1)


def _touch_any(points: np.ndarray, boxes: list[np.ndarray], reach: float) -> bool:
    centres, sizes = np.swapaxes(boxes, 0, 1)[:, :, None]
    return bool((np.abs(points - centres) <= sizes / 2 + reach).all(axis=2).any())
