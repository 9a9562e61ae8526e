"""MAVLink messages over a serial or network link that may come and go."""

import select
import time
from typing import Any

from pymavlink import mavutil
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from uav_common.stamped import to_ns
from uav_landing.mavlink.settings import MavlinkSettings

Message = Any
COMPONENT = mavlink.MAV_COMP_ID_ONBOARD_COMPUTER
REOPEN_AFTER_NS = to_ns(3.0)  # Of silence. A replugged adapter or a restarted server needs it.
_MAX_READS, _READ_BYTES = 200, 4096  # At a time, so that a flood cannot hold up the setpoints.


class Port:
    """`problem` says why it is closed. What is sent meanwhile is dropped."""

    def __init__(self, settings: MavlinkSettings) -> None:
        self._settings, self.problem = settings, ""
        self._connection: Any = None
        self._heard_ns: int | None = None
        self.mav: Any = mavlink.MAVLink(self, settings.system_id, COMPONENT)
        self.mav.robust_parsing = True

    def read(self, now_ns: int) -> list[Message]:
        messages: list[Message] = []
        try:
            if self._heard_ns is None or abs(now_ns - self._heard_ns) > REOPEN_AFTER_NS:
                self._heard_ns = now_ns
                self._open()
            for _ in range(_MAX_READS):
                if not (data := self._connection and self._connection.recv(_READ_BYTES)):
                    break
                self._heard_ns = now_ns
                messages += self.mav.parse_buffer(data) or []
        except OSError as error:
            self.close()
            self.problem = f"cannot use {self._settings.link}: {error}"
        return messages

    def write(self, data: bytes) -> None:
        if self._connection:
            self._connection.write(data)

    def wait(self, timeout: float) -> None:
        """Return once there is something to read. A stream that has ended always seems to have."""
        time.sleep(0.001)
        select.select([self._connection.fd] if self._connection else [], [], [], timeout)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _open(self) -> None:
        self.close()
        link, self.problem = self._settings.link, ""
        if link.startswith("/dev/"):
            self._connection = mavutil.mavserial(link, self._settings.baud)
        else:
            self._connection = mavutil.mavlink_connection(link, retries=0)
