"""What the autopilot says about itself."""

from collections import Counter

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from uav_common.stamped import BodyState, to_ns
from uav_landing.mavlink.clock import LEAP_NS, Clock
from uav_landing.mavlink.firmware import mode_name
from uav_landing.mavlink.frames import body_state
from uav_landing.mavlink.port import Message

MAX_ATTITUDE_GAP_MS = 600
# A heartbeat can leave after a command's acknowledgement, and still tell of the time before it.
ACK_LEAD_NS = to_ns(0.3)
_HAS_PLACE = mavlink.ESTIMATOR_POS_HORIZ_REL | mavlink.ESTIMATOR_POS_HORIZ_ABS


class Telemetry:
    """Takes the autopilot's own messages. `counts` tallies them by id."""

    def __init__(self) -> None:
        self.clock, self.counts = Clock(), Counter[int]()
        self.mode, self.mode_name, self.armed = -1, "", False
        self.is_landed: bool | None = None
        self.has_position = True  # Until its estimator says otherwise.
        self.state: BodyState | None = None
        self.battery: float | None = None
        self.origin: tuple[float, ...] = ()
        self.throttle, self.throttle_ns = 0.0, 0
        self.warning, self.warned_ns = "", 0
        self.has_rebooted = False
        self._attitude: Message | None = None
        self._boot_ns = self._armed_by_ack_ns = 0

    def note_armed(self, armed: bool, now_ns: int) -> None:
        """From an acknowledgement, since PX4's next heartbeat may be a second away."""
        self.armed, self._armed_by_ack_ns = armed, now_ns

    def add(self, message: Message, now_ns: int) -> BodyState | None:
        """Return the odometry that this message completes, if any."""
        self.counts[message.get_msgId()] += 1
        match message.get_type():
            case "HEARTBEAT":
                self.mode, self.mode_name = message.custom_mode, mode_name(message)
                if now_ns - self._armed_by_ack_ns > ACK_LEAD_NS:
                    self.armed = bool(message.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
            case "ATTITUDE" | "ATTITUDE_QUATERNION":
                self._stamp(message, now_ns)
                self._attitude = message
            case "LOCAL_POSITION_NED":
                return self._odometry(message, now_ns)
            case "TIMESYNC" if message.tc1:
                self.clock.add_reply(message.ts1, message.tc1, now_ns)
            case "EXTENDED_SYS_STATE" if message.landed_state:
                self.is_landed = message.landed_state == mavlink.MAV_LANDED_STATE_ON_GROUND
            case "ESTIMATOR_STATUS" | "EKF_STATUS_REPORT":
                has_velocity = message.flags & mavlink.ESTIMATOR_VELOCITY_HORIZ
                self.has_position = bool(has_velocity and message.flags & _HAS_PLACE)
            case "SYS_STATUS":
                percent = message.battery_remaining
                self.battery = percent / 100 if 0 <= percent <= 100 else None
            case "VFR_HUD":
                self.throttle, self.throttle_ns = message.throttle / 100, now_ns
            case "GPS_GLOBAL_ORIGIN":
                self.origin = message.latitude / 1e7, message.longitude / 1e7
            case "STATUSTEXT" if message.severity <= mavlink.MAV_SEVERITY_WARNING:
                self.warning, self.warned_ns = message.text.strip(), now_ns
        return None

    def _stamp(self, message: Message, now_ns: int) -> int:
        boot_ns = message.time_boot_ms * 1_000_000
        stamp_ns = self.clock.stamp(boot_ns, now_ns)
        self.has_rebooted |= boot_ns < self._boot_ns - LEAP_NS or stamp_ns > now_ns + LEAP_NS
        self._boot_ns = boot_ns
        return stamp_ns

    def _odometry(self, place: Message, now_ns: int) -> BodyState | None:
        stamp_ns, attitude = self._stamp(place, now_ns), self._attitude
        if not attitude or abs(place.time_boot_ms - attitude.time_boot_ms) > MAX_ATTITUDE_GAP_MS:
            return None
        is_new = not self.state or stamp_ns > self.state.stamp_ns
        if not (self.has_position and is_new):
            return None
        state = body_state(stamp_ns, place, attitude)
        self.state = state or self.state
        return state
