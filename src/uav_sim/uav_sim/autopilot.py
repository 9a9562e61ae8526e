"""A multicopter autopilot with the structure and default gains of PX4's cascade.

It flies on its own estimate, errors included, and the stack cannot change its gains.
"""

from dataclasses import replace

import numpy as np

from uav_common.geometry import GRAVITY, limit_norm, wrap_angle
from uav_common.stamped import BodyState, Setpoint, to_ns
from uav_sim.airframe import EFFECT_OF_THRUSTS
from uav_sim.bodies import INERTIA, MASS, MAX_ROTOR_THRUST

POSITION_P = np.array([0.95, 0.95, 1.0])
VELOCITY_P = np.array([1.8, 1.8, 4.0])
VELOCITY_I = np.array([0.4, 0.4, 2.0])
VELOCITY_D = np.array([0.2, 0.2, 0.0])
DERIVATIVE_TIME_CONSTANT = 1 / (2 * np.pi * 5)
ATTITUDE_P = np.array([6.5, 6.5, 2.8])
RATE_P = np.array([22.0, 22.0, 6.0])  # Per second: what a tuned rate loop gives on this airframe.
MAX_RATE = np.radians(220)
MAX_SPEED, MAX_CLIMB_RATE, MAX_SINK_RATE = 20.0, 3.0, 1.5
MAX_TILT = np.radians(45)
MIN_THRUST = 0.12 * 4 * MAX_ROTOR_THRUST
SETPOINT_TIMEOUT_NS = to_ns(1.0)

_THRUSTS_FOR_EFFECT = np.linalg.inv(EFFECT_OF_THRUSTS)


class Autopilot:
    def __init__(self, state: BodyState, armed: bool) -> None:
        self.armed = armed
        self._setpoint: Setpoint | None = None
        self._previous = state
        self._integral = np.zeros(3)
        self._acceleration = np.zeros(3)
        self._up, self._thrust, self._yaw = np.array([0, 0, 1.0]), MASS * GRAVITY, state.pose.yaw

    def receive(self, setpoint: Setpoint) -> None:
        self._setpoint = setpoint

    def control_position(self, state: BodyState, dt: float) -> None:
        """The outer loops: position to velocity to a thrust vector."""
        measured = (state.velocity - self._previous.velocity) / dt
        share = -np.expm1(-dt / DERIVATIVE_TIME_CONSTANT)
        self._acceleration += share * (measured - self._acceleration)
        self._previous = state
        if self._setpoint is None or not self.armed:
            self._integral[:], self._yaw = 0, state.pose.yaw
            return
        setpoint = self._setpoint
        if state.stamp_ns - setpoint.stamp_ns > SETPOINT_TIMEOUT_NS:  # Stop, and hover.
            still = np.zeros(3)
            setpoint = replace(
                setpoint, position=state.pose.position, velocity=still, acceleration=still
            )

        velocity = setpoint.velocity + POSITION_P * (setpoint.position - state.pose.position)
        velocity[:2] = limit_norm(velocity[:2], MAX_SPEED)
        velocity[2] = np.clip(velocity[2], -MAX_SINK_RATE, MAX_CLIMB_RATE)
        error = velocity - state.velocity
        wanted = setpoint.acceleration + VELOCITY_P * error + self._integral
        wanted -= VELOCITY_D * self._acceleration

        sideways = limit_norm(wanted[:2], GRAVITY * np.tan(MAX_TILT))
        self._up = np.append(sideways, GRAVITY) / np.hypot(np.hypot(*sideways), GRAVITY)
        thrust = MASS * (GRAVITY + wanted[2]) / self._up[2]
        self._thrust = float(np.clip(thrust, MIN_THRUST, 4 * MAX_ROTOR_THRUST))
        self._yaw = setpoint.yaw
        # Anti-windup: the integral unwinds by what the limits took away.
        error[:2] -= 2 / VELOCITY_P[:2] * (wanted[:2] - sideways)
        error[2] *= thrust == self._thrust
        self._integral += VELOCITY_I * error * dt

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
