"""What a few seconds of the stack's topics show."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from crackdet_ros import Detector
from crackdet_ros.survey.planes import depth_points, find_surface
from imm_tracker.frames import Frame, FramePairer
from imm_tracker.measurement import Measurer
from uav_common import topics
from uav_common.camera import CameraModel
from uav_common.errors import InputError
from uav_common.geometry import Pose
from uav_common.messages.status import Check
from uav_common.odometry_guard import OdometryGuard
from uav_common.stamped import BodyState, Image, to_seconds
from uav_landing.settings import StackSettings

MAX_MESSAGES = 30_000  # Ten minutes of odometry. Later ones add nothing.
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
        self.timings: dict[str, list[tuple[float, float]]] = defaultdict(list)  # Arrival, delay.
        self.errors: dict[str, str] = {}
        self.colour: Image | None = None
        self.depth: Image | None = None
        self.states: list[BodyState] = []
        self.sightings: list[PadSighting] = []
        self.ground_tilts: list[float] = []
        self.autopilot: list[Check] = []
        self.size_problem, self.frames, self.frames_with_depth = "", 0, 0
        self._handlers: dict[str, Callable[[Any], None]] = {
            "colour": self._add_colour,
            "depth": self._add_depth,
            "camera_info": self._set_camera,
            "odometry": self._add_odometry,
            "detections": self.pairer.add_detections,
            "mounts": self.pairer.mounts.add_all,
            "checks": self._set_checks,
        }

    def add(self, role: str, topic: topics.Topic, data: bytes, arrival_ns: int) -> None:
        if role not in self._handlers or len(self.timings[role]) >= MAX_MESSAGES:
            return
        try:
            value = topic.from_bytes(data)
            delay_ns = arrival_ns - getattr(value, "stamp_ns", arrival_ns)
            self.timings[role].append((to_seconds(arrival_ns), to_seconds(delay_ns)))
            self._handlers[role](value)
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

    def _set_camera(self, camera: CameraModel) -> None:
        self.pairer.camera = camera

    def _set_checks(self, checks: list[Check]) -> None:
        self.autopilot = checks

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
                normal = frame.odom_from_camera.rotation @ find_surface(points, frame.camera)[0].normal
                self.ground_tilts.append(float(np.arccos(min(1, normal[2]))))
