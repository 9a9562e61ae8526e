"""A bag's events through the pipeline, in their recorded order and with no clock."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial
from typing import Any

from uav_common import topics
from uav_common.bags.writer import BagWriter
from uav_common.camera import CameraModel
from uav_common.errors import InputError
from uav_common.messages.vision import decode_tracks
from uav_common.stamped import BodyState, Detections, Image
from uav_common.wire import time_ns
from uav_landing.outputs import Outputs
from uav_landing.pipeline import Pipeline
from uav_landing.replay.comparison import Comparison
from uav_landing.replay.detection import Detectors
from uav_landing.replay.inputs import Event
from uav_landing.replay.log import ReplayLog
from uav_landing.replay.operator import Operator
from uav_landing.replay.scope import Scope
from uav_landing.settings import StackSettings

Frame = tuple[Image, Future[list[Detections]]]


def detected(events: Iterator[Event], detectors: Detectors) -> Iterator[Event]:
    """Turn each image into a Frame."""
    for event in events:
        if event.topic is topics.COLOUR and isinstance(image := event.value, Image):
            event = event._replace(value=(image, detectors.submit(image)))
        yield event


class Replayer:
    def __init__(
        self,
        settings: StackSettings,
        scope: Scope,
        operator: Operator,
        bag: BagWriter,
        log: ReplayLog,
    ) -> None:
        self._scope, self._operator, self._bag, self._log = scope, operator, bag, log
        self.stack = stack = Pipeline(settings)
        self.comparison, self._outputs, self._now_ns = Comparison(), Outputs(bag.write), 0
        planner = stack.planner
        self.handlers: dict[topics.Topic, Callable[[Any], None]] = {
            topics.COLOUR: self._add_frame,
            topics.DEPTH: self._add_depth,
            topics.ODOMETRY: self._add_odometry,
            topics.CAMERA_INFO: partial(stack.add_camera, finds_target=True),
            topics.DEPTH_INFO: self._set_depth_camera,
            topics.FORWARD_INFO: stack.add_camera,
            topics.FORWARD_DEPTH: self._add_other_depth,
            topics.INSPECTION_INFO: stack.add_camera,
            topics.ARMED: partial(setattr, operator, "armed"),
            topics.ORDERS: self._add_order,
            topics.SETTINGS: self._change_settings,
            topics.BATTERY: stack.set_battery,
            topics.ORIGIN: partial(setattr, planner, "origin"),
            topics.AUTOPILOT_STATUS: partial(setattr, planner, "autopilot"),
            topics.GEOFENCE: planner.set_geofence,
            topics.SURVEY_AREA: stack.set_survey_area,
            topics.VEHICLE_ODOMETRY: stack.report,
            topics.VEHICLE_FIX: planner.add_fix,
        }
        if scope.runs("surveyor"):
            self.handlers[topics.INSPECTION] = self._add_photo
        if scope.takes_detections:
            self.handlers[topics.DETECTIONS] = self._add_detections

    def compare(self) -> None:
        """Also take the recorded outputs."""
        add = partial(self.comparison.add, "recorded")
        self.handlers.setdefault(topics.DETECTIONS, lambda d: add(topics.DETECTIONS, d.stamp_ns, d))
        self.handlers[topics.SETPOINT] = lambda s: add(topics.SETPOINT, s.stamp_ns, s)
        self.handlers[topics.TRACKS] = lambda message: add(
            topics.TRACKS, time_ns(message.header.stamp), decode_tracks(message)
        )

    def add(self, event: Event) -> None:
        """As in a node, a bad message is dropped and named."""
        self._now_ns = event.received_ns
        try:
            if isinstance(event.value, InputError):
                raise event.value
            self.handlers[event.topic](event.value)
        except InputError as error:
            self._log.add_problem(f"{event.topic.name}: {error}")

    def _add_frame(self, frame: Frame) -> None:
        image, found = frame[0], frame[1].result()
        self._log.add_picture(self._now_ns, image, found)
        self._log.counts["frames"] += 1
        for cracks in found[1:]:
            self._bag.write(topics.CRACKS, self._now_ns, cracks)
            self._log.counts["crack_boxes"] += len(cracks.boxes)
        self.comparison.add("replayed", topics.DETECTIONS, image.stamp_ns, found[0])
        self._add_detections(found[0])

    def _add_detections(self, detections: Detections) -> None:
        self._bag.write(topics.DETECTIONS, self._now_ns, detections)
        self._log.counts["detections"] += len(detections.boxes)
        if self._scope.runs("tracker"):
            self.stack.tracker.inputs.add_detections(detections)
            self._track()
            self._log.add_problem(self.stack.tracker.problem)

    def _add_depth(self, depth: Image) -> None:
        if not self._scope.runs("detector"):
            self._log.add_picture(self._now_ns, depth, [])
        self.stack.tracker.inputs.add_depth(depth)
        self._track()
        self._add_other_depth(depth)

    def _set_depth_camera(self, camera: CameraModel) -> None:
        self.stack.tracker.inputs.depth_camera = camera
        self.stack.add_camera(camera)

    def _add_other_depth(self, depth: Image) -> None:
        if self._scope.runs("surveyor"):
            self.stack.viewer.add_depth(depth)
        self._avoid(depth)

    def _add_photo(self, photo: Image) -> None:
        self.stack.viewer.add_photo(photo)
        self._survey()
        self._log.add_problem(self.stack.viewer.problem)

    def _add_odometry(self, state: BodyState) -> None:
        command = self.stack.plan(state, self._operator.armed)
        self._outputs.add_step(self._now_ns, state, command)
        self._log.add_place(self._log.aircraft, self._now_ns, state.pose.position)
        self._log.add_command(self._now_ns, command)
        if setpoint := command.setpoint:
            self._log.counts["setpoints"] += 1
            self.comparison.add("replayed", topics.SETPOINT, setpoint.stamp_ns, setpoint)
        self._track()
        self._avoid(None)
        self._survey()
        if order := self._operator.standing_order(command.phase, command.reason):
            self.stack.obey(order)

    def _add_order(self, name: str) -> None:
        if order := self._operator.recorded_order(name):
            self.stack.obey(order)

    def _change_settings(self, sections: dict[str, Any]) -> None:
        settings = self._operator.changed_settings(sections)
        self.stack.planner.settings, self.stack.tracker.settings = (
            settings.planner,
            settings.tracker,
        )

    def _track(self) -> None:
        for estimate in self.stack.track():
            self._bag.write(topics.TRACKS, self._now_ns, (estimate.stamp_ns, estimate.tracks))
            self.comparison.add("replayed", topics.TRACKS, estimate.stamp_ns, estimate.tracks)
            if estimate.path and estimate.followed:
                self._bag.write(topics.PAD_PATH, self._now_ns, estimate.path)
                self._log.add_place(self._log.target, self._now_ns, estimate.followed.position)
                self._log.counts["tracked_frames"] += 1

    def _avoid(self, depth: Image | None) -> None:
        advice = self.stack.avoid(depth)
        if advice and (cloud := self._outputs.add_advice(self._now_ns, advice, self.stack.map)):
            self._log.obstacles.add_map(cloud)
        if depth:
            self._log.add_problem(self.stack.avoider.problems.get(depth.frame, ""))

    def _survey(self) -> None:
        if finder := self.stack.survey():
            self._bag.write(topics.VIEWFINDER, self._now_ns, finder)
