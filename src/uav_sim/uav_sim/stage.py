"""What the seed lays out before a flight: the route, the obstacles and the aircraft's start."""

from pathlib import Path

import numpy as np

from uav_common.geometry import Pose
from uav_sim import bodies
from uav_sim.courses import lay_out
from uav_sim.judge import BRAKING_ALLOWANCE
from uav_sim.routes import Route, from_rest, generated_route, poses_along
from uav_sim.scenery import write_scenery
from uav_sim.survey.site import Site
from uav_sim.timing import STEP, STEPS_PER_TICK
from uav_sim.trial import Trial
from uav_sim.world import write_world

START_HEIGHT, MAX_START_OFFSET = 4.0, 1.5
HOVER_HEIGHT, PASSING_AFTER, MAX_PASSING_OFFSET = 8.0, 5.0, 2.0
ROADSIDE = 5.0
RAMP_ACCELERATION = 2.0
PILLAR_WATCHING_HEIGHT = 2.8
# Through MAVLink the vehicle waits for the link and the take-off, and is followed a while at speed.
LINKING_TIME, TAKE_OFF_TIME, FOLLOWED_AT_SPEED = 3.0, 6.0, 2.0
# A stream each, so that one seed gives the same route and wind with either sensor.
_STREAMS = (
    "route",
    "start",
    "wind",
    "odometry",
    "delay",
    "camera",
    "scene",
    "report",
    "course",
    "second_delay",
    "second_camera",
    "site",
    "inspection",
    "cable",
)


class Stage:
    def __init__(self, trial: Trial) -> None:
        self._scenario = scenario = trial.scenario
        self.rngs = {
            name: np.random.default_rng([trial.seed, i]) for i, name in enumerate(_STREAMS)
        }
        ramp_time, is_aboard = scenario.speed / RAMP_ACCELERATION, scenario.start == "deck"
        self.ride_time, wait = is_aboard * (1 + ramp_time), 0.0  # Until the first order.
        self.follow_until, course_time = self.ride_time + scenario.follow_time, scenario.follow_time
        if trial.autopilot:
            self.ride_time, wait = LINKING_TIME, LINKING_TIME + TAKE_OFF_TIME
            followed = max(ramp_time / 2 + scenario.follow_time, ramp_time + FOLLOWED_AT_SPEED)
            self.follow_until = course_time = wait + followed
        duration = self.follow_until + scenario.time_limit + BRAKING_ALLOWANCE
        duration += scenario.survey_time * bool(scenario.inspection_camera)
        route = trial.recorded_route or generated_route(scenario, duration, self.rngs["route"])
        if is_aboard:
            route = from_rest(route, max(ramp_time, 1), wait)
        self.poses = poses_along(
            route, np.arange(0, duration, STEP)
        )  # The vehicle's, at each step.
        self.road = self.poses[::STEPS_PER_TICK, :2]
        self.course = lay_out(scenario, self.poses, course_time, self.rngs["course"])
        self.site = None
        if scenario.inspection_camera:
            vehicle = self.poses[int(self.follow_until / STEP)]
            self.site = Site(scenario, vehicle, trial.photos, self.rngs["site"])
            self.course.standing += self.site.solids
        self._start = self._start_pose(route, self.poses[0, 2])

    def write(self, folder: Path, cameras: bool, scenery: bool, paced: bool = False) -> Path:
        """Write the world into a folder, and return its SDF. Unless `paced`, it runs flat out."""
        folder.mkdir(parents=True, exist_ok=True)
        scenario = self._scenario
        if scenery:
            write_scenery(folder, self.poses, self.rngs["scene"], scenario.pad_side)
        if scenery and self.site:
            self.site.write(folder)
        return write_world(
            folder,
            "flight",
            heading=self.poses[0, 2],
            cameras=cameras,
            looks_ahead=scenario.has_obstacles,
            scenery=scenery,
            aircraft=self._start,
            bodywork=bodies.BODYWORK[scenario.vehicle],
            real_time_factor=int(paced),
            course=self.course,
            site=self.site,
            inspection=scenario.inspection_camera,
        )

    def _start_pose(self, route: Route, heading: float) -> Pose:
        scenario, rng = self._scenario, self.rngs["start"]
        parked = bodies.DECK_HEIGHT + bodies.LEG_HEIGHT
        if scenario.start == "deck":
            return Pose.from_rpy(0, 0, parked, 0, 0, heading)
        if scenario.vehicle == "pillar":
            place = -scenario.trail * np.exp(1j * heading)
            return Pose.from_rpy(place.real, place.imag, PILLAR_WATCHING_HEIGHT, 0, 0, heading)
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
