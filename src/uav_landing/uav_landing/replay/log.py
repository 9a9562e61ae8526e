"""What a replay's report shows. However long the bag, it keeps the same amount."""

from collections import Counter
from collections.abc import Callable
from typing import Generic, TypeVar

import cv2
import numpy as np

from crackdet_ros.sources import shrunk
from uav_common.boxes import draw_boxes
from uav_common.depth import in_metres
from uav_common.stamped import Detections, Image, to_seconds
from uav_landing.flight_log import ObstacleLog, as_jpeg
from uav_landing.planner import Command

MAX_PICTURES, MAX_POINTS, MAX_PHASES, MAX_PROBLEMS = 200, 4000, 300, 50
_PICTURE_PX = 640
T = TypeVar("T")


class Sample(Generic[T]):
    """Every so many of a known number of things."""

    def __init__(self, total: int, most: int) -> None:
        self._stride, self._offered = 1 + total // most, 0
        self.items: list[T] = []

    def offer(self, make: Callable[[], T]) -> None:
        if self._offered % self._stride == 0:
            self.items.append(make())
        self._offered += 1


class ReplayLog:
    def __init__(self, start_ns: int, frames: int, states: int) -> None:
        self._start_ns = start_ns
        self.pictures = Sample[tuple[float, bytes]](frames, MAX_PICTURES)
        self.aircraft = Sample[np.ndarray](states, MAX_POINTS)  # Time, then a place.
        self.target = Sample[np.ndarray](frames, MAX_POINTS)
        self.phases: list[tuple[float, str, str]] = []
        self.problems, self.counts = Counter[str](), Counter[str]()
        self.obstacles = ObstacleLog()

    def add_problem(self, problem: str) -> None:
        if problem and (problem in self.problems or len(self.problems) < MAX_PROBLEMS):
            self.problems[problem] += 1

    def add_place(self, sample: Sample[np.ndarray], now_ns: int, place: np.ndarray) -> None:
        sample.offer(lambda: np.append(self._time(now_ns), place))

    def add_command(self, now_ns: int, command: Command) -> None:
        entry = command.phase.value, command.reason
        if len(self.phases) < MAX_PHASES and (not self.phases or self.phases[-1][1:] != entry):
            self.phases.append((self._time(now_ns), *entry))

    def add_picture(self, now_ns: int, image: Image, found: list[Detections]) -> None:
        def draw() -> tuple[float, bytes]:
            pixels = image.pixels
            if pixels.ndim == 2:
                shades = cv2.normalize(
                    in_metres(pixels), np.zeros(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U
                )
                pixels = cv2.applyColorMap(shades, cv2.COLORMAP_INFERNO)
            for detections in found:
                pixels = draw_boxes(pixels, detections.boxes)
            return self._time(now_ns), as_jpeg(shrunk(pixels, _PICTURE_PX))

        self.pictures.offer(draw)

    def _time(self, now_ns: int) -> float:
        return to_seconds(now_ns - self._start_ns)
