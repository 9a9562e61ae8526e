"""What the report shows, gathered while flying. Times are seconds from the flight's start."""

from array import array
from collections import defaultdict
from typing import NamedTuple

import cv2
import numpy as np

from crackdet_ros.sources import shrunk
from crackdet_ros.survey.shots import Shot
from uav_common.boxes import Boxes, draw_boxes
from uav_common.stamped import Cloud, Image, PredictedPath, to_seconds
from uav_landing.obstacles.avoider import Advice
from uav_landing.phases import Phase
from uav_landing.planner import Command

PLAN_CELL = 0.25
_JPEG_QUALITY, _VIEW_WIDTH_PX = 65, 480


class Positions(NamedTuple):
    times: np.ndarray
    feet: np.ndarray
    pad: np.ndarray
    pad_in_odom: np.ndarray


class ObstacleLog:
    """What the avoider believed, in odom."""

    def __init__(self) -> None:
        self.tracks: dict[int, list[np.ndarray]] = defaultdict(list)
        self.detours: list[np.ndarray] = []
        self.undersides: dict[tuple[int, ...], float] = {}  # Of the lowest thing in each cell.

    def add_advice(self, advice: Advice) -> None:
        for track in advice.tracks:
            self.tracks[track.id].append(track.position[:2])
        if advice.detour and advice.detour.escape:
            self.detours.append(advice.detour.escape.positions)

    def add_map(self, cloud: Cloud) -> None:
        points = cloud.points[np.argsort(-cloud.points[:, 2])]
        cells = map(tuple, np.rint(points[:, :2] / PLAN_CELL).astype(int).tolist())
        self.undersides.update(zip(cells, points[:, 2].tolist(), strict=True))


class FlightLog:
    def __init__(self, start_ns: int, road: np.ndarray) -> None:
        self._start_ns = start_ns
        self.road = road
        self._rows = array("d")  # A list of small arrays would take eight times the memory.
        self.sightings: dict[float, np.ndarray] = {}
        self.phases: list[tuple[float, str, str]] = []
        self.pictures: dict[float, bytes] = {}
        self._photo_times: set[float] = set()
        self.obstacles = ObstacleLog()

    def add_positions(
        self, stamp_ns: int, feet: np.ndarray, pad: np.ndarray, pad_in_odom: np.ndarray
    ) -> None:
        self._rows.extend((self._time(stamp_ns), *feet, *pad, *pad_in_odom))

    @property
    def positions(self) -> Positions:
        table = np.array(self._rows).reshape(-1, 10)
        return Positions(table[:, 0], table[:, 1:4], table[:, 4:7], table[:, 7:])

    def add_estimate(self, path: PredictedPath) -> None:
        self.sightings[self._time(path.stamp_ns)] = path.positions[0].copy()

    def add_command(self, command: Command) -> None:
        if not self.phases or self.phases[-1][1:] != (command.phase.value, command.reason):
            self.phases.append((self._time(command.stamp_ns), command.phase.value, command.reason))

    def add_picture(self, image: Image, boxes: Boxes, outside: np.ndarray) -> None:
        """Keep the camera's view with its detections, beside the view from outside."""
        if not self._is_surveying:
            scale = len(outside) / len(image.pixels)
            overlay = draw_boxes(image.pixels, boxes)
            view = cv2.resize(overlay, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            self.pictures[self._time(image.stamp_ns)] = as_jpeg(np.hstack([outside, view]))

    def add_photo(self, photo: Image, outside: np.ndarray) -> None:
        """While it surveys, the inspection camera takes the down camera's place."""
        if self._is_surveying:
            view = shrunk(cv2.cvtColor(photo.pixels, cv2.COLOR_GRAY2BGR), _VIEW_WIDTH_PX)
            bar = (len(outside) - len(view)) // 2
            view = np.pad(
                view, ((bar, len(outside) - len(view) - bar), (0, 0), (0, 0)), constant_values=30
            )
            self._photo_times.add(time := self._time(photo.stamp_ns))
            self.pictures[time] = as_jpeg(np.hstack([outside, view]))

    def draw_cracks(self, shot: Shot) -> None:
        """On the picture of its photo, if there is one."""
        time, size = self._time(shot.framing.stamp_ns), np.array(shot.framing.camera.size_px)
        if time in self._photo_times:
            picture = np.asarray(
                cv2.imdecode(np.frombuffer(self.pictures[time], np.uint8), cv2.IMREAD_COLOR)
            )
            middle = picture.shape[1] - _VIEW_WIDTH_PX / 2, len(picture) / 2
            for place in (shot.marks[:, :2] - size / 2) * _VIEW_WIDTH_PX / size.max() + middle:
                cv2.circle(picture, place.astype(int).tolist(), 1, (40, 40, 255), -1)
            self.pictures[time] = as_jpeg(picture)

    @property
    def _is_surveying(self) -> bool:
        return bool(self.phases) and self.phases[-1][1] == Phase.SURVEY.value

    def last_reason(self) -> str:
        """Why it last departed from the plan, or nothing if it never did."""
        reasons = [reason for _, _, reason in self.phases if reason not in ("", "landed")]
        return reasons[-1] if reasons else ""

    def _time(self, stamp_ns: int) -> float:
        return to_seconds(stamp_ns - self._start_ns)


def as_jpeg(picture: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
