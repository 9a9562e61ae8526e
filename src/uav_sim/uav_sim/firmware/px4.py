"""PX4: offboard mode and its loss, the take-off ramp, and the three-stage land detector."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from uav_common.geometry import GRAVITY, norm
from uav_common.stamped import BodyState, Setpoint, to_seconds
from uav_sim.autopilot import MIN_THROTTLE, Tuning
from uav_sim.firmware.base import ACCEPTED, Firmware

POSITION, OFFBOARD, HOLD = 3 << 16, 6 << 16, 4 << 16 | 3 << 24
PROOF_OF_LIFE = 1.0
SPOOL_UP, RAMP, RAMP_TILT = 1.0, 3.0, np.radians(12)
HOVER_THROTTLE, STAGE_TIME, DISARM_AFTER = 0.5, 1 / 3, 2.0
MAX_VERTICAL_SPEED, MAX_TURNING = 0.25, np.radians(20)


class Px4(Firmware):
    MAKER, PACKS_INTEGERS, ESTIMATOR_REPORT = mavlink.MAV_AUTOPILOT_PX4, True, "estimator_status"
    EXTERNAL_MODE, PILOTS_MODE = OFFBOARD, POSITION
    DEFAULTS: ClassVar = {
        "COM_RC_OVERRIDE": 1,
        "COM_OF_LOSS_T": 1.0,
        "COM_OBL_RC_ACT": 0,
        "COM_LOW_BAT_ACT": 0,
        "NAV_MIN_LTR_ALT": -1,
        "NAV_RCL_ACT": 2,
        "MPC_XY_VEL_MAX": 12.0,
        "MPC_TILTMAX_AIR": 45.0,
        "MPC_Z_VEL_MAX_UP": 3.0,
        "MPC_Z_VEL_MAX_DN": 1.5,
        "LNDMC_XY_VEL_MAX": 1.5,
    }

    def reboot(self) -> None:
        super().reboot()
        self._ramp_ns: int | None = None
        self._stream_began_ns, self._stages = 0, 0

    def _has_fresh_target(self) -> bool:
        age = to_seconds(self.now_ns - self._target.stamp_ns) if self._target else np.inf
        return age < self.parameters["COM_OF_LOSS_T"]

    def _take_target(self, target: Setpoint) -> None:
        self._stream_began_ns = self._stream_began_ns if self._has_fresh_target() else self.now_ns
        self._target = target

    def _choose_mode(self, command: Any) -> int:
        mode = int(command.param2) << 16 | int(command.param3) << 24
        is_proven = to_seconds(self.now_ns - self._stream_began_ns) >= PROOF_OF_LIFE
        if mode == OFFBOARD and not (self._has_fresh_target() and is_proven):
            return mavlink.MAV_RESULT_TEMPORARILY_REJECTED
        self.set_mode(mode)
        return ACCEPTED

    def _may_disarm(self) -> bool:
        return self.is_landed or self._stages >= 2

    def _fly(self, previous: BodyState) -> None:
        values = self.parameters
        if self.mode == OFFBOARD and not self._has_fresh_target():
            self.set_mode(POSITION if values["COM_OBL_RC_ACT"] == 0 else HOLD)
        climbs = self.mode == HOLD and values["NAV_MIN_LTR_ALT"] > 0 and not self.is_landed
        lowest = self._home_height + values["NAV_MIN_LTR_ALT"] if climbs else -np.inf
        setpoint = self._target if self.mode == OFFBOARD and self._target else self._hold(lowest)
        tuning = Tuning(
            max_speed=values["MPC_XY_VEL_MAX"],
            max_climb_rate=values["MPC_Z_VEL_MAX_UP"],
            max_sink_rate=values["MPC_Z_VEL_MAX_DN"],
            max_tilt=np.radians(values["MPC_TILTMAX_AIR"]),
        )
        is_spooled = to_seconds(self.now_ns - self._armed_ns) > SPOOL_UP
        if self.is_landed and is_spooled and self.mode == OFFBOARD and setpoint.velocity[2] > 0:
            self.is_landed, self._ramp_ns = False, self.now_ns
        if self._ramp_ns and (share := to_seconds(self.now_ns - self._ramp_ns) / RAMP) < 1:
            # From the climb rate that asks for no thrust at all.
            start = -GRAVITY / tuning.velocity_p[2]
            rate = start + share * (tuning.max_climb_rate - start)
            tuning = replace(tuning, max_climb_rate=rate, max_tilt=RAMP_TILT)
            setpoint = replace(setpoint, acceleration=setpoint.acceleration * (1, 1, 0))
        elif not self.is_landed:
            self._detect_landing(setpoint)
        if self._lasted("landed", self.is_landed and self._stages == 3) > DISARM_AFTER:
            self.cascade.armed, self._stages = False, 0
        self.cascade.tuning, self.cascade.is_idle = tuning, self.is_landed or self._stages > 0
        self.cascade.receive(setpoint)

    def _detect_landing(self, setpoint: Setpoint) -> None:
        """Ground contact, maybe landed, landed. Each must last, and any failure starts again."""
        state = self.state
        effort = (self.cascade.throttle - MIN_THROTTLE) / (HOVER_THROTTLE - MIN_THROTTLE)
        descends = self._stages >= 2 or setpoint.velocity[2] <= -1.1 * MAX_VERTICAL_SPEED
        is_still = abs(state.velocity[2]) < MAX_VERTICAL_SPEED
        is_still &= norm(state.velocity[:2]) < self.parameters["LNDMC_XY_VEL_MAX"]
        touches = self._lasted("contact", effort < 0.6 and descends and is_still) >= STAGE_TIME
        is_quiet = touches and effort < 0.1 and norm(state.body_rates[:2]) < MAX_TURNING
        self._stages = touches + min(2, int(self._lasted("quiet", is_quiet) / STAGE_TIME))
        self.is_landed = self._stages == 3
