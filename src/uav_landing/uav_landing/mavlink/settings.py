"""The MAVLink node's settings."""

import re
from dataclasses import dataclass

from uav_common.errors import InputError
from uav_common.settings import Settings, setting

MAX_DECK_SPEED = 16
# pymavlink would also take a log to read, or a program to run.
_LINKS = re.compile(r"/dev/[^\s,]+|(udpin|udpout|tcp):[\w.-]+:(?P<port>\d{1,5})")


@dataclass(frozen=True)
class MavlinkSettings(Settings):
    link: str = setting(
        "udpin:127.0.0.1:14540", "", "A device in `/dev`, or `udpin`, `udpout` or `tcp:HOST:PORT`"
    )
    baud: int = setting(921600, "bit/s", "Of a serial link", (9600, 4_000_000))
    system_id: int = setting(1, "", "The autopilot's, which this node shares", (1, 255))
    deck_speed: float = setting(
        5.0, "m/s", "The fastest that it is to land at", (0, MAX_DECK_SPEED)
    )
    force_disarm: bool = setting(
        False, "", "Stop the motors on evidence of contact, whatever the land detector says"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (match := _LINKS.fullmatch(self.link)) or int(match["port"] or 0) > 65535:
            raise InputError(
                f"link must be like /dev/ttyTHS1 or udpin:127.0.0.1:14540, not {self.link!r}"
            )
