"""A re-implementation, from a description, of ArduPilot's precision landing on a moving target.

It gets the same airframe, autopilot and measurements as the stack. Where the description is silent
it is treated generously: it keeps its starting velocity until its filter is usable, faces the way
the target moves, and uses the stack's touchdown detector.
"""

import numpy as np

from imm_tracker.frames import FramePairer
from imm_tracker.measurement import Measurer
from uav_common.stamped import BODY_FRAME, Setpoint, to_ns, to_seconds
from uav_landing.descent import TouchdownDetector
from uav_landing.phases import Phase
from uav_landing.pipeline import Perception
from uav_landing.planner import Command
from uav_sim.bodies import BODY_FROM_CAMERA, CAMERA
from uav_sim.fly import fly_unrecorded

DEFAULT_DENSITY = 0.0156  # m2/s3.
USABLE_AFTER, LOST_AFTER, RETRY_AFTER, RETRIES = 2.0, 2.0, 4.0, 4


class TargetFilter:
    """Position and velocity on each horizontal axis, at the time of the latest image."""

    def __init__(self, stamp_ns, position, velocity, variance, density):
        self.started_ns = self.stamp_ns = self.fused_ns = stamp_ns
        self.state, self.covariance = np.array([position, velocity]), np.diag([variance, 4.0])
        self.density, self.rejections = density, 0

    def update(self, stamp_ns, position, variance):
        dt, self.stamp_ns = to_seconds(stamp_ns - self.stamp_ns), stamp_ns
        step = np.array([[1, dt], [0, 1]])
        self.state = step @ self.state
        self.covariance = step @ self.covariance @ step.T + np.diag([0, self.density * dt])
        innovation, spread = position - self.state[0], self.covariance[0, 0] + variance
        if (innovation**2 / spread).max() >= 3 and self.rejections < 3:
            self.rejections += 1
            return
        gain = self.covariance[:, 0] / spread
        self.state = self.state + np.outer(gain, innovation)
        self.covariance = self.covariance - np.outer(gain, self.covariance[0])
        self.rejections, self.fused_ns = 0, stamp_ns


class PrecisionLanding:
    def __init__(self, settings, density, wait):
        self._settings, self._density, self._wait = settings, density, wait
        self._inputs, self._measurer = FramePairer(settings.tracker), Measurer(settings.tracker)
        self._inputs.camera = CAMERA
        self._inputs.mounts.add(BODY_FRAME, CAMERA.frame, BODY_FROM_CAMERA)
        self._touchdown = TouchdownDetector()
        self._filter = self._start_velocity = self._deck_z = self._last_sighting = None
        self._retries, self._retry_ns = 0, None

    def obey(self, order):
        """It lands from the start."""

    def perceive(self, view, depth):
        self._inputs.add_depth(depth)
        self._inputs.add_detections(view)
        for frame in self._inputs.take_frames():
            for position in self._measurer.sightings(frame).positions[:1]:
                stamp_ns, self._deck_z = frame.detections.stamp_ns, position[2]
                camera_z = frame.odom_from_camera.position[2]
                variance = (0.02 + 0.01 * (camera_z - position[2]) * (1 + frame.turn_rate)) ** 2
                self._last_sighting = np.append(position[:2], camera_z)
                if self._filter and to_seconds(stamp_ns - self._filter.fused_ns) < LOST_AFTER:
                    self._filter.update(stamp_ns, position[:2], variance)
                else:
                    start = position[:2], frame.aircraft_velocity[:2]
                    self._filter = TargetFilter(stamp_ns, *start, variance, self._density)
        return Perception(view, None)

    def plan(self, odometry, armed):
        self._inputs.poses.add(odometry)
        if not armed:
            return Command(odometry.stamp_ns, Phase.IDLE, "landed", None)
        delay, target = self._settings.planner.control_delay, self._filter
        stamp_ns, here = odometry.stamp_ns + to_ns(delay), odometry.pose.position
        here = here + odometry.velocity * delay
        height = (
            np.inf if target is None else here[2] - self._settings.planner.leg_height - self._deck_z
        )
        unseen = to_seconds(stamp_ns - target.fused_ns) if target else 0
        if self._start_velocity is None:
            self._start_velocity = odometry.velocity[:2]
        place, velocity, sink = here[:2], self._start_velocity, 0.0
        if target and unseen < LOST_AFTER and to_seconds(stamp_ns - target.started_ns) > self._wait:
            velocity = target.state[1]
            place = target.state[0] + velocity * to_seconds(stamp_ns - target.stamp_ns)
            sink = self._sink_rate(height, np.linalg.norm(place - here[:2]))
            self._start_velocity, self._retry_ns = np.zeros(2), None
        elif unseen > RETRY_AFTER:
            place, velocity, sink = self._retry(stamp_ns, here, height)
        self._touchdown.update(height, -odometry.velocity[2], 0.02)
        if self._touchdown.feels_contact and height < 0.1:
            sink = self._touchdown.sink_rate
        yaw = np.arctan2(*velocity[::-1]) if np.linalg.norm(velocity) > 1 else odometry.pose.yaw
        vectors = np.append(place, here[2]), np.append(velocity, -sink), np.zeros(3)
        phase = Phase.DISARM if self._touchdown.is_down and height < 0.1 else Phase.DESCEND
        return Command(odometry.stamp_ns, phase, "", Setpoint(stamp_ns, *vectors, yaw))

    @staticmethod
    def _sink_rate(height, error):
        if error > 2.5:
            return 0.0
        return max(0.1, 0.25 * (1 - error / 0.15)) if 0.35 < height < 2 else 0.5

    def _retry(self, stamp_ns, here, height):
        if self._retry_ns is None or to_seconds(stamp_ns - self._retry_ns) > RETRY_AFTER:
            self._retries, self._retry_ns = self._retries + 1, stamp_ns
        if self._retries > RETRIES or height < 0.75:
            return here[:2], np.zeros(2), 0.5  # It lands where it is.
        *place, z = self._last_sighting
        return np.array(place), np.zeros(2), np.clip(here[2] - z - 1.5, -1, 0.5)


class Flier:
    """For `run_campaign`."""

    def __init__(self, density=DEFAULT_DENSITY, wait=USABLE_AFTER):
        self.density, self.wait = density, wait

    def __repr__(self):
        return f"precision landing, density {self.density}, wait {self.wait}"

    def __call__(self, trial, settings):
        return fly_unrecorded(trial, PrecisionLanding(settings, self.density, self.wait))
