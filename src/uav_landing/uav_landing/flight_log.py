"""What the report shows, gathered while flying. Times are seconds from the flight's start."""

import cv2
import numpy as np

from uav_common.boxes import Boxes, draw_boxes
from uav_common.stamped import Image, PredictedPath, to_seconds
from uav_landing.planner import Command

_JPEG_QUALITY = 65


class FlightLog:
    def __init__(self, start_ns: int, road: np.ndarray) -> None:
        self._start_ns = start_ns
        self.road = road
        self.times: list[float] = []
        self.feet: list[np.ndarray] = []
        self.pad: list[np.ndarray] = []
        self.pad_in_odom: list[np.ndarray] = []
        self.sightings: dict[float, np.ndarray] = {}
        self.phases: list[tuple[float, str, str]] = []
        self.pictures: list[tuple[float, bytes]] = []

    def add_positions(
        self, stamp_ns: int, feet: np.ndarray, pad: np.ndarray, pad_in_odom: np.ndarray
    ) -> None:
        self.times.append(self._time(stamp_ns))
        self.feet.append(feet)
        self.pad.append(pad)
        self.pad_in_odom.append(pad_in_odom)

    def add_estimate(self, path: PredictedPath) -> None:
        self.sightings[self._time(path.stamp_ns)] = path.positions[0]

    def add_command(self, command: Command) -> None:
        if not self.phases or self.phases[-1][1:] != (command.phase.value, command.reason):
            self.phases.append((self._time(command.stamp_ns), command.phase.value, command.reason))

    def add_picture(self, image: Image, boxes: Boxes, outside: np.ndarray) -> None:
        """Keep the camera's view with its detections, beside the view from outside."""
        scale = len(outside) / len(image.pixels)
        overlay = draw_boxes(image.pixels, boxes)
        view = cv2.resize(overlay, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        quality = [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
        _, jpeg = cv2.imencode(".jpg", np.hstack([outside, view]), quality)
        self.pictures.append((self._time(image.stamp_ns), jpeg.tobytes()))

    def last_reason(self) -> str:
        """Why it last departed from the plan, or nothing if it never did."""
        reasons = [reason for _, _, reason in self.phases if reason not in ("", "landed")]
        return reasons[-1] if reasons else ""

    def _time(self, stamp_ns: int) -> float:
        return to_seconds(stamp_ns - self._start_ns)
