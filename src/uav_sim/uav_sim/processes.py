"""Child processes that never outlive this one."""

import ctypes
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from uav_common.interrupts import stop_requested

STOP_TIMEOUT = 10.0
_PR_SET_PDEATHSIG = 1


@contextmanager
def children(
    commands: dict[str, list[str]], one_session: bool = False
) -> Iterator[dict[str, subprocess.Popen[bytes]]]:
    """Run the commands for the length of the block. They stop even if this process is killed.

    Linux may weigh priorities only within a session, and `ros2 launch` keeps its nodes in one.
    """
    stop_requested.listen()
    prctl = ctypes.CDLL(None).prctl
    processes = {}
    try:
        for name, command in commands.items():
            # In their own sessions they get one signal from here, not a second from the terminal.
            processes[name] = subprocess.Popen(
                command,
                start_new_session=not one_session,
                preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
            )
        yield processes
    finally:
        for process in processes.values():
            process.terminate()
        for process in processes.values():
            try:
                process.wait(STOP_TIMEOUT)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
