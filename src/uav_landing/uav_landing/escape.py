"""The way out that travels with every setpoint, for when no newer one arrives.

An autopilot left with its last setpoint would brake at once and keep sinking, into the vehicle.
So each setpoint carries a short trajectory: keep the deck's velocity, climb clear, then brake and
hover. Whatever stands between the planner and the autopilot plays it with `SetpointPlayer`.
"""

from dataclasses import replace

import numpy as np

from uav_common.geometry import norm
from uav_common.stamped import PredictedPath, Setpoint, to_seconds
from uav_landing.deck import BRAKING
from uav_landing.phases import CLIMB_RATE

STALE_AFTER = 0.1  # Five missed steps.
_RAMP = 0.15


def with_escape(
    setpoint: Setpoint, velocity: np.ndarray, drag: np.ndarray, climb: float
) -> Setpoint:
    """Add a climb of so many metres at this horizontal velocity, and a stop."""
    braking_time = max(norm(velocity) / BRAKING, _RAMP)
    spans = [STALE_AFTER, _RAMP, climb / CLIMB_RATE + 0.01, _RAMP, braking_time]
    climbing, level = np.append(velocity, CLIMB_RATE * (climb > 0)), np.append(velocity, 0)
    velocities = np.array(
        [setpoint.velocity, setpoint.velocity, climbing, climbing, level, 0 * level]
    )
    steps = np.array(spans)[:, None] * (velocities[1:] + velocities[:-1]) / 2
    accelerations = np.zeros((6, 3))
    accelerations[0], accelerations[1:4, :2] = setpoint.acceleration, -drag
    accelerations[1, 2], accelerations[4, :2] = CLIMB_RATE * (climb > 0), -velocity / braking_time
    positions = setpoint.position + np.vstack([np.zeros(3), steps.cumsum(axis=0)])
    times = np.cumsum([0, *spans])
    return replace(
        setpoint,
        escape=PredictedPath(setpoint.stamp_ns, times, positions, velocities, accelerations),
    )


def with_rest_of(setpoint: Setpoint, path: PredictedPath) -> Setpoint:
    """Among obstacles the way out is the path that has been checked, which ends in a hover."""
    times = path.times - to_seconds(setpoint.stamp_ns - path.stamp_ns)
    times[-1] = max(times[-1], STALE_AFTER)
    later = times > 1e-3
    rows = (
        np.vstack([first, rest[later]])
        for first, rest in (
            (setpoint.position, path.positions),
            (setpoint.velocity, path.velocities),
            (setpoint.acceleration, path.accelerations),
        )
    )
    escape = PredictedPath(setpoint.stamp_ns, np.append(0, times[later]), *rows)
    return replace(setpoint, escape=escape)


class SetpointPlayer:
    """Hands on the newest setpoint, and its escape once that is stale."""

    def __init__(self) -> None:
        self.newest: Setpoint | None = None

    def at(self, now_ns: int) -> Setpoint | None:
        setpoint = self.newest
        if setpoint is None or setpoint.escape is None or now_ns <= setpoint.stamp_ns:
            return setpoint
        path, time = setpoint.escape, to_seconds(now_ns - setpoint.stamp_ns)
        row = int(np.searchsorted(path.times, time, "right")) - 1
        velocity = np.array([np.interp(time, path.times, axis) for axis in path.velocities.T])
        moved = (time - path.times[row]) * (path.velocities[row] + velocity) / 2
        return Setpoint(
            now_ns, path.positions[row] + moved, velocity, path.accelerations[row], setpoint.yaw
        )
