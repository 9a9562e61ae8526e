"""A fan of flyable paths toward a moving goal. Plan positions are complex numbers.

Each one steers for its own offset from the goal, as a point mass within the aircraft's limits.
Arrays have a row for each step and a column for each manoeuvre.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from uav_common.geometry import turn_rate
from uav_common.stamped import PredictedPath
from uav_landing.descent import MAX_SINK_RATE
from uav_landing.lookout import LEVELLING, then_stopping
from uav_landing.obstacles.settings import AvoiderSettings
from uav_landing.phases import CLIMB_RATE, HEIGHT_GAIN

STEP, STEPS = 0.2, 15
TIMES = STEP * np.arange(STEPS + 1)[:, None]
FLOWN_STEPS = 2  # Three newer paths may fail to come before it starts to stop.
POSITION_GAIN, VELOCITY_GAIN = 1.1, 2.8
MAX_ACCELERATION, MAX_ACCELERATION_STEP = 4.0, 2.2
CLIMB_ACCELERATION = 3.0
# A far goal pulls no harder than one this near. An offset beyond it is a steady drift that way,
# which finds the end of a wall.
LEASH = 3.0
TURN_MEMORY = 2.0

_AHEAD, _ASIDE = (0, -0.8, -2, 0.7, 1.6), (0, 0.5, -0.5, 1.1, -1.1, 2, -2, 4, -4)
_DROPS = (0, 1.2, 3.5)
_DARTS = product((-3, -1.5, 1.5, 2.8, 4.5), (0, 1.1, -1.1, 2.4, -2.4), (0.7, 1.5))
_ESCAPES = [0, 0.8, *2 * np.exp(2j * np.pi * np.arange(8) / 8)]
# The rows are its share of the goal's pull, its offset ahead and to the left, its drop under the
# goal, and the seconds for which the offset lasts.
FAN = np.array(
    [(1, complex(x, y), drop, np.inf) for x, y, drop in product(_AHEAD, _ASIDE, _DROPS)]
    + [(1, complex(x, y), 0, seconds) for x, y, seconds in _DARTS]
    + [(0, offset, drop, np.inf) for offset, drop in product(_ESCAPES, _DROPS[::2])]
).T
_NUDGES = np.zeros((4, 7), complex)
_NUDGES[1, 1:5], _NUDGES[2, 5:] = (0.2, -0.2, 0.2j, -0.2j), (0.3, -0.3)


def choices_after(choice: np.ndarray, seconds: float) -> np.ndarray:
    """The fan, then what is left of an earlier choice, and small changes to it."""
    left = choice - (0, 0, 0, seconds) if choice[3].real > seconds else FAN[:, 0]
    return np.hstack([FAN, left[:, None] + _NUDGES])


@dataclass(frozen=True)
class Start:
    position: np.ndarray
    velocity: np.ndarray
    acceleration: np.ndarray


def extrapolated(path: PredictedPath, stamp_ns: int) -> tuple[np.ndarray, np.ndarray]:
    """Return its places and velocities at `TIMES`, for a thing that goes on turning a while."""
    position, velocity, _ = path.at(stamp_ns)
    turning = turn_rate(velocity[:2], path.accelerations[0, :2], 1.0)
    turned = -turning * TURN_MEMORY * np.expm1(-TIMES / TURN_MEMORY)
    velocities = complex(*velocity[:2]) * np.exp(1j * turned)
    moved = STEP * (velocities.cumsum(axis=0) - (velocities + velocities[0]) / 2)
    return complex(*position[:2]) + moved, velocities


class Manoeuvres:
    def __init__(
        self,
        start: Start,
        goal: tuple[np.ndarray, np.ndarray],
        choices: np.ndarray,
        ahead: complex,
        heights: np.ndarray,
        settings: AvoiderSettings,
    ) -> None:
        self._start, self._braking = start, settings.braking
        shares = choices[0].real
        offsets = ahead * choices[1] * np.clip((choices[3].real - TIMES) / STEP, 0, 1)
        self.plan, self.velocities, self.accelerations = np.empty(
            (3, STEPS + 1, len(shares)), complex
        )
        self.heights, self.climb_rates = np.empty((2, STEPS + 1, len(shares)))
        place, velocity, acceleration = (complex(*v[:2]) + 0 * shares for v in vars(start).values())
        height, climb_rate = start.position[2], start.velocity[2]
        turning = np.gradient(goal[1], STEP, axis=0)
        for step, (target, pace) in enumerate(zip(*goal, strict=True)):
            pull = shares * (pace + POSITION_GAIN * _limited(target - place, LEASH))
            wanted = _limited(pull + POSITION_GAIN * offsets[step], settings.max_speed)
            push = VELOCITY_GAIN * (wanted - velocity) + shares * turning[step]
            change = _limited(push, MAX_ACCELERATION) - acceleration
            acceleration = acceleration + _limited(change, MAX_ACCELERATION_STEP)
            self.plan[step], self.velocities[step] = place, velocity
            self.accelerations[step] = acceleration
            self.heights[step], self.climb_rates[step] = height, climb_rate

            place = place + STEP * (velocity + acceleration * STEP / 2)
            velocity = velocity + STEP * acceleration
            rate = np.minimum(
                np.maximum(HEIGHT_GAIN * (heights - height), -MAX_SINK_RATE), CLIMB_RATE
            )
            lift = np.maximum((rate - climb_rate) / STEP, -LEVELLING)
            lift = np.minimum(lift, CLIMB_ACCELERATION)
            height = height + STEP * (climb_rate + lift * STEP / 2)
            climb_rate = climb_rate + STEP * lift

    def stops(self, samples: int) -> tuple[np.ndarray, np.ndarray]:
        """Return places and heights along each one's straight way to a stop."""
        velocities, climb_rates = self.velocities[FLOWN_STEPS], self.climb_rates[FLOWN_STEPS]
        seconds = np.abs(velocities) / self._braking / 2
        shares = np.linspace(0, 1, samples)[:, None]
        rise = climb_rates * np.abs(climb_rates) / LEVELLING / 2
        places = self.plan[FLOWN_STEPS] + shares * seconds * velocities
        return places, self.heights[FLOWN_STEPS] + np.minimum(2 * shares, 1) * rise

    def flown(self, column: int, stamp_ns: int) -> PredictedPath:
        """Its first steps, and then a stop."""
        rows = np.s_[: FLOWN_STEPS + 1, column]
        level = self.velocities[rows]
        velocities = np.column_stack([level.real, level.imag, self.climb_rates[rows]])
        times = TIMES[: FLOWN_STEPS + 1, 0]
        return then_stopping(stamp_ns, times, self._start.position, velocities, self._braking)


def _limited(vectors: np.ndarray, limit: float) -> np.ndarray:
    return vectors * (limit / np.maximum(np.abs(vectors), limit))
