"""The detector node."""

import sys
from dataclasses import replace

from crackdet_ros.settings import DetectorSettings
from uav_common import topics
from uav_common.boxes import draw_boxes
from uav_common.node import Output, StackNode, run_node
from uav_common.stamped import Image


class DetectorNode(StackNode[DetectorSettings]):
    def __init__(self) -> None:
        super().__init__("detector", DetectorSettings())
        self._detector = self.settings.make_detector()
        self._detections = Output(self, topics.DETECTIONS)
        self._overlay = Output(self, topics.OVERLAY)
        # A queue of one: on a slow computer the newest frame replaces any that was waiting.
        self.subscribe(topics.COLOUR, self._detect, queue=1)

    def _detect(self, image: Image) -> None:
        detections = self._detector.detect(image)
        self._detections.publish(detections)
        if self._overlay.subscribed:
            self._overlay.publish(replace(image, pixels=draw_boxes(image.pixels, detections.boxes)))


def main() -> int:
    return run_node(DetectorNode)


if __name__ == "__main__":
    sys.exit(main())
