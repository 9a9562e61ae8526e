"""Choosing the manoeuvre that best keeps the planner's wish, and can be stopped in known space."""

import numpy as np

from uav_common.geometry import GRAVITY, norm, wrap_angle
from uav_common.stamped import BodyState, Outlook, PredictedPath, Setpoint, Wish, to_seconds
from uav_landing.air import tilt_acceleration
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

COMFORT = 0.5  # Beyond the least distance, which it gives up only for a reason.
LOWEST_OVER_DECK, LOWEST_OVER_GROUND = 1.45, 1.5  # For the body frame.
VIEW_AHEAD, VIEW_ASIDE = 0.58, 0.42  # Tangents off the down camera's axis, less room for gusts.
# Costs, where a metre off the goal for the whole time is 1.
HEIGHT_COST, EFFORT_COST, CHANGE_COST, OUT_OF_VIEW_COST, HIDDEN_COST = 0.35, 0.06, 0.25, 150.0, 2.0
CROWDING_COST, TOO_CLOSE_COST, UNSTOPPABLE_COST, UNSEEN_COST = 15.0, 600.0, 300.0, 200.0
_SOONER_IS_WORSE = np.exp(-TIMES[1:] / 1.5)  # There will be newer plans for the later troubles.
_BATCH = 24
_STOP_SAMPLES = 6
_SIGHT_STEPS, _SIGHT_SHARES = [6, 12], np.array([0.3, 0.6])[:, None, None]
_OFF_PATH, _OFF_PACE = 0.35, 1.2
_MIN_HEADING_SPEED = 0.5
_LEAN_MEMORY = 1.0

Sight = tuple[np.ndarray, float]  # The pad's places at each step, and its height.


class Detours:
    def __init__(self, settings: AvoiderSettings) -> None:
        self._settings = settings
        self._path: PredictedPath | None = None
        self._choice = FAN[:, 0]
        self._lean = 0j  # Into the wind, as an acceleration.

    def plan(self, wish: Wish, state: BodyState, around: Surroundings) -> tuple[Setpoint, Outlook]:
        stamp_ns, least = wish.goal.stamp_ns, self._settings.least_distance
        start, goal = self._start(stamp_ns, state), extrapolated(wish.goal, stamp_ns)
        here = complex(*start.position[:2])
        ahead = _direction(goal[1][0, 0], goal[0][0, 0] - here, np.exp(1j * state.pose.yaw))
        elapsed = to_seconds(stamp_ns - self._path.stamp_ns) if self._path else 0.0
        choices = choices_after(self._choice, elapsed)
        surplus = complex(*tilt_acceleration(state) - start.acceleration[:2])
        self._lean += (surplus - self._lean) * min(elapsed / _LEAN_MEMORY, 1)
        heights = self._heights(choices[2].real, wish, start, around)
        fan = Manoeuvres(start, goal, choices, ahead, heights, self._settings)

        hazards = Hazards(around, wish, _extent(fan, wish), least + COMFORT)
        costs = _following_costs(fan, goal[0], wish.goal.positions[0, 2])
        costs += CHANGE_COST * np.tanh(
            np.abs(choices[:3] - choices[:3, FAN.shape[1], None]) ** 2
        ).sum(axis=0)
        pad = wish.pad
        sight = (extrapolated(pad, stamp_ns)[0], pad.positions[0, 2]) if pad else None
        if sight:
            costs += _view_costs(fan, *sight, ahead, self._lean)
        best = self._cheapest(fan, costs, hazards, sight)
        self._choice, self._path = choices[:, best], fan.flown(best, stamp_ns)

        gap, progress = goal[0][0, 0] - here, fan.plan[10, best] - here
        # Turned all the way into a dodge, the down camera's narrow side would lose the pad.
        looking = progress + (goal[0][10, 0] - here if sight else 0)
        yaw = float(np.angle(_direction(looking / 2, gap / 2, np.exp(1j * state.pose.yaw))))
        has_looked = abs(wrap_angle(np.angle(gap) - state.pose.yaw)) < 0.6
        nearer = abs(gap) - abs(gap - progress)
        is_blocked = bool(has_looked and abs(gap) > LEASH and nearer < 1 and abs(progress) < 2)
        can_land = bool(sight and self._is_clear_below(start, hazards, *sight))
        detour = Setpoint(stamp_ns, *self._path.at(stamp_ns), yaw, self._path)
        return detour, Outlook(state.stamp_ns, is_blocked, can_land)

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
        """It never goes higher than it is asked to, so the planner's ceiling holds."""
        wanted = wish.goal.positions[0, 2]
        floor = start.position[2] - around.ground.height_of(start.position) + LOWEST_OVER_GROUND
        if wish.pad:
            floor = max(floor, wish.pad.positions[0, 2] + LOWEST_OVER_DECK)
        return np.minimum(np.maximum(wanted - drops, floor), wanted)

    def _cheapest(
        self, fan: Manoeuvres, costs: np.ndarray, hazards: Hazards, sight: Sight | None
    ) -> int:
        """Asking the map is slow, so it is asked only about those that could still win."""
        least, stops = self._settings.least_distance, fan.stops(_STOP_SAMPLES)
        costs = costs + UNSEEN_COST * hazards.unseen_share(*stops).sum(axis=0)
        to_moving = hazards.to_moving(fan.plan[1:], fan.heights[1:], TIMES[1:])
        costs += _nearness_costs(to_moving, least)
        order, best, lowest = costs.argsort(), 0, np.inf
        for batch in np.split(order, [_BATCH // 4, _BATCH, 3 * _BATCH]):
            if not len(batch := batch[costs[batch] < lowest]):
                break
            plan, heights = fan.plan[:, batch], fan.heights[:, batch]
            totals = costs[batch] + _nearness_costs(
                hazards.to_standing(plan[1:], heights[1:]), least
            )
            to_stop = hazards.to_standing(stops[0][1:, batch], stops[1][1:, batch])
            totals += UNSTOPPABLE_COST * np.maximum(least - to_stop.min(axis=0), 0)
            if sight:
                totals += _hidden_costs(plan, heights, hazards, *sight)
            if totals.min() < lowest:
                best, lowest = int(batch[totals.argmin()]), totals.min()
        return best

    def _is_clear_below(self, start: Start, hazards: Hazards, pad: np.ndarray, deck: float) -> bool:
        """Whether the column over the pad stays free for a descent, and for a go-around."""
        top = max(start.position[2], deck + CLEAR_HEIGHT + 0.5)
        heights = np.linspace(deck + 0.5, top, 8)
        closing = (complex(*start.position[:2]) - pad[0]) * np.exp(-TIMES)
        plan = pad + closing * (heights > start.position[2] - 1.5 * TIMES - 0.5)
        nearest = np.minimum(
            hazards.to_standing(plan, heights), hazards.to_moving(plan, heights, TIMES)
        )
        stopping = (
            np.abs(pad - pad[0]) <= norm(start.velocity) ** 2 / 2 / self._settings.braking + 1
        )
        unseen = hazards.unseen_share(pad[stopping], np.array(deck + LOWEST_OVER_DECK))
        return bool(nearest.min() > self._settings.least_distance and unseen.max() < 1)


def _direction(*choices: complex) -> complex:
    """That of the first which is long enough to have one."""
    return next(choice / abs(choice) for choice in choices if abs(choice) > _MIN_HEADING_SPEED)


def _extent(fan: Manoeuvres, wish: Wish) -> tuple[np.ndarray, np.ndarray]:
    axes = fan.plan.real, fan.plan.imag, fan.heights
    low, high = np.array([(axis.min(), axis.max()) for axis in axes]).T
    if wish.pad:
        low[2], high[2] = wish.pad.positions[0, 2] + 0.5, high[2] + CLEAR_HEIGHT
    return low, high


def _following_costs(fan: Manoeuvres, goal: np.ndarray, height: float) -> np.ndarray:
    misses = np.abs(fan.plan - goal)
    costs = misses * np.minimum(misses, LEASH) + HEIGHT_COST * (fan.heights - height) ** 2
    return (costs + EFFORT_COST * np.abs(fan.accelerations) ** 2).mean(axis=0)


def _view_costs(
    fan: Manoeuvres, pad: np.ndarray, deck: float, ahead: complex, lean: complex
) -> np.ndarray:
    """Leaning forward turns the down camera backward."""
    tangents = (pad - fan.plan) / np.maximum(fan.heights - deck, 1)
    tangents = (tangents + (fan.accelerations + lean) / GRAVITY) / ahead
    excess = np.maximum(np.abs(tangents.real) - VIEW_AHEAD, np.abs(tangents.imag) - VIEW_ASIDE)
    return OUT_OF_VIEW_COST * (excess.clip(0, 0.5) ** 2).mean(axis=0)


def _hidden_costs(
    plan: np.ndarray, heights: np.ndarray, hazards: Hazards, pad: np.ndarray, deck: float
) -> np.ndarray:
    plan, heights = plan[_SIGHT_STEPS], heights[_SIGHT_STEPS]
    between = plan + _SIGHT_SHARES * (pad[_SIGHT_STEPS] - plan)
    distances = hazards.to_standing(between, heights + _SIGHT_SHARES * (deck - heights))
    return HIDDEN_COST * (distances.min(axis=0) < 0.4).mean(axis=0)


def _nearness_costs(distances: np.ndarray, least: float) -> np.ndarray:
    crowding = CROWDING_COST * np.maximum(least + COMFORT - distances, 0) ** 2
    intrusions = np.maximum(least - distances, 0)
    too_close = TOO_CLOSE_COST * intrusions * (intrusions + 0.1) * _SOONER_IS_WORSE
    return crowding.mean(axis=0) + too_close.max(axis=0)
