"""What the launch files share. Only they import it, since `launch` comes with ROS."""

import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, Shutdown
from launch_ros.actions import Node

from uav_common.settings import S
from uav_common.share import shared_folder
from uav_landing.composition import NodeSpec


def arguments(*entries: tuple[str, Any, str]) -> list[Any]:
    """Take each one's name, default and description. One whose default is None must be given."""
    switch = {"choices": ["true", "false", "True", "False"]}
    return [
        DeclareLaunchArgument(
            name,
            default_value=None if default is None else _text(default),
            description=description,
            **(switch if isinstance(default, bool) else {}),
        )
        for name, default, description in entries
    ]


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def is_on(given: dict[str, str], name: str) -> bool:
    return given[name].lower() == "true"


def settings_from(given: dict[str, str], defaults: S) -> S:
    """Take each argument that names one of its fields, and is not empty."""
    changes = {
        name: is_on(given, name) if isinstance(default, bool) else given[name]
        for name, default in asdict(defaults).items()
        if given.get(name)
    }
    return defaults.updated(changes)


def nodes(
    specs: Iterable[NodeSpec], parameters: Path, vital: Collection[str] = (), **options: Any
) -> list[Any]:
    """Everything stops with a node that is `vital`."""
    return [
        Node(
            package=spec.package,
            executable=spec.name,
            parameters=[parameters],
            remappings=list(spec.remappings),
            output="screen",
            # An empty list would make `launch` fail when the node exits.
            on_exit=Shutdown(reason=f"the {spec.name} stopped") if spec.name in vital else None,
            **options,
        )
        for spec in specs
    ]


def composed(specs: Sequence[NodeSpec], parameters: Path, **options: Any) -> Any:
    return Node(
        executable=sys.executable,
        exec_name="composed",
        arguments=["-m", "uav_landing.composed", *(spec.name for spec in specs)],
        parameters=[parameters],
        remappings=list(specs[0].remappings),
        output="screen",
        **options,
    )


def rviz() -> Any:
    layout = shared_folder("uav_landing", "config") / "stack.rviz"
    options = {"arguments": ["-d", str(layout)], "parameters": [{"use_sim_time": True}]}
    return Node(package="rviz2", executable="rviz2", **options)
