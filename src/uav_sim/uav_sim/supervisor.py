"""Running a flight's processes where `ros2 launch` is not installed."""

import signal
import sys
import time
from importlib.util import find_spec
from pathlib import Path

from uav_common.errors import InputError
from uav_common.interrupts import stop_requested
from uav_landing.composition import NodeSpec
from uav_sim.processes import children


def require_ros() -> None:
    if missing := [name for name in ("rclpy", "vision_msgs", "tf2_msgs") if not find_spec(name)]:
        raise InputError(f"--ros needs {', '.join(missing)}; source ROS 2, or use ./run")


def run_nodes(specs: list[NodeSpec], parameters: Path, flies_on: bool = False) -> int:
    """Return the last one's exit code. If it `flies_on`, the others may die, as on an aircraft."""
    arguments = ["--ros-args", "--params-file", str(parameters)]
    arguments += ["--log-level", "warn", "--disable-external-lib-logs"]
    commands = {
        s.name: [sys.executable, "-m", f"{s.package}.{s.module}", *arguments] for s in specs
    }
    for spec in specs:
        commands[spec.name] += [word for a, b in spec.remappings for word in ("-r", f"{a}:={b}")]
    leader = specs[-1].name
    with children(commands) as processes:
        while (status := processes[leader].poll()) is None:
            stop_requested.raise_if_set()
            for name, process in processes.items():
                if name != leader and process.poll() is not None and not flies_on:
                    raise InputError(f"the {name} stopped with status {process.returncode}")
            time.sleep(0.1)
    if status < 0:
        raise InputError(f"the {leader} was ended by {signal.Signals(-status).name}")
    return status
