"""MAVLink over loopback UDP, late by the standard delays, and lossy if asked."""

import socket
from contextlib import suppress
from typing import Any

from numpy.random import Generator
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from uav_sim.noise import DelayLine
from uav_sim.timing import ODOMETRY_DELAY_NS

LOOPBACK = "127.0.0.1"


def free_port() -> int:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


class Cable:
    """The stack listens on `port`. What it sends in one tick is read in the next."""

    def __init__(self, port: int, loss: float, rng: Generator) -> None:
        self.loss, self._rng, self._address = loss, rng, (LOOPBACK, port)
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind((LOOPBACK, 0))
        self._socket.setblocking(False)
        self._outgoing: DelayLine[bytes] = DelayLine()
        self._now_ns = 0
        self.mav: Any = mavlink.MAVLink(self, 1, mavlink.MAV_COMP_ID_AUTOPILOT1)

    def exchange(self, now_ns: int) -> list[Any]:
        """Return what has arrived, and pass on what is due."""
        self._now_ns, messages = now_ns, list[Any]()
        with suppress(BlockingIOError):
            while data := self._socket.recv(4096):
                if self._rng.random() >= self.loss:
                    messages += self.mav.parse_buffer(data) or []
        for data in self._outgoing.take(now_ns):
            if self._rng.random() >= self.loss:
                self._socket.sendto(data, self._address)
        return messages

    def write(self, data: bytes) -> None:
        self._outgoing.put(self._now_ns + ODOMETRY_DELAY_NS, data)
