"""The whole stack in one process, deterministic and as fast as the machine allows."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from crackdet_ros import Detector
from crackdet_ros.survey.surveyor import Surveyor
from crackdet_ros.survey.viewer import Viewer
from imm_tracker.tracker import CameraTracker
from uav_common.camera import MountedCamera
from uav_common.errors import InputError
from uav_common.stamped import (
    BODY_FRAME,
    AutopilotStatus,
    BodyState,
    Cloud,
    Detections,
    Image,
    PredictedPath,
    Track,
    VehicleReport,
    Viewfinder,
)
from uav_landing.obstacles.avoider import Advice, Avoider
from uav_landing.phases import Order
from uav_landing.planner import Command, Planner
from uav_landing.settings import StackSettings


@dataclass(frozen=True)
class Perception:
    detections: Detections
    path: PredictedPath | None
    tracks: list[Track] | None = None


class Pipeline:
    def __init__(self, settings: StackSettings, *cameras: MountedCamera) -> None:
        """The first camera finds the target, and the others serve the avoider or the survey."""
        self._settings = settings
        self._tracker = CameraTracker(settings.tracker)
        self._tracker.inputs.camera = cameras[0].model
        self.avoider = Avoider(settings.avoider)
        self.viewer = Viewer(settings.surveyor)
        self.avoider.mounts = self.viewer.mounts = mounts = self._tracker.inputs.mounts
        for camera in cameras:
            mounts.add(BODY_FRAME, camera.model.frame, camera.body_from_camera)
            self.avoider.add_camera(camera.model)
            self.viewer.add_camera(camera.model)
        self._planner = Planner(settings.planner)
        self.origin: tuple[float, ...] = ()  # The autopilot's.

    @cached_property
    def _detector(self) -> Detector:
        return self._settings.detector.make_detector(self._settings.detector.model)

    @cached_property
    def surveyor(self) -> Surveyor:
        return Surveyor(self._settings.surveyor, self._settings.surveyor.new_folder())

    def perceive(self, view: Image | Detections, depth: Image) -> Perception:
        """Take a colour image, or detections made elsewhere, after the odometry of its instant."""
        threshold = self._settings.detector.threshold
        detections = self._detector.detect(view, threshold) if isinstance(view, Image) else view
        self._tracker.inputs.add_depth(depth)
        self._tracker.inputs.add_detections(detections)
        path = None
        for estimate in self._tracker.update():
            path = estimate.path or path
        self._planner.path = path or self._planner.path
        return Perception(detections, path, self._tracker.latest.tracks)

    def avoid(self, depth: Image) -> Advice | None:
        """Take any camera's depth, after the odometry of its instant."""
        if not self._settings.planner.avoid_obstacles:
            return None
        try:
            self.avoider.add_depth(depth)
        except InputError as error:  # The planner notices the silence, and stops.
            self.avoider.problems[depth.frame] = str(error)
        if advice := self.avoider.update():
            lookout = self._planner.lookout
            lookout.outlook, lookout.detour = advice.outlook, advice.detour or lookout.detour
        return advice

    def inspect(self, photo: Image, depth: Image) -> Viewfinder | None:
        """Take an inspection photo and its depth, after the odometry of their instant."""
        self.viewer.pad, finder = self._planner.path, None
        self.viewer.add_depth(depth)
        with suppress(InputError):  # The planner notices the silence, and ends the survey.
            self.viewer.add_photo(photo)
        for finder, chosen in self.viewer.update():
            self._planner.viewfinder = finder
            if chosen:
                self.surveyor.add(chosen)
        return finder

    def set_survey_area(self, corners: np.ndarray) -> None:
        self.viewer.set_area(corners)
        self._planner.survey_area = corners

    def save_survey(self) -> Path:
        self.surveyor.offer_origin(self.origin)
        self.surveyor.save(with_mosaics=True)
        return self.surveyor.folder

    def map(self) -> Cloud:
        return self.avoider.map()

    def plan(self, odometry: BodyState, armed: bool) -> Command:
        # The planner must see bad odometry too, and refuses it for the same reason.
        with suppress(InputError):
            self._tracker.add_odometry(odometry)
        with suppress(InputError):
            self.viewer.add_odometry(odometry)
        if self._settings.planner.avoid_obstacles:
            with suppress(InputError):
                self.avoider.add_odometry(odometry)
        self._planner.armed = armed
        command = self._planner.step(odometry)
        self.avoider.wish = command.wish
        return command

    def report(self, report: VehicleReport) -> None:
        self._planner.add_report(report)

    def set_battery(self, share: float) -> None:
        self._planner.battery = share

    def set_autopilot(self, status: AutopilotStatus) -> None:
        self._planner.autopilot = status

    def obey(self, order: Order) -> None:
        self._planner.obey(order)
