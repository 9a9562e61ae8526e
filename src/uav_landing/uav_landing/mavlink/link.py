"""The whole link: it listens, keeps the autopilot talking, and lends control when asked."""

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from uav_common.errors import InputError
from uav_common.messages.status import Check
from uav_common.stamped import AutopilotStatus, BodyState, Setpoint, to_ns, to_seconds
from uav_landing.mavlink.clock import LEAP_NS
from uav_landing.mavlink.control import Control
from uav_landing.mavlink.firmware import Firmware, recognise
from uav_landing.mavlink.parameters import Parameters
from uav_landing.mavlink.port import COMPONENT, Message, Port
from uav_landing.mavlink.settings import MavlinkSettings
from uav_landing.mavlink.telemetry import Telemetry

STREAMS_HZ = {
    mavlink.MAVLINK_MSG_ID_ATTITUDE_QUATERNION: 50,
    mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED: 50,
    mavlink.MAVLINK_MSG_ID_VFR_HUD: 20,
    mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: 10,
    mavlink.MAVLINK_MSG_ID_SYS_STATUS: 2,
}
ESTIMATOR_HZ, MIN_ODOMETRY_HZ = 10, 25
MAX_ROUND_TRIP = 0.06
SILENCE_NS = to_ns(1.5)
_PERIODS = {"heartbeat": 1.0, "streams": 1.0, "timesync": 0.25, "missing": 0.3, "parameters": 5.0}


class Link:
    """Call `update` whenever the port has data, and at least every 20 ms."""

    def __init__(self, settings: MavlinkSettings) -> None:
        self._settings, self._target = (
            settings,
            (settings.system_id, mavlink.MAV_COMP_ID_AUTOPILOT1),
        )
        self.port = Port(settings)
        self._control: Control | None = None
        self._now_ns = 0
        self._forget()

    def update(self, now_ns: int) -> list[BodyState]:
        """Return the odometry that has arrived."""
        if abs(now_ns - self._now_ns) > LEAP_NS:  # Our own clock was set, or this process hung.
            self._forget("clock_jumped")
        self._now_ns = now_ns
        states = [s for message in self.port.read(now_ns) if (s := self._receive(message))]
        if self._is_due("heartbeat"):
            kind = mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_AUTOPILOT_INVALID
            self.port.mav.heartbeat_send(*kind, 0, 0, mavlink.MAV_STATE_ACTIVE)
        if self.firmware and self._parameters:
            self._enquire(self.firmware, self._parameters)
        if control := self._live_control:
            control.update(now_ns, self._heard_ns)
        return states

    def engage(self) -> None:
        """Take control, or raise with every reason not to. On the ground, nothing is sent yet."""
        if self._live_control:
            return
        if failures := [check.describe() for check in self._flight_checks() if check.fix]:
            raise InputError("; ".join(failures))
        if self.telemetry.armed and self.telemetry.is_landed:
            raise InputError("the motors run on the ground; disarm first, or take off by hand")
        assert self.firmware
        self._control = Control(
            self.port.mav, self._target, self.firmware, self.telemetry, self._now_ns
        )
        self._control.may_force_disarm = self._settings.force_disarm

    def release(self) -> None:
        if control := self._live_control:
            control.end("released")

    def set_setpoint(self, setpoint: Setpoint, now_ns: int) -> None:
        if control := self._live_control:
            control.set_setpoint(setpoint, now_ns)

    def request_arming(self, armed: bool, now_ns: int) -> None:
        if control := self._live_control:
            control.request_arming(armed, now_ns)

    def status(self) -> AutopilotStatus:
        control, telemetry = self._control, self.telemetry
        problem = "the link is in shadow mode; call engage first"
        return AutopilotStatus(
            self._now_ns,
            self.firmware.name if self.firmware else "",
            telemetry.mode_name,
            telemetry.armed,
            in_control=bool(self._live_control),
            reason=control.ended if control else "",
            detail=control.detail if control else "",
            take_off_problem=control.take_off_problem if control and not control.ended else problem,
            landing_speed=self._parameters.landing_speed if self._parameters else 0.0,
            limits_jerk=bool(self.firmware and self.firmware.limits_jerk),
            odometry_ns=telemetry.state.stamp_ns if telemetry.state else 0,
        )

    @property
    def problem(self) -> str:
        """Why no odometry comes."""
        if self._refusal or self.port.problem:
            return self._refusal or self.port.problem
        if not self.firmware or self._now_ns - self._heard_ns > SILENCE_NS:
            others = f"; system {self._other} is there, so set system_id" * bool(self._other)
            return f"no heartbeat on {self._settings.link}{others}"
        if not self.telemetry.has_position:
            return "the autopilot has no valid position"
        state = self.telemetry.state
        is_fresh = state and self._now_ns - state.stamp_ns < SILENCE_NS
        return "" if is_fresh else "the autopilot sends no position and attitude, though asked"

    def checks(self) -> list[Check]:
        landing = [self._parameters.landing_check()] if self._parameters else []
        return self._flight_checks() + landing

    @property
    def _live_control(self) -> Control | None:
        return self._control if self._control and not self._control.ended else None

    def _forget(self, reason: str = "") -> None:
        if self._control:
            self._control.end(reason)
        self.firmware: Firmware | None = None
        self.telemetry, self._rates_hz = Telemetry(), dict[int, float]()
        self._parameters: Parameters | None = None
        self._done_ns: dict[str, int] = {}
        self._refusal, self._other, self._heard_ns = "", 0, 0

    def _receive(self, message: Message) -> BodyState | None:
        kind, source = message.get_type(), (message.get_srcSystem(), message.get_srcComponent())
        is_autopilots = kind == "HEARTBEAT" and message.autopilot != mavlink.MAV_AUTOPILOT_INVALID
        if source != self._target:
            self._other = source[0] if is_autopilots and source[1] == 1 else self._other
            return None
        if is_autopilots:
            self._meet(message)
        if not self._parameters or (kind == "HEARTBEAT" and not is_autopilots):
            return None
        self._heard_ns, control = self._now_ns, self._live_control
        state = self.telemetry.add(message, self._now_ns)
        if self.telemetry.has_rebooted:
            self._forget("autopilot_rebooted")
            return None
        if kind == "PARAM_VALUE":
            self._parameters.add(message)
        elif control and state:
            control.add_odometry(state)
        elif control and kind == "HEARTBEAT":
            control.add_heartbeat(self._now_ns)
        elif control and kind == "COMMAND_ACK" and message.target_component in (0, COMPONENT):
            control.add_ack(message, self._now_ns)
        return state

    def _meet(self, heartbeat: Message) -> None:
        try:
            firmware = recognise(heartbeat)
        except InputError as refusal:
            self._forget("autopilot_changed")
            self._refusal = str(refusal)
            return
        if firmware is not self.firmware:
            self._forget("autopilot_changed")
            self.firmware, self._parameters = firmware, Parameters(firmware, self._settings)

    def _enquire(self, firmware: Firmware, parameters: Parameters) -> None:
        """Each request is repeated until what it asks for arrives. None can move the aircraft."""
        mav, telemetry = self.port.mav, self.telemetry
        if self._is_due("timesync"):
            telemetry.clock.ask(self._now_ns)
            mav.timesync_send(0, self._now_ns)
        rereads = not self._live_control and self._is_due("parameters")
        if rereads or self._is_due("missing"):
            for name in parameters.names(only_missing=not rereads):
                mav.param_request_read_send(*self._target, name.encode(), -1)
        span = to_seconds(self._now_ns - self._done_ns.get("streams", 0))
        if not self._is_due("streams"):
            return
        self._rates_hz = {number: count / span for number, count in telemetry.counts.items()}
        telemetry.counts.clear()
        for number, rate in (STREAMS_HZ | {firmware.estimator_report: ESTIMATOR_HZ}).items():
            if self._rates_hz.get(number, 0) < 0.7 * rate:
                self._request(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, number, 1e6 / rate)
        if not telemetry.origin:
            self._request(mavlink.MAV_CMD_REQUEST_MESSAGE, mavlink.MAVLINK_MSG_ID_GPS_GLOBAL_ORIGIN)

    def _request(self, command: int, number: int, interval_us: float = 0) -> None:
        self.port.mav.command_long_send(*self._target, command, 0, number, interval_us, *[0] * 5)

    def _is_due(self, chore: str) -> bool:
        if is_due := self._now_ns - self._done_ns.get(chore, -(2**62)) >= to_ns(_PERIODS[chore]):
            self._done_ns[chore] = self._now_ns
        return is_due

    def _flight_checks(self) -> list[Check]:
        if not (self.firmware and self._parameters):
            return [Check("autopilot", self.problem, "check link, baud and the autopilot's port")]
        telemetry, trip_ns = self.telemetry, self.telemetry.clock.round_trip_ns
        faster = "raise the link's baud and the port's data rate, or take other traffic off it"
        rate = min(self._rates_hz.get(number, 0) for number in list(STREAMS_HZ)[:2])
        has_state = telemetry.is_landed is not None
        trip = (
            "TIMESYNC is not answered" if trip_ns is None else f"round trip {trip_ns / 1e6:.0f} ms"
        )
        share = telemetry.battery
        return [
            Check(
                "autopilot",
                self.problem or f"{self.firmware.name} in {telemetry.mode_name}",
                "check the link, and wait for a position" * bool(self.problem),
            ),
            Check(
                "telemetry",
                f"{rate:.0f} Hz" + ", without its landed state" * (not has_state),
                faster * (rate < MIN_ODOMETRY_HZ or not has_state),
            ),
            Check(
                "clock sync", trip, faster * (trip_ns is None or trip_ns > to_ns(MAX_ROUND_TRIP))
            ),
            Check(
                "battery",
                "its charge is unknown" if share is None else f"{share:.0%}",
                "set up the autopilot's battery monitor" * (share is None),
            ),
            *self._parameters.flight_checks(),
        ]
