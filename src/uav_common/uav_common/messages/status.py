"""Diagnostics, and markers for RViz."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from uav_common.messages.motion import NO_ROTATION, Fields, xyz
from uav_common.stamped import ODOM_FRAME, to_ns
from uav_common.wire import Message, header, time_fields, time_ns

_LINE_STRIP = 4
_MARKER_LIFETIME_NS = to_ns(0.5)


class Level(IntEnum):
    OK = 0
    WARN = 1
    ERROR = 2


@dataclass(frozen=True)
class Status:
    stamp_ns: int
    name: str
    level: int
    message: str
    values: dict[str, str] = field(default_factory=dict)


def encode_status(status: Status) -> Fields:
    values = [{"key": key, "value": value} for key, value in status.values.items()]
    entry = {"level": status.level, "name": status.name, "message": status.message}
    return {"header": header(status.stamp_ns), "status": [entry | {"values": values}]}


def decode_statuses(message: Message) -> list[Status]:
    stamp_ns = time_ns(message.header.stamp)
    return [
        Status(stamp_ns, s.name, s.level, s.message, {pair.key: pair.value for pair in s.values})
        for s in message.status
    ]


def encode_lines(stamped: tuple[int, dict[str, np.ndarray]]) -> Fields:
    """Draw each named array of points in odom as a line."""
    stamp_ns, lines = stamped
    style = {
        "header": header(stamp_ns, ODOM_FRAME),
        "type": _LINE_STRIP,
        "pose": {"orientation": NO_ROTATION},
        "scale": {"x": 0.04},
        "color": {"g": 0.85, "b": 0.25, "a": 1.0},
        "lifetime": time_fields(_MARKER_LIFETIME_NS),
    }
    markers = [style | {"ns": name, "points": list(map(xyz, line))} for name, line in lines.items()]
    return {"markers": markers}
