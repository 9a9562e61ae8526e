"""Closed-loop flights in Gazebo with geometric sensors, into which tests inject faults."""

import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from uav_common.boxes import Boxes
from uav_common.stamped import to_seconds
from uav_landing.mission import Order
from uav_landing.pipeline import Pipeline
from uav_landing.settings import StackSettings
from uav_sim.bodies import BODY_FROM_CAMERA, CAMERA, DECK_HEIGHT, LEG_HEIGHT
from uav_sim.fly import ticks
from uav_sim.recorder import Recorder
from uav_sim.trial import Trial


@dataclass(frozen=True)
class Fault:
    """Starts when the feet first come down to `below` over the deck, and lasts for `duration`."""

    kind: str = ""
    below: float = np.inf
    duration: float = np.inf


@dataclass(frozen=True)
class Flight:
    outcome: str
    figures: dict
    phases: list
    times: np.ndarray
    from_pad: np.ndarray  # The feet's true place relative to the pad's centre.
    fault_time: float | None


class FaultyStack(Pipeline):
    def __init__(self, settings, fault, world):
        super().__init__(settings, CAMERA, BODY_FROM_CAMERA)
        self.fault, self.world, self.fault_ns = fault, world, None

    def suffers(self, kind):
        if self.fault.kind != kind or self.fault_ns is None:
            return False
        return to_seconds(self.world.stamp_ns - self.fault_ns) < self.fault.duration

    def plan(self, odometry, armed):
        height = self.world.aircraft.pose.position[2] - DECK_HEIGHT - LEG_HEIGHT
        if self.fault_ns is None and height < self.fault.below:
            self.fault_ns = self.world.stamp_ns
            if self.fault.kind == "abort":
                self.obey(Order.ABORT)
        origin = np.array([90, -40, -25]) * self.suffers("moved_origin")
        pose = replace(odometry.pose, position=odometry.pose.position + origin)
        command = super().plan(replace(odometry, pose=pose), armed)
        if setpoint := command.setpoint:
            setpoint = replace(setpoint, position=setpoint.position - origin)
        return replace(command, setpoint=setpoint)

    def perceive(self, view, depth):
        if self.suffers("blind"):
            view = replace(view, boxes=Boxes.from_rows([]))
        if self.suffers("no_depth"):
            depth = replace(depth, pixels=np.zeros_like(depth.pixels))
        return super().perceive(view, depth)


def fly(name, fault=None, settings=None, **options):
    """Each flight gets a process, because a Gazebo server cannot be unloaded."""
    trial = Trial(name=str(name), sensors="geometric", **options)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(
            _fly, trial, fault or Fault(), StackSettings().updated(settings)
        ).result()


def _fly(trial, fault, settings):
    from uav_sim.simulation import Simulation
    from uav_sim.timing import START_NS

    with tempfile.TemporaryDirectory() as folder:
        simulation = Simulation(trial, Path(folder) / "world")
        stack = FaultyStack(settings, fault, simulation.world)
        recorder = Recorder(Path(folder) / "bag", simulation.road)
        list(ticks(simulation, trial.scenario, stack, recorder))
        recorder.close()
    log, judge = recorder.log, simulation.judge
    return Flight(
        judge.outcome.value,
        judge.figures(),
        [(phase, reason) for _, phase, reason in log.phases],
        np.array(log.times),
        np.array(log.feet) - log.pad,
        stack.fault_ns and to_seconds(stack.fault_ns - START_NS),
    )
