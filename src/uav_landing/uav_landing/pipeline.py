"""The whole stack in one process, deterministic and as fast as the machine allows."""

from dataclasses import dataclass
from functools import cached_property

from crackdet_ros import Detector
from imm_tracker.tracker import PadTracker
from uav_common.camera import CameraModel
from uav_common.geometry import Pose
from uav_common.stamped import BODY_FRAME, BodyState, Detections, Image, PredictedPath
from uav_landing.mission import Order
from uav_landing.planner import Command, Planner
from uav_landing.settings import StackSettings


@dataclass(frozen=True)
class Perception:
    detections: Detections
    path: PredictedPath | None


class Pipeline:
    def __init__(
        self, settings: StackSettings, camera: CameraModel, body_from_camera: Pose
    ) -> None:
        self._settings = settings
        self._tracker = PadTracker(settings.tracker)
        self._tracker.inputs.camera = camera
        self._tracker.inputs.add_transform(BODY_FRAME, camera.frame, body_from_camera)
        self._planner = Planner(settings.planner)

    @cached_property
    def _detector(self) -> Detector:
        return self._settings.detector.make_detector()

    def perceive(self, view: Image | Detections, depth: Image) -> Perception:
        """Take a colour image, or detections made elsewhere, after the odometry of its instant."""
        detections = self._detector.detect(view) if isinstance(view, Image) else view
        self._tracker.inputs.add_depth(depth)
        self._tracker.inputs.add_detections(detections)
        path = None
        for estimate in self._tracker.update():
            path = estimate.path or path
        self._planner.path = path or self._planner.path
        return Perception(detections, path)

    def plan(self, odometry: BodyState, armed: bool) -> Command:
        self._tracker.add_odometry(odometry)
        self._planner.armed = armed
        return self._planner.step(odometry)

    def obey(self, order: Order) -> None:
        self._planner.obey(order)
