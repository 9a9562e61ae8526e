"""What both firmwares do alike: streams, parameters, commands and holding a place."""

import struct
from typing import Any, ClassVar

import numpy as np
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from uav_common.geometry import limit_norm, quaternion_of
from uav_common.stamped import NS_PER_S, BodyState, Setpoint, to_ns
from uav_sim.autopilot import Autopilot
from uav_sim.firmware.cable import Cable
from uav_sim.timing import TICK

ACCEPTED, FAILED = mavlink.MAV_RESULT_ACCEPTED, mavlink.MAV_RESULT_FAILED
ORIGIN = (450_000_000, 70_000_000, 200_000)  # Degrees times 1e7, and millimetres.
BOOTED_BEFORE_NS = to_ns(61.237)
FORCE = 21196
HOLD_BRAKING = 3.0
_NED = np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1]])
_ALL_VALID, _ATTITUDE_ONLY = 0b111111, 0b100101


class Firmware:
    """It streams nothing but its heartbeat until it is asked. Tests may set any public field."""

    MAKER: ClassVar[int]
    DEFAULTS: ClassVar[dict[str, float]]  # An int is a whole-number parameter.
    PACKS_INTEGERS: ClassVar[bool]
    EXTERNAL_MODE: ClassVar[int]
    PILOTS_MODE: ClassVar[int]
    ESTIMATOR_REPORT: ClassVar[str]

    def __init__(self, state: BodyState, cable: Cable, changes: dict[str, float]) -> None:
        self.cable, self.state, self.now_ns = cable, state, state.stamp_ns
        self.parameters = {n: type(v)(changes.get(n, v)) for n, v in self.DEFAULTS.items()}
        self.battery, self.has_position, self.refusal = 1.0, True, ""
        self.cascade = Autopilot(state, armed=False)
        self.reboot()
        self._boot_ns -= BOOTED_BEFORE_NS

    def reboot(self) -> None:
        self.cascade.armed, self.is_landed, self.mode = False, True, self.PILOTS_MODE
        self._boot_ns, self._periods_ns = self.now_ns, {"heartbeat": NS_PER_S}
        self._due_ns: dict[str, int] = {}
        self._target: Setpoint | None = None
        self._held: Setpoint | None = None
        self._home_height, self._armed_ns = 0.0, 0
        self._since_ns: dict[str, int] = {}

    @property
    def is_on_its_own(self) -> bool:
        return self.mode != self.EXTERNAL_MODE or not self._has_fresh_target()

    def set_mode(self, mode: int) -> None:
        self.mode, self._held = mode, None

    def step(self, state: BodyState) -> None:
        """Take its own estimate, once a tick."""
        self.now_ns, previous, self.state = state.stamp_ns, self.state, state
        for message in self.cable.exchange(self.now_ns):
            if getattr(message, "target_system", 0) in (0, 1):
                self._receive(message)
        if self._lasted("no position", not self.has_position) > 1:
            self.set_mode(self.PILOTS_MODE)
        if self.cascade.armed:
            self._fly(previous)
        else:
            self.is_landed = self.cascade.is_idle = True
        self.cascade.control_position(state, TICK)
        for name, period_ns in self._periods_ns.items():
            if self.now_ns >= self._due_ns.get(name, 0):
                self._due_ns[name] = self._due_ns.get(name, self.now_ns) + period_ns
                self._send(name)

    def _fly(self, previous: BodyState) -> None:
        """Give the cascade its setpoint, and run the land detector."""
        raise NotImplementedError

    def _has_fresh_target(self) -> bool:
        raise NotImplementedError

    def _take_target(self, target: Setpoint) -> None:
        raise NotImplementedError

    def _choose_mode(self, command: Any) -> int:
        raise NotImplementedError

    def _take_off(self, height: float) -> int:
        return mavlink.MAV_RESULT_UNSUPPORTED

    def _may_disarm(self) -> bool:
        return self.is_landed

    def _hold(self, lowest: float = -np.inf) -> Setpoint:
        """Brake to a hover. The pilot, if it is one, leaves the sticks centred."""
        state, yaw = self.state, self.state.pose.yaw
        held = self._held or Setpoint(0, state.pose.position, state.velocity, np.zeros(3), yaw)
        wanted = np.array([0, 0, min(max(lowest - held.position[2], 0), 1.5)])
        push = limit_norm(4 * (wanted - held.velocity), HOLD_BRAKING)
        velocity = held.velocity + push * TICK
        self._held = Setpoint(
            self.now_ns, held.position + velocity * TICK, velocity, push, held.yaw
        )
        return self._held

    def _lasted(self, name: str, holds: bool) -> float:
        if not holds:
            self._since_ns.pop(name, None)
            return 0.0
        return (self.now_ns - self._since_ns.setdefault(name, self.now_ns)) / NS_PER_S

    def _receive(self, message: Any) -> None:
        mav = self.cable.mav
        match message.get_type():
            case "TIMESYNC" if not message.tc1:
                mav.timesync_send(self.now_ns - self._boot_ns, message.ts1)
            case "PARAM_REQUEST_READ" if (name := message.param_id) in self.parameters:
                value, kind = self.parameters[name], mavlink.MAV_PARAM_TYPE_REAL32
                kind = mavlink.MAV_PARAM_TYPE_INT32 if isinstance(value, int) else kind
                if isinstance(value, int) and self.PACKS_INTEGERS:
                    [value] = struct.unpack("f", struct.pack("i", value))
                mav.param_value_send(name.encode(), value, kind, len(self.parameters), 65535)
            case "SET_POSITION_TARGET_LOCAL_NED" if (
                message.coordinate_frame,
                message.type_mask,
            ) == (1, 2048):
                m = message
                vectors = np.array([[m.y, m.x, -m.z], [m.vy, m.vx, -m.vz], [m.afy, m.afx, -m.afz]])
                place, velocity, push = vectors
                self._take_target(Setpoint(self.now_ns, place, velocity, push, np.pi / 2 - m.yaw))
            case "COMMAND_LONG":
                sender = message.get_srcSystem(), message.get_srcComponent()
                mav.command_ack_send(message.command, self._obey(message), 0, 0, *sender)

    def _obey(self, command: Any) -> int:
        match command.command:
            case mavlink.MAV_CMD_SET_MESSAGE_INTERVAL | mavlink.MAV_CMD_REQUEST_MESSAGE:
                name = mavlink.mavlink_map[int(command.param1)].msgname.lower()
                if command.command == mavlink.MAV_CMD_REQUEST_MESSAGE:
                    self._send(name)
                else:
                    self._periods_ns[name] = round(1000 * command.param2)
                return ACCEPTED
            case mavlink.MAV_CMD_DO_SET_MODE:
                return self._refuse(self.refusal) if self.refusal else self._choose_mode(command)
            case mavlink.MAV_CMD_COMPONENT_ARM_DISARM:
                return self._arm(bool(command.param1), command.param2 == FORCE)
            case mavlink.MAV_CMD_NAV_TAKEOFF:
                return self._take_off(command.param7)
        return mavlink.MAV_RESULT_UNSUPPORTED

    def _arm(self, armed: bool, is_forced: bool) -> int:
        if armed and not self.has_position:
            return self._refuse("Arming denied: no position")
        if not (armed or is_forced or self._may_disarm()):
            return self._refuse("Disarming denied: not landed")
        if armed and not self.cascade.armed:
            self._home_height, self._armed_ns = self.state.pose.position[2], self.now_ns
        self.cascade.armed = armed
        return ACCEPTED

    def _refuse(self, why: str) -> int:
        self.cable.mav.statustext_send(mavlink.MAV_SEVERITY_CRITICAL, why.encode())
        return FAILED

    def _send(self, name: str) -> None:
        mav, state, boot_ms = self.cable.mav, self.state, (self.now_ns - self._boot_ns) // 10**6
        flags = _ALL_VALID if self.has_position else _ATTITUDE_ONLY
        match name:
            case "heartbeat":
                base = 1 | mavlink.MAV_MODE_FLAG_SAFETY_ARMED * self.cascade.armed
                mav.heartbeat_send(mavlink.MAV_TYPE_QUADROTOR, self.MAKER, base, self.mode, 4)
            case "local_position_ned":
                mav.local_position_ned_send(
                    boot_ms, *_NED @ state.pose.position, *_NED @ state.velocity
                )
            case "attitude_quaternion":
                x, y, z, w = quaternion_of(_NED @ state.pose.rotation * (1, -1, -1))
                mav.attitude_quaternion_send(boot_ms, w, x, y, z, *state.body_rates * (1, -1, -1))
            case "vfr_hud":
                mav.vfr_hud_send(0, 0, 0, round(100 * self.cascade.throttle), 0, state.velocity[2])
            case "extended_sys_state":
                mav.extended_sys_state_send(0, 1 if self.is_landed else 2)
            case "sys_status":
                mav.sys_status_send(0, 0, 0, 0, 15000, -1, round(100 * self.battery), *[0] * 6)
            case "gps_global_origin":
                mav.gps_global_origin_send(*ORIGIN)
            case "estimator_status" if name == self.ESTIMATOR_REPORT:
                mav.estimator_status_send(1000 * boot_ms, flags, *[0] * 8)
            case "ekf_status_report" if name == self.ESTIMATOR_REPORT:
                mav.ekf_status_report_send(flags, *[0] * 5)
