"""One floor or wall: its photos aligned, and their sightings merged into cracks."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.spatial import KDTree

from crackdet_ros.survey import marks
from crackdet_ros.survey.alignment import Alignment, drift_between
from crackdet_ros.survey.centre_lines import centre_lines
from crackdet_ros.survey.cracks import BestPhoto, Crack, described
from crackdet_ros.survey.framing import Framing
from crackdet_ros.survey.matching import Features, features_of, match
from crackdet_ros.survey.patches import Patch, as_places, as_rows
from crackdet_ros.survey.scale import WidthClasses
from crackdet_ros.survey.shots import Shot, photo_name
from crackdet_ros.survey.tracing import SPACING_PX
from uav_common.area import FLOOR_COSINE, plane_frame

SAME_FACING, SAME_LEVEL, MAX_SLOPE = 0.9, 0.3, 0.2
SAME_CRACK_PX = 10.0  # What alignment leaves on a surface that is not quite flat.
GAP_PX, SHORTEST_PX = 70.0, 40.0  # A hairline fades in places.
MUCH_FINER = 1.6  # A photo this much finer replaces another, which could not see what it sees.
MAX_NEIGHBOURS = 30
_RECENT, _MATCHES_OF_EACH_AGE = 5, 2
_MIN_DOUBT, _DOUBT_SIGMAS = 0.04, 4
_LEVELLED_POINTS, _SMOOTHED_WIDTHS = 20, 15


class Surface:
    def __init__(self, framing: Framing) -> None:
        self.frame = plane_frame(framing.centre, framing.normal)
        self.is_floor = bool(abs(framing.normal[2]) > FLOOR_COSINE)
        self.alignment = Alignment()
        self.areas: dict[bytes, np.ndarray] = {}  # The outline of each one that was asked for.
        self._from_odom = self.frame.inverse()
        self._features: list[Features] = []
        self._marks: list[np.ndarray] = []  # Those that each patch was the first to show.

    def takes(self, framing: Framing) -> bool:
        if framing.normal @ self.frame.rotation[:, 2] < SAME_FACING:
            return False
        patch = Patch(0, framing, self._from_odom)
        gaps = np.abs(self.alignment.centres - as_places(patch.centre))
        nearest = self.alignment.patches[gaps.argmin()]
        allowed = SAME_LEVEL + MAX_SLOPE * gaps.min() + 3 * drift_between(nearest, patch)
        return bool(abs(patch.centre[2] - nearest.centre[2]) < allowed)

    def add(self, number: int, shot: Shot, grey: np.ndarray) -> None:
        patch = Patch(number, shot.framing, self._from_odom)
        self.alignment.add(patch)
        self._features.append(features_of(patch, grey))
        self._align()
        self._merge(marks.first_sightings(patch, shot.marks))
        if len(shot.area):
            self.areas[shot.area.tobytes()] = self._from_odom.apply(shot.area)[:, :2]

    def cracks(self, first_id: int, classes: WidthClasses) -> Iterator[Crack]:
        self.alignment.solve()
        found = np.concatenate([self._placed(row) for row in range(len(self._marks))])
        if not len(found):
            return
        points, grain = as_rows(found["place"]).astype(float), float(np.median(found["grain"]))
        lines = centre_lines(points, SPACING_PX * grain, GAP_PX * grain, SHORTEST_PX * grain)
        nearest = KDTree(points)
        for number, (line, parent) in enumerate(lines, first_id):
            along = found[nearest.query(line)[1]]
            widths_mm = np.nanmedian(along["widths_mm"].astype(float), axis=1)
            widths_mm = median_filter(widths_mm, _SMOOTHED_WIDTHS, mode="reflect")
            mm_per_px = 1000 * float(np.median(along["grain"]))
            heights = gaussian_filter1d(along["height"], _LEVELLED_POINTS, mode="nearest")
            score = float(np.mean(along["score"] / along["views"]))
            ids = number, None if parent is None else parent + first_id
            photos, counts = np.unique(along["photos"][along["photos"] >= 0], return_counts=True)
            crack = described(
                *ids, np.column_stack([line, heights]), widths_mm, mm_per_px, score, classes
            )
            yield replace(
                crack,
                points_m=self.frame.apply(crack.points_m),
                sightings=len(photos),
                photo=self._best_photo(photos, counts, as_places(line), widths_mm),
            )

    def _align(self) -> None:
        """Match with the latest patches that it overlaps, and with some of an earlier pass."""
        alignment, newest, matches = self.alignment, len(self._features) - 1, {}
        for is_recent in (True, False):
            rows = [row for row in self._neighbours() if (newest - row <= _RECENT) == is_recent]
            for row in rows[: 2 * _MATCHES_OF_EACH_AGE]:
                expected = complex(as_places(alignment.shifts[newest] - alignment.shifts[row]))
                drift = drift_between(alignment.patches[row], alignment.patches[newest])
                doubt = _MIN_DOUBT + _DOUBT_SIGMAS * drift
                if found := match(self._features[row], self._features[newest], expected, doubt):
                    matches[row] = found
                    if len(matches.keys() & rows) == _MATCHES_OF_EACH_AGE:
                        break
        if matches:
            alignment.tie(matches)

    def _neighbours(self) -> list[int]:
        """The earlier patches that the newest overlaps, by how much."""
        alignment, newest = self.alignment, len(self.alignment.patches) - 1
        centres = alignment.centres + as_places(alignment.shifts)
        gaps = np.abs(centres[:-1] - centres[-1])

        def outline(row: int) -> np.ndarray:
            corners = alignment.aligned(row, alignment.patches[row].corners) - centres[-1]
            return as_rows(corners).astype(np.float32)

        own, rows = outline(newest), np.argsort(gaps)[: 3 * MAX_NEIGHBOURS].tolist()
        shared = {row: cv2.intersectConvexConvex(own, outline(row))[0] for row in rows}
        return sorted((r for r in rows if shared[r] > 0), key=lambda r: -shared[r])[:MAX_NEIGHBOURS]

    def _merge(self, news: np.ndarray) -> None:
        alignment, newest = self.alignment, len(self._marks)
        patch, is_new = alignment.patches[newest], np.ones(len(news), bool)
        places = alignment.aligned(newest, news["place"])
        for row in self._neighbours():
            earlier, known = alignment.patches[row], self._marks[row]
            there = alignment.unaligned(row, places)
            here = alignment.unaligned(newest, alignment.aligned(row, known["place"]))
            reach = SAME_CRACK_PX * patch.framing.metres_per_px
            if patch.framing.grain > MUCH_FINER * earlier.framing.grain:
                is_new &= ~earlier.shows(there)
            elif earlier.framing.grain > MUCH_FINER * patch.framing.grain:
                self._marks[row] = known[~(replaced := patch.shows(here))]
                # The photos that saw a replaced mark do not speak against its successor.
                news["views"] -= marks.sightings_near(known[replaced], there, reach)
            else:
                news["views"] += earlier.shows(there)
                is_new &= ~marks.vote(known, patch.shows(here), news, there, reach)
        news["views"] = np.maximum(news["views"], 1)
        self._marks.append(news[is_new])

    def _placed(self, row: int) -> np.ndarray:
        found, alignment = marks.confirmed(self._marks[row]), self.alignment
        found["height"] = (
            alignment.patches[row].heights_at(found["place"]) + alignment.shifts[row, 2]
        )
        found["place"] = alignment.aligned(row, found["place"])
        return found

    def _best_photo(
        self, photos: np.ndarray, counts: np.ndarray, line: np.ndarray, widths_mm: np.ndarray
    ) -> BestPhoto:
        """The one that shows the most of it, most finely."""
        patches = self.alignment.patches
        rows = [bisect_left(patches, photo, key=lambda patch: patch.number) for photo in photos]
        row = rows[np.argmax(counts / np.array([patches[row].framing.grain for row in rows]))]
        patch, places = patches[row], self.alignment.unaligned(row, line)
        pixels, size = patch.pixels_of(places), np.array(patch.framing.camera.size_px)
        room = np.minimum(pixels, size - pixels).min(axis=1) / size.min()  # To the nearest edge.
        at = pixels[np.argmax(np.minimum(room, 0.15) * (widths_mm + 0.1))].clip(0, size - 1)
        return BestPhoto(photo_name(patch.number), np.rint(at).astype(int).tolist())
