"""One flight in lockstep, with the stack in this process or at the other end of DDS."""

import json
import time
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from tqdm import tqdm

from uav_common.errors import InputError
from uav_common.stamped import BodyState, Detections, Image
from uav_landing.mission import Order, Phase
from uav_landing.pipeline import Perception
from uav_landing.planner import Command
from uav_landing.report import write_report
from uav_sim.judge import Outcome
from uav_sim.recorder import Recorder
from uav_sim.timing import TICK
from uav_sim.trial import Trial

if TYPE_CHECKING:
    from uav_sim.simulation import Simulation

RESULT_VERSION = 1


class Stack(Protocol):
    """All that the flight gives the stack. Truth is not among it."""

    def plan(self, odometry: BodyState, armed: bool) -> Command: ...
    def perceive(self, view: Image | Detections, depth: Image) -> Perception: ...
    def obey(self, order: Order) -> None: ...


def require_gazebo() -> None:
    if not (find_spec("gz") and find_spec("gz.sim")):
        raise InputError("Gazebo Jetty's Python bindings (gz.sim) are missing; ./run installs them")


def fly(trial: Trial, stack: Stack) -> int:
    """Fly, write the results, and return 0 if the flight did what it was asked."""
    from uav_sim.simulation import Simulation  # Gazebo reads its network settings on import.

    out = Path(trial.out).absolute()
    simulation = Simulation(trial, out / "world")
    started = time.perf_counter()
    with closing(Recorder(out / "bag")) as recorder:
        run_to_outcome(simulation, trial, stack, recorder)
    outcome = simulation.judge.outcome
    assert outcome
    result: dict[str, Any] = {"version": RESULT_VERSION, "outcome": outcome.value}
    figures = simulation.judge.figures()
    figures["real_time_factor"] = simulation.time / (time.perf_counter() - started)
    result |= {key: None if value is None else round(value, 4) for key, value in figures.items()}
    result |= {"reason": recorder.log.last_reason(), "scenario": trial.name, "seed": trial.seed}
    result |= {"route": trial.route or trial.scenario.route, "sensors": trial.sensors}
    (out / "result.json").write_text(json.dumps(result, indent=2) + "\n")
    write_report(out / "report.html", result, recorder.log)
    print(_summary(result), f"Report: {out / 'report.html'}", sep="\n", flush=True)
    return 0 if outcome in (Outcome.LANDED, Outcome.COMPLETED) else 1


def run_to_outcome(
    simulation: "Simulation", trial: Trial, stack: Stack, recorder: Recorder
) -> None:
    scenario, judge = trial.scenario, simulation.judge
    land_time = simulation.ride_time + scenario.follow_time
    orders = [(simulation.ride_time, Order.TAKE_OFF if scenario.start == "deck" else Order.FOLLOW)]
    orders += [(land_time, Order.LAND)] * scenario.land
    started = time.perf_counter()
    with tqdm(bar_format="{n:5.1f} s simulated in {elapsed}: {desc}", disable=None) as progress:
        while not judge.outcome:
            readings = simulation.tick()
            now_ns = simulation.world.stamp_ns
            recorder.add_truth(
                simulation.world.aircraft,
                simulation.world.vehicle,
                simulation.odometry_errors.drift,
            )
            for odometry in readings.odometry:
                command = stack.plan(odometry, readings.armed)
                simulation.send(command)
                recorder.add_step(now_ns, odometry, readings.armed, command)
                judge.gave_up = command.phase is Phase.HOLD
                progress.set_description_str(command.describe(), refresh=False)
                while orders and orders[0][0] <= simulation.time:
                    _, order = orders.pop(0)
                    stack.obey(order)
                    if order is Order.LAND:
                        judge.land_ordered_ns = now_ns
            # After the plan, so that detecting and tracking take one tick of simulated time.
            for capture in readings.captures:
                perception = stack.perceive(capture.view, capture.depth)
                recorder.add_frame(now_ns, capture.view, capture.depth, capture.outside, perception)
            if not scenario.land and simulation.time >= land_time:
                judge.end_without_landing()
            if trial.real_time:
                time.sleep(max(0, started + simulation.time - time.perf_counter()))
            progress.update(TICK)


def _summary(result: dict[str, Any]) -> str:
    if result["outcome"] != Outcome.LANDED.value:
        return f"Outcome: {result['outcome']}" + f" ({result['reason']})" * bool(result["reason"])
    return (
        f"Outcome: landed {100 * result['touchdown_error_m']:.0f} cm from the pad's centre, "
        f"on a deck moving at {result['deck_speed_mps']:.1f} m/s (simulated)"
    )
