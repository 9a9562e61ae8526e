"""Gazebo's window, with its camera following the vehicle."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gz import transport
from gz.msgs.cameratrack_pb2 import CameraTrack

from uav_common.errors import InputError
from uav_common.interrupts import stop_requested
from uav_sim.processes import children

OPEN_TIMEOUT = 60.0
# `gz` starts the window as a grandchild, so a signal must be passed to the whole group.
_COMMAND = ["sh", "-c", "trap 'trap - TERM; kill 0' TERM; gz sim -g & wait"]


@contextmanager
def window() -> Iterator[Callable[[], None]]:
    """Open the window. Yields a function that points it at the vehicle."""
    node = transport.Node()
    publisher = node.advertise("/gui/track", CameraTrack)
    request = CameraTrack(track_mode=CameraTrack.FOLLOW_LOOK_AT, follow_pgain=0.3, track_pgain=0.3)
    request.follow_target.name = request.track_target.name = "vehicle"
    request.follow_offset.x, request.follow_offset.y, request.follow_offset.z = -6, -5, 4
    request.track_offset.z = 2
    with children({"window": _COMMAND}) as processes:
        deadline = time.monotonic() + OPEN_TIMEOUT
        while not publisher.has_connections():
            stop_requested.raise_if_set()
            if processes["window"].poll() is not None or time.monotonic() > deadline:
                raise InputError("Gazebo's window did not open; its messages are above")
            time.sleep(0.1)
        yield lambda: publisher.publish(request)
