"""Telling sound odometry from a gap, a jump of its frame, a restart of time, and rubbish."""

from enum import Enum, auto

import numpy as np

from uav_common.errors import InputError
from uav_common.geometry import norm
from uav_common.stamped import BodyState, to_ns, to_seconds

MAX_GAP_NS = to_ns(0.25)  # Across a longer gap an aircraft can tilt and tilt back.
CLOCK_RESET_NS = to_ns(0.5)  # Reordering is briefer than this; a bag that loops is longer.
CLOCK_LEAP_NS = to_ns(2.0)
# More than an estimator's ordinary corrections, on top of what the motion explains.
JUMP_DISTANCE, JUMP_ANGLE = 0.3, 0.15


class Event(Enum):
    NONE = auto()
    GAP = auto()
    JUMP = auto()
    RESTART = auto()


class OdometryGuard:
    def __init__(self) -> None:
        self._previous: BodyState | None = None
        self._doubted_ns = 0

    def check(self, state: BodyState) -> Event:
        """Say how it follows on from the last. Raise for odometry that must not be used."""
        if state.stamp_ns <= 0:
            raise InputError("odometry has a zero stamp")
        if not state.is_finite():
            raise InputError("odometry holds NaN or infinity")
        previous = self._previous
        step_ns = state.stamp_ns - previous.stamp_ns if previous else 1
        if -CLOCK_RESET_NS < step_ns <= 0:
            raise InputError("odometry stamps repeat or run backwards")
        # One wild stamp must not end a flight, so a leap counts once the next one bears it out.
        confirmed = self._doubted_ns and 0 < state.stamp_ns - self._doubted_ns < CLOCK_LEAP_NS
        if not (0 < step_ns < CLOCK_LEAP_NS or confirmed):
            self._doubted_ns = state.stamp_ns
            raise InputError(f"the odometry's stamp leaps by {to_seconds(step_ns):.1f} s")
        self._previous, self._doubted_ns = state, 0
        if step_ns < 0:
            return Event.RESTART
        if step_ns > MAX_GAP_NS:
            return Event.GAP
        return Event.JUMP if previous and _jumped(previous, state) else Event.NONE


def _jumped(before: BodyState, after: BodyState) -> bool:
    """Some sources leave the twist empty, so any speed or turn that an aircraft has is allowed."""
    dt = to_seconds(after.stamp_ns - before.stamp_ns)
    moved = after.pose.position - before.pose.position
    if after.velocity.any():
        unexplained = norm(moved - dt * (before.velocity + after.velocity) / 2) - 10 * dt**2
    else:
        unexplained = norm(moved) - 20 * dt
    cosine = (np.vdot(before.pose.rotation, after.pose.rotation) - 1) / 2
    return unexplained > JUMP_DISTANCE or cosine < np.cos(min(JUMP_ANGLE + 5 * dt, np.pi))
