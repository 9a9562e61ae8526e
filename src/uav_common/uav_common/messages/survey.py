"""The survey's area, and what the surveyor tells the planner."""

from dataclasses import asdict

import numpy as np

from uav_common.errors import InputError
from uav_common.messages.motion import Fields, require_odom, vector_of, xyz
from uav_common.messages.status import Level, Status, decode_statuses, encode_status
from uav_common.stamped import ODOM_FRAME, Viewfinder
from uav_common.wire import Message, header

_NUMBERS = ("bearing", "reach", "focal_px", "across_px", "pace_px", "rise", "backlog")


def encode_area(corners: np.ndarray) -> Fields:
    return {"header": header(0, ODOM_FRAME), "polygon": {"points": list(map(xyz, corners))}}


def decode_area(message: Message) -> np.ndarray:
    require_odom(message)
    return np.array(list(map(vector_of, message.polygon.points)))


def encode_viewfinder(finder: Viewfinder) -> Fields:
    numbers = asdict(finder)
    values = {name: str(numbers[name]) for name in _NUMBERS}
    values["surface"] = "" if finder.surface is None else " ".join(map(str, finder.surface.flat))
    level = Level.WARN if finder.surface is None else Level.OK
    way = "down" if finder.looks_down else "level"
    return encode_status(Status(finder.stamp_ns, "viewfinder", level, way, values))


def decode_viewfinder(message: Message) -> Viewfinder:
    [status] = decode_statuses(message)
    numbers = [float(status.values[name]) for name in _NUMBERS]
    surface = np.array(status.values["surface"].split(), float)
    if not np.isfinite([*numbers, *surface]).all():
        raise InputError("the viewfinder holds NaN or infinity")
    return Viewfinder(
        status.stamp_ns,
        status.message == "down",
        **dict(zip(_NUMBERS, numbers, strict=True)),
        surface=surface.reshape(2, 3) if len(surface) else None,
    )
