"""Choosing the manoeuvre that best keeps the planner's wish, and can be stopped in known space."""

import numpy as np

from uav_common.geometry import norm
from uav_common.stamped import BodyState, Outlook, PredictedPath, Setpoint, Wish, to_seconds
from uav_landing.air import tilt_acceleration
from uav_landing.descent import MAX_SINK_RATE
from uav_landing.obstacles import costs
from uav_landing.obstacles.hazards import Hazards
from uav_landing.obstacles.manoeuvres import (
    FAN,
    LEASH,
    TIMES,
    Manoeuvres,
    Start,
    choices_after,
    extrapolated,
)
from uav_landing.obstacles.settings import AvoiderSettings
from uav_landing.obstacles.surroundings import Surroundings
from uav_landing.phases import CLEAR_HEIGHT

LOWEST_OVER_DECK, LOWEST_OVER_GROUND = 1.45, 1.5  # For the body frame.
_BATCH_ENDS = [6, 24, 72]
_STOP_SAMPLES = 6
_OFF_PATH, _OFF_PACE = 0.35, 1.2  # Further from its last path, it plans from where it is.
_MIN_HEADING_SPEED = 0.5
_LEAN_MEMORY = 1.0
_LOOK_STEP = 10  # It faces, and measures its progress to, where it will be at this step.
_FACING, _MIN_PROGRESS = 0.6, 1.0

Sight = tuple[np.ndarray, float]  # The pad's places at each step, and its height.


class Detours:
    def __init__(self, settings: AvoiderSettings) -> None:
        self._settings = settings
        self._path: PredictedPath | None = None
        self._choice = FAN[:, 0]
        self._lean = 0j  # Into the wind, as an acceleration.

    def plan(self, wish: Wish, state: BodyState, around: Surroundings) -> tuple[Setpoint, Outlook]:
        stamp_ns, pad, facing = wish.goal.stamp_ns, wish.pad, np.exp(1j * state.pose.yaw)
        start, (goal, paces) = self._start(stamp_ns, state), extrapolated(wish.goal, stamp_ns)
        sight = (extrapolated(pad, stamp_ns)[0], pad.positions[0, 2]) if pad else None
        elapsed = to_seconds(stamp_ns - self._path.stamp_ns) if self._path else 0.0
        surplus = complex(*tilt_acceleration(state) - start.acceleration[:2])
        self._lean += (surplus - self._lean) * min(elapsed / _LEAN_MEMORY, 1)

        here = complex(*start.position[:2])
        gap, choices = goal[0, 0] - here, choices_after(self._choice, elapsed)
        ahead = _direction(paces[0, 0], gap, facing)
        heights = self._heights(choices[2].real, wish, start, around)
        fan = Manoeuvres(start, (goal, paces), choices, ahead, heights, self._settings)

        reach = self._settings.least_distance + costs.COMFORT
        hazards = Hazards(around, wish, _extent(fan, wish), reach)
        prices = costs.of_following(fan, goal, wish.goal.positions[0, 2])
        prices += costs.of_change(choices, choices[:, FAN.shape[1]])
        prices += costs.of_view(fan, *sight, ahead, self._lean) if sight else 0
        best = self._cheapest(fan, prices, hazards, sight)
        self._choice, self._path = choices[:, best], fan.flown(best, stamp_ns)

        progress = fan.plan[_LOOK_STEP, best] - here
        # Turned all the way into a dodge, the down camera's narrow side would lose the pad.
        looking = progress + (goal[_LOOK_STEP, 0] - here if sight else 0)
        yaw = float(np.angle(_direction(looking / 2, gap / 2, facing)))
        can_land = bool(sight and self._is_clear_below(start, hazards, *sight))
        outlook = Outlook(state.stamp_ns, _is_blocked(gap, progress, facing), can_land)
        return Setpoint(stamp_ns, *self._path.at(stamp_ns), yaw, self._path), outlook

    def _start(self, stamp_ns: int, state: BodyState) -> Start:
        """Carry on from the last path, so that a gust is pushed back against and not accepted."""
        position = state.pose.position + state.velocity * to_seconds(stamp_ns - state.stamp_ns)
        if self._path:
            last = Start(*self._path.at(stamp_ns))
            off_pace = norm(last.velocity - state.velocity) > _OFF_PACE
            if norm(last.position - position) < _OFF_PATH and not off_pace:
                return last
        return Start(position, state.velocity, np.zeros(3))

    def _heights(
        self, drops: np.ndarray, wish: Wish, start: Start, around: Surroundings
    ) -> np.ndarray:
        """It goes higher than asked only to clear the ground, so the planner's ceiling holds."""
        wanted = wish.goal.positions[0, 2]
        ground = start.position[2] - around.ground.height_of(start.position)
        floor = ground + LOWEST_OVER_GROUND
        if wish.pad:
            floor = max(floor, wish.pad.positions[0, 2] + LOWEST_OVER_DECK)
        else:  # A wall's lowest lane may be on the ground, which is not in the map.
            wanted = max(wanted, ground + self._settings.least_distance)
        return np.minimum(np.maximum(wanted - drops, floor), wanted)

    def _cheapest(
        self, fan: Manoeuvres, prices: np.ndarray, hazards: Hazards, sight: Sight | None
    ) -> int:
        """Asking the map is slow, so it is asked only about those that could still win."""
        least, stops = self._settings.least_distance, fan.stops(_STOP_SAMPLES)
        prices = prices + costs.UNSEEN_COST * hazards.unseen_share(*stops).sum(axis=0)
        to_moving = hazards.to_moving(fan.plan[1:], fan.heights[1:], TIMES[1:])
        prices += costs.of_nearness(to_moving, least)
        best, lowest = 0, np.inf
        for batch in np.split(prices.argsort(), _BATCH_ENDS):
            if not len(batch := batch[prices[batch] < lowest]):
                break
            plan, heights = fan.plan[:, batch], fan.heights[:, batch]
            to_standing = hazards.to_standing(plan[1:], heights[1:])
            to_stop = hazards.to_standing(stops[0][1:, batch], stops[1][1:, batch])
            totals = prices[batch] + costs.of_nearness(to_standing, least)
            totals += costs.UNSTOPPABLE_COST * np.maximum(least - to_stop.min(axis=0), 0)
            totals += costs.of_hiding(plan, heights, hazards, *sight) if sight else 0
            if totals.min() < lowest:
                best, lowest = int(batch[totals.argmin()]), totals.min()
        return best

    def _is_clear_below(self, start: Start, hazards: Hazards, pad: np.ndarray, deck: float) -> bool:
        """Whether the column over the pad stays free for a descent, and for a go-around."""
        height, settings = start.position[2], self._settings
        heights = np.linspace(deck + 0.5, max(height, deck + CLEAR_HEIGHT + 0.5), 8)
        # As far down as it can have come, the column leans toward where the aircraft is now.
        closing = (complex(*start.position[:2]) - pad[0]) * np.exp(-TIMES)
        plan = pad + closing * (heights > height - MAX_SINK_RATE * TIMES - 0.5)
        to_moving = hazards.to_moving(plan, heights, TIMES)
        nearest = min(hazards.to_standing(plan, heights).min(), to_moving.min())
        stop = norm(start.velocity) ** 2 / 2 / settings.braking + 1
        way = pad[np.abs(pad - pad[0]) <= stop]
        unseen = hazards.unseen_share(way, np.array(deck + LOWEST_OVER_DECK))
        return bool(nearest > settings.least_distance and unseen.max() < 1)


def _is_blocked(gap: complex, progress: complex, facing: complex) -> bool:
    """It faces a far goal, and neither closes on it nor slides along what is in the way."""
    is_stuck = abs(gap) - abs(gap - progress) < _MIN_PROGRESS and abs(progress) < 2 * _MIN_PROGRESS
    return bool(is_stuck and abs(gap) > LEASH and abs(np.angle(gap / facing)) < _FACING)


def _direction(*choices: complex) -> complex:
    """That of the first which is long enough to have one."""
    return next(choice / abs(choice) for choice in choices if abs(choice) > _MIN_HEADING_SPEED)


def _extent(fan: Manoeuvres, wish: Wish) -> tuple[np.ndarray, np.ndarray]:
    axes = fan.plan.real, fan.plan.imag, fan.heights
    low, high = np.array([(axis.min(), axis.max()) for axis in axes]).T
    if wish.pad:
        low[2], high[2] = wish.pad.positions[0, 2] + 0.5, high[2] + CLEAR_HEIGHT
    return low, high
