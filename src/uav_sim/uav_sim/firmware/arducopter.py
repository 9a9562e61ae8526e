"""ArduCopter: guided mode with its shaping and timeout, its take-off, and its land detector."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from uav_common.geometry import GRAVITY, limit_norm, norm
from uav_common.stamped import BodyState, Setpoint, to_seconds
from uav_sim.autopilot import MIN_THROTTLE, Tuning
from uav_sim.firmware.base import ACCEPTED, FAILED, Firmware
from uav_sim.timing import TICK

GUIDED, LOITER = 4, 5
SPOOL_UP, THROTTLE_SLEW_TIME, DISARM_AFTER = 0.5, 2.0, 10.0
LANDED_ACCELERATION, LANDED_SPEED, LANDED_LEAN, LANDED_AFTER = 1.0, 1.0, np.radians(15), 1.0
GAINS = Tuning(  # The vertical integrator stands for its acceleration loop.
    position_p=(1.0, 1.0, 1.0),
    velocity_p=(2.0, 2.0, 5.0),
    velocity_i=(1.0, 1.0, 4.0),
    velocity_d=(0.5, 0.5, 0.0),
    max_climb_rate=np.inf,
    max_sink_rate=np.inf,
)
_RESET_STEP = 1.0  # Its estimator tells it of a reset, which shows here as a step.


class ArduCopter(Firmware):
    MAKER, PACKS_INTEGERS = mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA, False
    EXTERNAL_MODE, PILOTS_MODE, ESTIMATOR_REPORT = GUIDED, LOITER, "ekf_status_report"
    DEFAULTS: ClassVar = {
        "GUID_TIMEOUT": 3.0,
        "GUID_OPTIONS": 0,
        "FS_THR_ENABLE": 1,
        "BATT_FS_CRT_ACT": 0,
        "ANGLE_MAX": 3000,
        "WPNAV_SPEED": 1000.0,
        "WPNAV_SPEED_UP": 250.0,
        "WPNAV_SPEED_DN": 150.0,
        "WPNAV_ACCEL": 250.0,
        "WPNAV_ACCEL_Z": 100.0,
        "PSC_JERK_XY": 5.0,
        "PSC_JERK_Z": 5.0,
    }

    def reboot(self) -> None:
        super().reboot()
        self._take_off_ns: int | None = None
        self._shaped: Setpoint | None = None
        self._acceleration = np.zeros(3)

    def set_mode(self, mode: int) -> None:
        if mode != self.mode:
            super().set_mode(mode)
            self._target = self._shaped = self._take_off_ns = None
            self._send("heartbeat")

    def _has_fresh_target(self) -> bool:
        age = to_seconds(self.now_ns - self._target.stamp_ns) if self._target else np.inf
        return age < self.parameters["GUID_TIMEOUT"] or bool(self._take_off_ns)

    def _take_target(self, target: Setpoint) -> None:
        if self.mode == GUIDED:
            self._target, self._take_off_ns = target, None

    def _choose_mode(self, command: Any) -> int:
        self.set_mode(int(command.param2))
        return ACCEPTED

    def _take_off(self, height: float) -> int:
        if not (self.cascade.armed and self.is_landed and self.mode == GUIDED and height > 0):
            return FAILED
        place = np.append(self.state.pose.position[:2], self._home_height + height)
        self._target = Setpoint(self.now_ns, place, np.zeros(3), np.zeros(3), self.state.pose.yaw)
        self._take_off_ns = self._take_off_ns or self.now_ns
        return ACCEPTED

    def _fly(self, previous: BodyState) -> None:
        state, cascade = self.state, self.cascade
        change = (state.velocity - previous.velocity) / TICK - self._acceleration
        self._acceleration = self._acceleration - np.expm1(-2 * np.pi * TICK) * change
        if self.is_landed or norm(state.pose.position - previous.pose.position) > _RESET_STEP:
            self._shaped = self._held = None
        if self.is_landed:
            self._stand()
        else:
            self._detect_landing()
        cascade.is_idle = self.is_landed
        cascade.tuning = replace(GAINS, max_tilt=np.radians(self.parameters["ANGLE_MAX"] / 100))
        setpoint = self._shape(self._target) if self._target else self._hold()
        # Its derivative term acts on the error, so the setpoint's own acceleration cancels in it.
        push = setpoint.acceleration * (1 + np.array(GAINS.velocity_d))
        cascade.receive(replace(setpoint, acceleration=push))

    def _stand(self) -> None:
        """On the ground only a take-off raises the throttle, until the aircraft is felt to lift."""
        ramped = to_seconds(self.now_ns - self._take_off_ns) - SPOOL_UP if self._take_off_ns else 0
        self.cascade.idle_throttle = max(MIN_THROTTLE, ramped / THROTTLE_SLEW_TIME)
        lifts = self.state.velocity[2] > 0.1 * self.parameters["WPNAV_SPEED_UP"] / 100
        self.is_landed = not (ramped > 0 and (lifts or self.cascade.idle_throttle > 0.9))
        if self._lasted("waiting", not self._take_off_ns) > DISARM_AFTER:
            self.cascade.armed = False

    def _detect_landing(self) -> None:
        is_quiet = norm(self._acceleration) < LANDED_ACCELERATION
        is_quiet &= abs(self.state.velocity[2]) < LANDED_SPEED and self.cascade.lean < LANDED_LEAN
        is_low = self.cascade.throttle < MIN_THROTTLE + 1e-6
        self.is_landed = self._lasted("quiet", is_quiet and is_low) >= LANDED_AFTER
        self.cascade.idle_throttle = MIN_THROTTLE
        self._lasted("waiting", False)

    def _shape(self, target: Setpoint) -> Setpoint:
        """A point that chases the target within the limits of speed, acceleration and jerk."""
        state, values = self.state, self.parameters
        own = self._shaped or Setpoint(0, state.pose.position, state.velocity, np.zeros(3), 0)
        if not self._has_fresh_target():  # It keeps the place, and drops the motion.
            target = replace(target, velocity=np.zeros(3), acceleration=np.zeros(3))
        vertical = "WPNAV_SPEED_UP" if target.position[2] > own.position[2] else "WPNAV_SPEED_DN"
        push = own.acceleration.copy()
        for axes, names in (
            (slice(2), ("WPNAV_SPEED", "WPNAV_ACCEL", "PSC_JERK_XY")),
            (slice(2, 3), (vertical, "WPNAV_ACCEL_Z", "PSC_JERK_Z")),
        ):
            speed, most, jerk = np.array([values[name] for name in names]) / (100, 100, 1)
            most = min(most, GRAVITY * np.tan(self.cascade.tuning.max_tilt))
            closing = _approach((target.position - own.position)[axes], jerk / most / 2, most / 2)
            error = limit_norm(closing, speed) + (target.velocity - own.velocity)[axes]
            wanted = (
                limit_norm(_approach(error, jerk / most, jerk), most) + target.acceleration[axes]
            )
            push[axes] += limit_norm(wanted - push[axes], jerk * TICK)
        velocity = own.velocity + push * TICK
        self._shaped = Setpoint(
            self.now_ns, own.position + velocity * TICK, velocity, push, target.yaw
        )
        return self._shaped


def _approach(error: np.ndarray, gain: float, braking: float) -> np.ndarray:
    """Proportional near the target, and further out no faster than it could brake."""
    size, linear = norm(error), braking / gain**2
    return error * (gain if size <= linear else (2 * braking * (size - linear / 2)) ** 0.5 / size)
