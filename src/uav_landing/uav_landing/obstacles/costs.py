"""What a manoeuvre costs, in units where a metre off the goal for the whole time is 1."""

import numpy as np

from uav_common.geometry import GRAVITY
from uav_landing.obstacles.hazards import Hazards
from uav_landing.obstacles.manoeuvres import LEASH, TIMES, Manoeuvres

COMFORT = 0.5  # Beyond the least distance, which it gives up only for a reason.
VIEW_AHEAD, VIEW_ASIDE = 0.58, 0.42  # Tangents off the down camera's axis, less room for gusts.
HEIGHT_COST, EFFORT_COST, CHANGE_COST, OUT_OF_VIEW_COST, HIDDEN_COST = 0.35, 0.06, 0.25, 150.0, 2.0
CROWDING_COST, TOO_CLOSE_COST, UNSTOPPABLE_COST, UNSEEN_COST = 15.0, 600.0, 300.0, 200.0
_SOONER_IS_WORSE = np.exp(-TIMES[1:] / 1.5)  # There will be newer plans for the later troubles.
_SIGHT_STEPS, _SIGHT_SHARES = [6, 12], np.array([0.3, 0.6])[:, None, None]
_SIGHT_GAP = 0.4


def of_change(choices: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Without it, the aircraft would waver between the two sides of a pillar."""
    return CHANGE_COST * np.tanh(np.abs(choices[:3] - last[:3, None]) ** 2).sum(axis=0)


def of_following(fan: Manoeuvres, goal: np.ndarray, height: float) -> np.ndarray:
    misses = np.abs(fan.plan - goal)
    costs = misses * np.minimum(misses, LEASH) + HEIGHT_COST * (fan.heights - height) ** 2
    return (costs + EFFORT_COST * np.abs(fan.accelerations) ** 2).mean(axis=0)


def of_view(
    fan: Manoeuvres, pad: np.ndarray, deck: float, ahead: complex, lean: complex
) -> np.ndarray:
    """Leaning forward turns the down camera backward."""
    tangents = (pad - fan.plan) / np.maximum(fan.heights - deck, 1)
    tangents = (tangents + (fan.accelerations + lean) / GRAVITY) / ahead
    excess = np.maximum(np.abs(tangents.real) - VIEW_AHEAD, np.abs(tangents.imag) - VIEW_ASIDE)
    return OUT_OF_VIEW_COST * (excess.clip(0, 0.5) ** 2).mean(axis=0)


def of_hiding(
    plan: np.ndarray, heights: np.ndarray, hazards: Hazards, pad: np.ndarray, deck: float
) -> np.ndarray:
    plan, heights = plan[_SIGHT_STEPS], heights[_SIGHT_STEPS]
    between = plan + _SIGHT_SHARES * (pad[_SIGHT_STEPS] - plan)
    distances = hazards.to_standing(between, heights + _SIGHT_SHARES * (deck - heights))
    return HIDDEN_COST * (distances.min(axis=0) < _SIGHT_GAP).mean(axis=0)


def of_nearness(distances: np.ndarray, least: float) -> np.ndarray:
    crowding = CROWDING_COST * np.maximum(least + COMFORT - distances, 0) ** 2
    intrusions = np.maximum(least - distances, 0)
    too_close = TOO_CLOSE_COST * intrusions * (intrusions + 0.1) * _SOONER_IS_WORSE
    return crowding.mean(axis=0) + too_close.max(axis=0)
