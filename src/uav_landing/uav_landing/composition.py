"""Which nodes make up the stack, and the parameter file that they start with."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uav_common.errors import claim_output_folder
from uav_landing.settings import StackSettings

LOCKSTEP = {"use_sim_time": True, "reliable_sensors": True}


@dataclass(frozen=True)
class NodeSpec:
    package: str
    name: str  # Also its executable.
    module: str = "node"
    remappings: tuple[tuple[str, str], ...] = ()


DETECTOR, TRACKER = NodeSpec("crackdet_ros", "detector"), NodeSpec("imm_tracker", "tracker")
SURVEYOR = NodeSpec("crackdet_ros", "surveyor", "survey.node")
PLANNER, AVOIDER = (
    NodeSpec("uav_landing", "planner"),
    NodeSpec("uav_landing", "avoider", "obstacles.node"),
)
MAVLINK = NodeSpec("uav_landing", "mavlink", "mavlink.node")
RECORDER = NodeSpec("uav_landing", "recorder", "recorder")
PLAYER = NodeSpec("uav_landing", "player", "replay.player")
# Not the link, which must outlive the planner. Nor the recorder and the surveyor: they yield the
# CPU to everything else, and would do so with the interpreter's lock in hand.
COMPOSABLE = (DETECTOR, TRACKER, PLANNER, AVOIDER)


def surveying_to(settings: StackSettings, folder: Path) -> StackSettings:
    return settings.updated({"surveyor": {"folder": str(folder.absolute())}})


def write_parameters(out: Path, sections: dict[str, dict[str, Any]]) -> Path:
    """Write each node's values as one ROS parameter file, in a new folder for the results."""
    # ROS cannot tell an empty list's type, and every such setting is empty by default.
    sections = {n: {k: v for k, v in values.items() if v != ()} for n, values in sections.items()}
    document = {f"/**/{name}": {"ros__parameters": values} for name, values in sections.items()}
    claim_output_folder(out)
    path = out.absolute() / "parameters.yaml"
    # JSON is YAML with all text quoted. Unquoted, ROS would read a folder named 1e3 as a number.
    path.write_text(json.dumps(document, indent=2, ensure_ascii=False) + "\n", "utf-8")
    return path
