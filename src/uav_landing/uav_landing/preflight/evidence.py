"""What a few seconds of the stack's topics show."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from crackdet_ros import Detector
from crackdet_ros.survey.planes import depth_points, find_surface
from imm_tracker.frames import Frame, FramePairer
from imm_tracker.measurement import Measurer
from uav_common import topics
from uav_common.errors import InputError
from uav_common.geometry import Pose
from uav_common.messages.status import Check
from uav_common.odometry_guard import OdometryGuard
from uav_common.stamped import BodyState, Image, to_seconds
from uav_landing.replay.inputs import Event
from uav_landing.settings import StackSettings

MAX_MESSAGES = 30_000  # Ten minutes of odometry. Later ones add nothing.
HEARD = (
    *(topics.COLOUR, topics.DEPTH, topics.CAMERA_INFO, topics.DEPTH_INFO, topics.ODOMETRY),
    *(topics.TF_STATIC, topics.AUTOPILOT_CHECKS, topics.DETECTIONS),
)
_FRAMES_PER_PLANE = 5
_SAME_PLACE = Pose(np.zeros(3), np.eye(3))


class PadSighting(NamedTuple):
    stamp_ns: int
    in_camera: np.ndarray


class Evidence:
    """With a `detector` it finds the pad itself, and otherwise takes the stack's detections."""

    def __init__(self, settings: StackSettings, detector: Detector | None = None) -> None:
        self.settings, self._detector, self._guard = settings, detector, OdometryGuard()
        self.pairer, self.measurer = FramePairer(settings.tracker), Measurer(settings.tracker)
        self.timings: dict[topics.Topic, list[tuple[float, float]]] = defaultdict(
            list
        )  # Arrival, delay.
        self.errors: dict[topics.Topic, str] = {}
        self.colour: Image | None = None
        self.depth: Image | None = None
        self.states: list[BodyState] = []
        self.sightings: list[PadSighting] = []
        self.ground_tilts: list[float] = []
        self.autopilot: list[Check] = []
        self.size_problem, self.frames, self.frames_with_depth = "", 0, 0
        self.handlers: dict[topics.Topic, Callable[[Any], None]] = {
            topics.COLOUR: self._add_colour,
            topics.DEPTH: self._add_depth,
            topics.CAMERA_INFO: partial(setattr, self.pairer, "camera"),
            topics.DEPTH_INFO: partial(setattr, self.pairer, "depth_camera"),
            topics.ODOMETRY: self._add_odometry,
            topics.TF_STATIC: self.pairer.mounts.add_all,
            topics.AUTOPILOT_CHECKS: partial(setattr, self, "autopilot"),
        }
        if not detector:
            self.handlers[topics.DETECTIONS] = self.pairer.add_detections

    def add(self, event: Event) -> None:
        role, arrival_ns, value, _ = event
        if len(self.timings[role]) >= MAX_MESSAGES:
            return
        try:
            if isinstance(value, InputError):
                raise value
            delay_ns = arrival_ns - getattr(value, "stamp_ns", arrival_ns)
            self.timings[role].append((to_seconds(arrival_ns), to_seconds(delay_ns)))
            self.handlers[role](value)
        except InputError as error:
            self.errors[role] = str(error)
        for frame in self.pairer.take_frames():
            self._measure(frame)

    def _add_colour(self, image: Image) -> None:
        self.colour = image
        if self._detector:
            self.pairer.add_detections(self._detector.detect(image))

    def _add_depth(self, depth: Image) -> None:
        self.depth = depth
        self.pairer.add_depth(depth)

    def _add_odometry(self, state: BodyState) -> None:
        self._guard.check(state)
        self.states.append(state)
        self.pairer.poses.add(state)

    def _measure(self, frame: Frame) -> None:
        self.frames += 1
        self.frames_with_depth += frame.depth is not None
        found = self.measurer.sightings(frame)
        self.size_problem = self.measurer.problem or self.size_problem
        pads = found.positions[found.classes == self.settings.tracker.target_class]
        if len(pads) == 1:
            place = frame.odom_from_camera.inverse().apply(pads[0])
            self.sightings.append(PadSighting(frame.detections.stamp_ns, place))
        if frame.depth is not None and self.frames % _FRAMES_PER_PLANE == 0:
            with suppress(InputError):
                points = depth_points(Image(0, "", frame.depth), frame.camera, _SAME_PLACE)
                normal = (
                    frame.odom_from_camera.rotation @ find_surface(points, frame.camera)[0].normal
                )
                self.ground_tilts.append(float(np.arccos(min(1, normal[2]))))
