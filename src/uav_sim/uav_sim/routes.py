"""The vehicle's route, as a function from seconds to east and north."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.interpolate import CubicSpline

from uav_common.errors import InputError
from uav_common.tables import read_columns
from uav_sim.scenario import MAX_VEHICLE_SPEED, Scenario

Route = Callable[[np.ndarray], np.ndarray]

FIGURE_EIGHT_RADIUS = 17.0
MAX_ACCELERATION = 2.5
MAX_ROW_INTERVAL = 10.0  # Between rows further apart than this, a route would be invented.
_MIN_TURN_RADIUS = 4.0
_STEP = 0.02
_BENDS = {"winding": (70, 0.3), "slalom": (20, 0.55)}  # Metres a wave, and radians to each side.


def generated_route(scenario: Scenario, duration: float, rng: Generator) -> Route:
    times = np.arange(0, duration + 1, _STEP)
    speeds, headings = np.full_like(times, scenario.speed), np.zeros_like(times)
    if scenario.route == "figure_eight":
        # Two circles that touch: a full turn to the left, then one back to the right.
        turned = rng.uniform(0, 4 * np.pi) + times * scenario.speed / FIGURE_EIGHT_RADIUS
        headings = 2 * np.pi - np.abs(turned % (4 * np.pi) - 2 * np.pi)
    elif scenario.route == "erratic":
        speeds, headings = _erratic(scenario.speed, len(times), rng)
    elif scenario.route in _BENDS:
        wavelength, swing = np.array(_BENDS[scenario.route]) * rng.uniform(0.85, 1.15, 2)
        headings = swing * np.sin(2 * np.pi * (times * scenario.speed / wavelength + rng.random()))
    headings = headings + rng.uniform(0, 2 * np.pi)
    steps = _STEP * speeds[:, None] * np.column_stack([np.cos(headings), np.sin(headings)])
    return CubicSpline(times, np.cumsum(steps, axis=0) - steps[0])


def _erratic(top_speed: float, samples: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Every 1 to 3 s, accelerate in a new direction, staying between half and full speed."""
    speeds, headings = [top_speed], [0.0]
    while len(speeds) < samples:
        direction = rng.uniform(0, 2 * np.pi)
        along, across = rng.uniform(0, MAX_ACCELERATION) * np.array(
            [np.cos(direction), np.sin(direction)]
        )
        for _ in range(round(rng.uniform(1, 3) / _STEP)):
            speed = min(max(speeds[-1] + along * _STEP, top_speed / 2), top_speed)
            tightest = speed / _MIN_TURN_RADIUS
            headings.append(
                headings[-1] + _STEP * np.clip(across / max(speed, 0.1), -tightest, tightest)
            )
            speeds.append(speed)
    return np.array(speeds[:samples]), np.array(headings[:samples])


def recorded_route(path: Path, start: float = 0.0, latest_start: float = 0.0) -> Route:
    """Drive a `t,x,y` file from `start` after its first row. After its last, brake to a stop."""
    table, lines = read_columns(path, {"t": "s", "x": "m", "y": "m"})
    if len(table) < 2:
        raise InputError(f"{path}: a route needs two rows or more")
    table = table - table[0]
    intervals = np.diff(table[:, 0])
    distances = np.linalg.norm(np.diff(table[:, 1:], axis=0), axis=1)
    for wrong, problem in (
        (intervals <= 0, "t does not increase"),
        (intervals > MAX_ROW_INTERVAL, f"t jumps by over {MAX_ROW_INTERVAL:g}; is it in seconds?"),
        (distances > MAX_VEHICLE_SPEED * intervals, f"the speed is over {MAX_VEHICLE_SPEED:g} m/s"),
    ):
        if wrong.any():
            raise InputError(f"{path}: line {lines[wrong.argmax() + 1]}: {problem}")
    if latest_start >= table[-1, 0]:
        raise InputError(
            f"{path} lasts {table[-1, 0]:g} s, so it cannot be joined at {latest_start:g}"
        )
    table[:, 0] -= start
    table[:, 1:] -= CubicSpline(table[:, 0], table[:, 1:])(0)
    spline, end = CubicSpline(table[:, 0], table[:, 1:]), table[-1, 0]
    last_velocity = spline(end, 1)
    braking_time = max(np.linalg.norm(last_velocity) / MAX_ACCELERATION, 1e-9)

    def route(times: np.ndarray) -> np.ndarray:
        braked = np.clip(times - end, 0, braking_time)[:, None]
        overrun = last_velocity * (braked - braked**2 / (2 * braking_time))
        return spline(np.minimum(times, end)) + overrun

    return route


def from_rest(route: Route, ramp_time: float, wait: float = 0.0) -> Route:
    """Drive the same road, after a wait, gathering speed evenly for `ramp_time` seconds."""

    def delayed(times: np.ndarray) -> np.ndarray:
        t = np.maximum(times - wait, 0)
        return route(np.where(t < ramp_time, t**2 / (2 * ramp_time), t - ramp_time / 2))

    return delayed


def poses_along(route: Route, times: np.ndarray) -> np.ndarray:
    """Return rows of x, y and heading. The heading holds while it stands or reverses."""
    points = route(times)
    velocities = np.gradient(points, times, axis=0)
    moving = np.linalg.norm(velocities, axis=1) > 0.3
    if not moving.any():
        return np.column_stack([points, np.zeros(len(times))])
    headings = np.unwrap(np.arctan2(velocities[moving, 1], velocities[moving, 0]), period=np.pi)
    return np.column_stack([points, np.interp(times, times[moving], headings)])
