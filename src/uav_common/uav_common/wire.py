"""ROS 2 message types and their bytes, without ROS.

Nodes and bags share this one serialiser, so each conversion is written once and a bag can be
written where rclpy is not installed.
"""

import struct
from collections.abc import Callable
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
    return _builder(type_name)(fields)


@cache
def _builder(type_name: str) -> Callable[[dict[str, Any]], Message]:
    """A path has hundreds of parts, so each type's definition is read only once."""
    make, definitions = typestore().types[type_name], typestore().fielddefs[type_name][1]
    zeros = {name: _zero(*kind) for name, kind in definitions}
    converters = [(name, convert) for name, kind in definitions if (convert := _converter(*kind))]

    def build_one(fields: dict[str, Any]) -> Message:
        values = zeros | fields
        for name, convert in converters:
            if name in fields:
                values[name] = convert(fields[name])
        return make(**values)

    return build_one


def _converter(kind: Nodetype, detail: Any) -> Callable[[Any], Any] | None:
    if kind == Nodetype.BASE:
        return None
    if kind == Nodetype.NAME:
        return _builder(detail)
    (item_kind, item), _ = detail
    if item_kind == Nodetype.NAME:
        build_one = _builder(item)
        return lambda entries: list(map(build_one, entries))
    return list if item[0] == "string" else lambda v: np.ascontiguousarray(v, item[0]).reshape(-1)


def _zero(kind: Nodetype, detail: Any) -> Any:
    if convert := _converter(kind, detail):
        is_message, is_fixed = kind == Nodetype.NAME, kind == Nodetype.ARRAY
        return convert({} if is_message else [0] * detail[1] if is_fixed else [])
    return "" if detail[0] == "string" else 0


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
