"""The `uav-sim` command."""

import argparse
import shlex
import sys
from dataclasses import replace
from pathlib import Path

from uav_common.bags.writer import COMPRESSIONS
from uav_common.errors import InputError, claim_output_folder, exit_code_of
from uav_common.threads import keep_blas_to_one_thread
from uav_landing.isolation import isolate_ros
from uav_sim import composition
from uav_sim.fly import fly, require_gazebo
from uav_sim.isolation import isolate_gazebo
from uav_sim.linked import stack_of
from uav_sim.stage import Stage
from uav_sim.supervisor import require_ros, run_nodes
from uav_sim.trial import AUTOPILOTS, SENSORS, Trial

MAX_JOBS = 256


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("uav-sim", description="Fly the stack in Gazebo.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    flying = argparse.ArgumentParser(add_help=False)
    flying.add_argument("name", metavar="SCENARIO", help="a shipped scenario's name or a YAML file")
    flying.add_argument("--out", required=True, metavar="DIR", help="a new or empty folder")
    flying.add_argument("--seed", type=int, help="sets the route, wind, start and all noise")
    flying.add_argument("--route", metavar="CSV", help="drive these t, x, y rows as recorded")
    flying.add_argument(
        "--route-start",
        type=float,
        nargs=2,
        metavar=("FROM", "TO"),
        help="join the route between these seconds after its first row, by the seed",
    )
    flying.add_argument("--photos", metavar="DIR", help="lay these images/ and masks/ to survey")
    flying.add_argument("--sensors", choices=SENSORS, help=f"default: {Trial.sensors}")
    flying.add_argument("--settings", metavar="YAML", help="changes to the stack's settings")
    flying.add_argument("--ros", action="store_true", help="fly the nodes over DDS")
    flying.add_argument(
        "--autopilot", choices=AUTOPILOTS, help="fly through MAVLink, from the deck"
    )

    command = commands.add_parser(
        "fly", parents=[flying], help="fly once; write result.json, a bag and report.html"
    )
    command.add_argument("--speed", type=_speed, metavar="MPS", help="the vehicle's speed")
    command.add_argument(
        "--compression", choices=COMPRESSIONS, help="of the bag; default: zstd, which loses nothing"
    )
    command.add_argument("--gui", action="store_true", help="watch it in Gazebo's window")
    command.set_defaults(run=_fly)

    command = commands.add_parser(
        "campaign", parents=[flying], help="fly a run of seeds; run it again to resume"
    )
    command.add_argument("--trials", type=int, required=True, metavar="N", help="at each speed")
    command.add_argument(
        "--speed", type=_speed, nargs="+", dest="speeds", metavar="MPS", help="one or several"
    )
    command.add_argument("--jobs", type=int, metavar="N", help="at a time; default: 1.5 a core")
    command.set_defaults(run=_campaign)

    command = commands.add_parser("world", help="write a scenario's world, to open in `gz sim`")
    command.add_argument(
        "name", metavar="SCENARIO", help="a shipped scenario's name or a YAML file"
    )
    command.add_argument("--out", required=True, metavar="DIR", help="a new or empty folder")
    command.add_argument("--seed", type=int, help="lays out the route and the obstacles")
    command.set_defaults(run=_world, ros=False)

    command = commands.add_parser("frames", help="render labelled pads and pillars, to train on")
    command.add_argument("--out", type=Path, required=True, help="a new or empty folder")
    command.add_argument("--count", type=int, default=1500, help="default: 1500")
    command.add_argument("--seed", type=int, default=0, help="sets the scenery and every view")
    command.set_defaults(run=_frames)
    arguments = parser.parse_args(argv)
    return exit_code_of(lambda: arguments.run(arguments))


def _speed(text: str) -> float:
    if float(text) < 0:
        raise argparse.ArgumentTypeError("a speed cannot be negative")
    return float(text)


def _trial(arguments: argparse.Namespace) -> Trial:
    if arguments.ros:
        require_ros()
    given = {k: v for k, v in vars(arguments).items() if v is not None and hasattr(Trial, k)}
    return Trial().updated(given)


def _fly(arguments: argparse.Namespace) -> int:
    trial = _trial(arguments)
    if trial.scenario.route == "manual" and not arguments.ros:
        raise InputError("the vehicle is driven through cmd_vel, which needs --ros")
    trial = replace(trial, real_time=trial.gui)
    trial, settings = composition.prepare(trial, arguments.settings or "")
    trial, settings = composition.placed(trial, settings, trial.out)
    parameters = composition.write_parameters(trial, settings)
    isolate_gazebo()
    if not arguments.ros:
        keep_blas_to_one_thread()
        return fly(trial, settings, stack_of(trial, settings))
    print(f"Starting the nodes on loopback with ROS_DOMAIN_ID={isolate_ros()}", file=sys.stderr)
    return run_nodes(composition.nodes(trial), parameters, flies_on=bool(trial.autopilot))


def _campaign(arguments: argparse.Namespace) -> int:
    from uav_sim import campaign  # Its plots and statistics take a second to load.

    first, speeds = _trial(arguments), dict.fromkeys(arguments.speeds or [Trial.speed])
    jobs = campaign.default_jobs() if arguments.jobs is None else arguments.jobs
    if not (1 <= arguments.trials * len(speeds) <= campaign.MAX_TRIALS and 1 <= jobs <= MAX_JOBS):
        raise InputError(f"give 1 to {campaign.MAX_TRIALS} trials, and 1 to {MAX_JOBS} jobs")
    if first.scenario.route == "manual":
        raise InputError("a campaign needs a route; nobody can drive its vehicles")
    first, settings = composition.prepare(
        replace(first, speed=max(speeds)), arguments.settings or ""
    )
    seeds = range(first.seed, first.seed + arguments.trials)
    trials = [replace(first, seed=seed, speed=speed) for seed in seeds for speed in speeds]
    flier = campaign.fly_over_dds if arguments.ros else campaign.fly_in_process
    summary = campaign.run_campaign(trials, settings, Path(first.out), jobs, flier)

    print(*(f"{n} {outcome}" for outcome, n in summary["outcomes"].items() if n), sep=", ")
    if (errors := summary["touchdown_error_m"])["median"] is not None:
        print("Touchdown error, simulated:", *(f"{k} {100 * v:.1f} cm" for k, v in errors.items()))
    if (clearance := summary["min_clearance_m"]["min"]) is not None:
        print(f"Least clearance from an obstacle: {clearance:.2f} m")
    again = [*trials[0].arguments(), *["--settings", arguments.settings] * bool(arguments.settings)]
    print(f"Results: {first.out}. To fly a row of trials.csv again, with its own seed and speed:")
    print("  uav-sim fly", shlex.join(again), "--out DIR")
    return 0


def _world(arguments: argparse.Namespace) -> int:
    stage = Stage(_trial(arguments))
    claim_output_folder(out := Path(arguments.out))
    print("gz sim -r", shlex.quote(str(stage.write(out, cameras=True, scenery=True, paced=True))))
    return 0


def _frames(arguments: argparse.Namespace) -> int:
    if arguments.count < 1 or arguments.seed < 0:
        raise InputError("--count must be at least 1, and --seed at least 0")
    require_gazebo()
    isolate_gazebo()
    from uav_sim.frames import write_frames  # Gazebo reads its network settings on import.

    write_frames(arguments.out, arguments.count, arguments.seed)
    return 0
