"""The whole stack in one process, deterministic and as fast as the machine allows."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from crackdet_ros import Detector
from crackdet_ros.survey.surveyor import Surveyor
from crackdet_ros.survey.viewer import Viewer
from imm_tracker.tracker import CameraTracker, Estimate
from uav_common.camera import CameraModel, MountedCamera
from uav_common.errors import InputError
from uav_common.stamped import (
    BODY_FRAME,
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
        self._settings, self.orders = settings, list[Order]()
        self.tracker, self.planner = CameraTracker(settings.tracker), Planner(settings.planner)
        self.avoider, self.viewer = Avoider(settings.avoider), Viewer(settings.surveyor)
        self.mounts = self.avoider.mounts = self.viewer.mounts = self.tracker.inputs.mounts
        for camera in cameras:
            self.mounts.add(BODY_FRAME, camera.model.frame, camera.body_from_camera)
            self.add_camera(camera.model, finds_target=camera is cameras[0])

    @cached_property
    def _detector(self) -> Detector:
        return self._settings.detector.make_detector(self._settings.detector.model)

    @cached_property
    def surveyor(self) -> Surveyor:
        return Surveyor(self._settings.surveyor, self._settings.surveyor.new_folder())

    def add_camera(self, camera: CameraModel, finds_target: bool = False) -> None:
        self.avoider.add_camera(camera)
        self.viewer.add_camera(camera)
        if finds_target:
            self.tracker.inputs.camera = camera

    def perceive(self, view: Image | Detections, depth: Image) -> Perception:
        """Take a colour image, or detections made elsewhere, after the odometry of its instant."""
        threshold = self._settings.detector.threshold
        detections = self._detector.detect(view, threshold) if isinstance(view, Image) else view
        self.tracker.inputs.add_depth(depth)
        with suppress(InputError):  # The planner notices the silence.
            self.tracker.inputs.add_detections(detections)
        paths = [estimate.path for estimate in self.track() if estimate.path]
        return Perception(detections, paths[-1] if paths else None, self.tracker.latest.tracks)

    def track(self) -> list[Estimate]:
        """Use each frame that has all its parts, and pass the pad's path on."""
        for estimate in (estimates := self.tracker.update()):
            self.planner.path = estimate.path or self.planner.path
        return estimates

    def avoid(self, depth: Image | None) -> Advice | None:
        """Take any camera's depth, or None once the odometry of an earlier one has come."""
        if not self._settings.planner.avoid_obstacles:
            return None
        if depth:
            try:
                self.avoider.add_depth(depth)
            except InputError as error:  # The planner notices the silence, and stops.
                self.avoider.problems[depth.frame] = str(error)
        if advice := self.avoider.update():
            lookout = self.planner.lookout
            lookout.outlook, lookout.detour = advice.outlook, advice.detour or lookout.detour
        return advice

    def inspect(self, photo: Image, depth: Image) -> Viewfinder | None:
        """Take an inspection photo and its depth, after the odometry of their instant."""
        self.viewer.add_depth(depth)
        with suppress(InputError):  # The planner notices the silence, and ends the survey.
            self.viewer.add_photo(photo)
        return self.survey()

    def survey(self) -> Viewfinder | None:
        """Use each photo that has its pose and depth."""
        self.viewer.pad, finder = self.planner.path, None
        for finder, chosen in self.viewer.update():
            self.planner.viewfinder = finder
            if chosen:
                self.surveyor.add(chosen)
        return finder

    def set_survey_area(self, corners: np.ndarray) -> None:
        self.viewer.set_area(corners)
        self.planner.set_survey_area(corners)

    def save_survey(self) -> Path:
        self.surveyor.offer_origin(self.planner.origin)
        self.surveyor.save(with_mosaics=True)
        return self.surveyor.folder

    def map(self) -> Cloud:
        return self.avoider.map()

    def plan(self, odometry: BodyState, armed: bool) -> Command:
        # The planner must see bad odometry too, and refuses it for the same reason.
        with suppress(InputError):
            self.tracker.add_odometry(odometry)
        with suppress(InputError):
            self.viewer.add_odometry(odometry)
        if self._settings.planner.avoid_obstacles:
            with suppress(InputError):
                self.avoider.add_odometry(odometry)
        self.planner.armed = armed
        command = self.planner.step(odometry)
        self.avoider.wish = command.wish
        return command

    def report(self, report: VehicleReport) -> None:
        self.planner.add_report(report)

    def set_battery(self, share: float) -> None:
        self.planner.battery = share

    def obey(self, order: Order) -> None:
        self.planner.obey(order)
        self.orders.append(order)
