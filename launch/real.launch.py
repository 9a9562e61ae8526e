"""Run the stack on an aircraft, or on your own SITL. It starts in shadow mode."""

import time
from dataclasses import fields

from launch import LaunchDescription
from launch.actions import OpaqueFunction
from launch_ros.actions import Node

from uav_landing import launching
from uav_landing.aircraft import REALSENSE, REALSENSE_DEPTH, Aircraft, camera_environment, prepare
from uav_landing.composition import COMPOSABLE, RECORDER, SURVEYOR


def generate_launch_description():
    defaults = Aircraft(out=time.strftime("flights/%Y%m%d-%H%M%S"))
    entries = [(f.name, getattr(defaults, f.name), f.metadata["meaning"]) for f in fields(Aircraft)]
    return LaunchDescription([*launching.arguments(*entries), OpaqueFunction(function=start_nodes)])


def start_nodes(context):
    aircraft, drivers = launching.settings_from(context.launch_configurations, Aircraft()), []
    if aircraft.mount:
        drivers.append(
            Node(
                package="tf2_ros",
                executable="static_transform_publisher",
                arguments=aircraft.mount_arguments(),
            )
        )
    specs, parameters = prepare(aircraft)
    if aircraft.realsense:
        drivers.append(
            Node(
                package="realsense2_camera",
                executable="realsense2_camera_node",
                name="camera",
                parameters=[REALSENSE],
                remappings=[(REALSENSE_DEPTH, aircraft.depth)],
                additional_env=camera_environment(parameters.parent),
                respawn=True,
            )
        )
    # These two would find their folders taken.
    keepers = [spec for spec in specs if spec.name in (RECORDER.name, SURVEYOR.name)]
    names = [spec.name for spec in COMPOSABLE if aircraft.composed]
    together = [spec for spec in specs if spec.name in names]
    alone = [spec for spec in specs if spec not in keepers + together]
    again = {"respawn": True, "respawn_delay": 0.5}
    return [
        *drivers,  # First, so that nothing has started if one is not installed.
        *launching.nodes(alone, parameters, **again),
        *([launching.composed(together, parameters, **again)] if together else []),
        *launching.nodes(keepers, parameters, sigterm_timeout="120"),
    ]
