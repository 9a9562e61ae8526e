"""Fly the detector, tracker and planner against the simulator, then shut down."""

import time

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from uav_common.share import shared_folder
from uav_sim import composition
from uav_sim.isolation import isolate_gazebo, isolate_ros
from uav_sim.trial import AUTOPILOTS, SENSORS, Trial


def generate_launch_description():
    switch = {"default_value": "false", "choices": ["true", "false", "True", "False"]}
    arguments = [
        ("scenario", Trial.name, "A shipped scenario's name, or a YAML file"),
        ("out", time.strftime("runs/sim-%Y%m%d-%H%M%S"), "A new or empty folder for the results"),
        ("seed", str(Trial.seed), "Sets the route, wind, start and all noise"),
        ("speed", "", "The vehicle's speed in m/s, if not the scenario's"),
        ("route", "", "A CSV of t, x and y to drive as recorded"),
        ("photos", "", "A folder of images/ and masks/ to lay on the surveyed surface"),
        ("sensors", Trial.sensors, " or ".join(SENSORS)),
        ("autopilot", "", f"Fly through MAVLink: {' or '.join(AUTOPILOTS)}"),
        ("settings", "", "A YAML file of changes to the stack's settings"),
    ]
    return LaunchDescription(
        [
            *(DeclareLaunchArgument(n, default_value=d, description=t) for n, d, t in arguments),
            DeclareLaunchArgument("gui", description="Open Gazebo's window", **switch),
            DeclareLaunchArgument("rviz", description="Open RViz", **switch),
            OpaqueFunction(function=start_nodes),
        ]
    )


def start_nodes(context):
    given = context.launch_configurations
    gui, rviz = (given[name].lower() == "true" for name in ("gui", "rviz"))
    options = {
        key: given[key]
        for key in ("out", "seed", "speed", "route", "photos", "sensors", "autopilot")
        if given[key]
    }
    trial = Trial(name=given["scenario"], gui=gui, real_time=gui or rviz).updated(options)
    trial, settings = composition.prepare(trial, given["settings"])
    parameters = composition.write_parameters(*composition.placed(trial, settings, trial.out))
    isolate_gazebo()
    print(f"Starting the nodes on loopback with ROS_DOMAIN_ID={isolate_ros()}")

    actions = [
        Node(
            package=spec.package,
            executable=spec.name,
            parameters=[parameters],
            remappings=list(spec.remappings),
            output="screen",
            # An autopilot flies on when a node dies.
            on_exit=[Shutdown(reason=f"the {spec.name} stopped")]
            * (spec.name == composition.SIMULATOR or not trial.autopilot),
        )
        for spec in composition.nodes(trial)
    ]
    if rviz:
        layout = shared_folder("uav_landing", "config") / "sim.rviz"
        viewer = Node(
            package="rviz2",
            executable="rviz2",
            arguments=["-d", str(layout)],
            parameters=[{"use_sim_time": True}],
        )
        actions.insert(0, viewer)  # First, so that nothing has started if it is not installed.
    return actions
