"""Running a flight's processes where `ros2 launch` is not installed."""

import ctypes
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from uav_common.errors import InputError
from uav_common.interrupts import stop_requested
from uav_sim.composition import SIMULATOR, NodeSpec

STOP_TIMEOUT = 10.0
_PR_SET_PDEATHSIG = 1


def require_ros() -> None:
    if missing := [name for name in ("rclpy", "vision_msgs", "tf2_msgs") if not find_spec(name)]:
        raise InputError(f"--ros needs {', '.join(missing)}; source ROS 2, or use ./run")


def run_nodes(specs: list[NodeSpec], parameters: Path) -> int:
    """Start the nodes, and return the simulator's exit code once all have stopped."""
    arguments = ["--ros-args", "--params-file", str(parameters)]
    arguments += ["--log-level", "warn", "--disable-external-lib-logs"]
    commands = {s.name: [sys.executable, "-m", f"{s.package}.node", *arguments] for s in specs}
    with children(commands) as processes:
        while (status := processes[SIMULATOR].poll()) is None:
            stop_requested.raise_if_set()
            for name, process in processes.items():
                if name != SIMULATOR and process.poll() is not None:
                    raise InputError(f"the {name} stopped with status {process.returncode}")
            time.sleep(0.1)
    if status < 0:
        raise InputError(f"the simulator was ended by {signal.Signals(-status).name}")
    return status


@contextmanager
def children(commands: dict[str, list[str]]) -> Iterator[dict[str, subprocess.Popen[bytes]]]:
    """Run the commands for the length of the block. None outlives this process, however it ends."""
    stop_requested.listen()
    prctl = ctypes.CDLL(None).prctl
    processes = {}
    try:
        for name, command in commands.items():
            # In their own sessions they get one signal from here, not a second from the terminal.
            processes[name] = subprocess.Popen(
                command,
                start_new_session=True,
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
