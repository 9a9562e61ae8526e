"""Feeds the nodes over DDS in real time, and times their answers.

The aircraft keeps over a pad while it passes a wall, so that the landing path and the survey both
have their full work.
"""

import sys
import time
from collections import defaultdict
from functools import partial

import numpy as np
from rclpy.executors import SingleThreadedExecutor
from std_srvs.srv import Trigger

from uav_common import topics
from uav_common.geometry import Pose
from uav_common.node import Output, StackNode
from uav_common.pad import draw_pad
from uav_common.settings import Settings
from uav_common.stamped import BodyState, Image, to_ns
from uav_sim.bodies import DOWN, FORWARD
from uav_sim.recorder import mounts_of
from uav_sim.scenario import load_scenario
from uav_sim.survey.camera import InspectionCamera
from uav_sim.survey.site import Site

LANDING_PATH = ("crackdet_ros.node", "imm_tracker.node", "uav_landing.node")
TICK, TICKS, WARM_UP_TICKS, SPEED, PAD_PX = 0.02, 1200, 300, 0.75, 160


def command_for(module, *options):
    return [sys.executable, "-m", module, "--ros-args", "--log-level", "error", *options]


class Rig(StackNode):
    def __init__(self):
        super().__init__("rig", Settings())
        self.scenario, rng = load_scenario("facade"), np.random.default_rng(0)
        site = Site(self.scenario, np.zeros(3), "", rng)
        self.start = site.frame.position - (0, 1.65, 0)
        camera = InspectionCamera(self.scenario.inspection_camera, site, rng)
        states = map(self.state, range(0, TICKS, 20))
        self.photos = [camera.expose(camera.cast(s.pose, []), s).pixels for s in states]
        view = np.full((480, 640, 3), 110.0)
        view[160:320, 240:400] = 30 + 200 * draw_pad(PAD_PX)[..., None]
        self.views = [rng.normal(view, 3).astype(np.uint8) for _ in range(5)]
        self.below = np.full((480, 640), 1500 * DOWN.model.focal_px / PAD_PX, np.uint16)
        self.ahead = np.full((240, 320), 1400, np.uint16)
        self.outputs, self.sent, self.delays = {}, {}, defaultdict(list)
        self.subscribe(topics.PAD_PATH, partial(self.note, "Image to the pad's path"))
        self.subscribe(topics.MISSION, lambda s: self.note("Odometry to the plan", s[0]))
        self.spinner = SingleThreadedExecutor()
        self.spinner.add_node(self)
        self.send(topics.TF_STATIC, mounts_of(self.scenario))
        self.send(topics.ARMED, True)
        self.follow = self.create_client(Trigger, "follow")

    def state(self, tick):
        pose = Pose.from_rpy(*self.start + np.array([SPEED * TICK * tick, 0, 0]), 0, 0, np.pi / 2)
        return BodyState(to_ns(1 + TICK * tick), pose, np.array([SPEED, 0, 0]), np.zeros(3))

    def send(self, topic, value):
        if topic not in self.outputs:
            self.outputs[topic] = Output(self, topic)
        self.outputs[topic].publish(value)

    def note(self, name, answer):
        if answer.stamp_ns in self.sent:
            self.delays[name].append(1000 * (time.perf_counter() - self.sent[answer.stamp_ns]))

    def play(self, with_photos=True):
        self.sent, self.delays, started = {}, defaultdict(list), time.perf_counter()
        for tick in range(TICKS):
            while (left := started + TICK * tick - time.perf_counter()) > 0:
                self.spinner.spin_once(left)
            now = (state := self.state(tick)).stamp_ns
            if tick == WARM_UP_TICKS - 50:
                self.follow.call_async(Trigger.Request())
            if tick >= WARM_UP_TICKS:
                self.sent[now] = time.perf_counter()
            self.send(topics.ODOMETRY, state)
            if tick % 2 == 0:
                self.send(topics.COLOUR, Image(now, DOWN.model.frame, self.views[tick % 5]))
                self.send(topics.DEPTH, Image(now, DOWN.model.frame, self.below))
                self.send(topics.CAMERA_INFO, (now, DOWN.model))
            if with_photos and tick % 20 == 0:
                inspection = self.scenario.inspection_camera.model
                self.send(topics.FORWARD_INFO, (now, FORWARD.model))
                self.send(topics.FORWARD_DEPTH, Image(now, FORWARD.model.frame, self.ahead))
                self.send(topics.INSPECTION_INFO, (now, inspection))
                self.send(topics.INSPECTION, Image(now, inspection.frame, self.photos[tick // 20]))
        return self.delays
