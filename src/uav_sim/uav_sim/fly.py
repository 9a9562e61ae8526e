"""One flight in lockstep, with the stack in this process or at the other end of DDS."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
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
from uav_sim.scenario import Scenario
from uav_sim.timing import TICK
from uav_sim.trial import Trial

if TYPE_CHECKING:
    from uav_sim.simulation import Simulation

RESULT_VERSION = 1
_PROGRESS_FORMAT = "{n:5.1f} s simulated in {elapsed}: {desc}"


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
    # Gazebo reads its network settings on import, and is not installed everywhere.
    from uav_sim.simulation import Simulation
    from uav_sim.window import window

    out = Path(trial.out).absolute()
    simulation = Simulation(trial, out / "world")
    with ExitStack() as resources:
        recorder = resources.enter_context(closing(Recorder(out / "bag", simulation.road)))
        point_window = resources.enter_context(window()) if trial.gui else None
        started = time.perf_counter()
        progress = resources.enter_context(tqdm(bar_format=_PROGRESS_FORMAT, disable=None))
        for command in ticks(simulation, trial.scenario, stack, recorder):
            progress.set_description_str(command.describe(), refresh=False)
            progress.update(TICK)
            # The window may still be loading the vehicle at first. Later, the view is the user's.
            if point_window and simulation.time < 2:
                point_window()
            if trial.real_time:
                time.sleep(max(0, started + simulation.time - time.perf_counter()))
        wall_time = time.perf_counter() - started
    outcome = simulation.judge.outcome
    assert outcome
    result: dict[str, Any] = {"version": RESULT_VERSION, "outcome": outcome.value}
    figures = simulation.judge.figures()
    figures["real_time_factor"] = simulation.time / wall_time
    result |= {key: None if value is None else round(value, 4) for key, value in figures.items()}
    result |= {"reason": recorder.log.last_reason(), "scenario": trial.name, "seed": trial.seed}
    result |= {"route": trial.route or trial.scenario.route, "sensors": trial.sensors}
    (out / "result.json").write_text(json.dumps(result, indent=2) + "\n")
    write_report(out / "report.html", result, recorder.log)
    print(_summary(result), f"Report: {out / 'report.html'}", sep="\n", flush=True)
    return 0 if outcome in (Outcome.LANDED, Outcome.COMPLETED) else 1


def ticks(
    simulation: "Simulation", scenario: Scenario, stack: Stack, recorder: Recorder
) -> Iterator[Command]:
    """Step the world and the stack in turn until the judge decides, yielding each command."""
    judge, world = simulation.judge, simulation.world
    land_time = simulation.ride_time + scenario.follow_time
    orders = [(simulation.ride_time, Order.TAKE_OFF if scenario.start == "deck" else Order.FOLLOW)]
    orders += [(land_time, Order.LAND)] * scenario.land
    while not judge.outcome:
        readings = simulation.tick()
        now_ns = world.stamp_ns
        recorder.add_truth(world.aircraft, world.vehicle, simulation.odometry_errors.drift)
        for odometry in readings.odometry:
            command = stack.plan(odometry, readings.armed)
            simulation.send(command)
            recorder.add_step(now_ns, odometry, readings.armed, command)
            judge.gave_up = command.phase is Phase.HOLD
            _give_orders(orders, simulation.time, stack)
            yield command
        # After the plan, so that detecting and tracking take one tick of simulated time.
        for capture in readings.captures:
            perception = stack.perceive(capture.view, capture.depth)
            recorder.add_frame(now_ns, capture.view, capture.depth, capture.outside, perception)
        if simulation.time >= land_time and scenario.land:
            judge.land_ordered_ns = judge.land_ordered_ns or now_ns
        elif simulation.time >= land_time:
            judge.end_without_landing()


def _give_orders(orders: list[tuple[float, Order]], now: float, stack: Stack) -> None:
    while orders and orders[0][0] <= now:
        _, order = orders.pop(0)
        try:
            stack.obey(order)
        except InputError as refusal:  # Someone may have got there first through the services.
            tqdm.write(f"{order.value} was refused: {refusal}", sys.stderr)


def _summary(result: dict[str, Any]) -> str:
    if result["outcome"] != Outcome.LANDED.value:
        return f"Outcome: {result['outcome']}" + f" ({result['reason']})" * bool(result["reason"])
    return (
        f"Outcome: landed {100 * result['touchdown_error_m']:.0f} cm from the pad's centre, "
        f"on a deck moving at {result['deck_speed_mps']:.1f} m/s (simulated)"
    )
