"""From a moving point to setpoints that an unmodified autopilot follows closely."""

import numpy as np

from uav_common.geometry import GRAVITY, limit_norm, norm, wrap_angle
from uav_common.stamped import BodyState, Setpoint
from uav_landing.reference import Goal, Reference
from uav_landing.settings import PlannerSettings

# These add to the autopilot's own gains, which alone let a gust push it 40 cm off a deck.
POSITION_GAIN = 1.1
VELOCITY_GAIN = 2.2
TILT_GAIN = 1.0  # Asks for extra tilt until the airframe has it, which shortens its lag.
FEED_FORWARD = 1.1  # Makes up for the share that PX4's derivative term takes off again.
DRAG_TIME_CONSTANT = 0.2  # Shorter passes on more of the odometry's velocity noise.

YAW_RATE = 1.0
MIN_HEADING_SPEED = 1.0  # Below this the direction of travel is mostly noise.


class Guidance:
    def __init__(self, state: BodyState) -> None:
        self.yaw = state.pose.yaw
        self._drag = np.zeros(2)
        self._reference = Reference()
        self._height = float(state.pose.position[2])
        self._previous = state

    def observe(self, state: BodyState, dt: float, in_free_flight: bool) -> None:
        """Estimate the air's push as the acceleration that tilt does not explain."""
        if in_free_flight and dt > 0:
            acceleration = (state.velocity - self._previous.velocity) / dt
            lift = 1 + np.clip(acceleration[2] / GRAVITY, -0.5, 0.5)
            thrust = lift * (_tilt_acceleration(state) + _tilt_acceleration(self._previous)) / 2
            self._drag += -np.expm1(-dt / DRAG_TIME_CONSTANT) * (
                acceleration[:2] - thrust - self._drag
            )
        self._previous = state

    def setpoint(
        self, stamp_ns: int, position: np.ndarray, goal: Goal, dt: float, settings: PlannerSettings
    ) -> Setpoint:
        """Return the setpoint for `stamp_ns`, when the aircraft will be at `position`."""
        state = self._previous
        goal = self._reference.step(goal, position[:2], state.velocity[:2], dt)
        pull = goal.position - position[:2]
        velocity = limit_norm(goal.velocity + POSITION_GAIN * pull, settings.max_speed)
        # The autopilot turns a position error into speed too, so that shares the limit.
        pull = limit_norm(velocity + pull, settings.max_speed) - velocity

        acceleration = FEED_FORWARD * goal.acceleration - self._drag
        acceleration = acceleration + VELOCITY_GAIN * (velocity - state.velocity[:2])
        acceleration = acceleration + TILT_GAIN * (acceleration - _tilt_acceleration(state))

        # The image's long side runs fore and aft, where drag tilts the aircraft most.
        if norm(goal.velocity) > MIN_HEADING_SPEED:
            turn = wrap_angle(float(np.arctan2(goal.velocity[1], goal.velocity[0])) - self.yaw)
            self.yaw = wrap_angle(self.yaw + float(np.clip(2 * turn, -YAW_RATE, YAW_RATE)) * dt)
        if goal.climb_rate:  # Otherwise the height is held, or a biased velocity would creep.
            self._height = float(position[2])
        return Setpoint(
            stamp_ns,
            np.append(position[:2] + pull, self._height),
            np.append(velocity, goal.climb_rate),
            np.append(limit_norm(acceleration, settings.max_acceleration), 0),
            self.yaw,
        )


def _tilt_acceleration(state: BodyState) -> np.ndarray:
    """The horizontal part of a thrust that carries the aircraft's weight: g tan(tilt)."""
    up = state.pose.rotation[:, 2]
    return GRAVITY * up[:2] / max(up[2], 0.5)
