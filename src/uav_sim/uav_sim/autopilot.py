"""A multicopter autopilot with the structure and default gains of PX4's cascade.

It flies on its own estimate, errors included, and the stack cannot change its gains.
"""

from dataclasses import dataclass, replace

import numpy as np

from uav_common.geometry import GRAVITY, limit_norm, wrap_angle
from uav_common.stamped import BodyState, Setpoint, to_ns
from uav_landing.escape import SetpointPlayer
from uav_landing.planner import Command
from uav_sim.airframe import EFFECT_OF_THRUSTS
from uav_sim.bodies import INERTIA, MASS, MAX_ROTOR_THRUST
from uav_sim.noise import DelayLine
from uav_sim.timing import SETPOINT_DELAY_NS, TICK

DERIVATIVE_TIME_CONSTANT = 1 / (2 * np.pi * 5)
ATTITUDE_P = np.array([6.5, 6.5, 2.8])
RATE_P = np.array([22.0, 22.0, 6.0])  # Per second: what a tuned rate loop gives on this airframe.
MAX_RATE = np.radians(220)
MIN_THROTTLE, FULL_THRUST = 0.12, 4 * MAX_ROTOR_THRUST
SETPOINT_TIMEOUT_NS = to_ns(1.0)

_THRUSTS_FOR_EFFECT = np.linalg.inv(EFFECT_OF_THRUSTS)


@dataclass(frozen=True)
class Tuning:
    position_p: tuple[float, ...] = (0.95, 0.95, 1.0)
    velocity_p: tuple[float, ...] = (1.8, 1.8, 4.0)
    velocity_i: tuple[float, ...] = (0.4, 0.4, 2.0)
    velocity_d: tuple[float, ...] = (0.2, 0.2, 0.0)
    max_speed: float = 20.0
    max_climb_rate: float = 3.0
    max_sink_rate: float = 1.5
    max_tilt: float = np.pi / 4


class Autopilot:
    def __init__(self, state: BodyState, armed: bool) -> None:
        self.armed, self.tuning = armed, Tuning()
        self.is_idle, self.idle_throttle = False, MIN_THROTTLE  # While it believes that it stands.
        self._setpoint: Setpoint | None = None
        self._previous = state
        self._integral = np.zeros(3)
        self._acceleration = np.zeros(3)
        self._up, self._thrust, self._yaw = np.array([0, 0, 1.0]), MASS * GRAVITY, state.pose.yaw

    @property
    def throttle(self) -> float:
        return self.armed * self._thrust / FULL_THRUST

    @property
    def lean(self) -> float:
        return float(np.arccos(self._up[2]))

    def receive(self, setpoint: Setpoint) -> None:
        self._setpoint = setpoint

    def control_position(self, state: BodyState, dt: float) -> None:
        """The outer loops: position to velocity to a thrust vector."""
        measured = (state.velocity - self._previous.velocity) / dt
        share = -np.expm1(-dt / DERIVATIVE_TIME_CONSTANT)
        self._acceleration += share * (measured - self._acceleration)
        self._previous = state
        if self.is_idle:
            self._up, self._thrust = np.array([0, 0, 1.0]), self.idle_throttle * FULL_THRUST
        if self._setpoint is None or self.is_idle or not self.armed:
            self._integral[:], self._yaw = 0, state.pose.yaw
            return
        setpoint, tuning = self._setpoint, self.tuning
        if state.stamp_ns - setpoint.stamp_ns > SETPOINT_TIMEOUT_NS:  # Stop, and hover.
            still = np.zeros(3)
            setpoint = replace(
                setpoint, position=state.pose.position, velocity=still, acceleration=still
            )

        velocity = setpoint.velocity + tuning.position_p * (setpoint.position - state.pose.position)
        velocity[:2] = limit_norm(velocity[:2], tuning.max_speed)
        velocity[2] = min(max(velocity[2], -tuning.max_sink_rate), tuning.max_climb_rate)
        error = velocity - state.velocity
        wanted = setpoint.acceleration + tuning.velocity_p * error + self._integral
        wanted -= tuning.velocity_d * self._acceleration

        sideways = limit_norm(wanted[:2], GRAVITY * np.tan(tuning.max_tilt))
        self._up = np.append(sideways, GRAVITY) / np.hypot(np.hypot(*sideways), GRAVITY)
        thrust = MASS * (GRAVITY + wanted[2]) / self._up[2]
        self._thrust = float(np.clip(thrust, MIN_THROTTLE * FULL_THRUST, FULL_THRUST))
        self._yaw = setpoint.yaw
        # Anti-windup: the integral unwinds by what the limits took away.
        error[:2] -= 2 / tuning.velocity_p[0] * (wanted[:2] - sideways)
        error[2] *= thrust == self._thrust
        self._integral += tuning.velocity_i * error * dt

    def rotor_thrusts(self, rotation: np.ndarray, body_rates: np.ndarray) -> np.ndarray:
        """The inner loops: attitude to rates to torques to rotors. Yaw gives way to tilt."""
        if not self.armed:
            return np.zeros(4)
        x, y, _ = self._up @ rotation
        yaw_error = wrap_angle(self._yaw - np.arctan2(rotation[1, 0], rotation[0, 0]))
        # Yawing about the vertical, not the body's z, leaves the thrust's direction alone.
        rates = ATTITUDE_P * (-y, x, 0) + ATTITUDE_P[2] * yaw_error * rotation[2]
        torque = INERTIA * RATE_P * (limit_norm(rates, MAX_RATE) - body_rates)
        thrusts = _THRUSTS_FOR_EFFECT[:, :3] @ (self._thrust, torque[0], torque[1])
        thrusts = thrusts.clip(0, MAX_ROTOR_THRUST)
        headroom = min(thrusts.min(), MAX_ROTOR_THRUST - thrusts.max())
        return thrusts + (_THRUSTS_FOR_EFFECT[:, 3] * torque[2]).clip(-headroom, headroom)


class IdealLink:
    """Stands for MAVLink and the firmware: commands come a tick late, and are always obeyed."""

    def __init__(self, state: BodyState, armed: bool) -> None:
        self.cascade = Autopilot(state, armed)
        self._player = SetpointPlayer()  # The stack's own, at the autopilot's end of the wire.
        self._commands: DelayLine[Command] = DelayLine()

    def send(self, command: Command, now_ns: int) -> None:
        self._commands.put(now_ns + SETPOINT_DELAY_NS, command)

    def step(self, state: BodyState) -> None:
        for command in self._commands.take(state.stamp_ns):
            self._player.newest = command.setpoint
            if command.arm_request is not None:
                self.cascade.armed = command.arm_request
        if setpoint := self._player.at(state.stamp_ns):
            self.cascade.receive(setpoint)
        self.cascade.control_position(state, TICK)
