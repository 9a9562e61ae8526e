"""ROS 2 message types and their bytes, without ROS.

Nodes and bags share this one serialiser, so each conversion is written once and a bag can be
written where rclpy is not installed.
"""

import struct
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from uav_common.errors import InputError
from uav_common.stamped import NS_PER_S

INTERFACES = Path(__file__).parent / "interfaces"
Message = Any


@cache
def typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    for path in sorted(INTERFACES.glob("vision_msgs/msg/*.msg")):
        store.register(get_types_from_msg(path.read_text(), f"vision_msgs/msg/{path.stem}"))
    return store


def build(type_name: str, fields: dict[str, Any]) -> Message:
    """Make a message from nested dicts and lists. Fields that are left out are zero or empty."""
    store = typestore()
    values = {name: _fill(kind, fields.get(name)) for name, kind in store.fielddefs[type_name][1]}
    return store.types[type_name](**fields | values)


def _fill(description: Any, value: Any) -> Any:
    kind, detail = description
    if kind == Nodetype.NAME:
        return build(detail, value or {})
    if kind == Nodetype.BASE:
        return value if value is not None else "" if detail[0] == "string" else 0
    item, length = detail
    if item[0] == Nodetype.NAME or item[1][0] == "string":
        return [_fill(item, entry) for entry in value or []]
    if value is None:
        value = np.zeros(length if kind == Nodetype.ARRAY else 0)
    return np.ascontiguousarray(value, item[1][0]).reshape(-1)


def serialise(type_name: str, fields: dict[str, Any]) -> bytes:
    return bytes(typestore().serialize_cdr(build(type_name, fields), type_name))


def deserialise(type_name: str, data: bytes) -> Message:
    try:
        return typestore().deserialize_cdr(data, type_name)
    except (SerdeError, struct.error, ValueError, IndexError, AssertionError):
        raise InputError(f"a message is not a valid {type_name}") from None


def from_ros1(type_name: str, data: bytes) -> bytes:
    """One whose layout is not ROS 2's comes out empty, and is refused as it is read."""
    try:
        return bytes(typestore().ros1_to_cdr(data, type_name))
    except SerdeError:
        return b""


def frame_of(message: Message) -> str:
    return message.header.frame_id.lstrip("/")  # ROS 1 allowed a leading slash.


def time_fields(nanoseconds: int) -> dict[str, int]:
    return {"sec": nanoseconds // NS_PER_S, "nanosec": nanoseconds % NS_PER_S}


def time_ns(time: Message) -> int:
    return time.sec * NS_PER_S + time.nanosec


def header(stamp_ns: int, frame: str = "") -> dict[str, Any]:
    return {"stamp": time_fields(stamp_ns), "frame_id": frame}
