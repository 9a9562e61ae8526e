"""Play a bag through the live nodes, on loopback and on the bag's own clock."""

import time
from dataclasses import fields
from pathlib import Path

from launch import LaunchDescription
from launch.actions import OpaqueFunction

from uav_landing import launching
from uav_landing.isolation import isolate_ros
from uav_landing.replay.playback import PlayerSettings, prepare


def generate_launch_description():
    own = [(f.name, f.default, f.metadata["meaning"]) for f in fields(PlayerSettings)]
    arguments = launching.arguments(
        ("bag", None, "What to play: a bag's folder, or one of its files"),
        *(entry for entry in own if entry[0] not in ("bag", "nodes")),
        ("settings", "", "A YAML file of changes to the recorded settings"),
        ("out", time.strftime("runs/replay-%Y%m%d-%H%M%S"), "A new or empty folder"),
        ("record", False, "Record what the nodes do"),
        ("compression", "zstd", "Of that bag"),
        ("rviz", False, "Open RViz"),
    )
    return LaunchDescription([*arguments, OpaqueFunction(function=start_nodes)])


def start_nodes(context):
    given = context.launch_configurations
    specs, parameters = prepare(
        launching.settings_from(given, PlayerSettings()),
        Path(given["settings"]) if given["settings"] else None,
        Path(given["out"]),
        given["compression"] if launching.is_on(given, "record") else None,
    )
    print(f"Starting the nodes on loopback with ROS_DOMAIN_ID={isolate_ros()}")
    viewers = [launching.rviz()] if launching.is_on(given, "rviz") else []
    return viewers + launching.nodes(specs, parameters, vital=[spec.name for spec in specs])
