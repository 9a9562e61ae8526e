"""The `uav-sim` command."""

import argparse
import sys

from uav_common.errors import InputError, exit_code_of
from uav_landing.pipeline import Pipeline
from uav_sim import composition
from uav_sim.bodies import BODY_FROM_CAMERA, CAMERA
from uav_sim.fly import fly
from uav_sim.isolation import isolate_gazebo, isolate_ros
from uav_sim.supervisor import require_ros, run_nodes
from uav_sim.trial import SENSORS, Trial


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("uav-sim", description="Fly the stack in Gazebo.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    command = commands.add_parser("fly", help="fly once; write result.json, a bag and report.html")
    command.add_argument(
        "name", metavar="SCENARIO", help="a shipped scenario's name or a YAML file"
    )
    command.add_argument("--out", required=True, metavar="DIR", help="a new or empty folder")
    command.add_argument("--seed", type=int, help="sets the route, wind, start and all noise")
    command.add_argument("--speed", type=float, metavar="MPS", help="the vehicle's speed")
    command.add_argument("--route", metavar="CSV", help="drive these t, x, y rows as recorded")
    command.add_argument("--sensors", choices=SENSORS, help=f"default: {Trial.sensors}")
    command.add_argument("--settings", metavar="YAML", help="changes to the stack's settings")
    command.add_argument("--ros", action="store_true", help="fly the nodes over DDS")
    command.add_argument("--gui", action="store_true", help="watch it in Gazebo's window")
    command.set_defaults(run=_fly)
    arguments = parser.parse_args(argv)
    return exit_code_of(lambda: arguments.run(arguments))


def _fly(arguments: argparse.Namespace) -> int:
    given = {key: value for key, value in vars(arguments).items() if value is not None}
    if given.get("speed", 0) < 0:
        raise InputError("--speed cannot be negative")
    trial = Trial(real_time=arguments.gui).updated(
        {k: v for k, v in given.items() if hasattr(Trial, k)}
    )
    if arguments.ros:
        require_ros()
    settings = composition.prepare(trial, given.get("settings", ""))
    parameters = composition.write_parameters(trial, settings)
    isolate_gazebo()
    if not arguments.ros:
        return fly(trial, Pipeline(settings, CAMERA, BODY_FROM_CAMERA))
    print(f"Starting the nodes on loopback with ROS_DOMAIN_ID={isolate_ros()}", file=sys.stderr)
    return run_nodes(composition.nodes(trial), parameters)
