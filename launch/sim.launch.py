"""Fly the stack's nodes against the simulator, then shut down."""

import time
from dataclasses import replace

from launch import LaunchDescription
from launch.actions import OpaqueFunction

from uav_landing import launching
from uav_landing.isolation import isolate_ros
from uav_sim import composition
from uav_sim.isolation import isolate_gazebo
from uav_sim.trial import AUTOPILOTS, SENSORS, Trial


def generate_launch_description():
    arguments = launching.arguments(
        ("scenario", Trial.name, "A shipped scenario's name, or a YAML file"),
        ("out", time.strftime("runs/sim-%Y%m%d-%H%M%S"), "A new or empty folder for the results"),
        ("seed", Trial.seed, "Sets the route, wind, start and all noise"),
        ("speed", "", "The vehicle's speed in m/s, if not the scenario's"),
        ("route", "", "A CSV of t, x and y to drive as recorded"),
        ("photos", "", "A folder of images/ and masks/ to lay on the surveyed surface"),
        ("sensors", Trial.sensors, " or ".join(SENSORS)),
        ("autopilot", "", f"Fly through MAVLink: {' or '.join(AUTOPILOTS)}"),
        ("settings", "", "A YAML file of changes to the stack's settings"),
        ("record", Trial.record, "Record a bag"),
        ("compression", Trial.compression, "Of the bag"),
        ("gui", False, "Open Gazebo's window"),
        ("rviz", False, "Open RViz"),
    )
    return LaunchDescription([*arguments, OpaqueFunction(function=start_nodes)])


def start_nodes(context):
    given = context.launch_configurations
    trial, rviz = launching.settings_from(given, Trial()), launching.is_on(given, "rviz")
    trial = replace(trial, name=given["scenario"], real_time=trial.gui or rviz)
    trial, settings = composition.prepare(trial, given["settings"])
    parameters = composition.write_parameters(*composition.placed(trial, settings, trial.out))
    isolate_gazebo()
    print(f"Starting the nodes on loopback with ROS_DOMAIN_ID={isolate_ros()}")
    specs = composition.nodes(trial)
    # An autopilot flies on when a node dies.
    vital = [composition.SIMULATOR] if trial.autopilot else [spec.name for spec in specs]
    # RViz comes first, so that nothing has started if it is not installed.
    return ([launching.rviz()] if rviz else []) + launching.nodes(specs, parameters, vital)
