"""The tracker node."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from imm_tracker.settings import TrackerSettings
from imm_tracker.tracker import CameraTracker, Estimate
from uav_common import topics
from uav_common.camera import CameraModel
from uav_common.geometry import Pose
from uav_common.messages.motion import PAD_FRAME
from uav_common.messages.status import Level, Status
from uav_common.node import Output, StackNode, run_node
from uav_common.stamped import ODOM_FRAME, Track


class TrackerNode(StackNode[TrackerSettings]):
    def __init__(self) -> None:
        super().__init__("tracker", TrackerSettings(), live=("target_id",))
        self._tracker = tracker = CameraTracker(self.settings)
        self._tracks = Output(self, topics.TRACKS)
        self._path = Output(self, topics.PAD_PATH)
        self._paths = Output(self, topics.TRACK_PATHS)
        self._status = Output(self, topics.TRACK_STATUS)
        self._state = Output(self, topics.PAD_STATE)
        self._tf = Output(self, topics.TF)
        self._markers = Output(self, topics.MARKERS)
        self.subscribe_to_mounts(tracker.inputs.mounts)
        self.subscribe(topics.CAMERA_INFO, self._then_update(self._set_camera), expected=False)
        own = partial(setattr, tracker.inputs, "depth_camera")
        self.subscribe(topics.DEPTH_INFO, own, expected=False)
        self.subscribe(topics.ODOMETRY, self._then_update(tracker.add_odometry))
        self.subscribe(topics.DEPTH, self._then_update(tracker.inputs.add_depth), queue=3)
        self.subscribe(topics.DETECTIONS, self._then_update(tracker.inputs.add_detections))

    def health(self) -> tuple[Level, str]:
        if self._tracker.problem:
            return Level.WARN, self._tracker.problem
        name, followed = self.settings.target_class, self._tracker.latest.followed
        return Level.OK, f"following {name} {followed.id}" if followed else f"no {name} in view"

    def _set_camera(self, camera: CameraModel) -> None:
        self._tracker.inputs.camera = camera

    def _then_update(self, add: Callable[[Any], None]) -> Callable[[Any], None]:
        def receive(value: Any) -> None:
            add(value)
            self._tracker.settings = self.settings
            for estimate in self._tracker.update():
                self._publish(estimate)

        return receive

    def _publish(self, estimate: Estimate) -> None:
        stamp_ns, tracks = estimate.stamp_ns, estimate.tracks
        if estimate.path:
            self._path.publish(estimate.path)
        if followed := estimate.followed:
            self._state.publish((stamp_ns, followed))
            pose = Pose(followed.position, np.eye(3))
            self._tf.publish((stamp_ns, [(ODOM_FRAME, PAD_FRAME, pose)]))
        self._tracks.publish((stamp_ns, tracks))
        if self._status.subscribed:
            self._status.publish((stamp_ns, [self._describe(estimate, track) for track in tracks]))
        # Paths start at the newest frame, so the frames before it in a burst have none.
        if tracks and estimate is self._tracker.latest:
            self._publish_paths(estimate)

    def _describe(self, estimate: Estimate, track: Track) -> Status:
        names, chances = self._tracker.targets.motion.names, track.mode_probabilities
        values = {name: f"{chance:.4f}" for name, chance in zip(names, chances, strict=True)}
        values["followed"] = str(track is estimate.followed).lower()
        return Status(estimate.stamp_ns, str(track.id), Level.OK, names[chances.argmax()], values)

    def _publish_paths(self, estimate: Estimate) -> None:
        if not (self._paths.subscribed or self._markers.subscribed):
            return
        ids = [track.id for track in estimate.tracks]
        paths = self._tracker.targets.paths(ids)
        if self._paths.subscribed:
            self._paths.publish(dict(zip(map(str, ids), paths, strict=True)))
        if self._markers.subscribed:
            self._markers.publish(list(zip(estimate.tracks, paths, strict=True)))


def main() -> int:
    return run_node(TrackerNode)


if __name__ == "__main__":
    sys.exit(main())
