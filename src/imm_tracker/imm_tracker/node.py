"""The tracker node."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from imm_tracker.settings import TrackerSettings
from imm_tracker.tracker import Estimate, PadTracker
from uav_common import topics
from uav_common.camera import CameraModel
from uav_common.geometry import Pose
from uav_common.messages.motion import PAD_FRAME, Link
from uav_common.messages.status import Level
from uav_common.node import Output, StackNode, run_node
from uav_common.stamped import ODOM_FRAME


class TrackerNode(StackNode[TrackerSettings]):
    def __init__(self) -> None:
        super().__init__("tracker", TrackerSettings())
        self._tracker = tracker = PadTracker(self.settings)
        self._tracks = Output(self, topics.TRACKS)
        self._path = Output(self, topics.PAD_PATH)
        self._state = Output(self, topics.PAD_STATE)
        self._tf = Output(self, topics.TF)
        self._markers = Output(self, topics.MARKERS)
        self.subscribe(topics.TF_STATIC, self._add_transforms, queue=100, expected=False)
        self.subscribe(topics.CAMERA_INFO, self._then_update(self._set_camera), expected=False)
        self.subscribe(topics.ODOMETRY, self._then_update(tracker.add_odometry))
        self.subscribe(topics.DEPTH, self._then_update(tracker.inputs.add_depth), queue=3)
        self.subscribe(topics.DETECTIONS, self._then_update(tracker.inputs.add_detections))

    def health(self) -> tuple[Level, str]:
        if self._tracker.problem:
            return Level.WARN, self._tracker.problem
        return Level.OK, "tracking the pad" if self._tracker.is_tracking else "no pad in view"

    def _set_camera(self, camera: CameraModel) -> None:
        self._tracker.inputs.camera = camera

    def _add_transforms(self, links: list[Link]) -> None:
        for link in links:
            self._tracker.inputs.add_transform(*link)

    def _then_update(self, add: Callable[[Any], None]) -> Callable[[Any], None]:
        def receive(value: Any) -> None:
            add(value)
            for estimate in self._tracker.update():
                self._publish(estimate)

        return receive

    def _publish(self, estimate: Estimate) -> None:
        stamp_ns = estimate.stamp_ns
        if estimate.path:
            self._path.publish(estimate.path)
            if self._markers.subscribed:
                self._markers.publish((stamp_ns, {"predicted_path": estimate.path.positions}))
        for track in estimate.tracks:
            self._state.publish((stamp_ns, track))
            self._tf.publish((stamp_ns, (ODOM_FRAME, PAD_FRAME, Pose(track.position, np.eye(3)))))
        self._tracks.publish((stamp_ns, estimate.tracks))


def main() -> int:
    return run_node(TrackerNode)


if __name__ == "__main__":
    sys.exit(main())
