"""What the launch files share. Only they import it, since `launch` comes with ROS."""

from collections.abc import Collection, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, Shutdown
from launch_ros.actions import Node

from uav_common.settings import S
from uav_common.share import shared_folder
from uav_landing.composition import NodeSpec


def arguments(*entries: tuple[str, Any, str]) -> list[Any]:
    """Take each one's name, default and description."""
    switch = {"choices": ["true", "false", "True", "False"]}
    return [
        DeclareLaunchArgument(
            name,
            default_value=str(default).lower() if isinstance(default, bool) else str(default),
            description=description,
            **(switch if isinstance(default, bool) else {}),
        )
        for name, default, description in entries
    ]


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
            on_exit=[Shutdown(reason=f"the {spec.name} stopped")] * (spec.name in vital),
            **options,
        )
        for spec in specs
    ]


def rviz() -> Any:
    layout = shared_folder("uav_landing", "config") / "stack.rviz"
    options = {"arguments": ["-d", str(layout)], "parameters": [{"use_sim_time": True}]}
    return Node(package="rviz2", executable="rviz2", **options)
