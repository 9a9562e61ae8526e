"""The stack's end of `tensorrt_worker.serve`, which describes the messages."""

import json
import mmap
import select
import socket
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from crackdet_ros.runtimes.tensorrt_worker import (
    MAX_MESSAGE_BYTES,
    SOCKET_NAME,
    EngineError,
    shared_array,
)
from uav_common.errors import InputError

BUILD_TIMEOUT = 1800.0
RESTART_TIMEOUT = 60.0  # The engine is cached by then, and only has to load.
FRAME_TIMEOUT = 1.0  # And as much again for each megapixel.
RETRY_PERIOD = 1.0  # A worker that fails as it starts must not take a core by starting always.


class WorkerClient:
    """After a failure, each call raises at once until a new worker is ready."""

    def __init__(self, folder: Path, model: str, most_bytes: int) -> None:
        self._address, self._model, self._most_bytes = folder / SOCKET_NAME, model, most_bytes
        self._socket: socket.socket | None = None
        self._failure = ""
        try:
            self._connect()
            self.description = f"{self._receive(BUILD_TIMEOUT)['description']}, in a worker"
        except OSError:
            self._hang_up()
            raise

    def run(self, images: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        return map(self._run, images)

    def _run(self, image: np.ndarray) -> np.ndarray:
        try:
            if not self._failure or self._has_restarted():
                self._failure = ""
                return self._exchange(image)
        except OSError as error:
            self._failure = "it died" if isinstance(error, ConnectionError) else str(error)
            self._hang_up()
        except KeyboardInterrupt:  # Its late reply would pass for the next image's.
            self._failure = "it was interrupted"
            self._hang_up()
            raise
        raise InputError(f"the TensorRT worker is restarting: {self._failure}")

    def _exchange(self, image: np.ndarray) -> np.ndarray:
        assert self._socket
        shared_array(self._memory, image.shape)[...] = image
        self._socket.send(json.dumps({"shape": image.shape}).encode())
        reply = self._receive(FRAME_TIMEOUT * (1 + image.size / 1e6))
        return shared_array(self._memory, reply["shape"]).copy()

    def _has_restarted(self) -> bool:
        waited = time.monotonic() - self._connected_at
        if not self._socket:
            if waited >= RETRY_PERIOD:
                self._connect()
            return False
        if waited < RESTART_TIMEOUT and not select.select([self._socket], [], [], 0)[0]:
            return False
        self._receive(FRAME_TIMEOUT)
        return True

    def _connect(self) -> None:
        self._connected_at = time.monotonic()
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._socket.settimeout(FRAME_TIMEOUT)
        try:
            self._socket.connect(str(self._address))
        except OSError as error:
            raise EngineError(f"no worker listens on {self._address} ({error})") from None
        # A new file each time, which a worker that was given up on cannot write to.
        with tempfile.TemporaryFile(dir="/dev/shm") as file:
            file.truncate(self._most_bytes)
            self._memory = mmap.mmap(file.fileno(), 0)
            request = json.dumps({"model": self._model}).encode()
            socket.send_fds(self._socket, [request], [file.fileno()])

    def _receive(self, timeout: float) -> dict[str, Any]:
        assert self._socket
        if not select.select([self._socket], [], [], timeout)[0]:
            raise EngineError("it stopped answering")
        reply = json.loads(self._socket.recv(MAX_MESSAGE_BYTES) or '{"error": "it died"}')
        if "error" in reply:
            raise EngineError(reply["error"])
        return reply

    def _hang_up(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None
