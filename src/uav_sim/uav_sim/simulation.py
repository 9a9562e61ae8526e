"""The simulated world as the stack meets it: late, noisy readings out and commands in."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uav_common.geometry import GRAVITY, Pose
from uav_common.stamped import BodyState, Detections, Image, to_seconds
from uav_landing.planner import Command
from uav_sim import bodies, gazebo, geometric, timing
from uav_sim.airframe import Airframe, Wind
from uav_sim.autopilot import Autopilot
from uav_sim.judge import STAY_ABOARD_TIME, Judge
from uav_sim.noise import DelayLine
from uav_sim.routes import from_rest, generated_route, poses_along
from uav_sim.scenery import write_scenery
from uav_sim.sensors import CameraErrors, OdometryErrors
from uav_sim.timing import START_NS, STEP, STEP_NS, TICK
from uav_sim.trial import Trial
from uav_sim.world import write_world

START_HEIGHT, MAX_START_OFFSET = 4.0, 1.5
RAMP_ACCELERATION = 2.0


@dataclass(frozen=True)
class Capture:
    view: Image | Detections  # The colour image, or with geometric sensors what it would show.
    depth: Image
    outside: np.ndarray | None  # The chase camera's picture, on frames that have one.


@dataclass(frozen=True)
class Readings:
    odometry: list[BodyState]
    captures: list[Capture]
    armed: bool


class Simulation:
    def __init__(self, trial: Trial, folder: Path) -> None:
        scenario = trial.scenario
        # A stream each, so that one seed gives the same route and wind with either sensor.
        (
            route_rng,
            start_rng,
            wind_rng,
            odometry_rng,
            self._delay_rng,
            self._camera_rng,
            scene_rng,
        ) = (np.random.default_rng([trial.seed, stream]) for stream in range(7))
        self._flying_start = scenario.start == "air"
        self._rendered = trial.sensors == "rendered"
        self.ride_time = 0.0 if self._flying_start else 1 + scenario.speed / RAMP_ACCELERATION
        duration = (
            self.ride_time + scenario.follow_time + scenario.time_limit + STAY_ABOARD_TIME + 2
        )
        route = trial.recorded_route or generated_route(scenario, duration, route_rng)
        if not self._flying_start:
            route = from_rest(route, max(self.ride_time - 1, 1))
        poses = poses_along(route, np.arange(0, duration, STEP))
        self.road = poses[:: timing.STEPS_PER_TICK, :2]
        self._vehicle_rates = np.diff(poses, axis=0) / STEP

        folder.mkdir(parents=True)
        scenery = self._rendered or trial.gui
        if scenery:
            write_scenery(folder, poses, scene_rng)
        start = self._start_pose(poses[0, 2], start_rng)
        world = write_world(folder, start, poses[0, 2], self._rendered, scenery)

        self.judge = Judge(scenario.time_limit)
        self.odometry_errors = OdometryErrors(TICK, odometry_rng)
        self._camera_errors = CameraErrors(self._camera_rng)
        self._wind = Wind(scenario.wind_speed, scenario.gust_speed, STEP, wind_rng)
        self._airframe = Airframe(self._flying_start, STEP)
        self._odometry: DelayLine[BodyState] = DelayLine()
        self._captures: DelayLine[Capture] = DelayLine()
        self._commands: DelayLine[Command] = DelayLine()
        self.world = gazebo.Gazebo(world, self._rendered, self._before_step)
        self.world.step(START_NS // STEP_NS)
        self._autopilot = Autopilot(self.world.aircraft, armed=self._flying_start)

    @property
    def time(self) -> float:
        return to_seconds(self.world.stamp_ns - START_NS)

    def send(self, command: Command) -> None:
        self._commands.put(self.world.stamp_ns + timing.SETPOINT_DELAY_NS, command)

    def tick(self) -> Readings:
        """Advance by one tick, and return what has reached the stack by then."""
        self.world.step(timing.STEPS_PER_TICK)
        now_ns = self.world.stamp_ns
        for command in self._commands.take(now_ns):
            if command.setpoint:
                self._autopilot.receive(command.setpoint)
            if command.arm_request is not None:
                self._autopilot.armed = command.arm_request
        estimate = self.odometry_errors.step(self.world.aircraft)
        self._autopilot.control_position(estimate, TICK)
        self._odometry.put(now_ns + timing.ODOMETRY_DELAY_NS, estimate)
        if now_ns % timing.FRAME_NS == 0:
            delay_ns = int(self._delay_rng.integers(*timing.CAMERA_DELAY_NS))
            self._captures.put(now_ns + delay_ns, self._capture(now_ns))
        return Readings(
            self._odometry.take(now_ns), self._captures.take(now_ns), self._autopilot.armed
        )

    def _start_pose(self, heading: float, rng: np.random.Generator) -> Pose:
        parked = bodies.DECK_HEIGHT + bodies.LEG_HEIGHT
        if not self._flying_start:
            return Pose.from_rpy(0, 0, parked, 0, 0, heading)
        offset = MAX_START_OFFSET * np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())
        return Pose.from_rpy(offset.real, offset.imag, parked + START_HEIGHT, 0, 0, heading)

    def _before_step(self) -> None:
        world = self.world
        index = (world.stamp_ns - START_NS) // STEP_NS
        if index < 0:
            world.push(np.array([0, 0, bodies.MASS * GRAVITY * self._flying_start]), np.zeros(3))
            return
        world.drive(self._vehicle_rates[min(index, len(self._vehicle_rates) - 1)])
        if index == 0 and self._flying_start:
            world.launch(np.append(self._vehicle_rates[0, :2], 0))
        truth = world.aircraft
        self.judge.watch(truth, world.vehicle, self._autopilot.armed)
        believed_rotation = self.odometry_errors.rotation @ truth.pose.rotation
        thrusts = self._autopilot.rotor_thrusts(believed_rotation, truth.body_rates)
        world.push(*self._airframe.step(thrusts, truth, self._wind.step()))

    def _capture(self, now_ns: int) -> Capture:
        world, frame, outside = self.world, bodies.CAMERA.frame, None
        view: Image | Detections
        if self._rendered:
            view = Image(now_ns, frame, self._camera_errors.colour(world.image(gazebo.COLOUR)))
            depth = world.image(gazebo.DEPTH)
            if now_ns % timing.VIEW_NS == 0:
                outside = world.image(gazebo.CHASE)
        else:
            pose = world.vehicle.pose.inverse() @ world.aircraft.pose @ bodies.BODY_FROM_CAMERA
            view = Detections(now_ns, frame, geometric.pad_boxes(pose, self._camera_rng), ("pad",))
            depth = geometric.depth_image(pose)
        return Capture(view, Image(now_ns, frame, self._camera_errors.depth(depth)), outside)
