"""The simulated world as the stack meets it: late, noisy readings out and commands in."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uav_common.geometry import GRAVITY, Pose
from uav_common.stamped import BodyState, Detections, Image, VehicleReport, to_ns, to_seconds
from uav_landing.escape import SetpointPlayer
from uav_landing.planner import Command
from uav_sim import bodies, gazebo, geometric, timing
from uav_sim.airframe import Airframe, Wind
from uav_sim.autopilot import Autopilot
from uav_sim.driver import ManualDriver, RouteDriver
from uav_sim.flight_world import FlightWorld
from uav_sim.judge import BRAKING_ALLOWANCE, Judge
from uav_sim.noise import DelayLine
from uav_sim.routes import Route, from_rest, generated_route, poses_along
from uav_sim.scenery import write_scenery
from uav_sim.sensors import CameraErrors, OdometryErrors, ReportErrors
from uav_sim.timing import START_NS, STEP, STEP_NS, TICK
from uav_sim.trial import Trial
from uav_sim.world import write_world

START_HEIGHT, MAX_START_OFFSET = 4.0, 1.5
HOVER_HEIGHT, PASSING_AFTER, MAX_PASSING_OFFSET = 8.0, 5.0, 2.0
ROADSIDE = 5.0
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
    reports: list[VehicleReport]
    battery: float


class Simulation:
    def __init__(self, trial: Trial, folder: Path) -> None:
        self._scenario = scenario = trial.scenario
        # A stream each, so that one seed gives the same route and wind with either sensor.
        names = "route", "start", "wind", "odometry", "delay", "camera", "scene", "report"
        self._rngs = rngs = {n: np.random.default_rng([trial.seed, i]) for i, n in enumerate(names)}
        self._rendered = trial.sensors == "rendered"
        self.ride_time = 1 + scenario.speed / RAMP_ACCELERATION if scenario.start == "deck" else 0.0
        duration = self.ride_time + scenario.follow_time + scenario.time_limit + BRAKING_ALLOWANCE
        route = trial.recorded_route or generated_route(scenario, duration, rngs["route"])
        if scenario.start == "deck":
            route = from_rest(route, max(self.ride_time - 1, 1))
        poses = poses_along(route, np.arange(0, duration, STEP))
        self.road, heading = poses[:: timing.STEPS_PER_TICK, :2], poses[0, 2]
        self.driver = ManualDriver(heading) if scenario.route == "manual" else RouteDriver(poses)

        folder.mkdir(parents=True)
        scenery, bodywork = self._rendered or trial.gui, bodies.BODYWORK[scenario.vehicle]
        if scenery:
            write_scenery(folder, poses, rngs["scene"], scenario.pad_side)
        parts = {"aircraft": self._start_pose(route, heading), "bodywork": bodywork}
        world = write_world(
            folder, "flight", heading=heading, cameras=self._rendered, scenery=scenery, **parts
        )

        self.judge = Judge(scenario.time_limit, list(bodywork.values()), trial.safe_site)
        self.odometry_errors = OdometryErrors(TICK, rngs["odometry"])
        self.link = SetpointPlayer()  # The stack's own, at the autopilot's end of the wire.
        self._camera_errors = CameraErrors(rngs["camera"])
        self._report_errors = ReportErrors(to_seconds(timing.REPORT_NS), rngs["report"])
        self._wind = Wind(scenario.wind_speed, scenario.gust_speed, STEP, rngs["wind"])
        self._airframe = Airframe(scenario.starts_flying, STEP)
        self._odometry: DelayLine[BodyState] = DelayLine()
        self._captures: DelayLine[Capture] = DelayLine()
        self._reports: DelayLine[VehicleReport] = DelayLine()
        self._commands: DelayLine[Command] = DelayLine()
        self.world = FlightWorld(world, self._rendered, self._before_step)
        self.world.step(START_NS // STEP_NS)
        self._autopilot = Autopilot(self.world.aircraft, armed=scenario.starts_flying)

    @property
    def time(self) -> float:
        return to_seconds(self.world.stamp_ns - START_NS)

    def send(self, command: Command) -> None:
        self._commands.put(self.world.stamp_ns + timing.SETPOINT_DELAY_NS, command)

    def tick(self) -> Readings:
        """Advance by one tick, and return what has reached the stack by then."""
        self.world.step(timing.STEPS_PER_TICK)
        now_ns, scenario = self.world.stamp_ns, self._scenario
        for command in self._commands.take(now_ns):
            self.link.newest = command.setpoint
            if command.arm_request is not None:
                self._autopilot.armed = command.arm_request
        if setpoint := self.link.at(now_ns):
            self._autopilot.receive(setpoint)
        estimate = self.odometry_errors.step(self.world.aircraft)
        self._autopilot.control_position(estimate, TICK)
        self._odometry.put(now_ns + timing.ODOMETRY_DELAY_NS, estimate)
        if now_ns % timing.FRAME_NS == 0:
            delay_ns = int(self._rngs["delay"].integers(*timing.CAMERA_DELAY_NS))
            delay_ns += to_ns(scenario.camera_delay)
            self._captures.put(now_ns + delay_ns, self._capture(now_ns))
        if scenario.vehicle_reports and now_ns % timing.REPORT_NS == 0:
            report = self._report_errors.step(self.world.vehicle)
            self._reports.put(now_ns + timing.REPORT_DELAY_NS, report)
        return Readings(
            self._odometry.take(now_ns),
            self._captures.take(now_ns),
            self._autopilot.armed,
            self._reports.take(now_ns),
            battery=max(0.0, 1 - self.time / (scenario.battery_life or np.inf)),
        )

    def _start_pose(self, route: Route, heading: float) -> Pose:
        scenario, rng = self._scenario, self._rngs["start"]
        parked = bodies.DECK_HEIGHT + bodies.LEG_HEIGHT
        if scenario.start == "deck":
            return Pose.from_rpy(0, 0, parked, 0, 0, heading)
        if scenario.start == "air":
            offset = MAX_START_OFFSET * np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())
            return Pose.from_rpy(offset.real, offset.imag, parked + START_HEIGHT, 0, 0, heading)
        # Beside the place that the vehicle will pass, facing any way.
        x, y, passing = poses_along(route, PASSING_AFTER + np.array([0, STEP]))[0]
        hovers = scenario.start == "hover"
        aside = (
            rng.uniform(0, MAX_PASSING_OFFSET) + scenario.start_distance + ROADSIDE * (not hovers)
        )
        place = complex(x, y) + rng.choice([-1j, 1j]) * aside * np.exp(1j * passing)
        height = HOVER_HEIGHT if hovers else bodies.LEG_HEIGHT
        return Pose.from_rpy(place.real, place.imag, height, 0, 0, rng.uniform(0, 2 * np.pi))

    def _before_step(self) -> None:
        world = self.world
        index = (world.stamp_ns - START_NS) // STEP_NS
        if index < 0:
            world.push(
                np.array([0, 0, bodies.MASS * GRAVITY * self._scenario.starts_flying]), np.zeros(3)
            )
            return
        world.drive(rates := self.driver.rates())
        if index == 0 and self._scenario.start == "air":
            world.launch(np.append(rates[:2], 0))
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
            boxes = geometric.pad_boxes(pose, self._scenario, self._rngs["camera"])
            view = Detections(now_ns, frame, boxes, ("pad",))
            depth = geometric.depth_image(pose)
        return Capture(view, Image(now_ns, frame, self._camera_errors.depth(depth)), outside)
