"""Diagnostics, the battery, the autopilot's state and the avoider's outlook."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, fields
from enum import IntEnum
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any, NamedTuple

from uav_common.errors import InputError
from uav_common.messages.motion import Fields
from uav_common.stamped import AutopilotStatus, Outlook
from uav_common.wire import Message, header, time_ns

BAG_VERSION = 2  # Which topics a recording has, and what they mean.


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


class Check(NamedTuple):
    name: str
    finding: str
    fix: str = ""  # Empty if it passes.

    def describe(self) -> str:
        return f"{self.name}: {self.finding}" + f"; {self.fix}" * bool(self.fix)


def encode_settings(sections: dict[str, dict[str, Any]]) -> Fields:
    """They travel as a topic, so that a recording which is cut off has them too."""
    document = {"version": BAG_VERSION, "packages": _package_versions(), "settings": sections}
    return {"data": json.dumps(document)}


def decode_settings(message: Message) -> dict[str, dict[str, Any]]:
    try:
        document = json.loads(message.data)
        is_later, sections = document["version"] > BAG_VERSION, dict(document["settings"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError("these are not the stack's settings") from None
    if is_later:
        raise InputError("it was recorded by a later release; upgrade")
    return sections


@cache
def _package_versions() -> dict[str, str]:
    """The stack is one package to pip, and five to colcon."""
    found = {}
    for name in ("uav-inspection", "uav_common", "numpy", "scipy", "onnxruntime", "rosbags"):
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def encode_battery(stamped: tuple[int, float]) -> Fields:
    return {"header": header(stamped[0]), "percentage": stamped[1], "present": True}


def decode_battery(message: Message) -> float:
    """Return the share that is left."""
    if not 0 <= message.percentage <= 1.05:
        raise InputError(f"the battery's percentage must run from 0 to 1, not {message.percentage}")
    return message.percentage


def encode_statuses(stamped: tuple[int, list[Status]]) -> Fields:
    entries = [
        {
            "level": status.level,
            "name": status.name,
            "message": status.message,
            "values": [{"key": key, "value": value} for key, value in status.values.items()],
        }
        for status in stamped[1]
    ]
    return {"header": header(stamped[0]), "status": entries}


def encode_status(status: Status) -> Fields:
    return encode_statuses((status.stamp_ns, [status]))


def decode_statuses(message: Message) -> list[Status]:
    stamp_ns = time_ns(message.header.stamp)
    return [
        Status(stamp_ns, s.name, s.level, s.message, {pair.key: pair.value for pair in s.values})
        for s in message.status
    ]


def encode_checks(stamped: tuple[int, list[Check]]) -> Fields:
    stamp_ns, checks = stamped
    statuses = [
        Status(stamp_ns, name, Level.ERROR if fix else Level.OK, finding, {"fix": fix})
        for name, finding, fix in checks
    ]
    return encode_statuses((stamp_ns, statuses))


def decode_checks(message: Message) -> list[Check]:
    return [Check(s.name, s.message, s.values.get("fix", "")) for s in decode_statuses(message)]


def encode_autopilot(status: AutopilotStatus) -> Fields:
    values = {name: str(value) for name, value in vars(status).items()}
    return encode_status(Status(status.stamp_ns, "autopilot", Level.OK, status.describe(), values))


def decode_autopilot(message: Message) -> AutopilotStatus:
    [status] = decode_statuses(message)
    readers: dict[Any, Any] = {bool: "True".__eq__, int: int, float: float, str: str}
    entries = fields(AutopilotStatus)
    return AutopilotStatus(*(readers[entry.type](status.values[entry.name]) for entry in entries))


def encode_outlook(outlook: Outlook) -> Fields:
    way, below = (
        "blocked" if outlook.is_blocked else "open",
        "clear" if outlook.can_land else "shut",
    )
    level = Level.WARN if outlook.is_blocked else Level.OK
    return encode_status(Status(outlook.stamp_ns, "outlook", level, way, {"way_down": below}))


def decode_outlook(message: Message) -> Outlook:
    [status] = decode_statuses(message)
    can_land = status.values.get("way_down") == "clear"
    return Outlook(status.stamp_ns, status.message == "blocked", can_land)
