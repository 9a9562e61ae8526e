"""Comparing detections with labels: box against box, and centre line against centre line."""

from dataclasses import dataclass, fields

import numpy as np
from scipy.spatial import cKDTree

from uav_common.boxes import Boxes

MATCH_IOU = 0.5
LINE_TOLERANCE_PX = 5.0


@dataclass(frozen=True)
class Tally:
    """Counts of boxes or of pixels along lines, which add up over images."""

    detected: int = 0
    correct: int = 0
    labelled: int = 0
    found: int = 0
    angle_error_sum: float = 0.0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    @property
    def mistakes(self) -> int:
        return self.detected - self.correct + self.labelled - self.found

    def figures(self) -> dict[str, float | None]:
        wanted = self.correct * self.labelled + self.found * self.detected
        return {
            "precision": self.correct / self.detected if self.detected else None,
            "recall": self.found / self.labelled if self.labelled else None,
            "f1": 2 * self.correct * self.found / wanted if wanted else 0.0,
            "moe_rad": self.angle_error_sum / self.correct if self.correct else None,
        }


def angles_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.abs((first - second + np.pi / 2) % np.pi - np.pi / 2)


def iou(first_corners: np.ndarray, second_corners: np.ndarray) -> float:
    """Clips one box by the other's edges. OpenCV's own loses area where edges coincide."""
    first, second = ((c @ np.array([1, 1j])).tolist() for c in (first_corners, second_corners))
    shared = first
    for start, end in zip(second, second[1:] + second[:1], strict=True):
        depths = [_cross(end - start, point - start) for point in shared]
        corners, shared = list(zip(shared, depths, strict=True)), []
        for (point, depth), (after, next_depth) in zip(
            corners, corners[1:] + corners[:1], strict=True
        ):
            if depth >= 0:
                shared.append(point)
            if depth * next_depth < 0:
                shared.append(point + (after - point) * depth / (depth - next_depth))
    return _area(shared) / max(_area(first) + _area(second) - _area(shared), 1e-9)


def _cross(first: complex, second: complex) -> float:
    return (first.conjugate() * second).imag


def _area(corners: list[complex]) -> float:
    return abs(sum(map(_cross, corners, corners[1:] + corners[:1]))) / 2


def match_boxes(detected: Boxes, labelled: Boxes) -> np.ndarray:
    """Return each detection's label, or -1, by the VOC rule. Detections must come best first."""
    matches, taken = np.full(len(detected), -1), set()
    if len(detected) == 0 or len(labelled) == 0:
        return matches
    # Boxes that share half their area have centres closer than either's diagonal.
    reaches = np.linalg.norm(detected.sizes_px, axis=1)
    nearby = cKDTree(labelled.centres_px).query_ball_point(detected.centres_px, reaches)
    label_corners = labelled.corners_px()
    for index, (corners, near) in enumerate(zip(detected.corners_px(), nearby, strict=True)):
        rivals = [i for i in near if labelled.class_ids[i] == detected.class_ids[index]]
        overlap, best = max(((iou(corners, label_corners[i]), i) for i in rivals), default=(0, -1))
        if overlap >= MATCH_IOU and best not in taken:
            matches[index] = best
            taken.add(best)
    return matches


def tally_boxes(detected: Boxes, labelled: Boxes) -> Tally:
    matches = match_boxes(detected, labelled)
    hit = matches >= 0
    errors = angles_between(detected.angles[hit], labelled.angles[matches[hit]])
    return Tally(len(detected), len(errors), len(labelled), len(errors), float(errors.sum()))


def nearest_on_lines(points: Boxes, lines: Boxes) -> np.ndarray:
    """Return, for each box's centre, the nearest of the other centres in reach, or -1."""
    nearest = np.full(len(points), -1)
    for class_id in np.intersect1d(points.class_ids, lines.class_ids):
        asked, offered = (np.flatnonzero(boxes.class_ids == class_id) for boxes in (points, lines))
        distances, rows = cKDTree(lines.centres_px[offered]).query(points.centres_px[asked])
        half_widths = np.minimum(points.sizes_px[asked, 1], lines.sizes_px[offered[rows], 1]) / 2
        close = distances <= np.maximum(LINE_TOLERANCE_PX, half_widths + LINE_TOLERANCE_PX / 2)
        nearest[asked[close]] = offered[rows[close]]
    return nearest


def tally_lines(detected: Boxes, labelled: Boxes) -> Tally:
    """Where a crack is cut into boxes is arbitrary, so this compares the lines that they draw."""
    drawn, true = detected.along_centre_lines(), labelled.along_centre_lines()
    nearest = nearest_on_lines(drawn, true)
    errors = angles_between(drawn.angles[nearest >= 0], true.angles[nearest[nearest >= 0]])
    found = int((nearest_on_lines(true, drawn) >= 0).sum())
    return Tally(len(drawn), len(errors), len(true), found, float(errors.sum()))


def voc07_average_precision(scores: np.ndarray, hits: np.ndarray, labelled: int) -> float:
    """The mean, over recalls of 0, 0.1 and so on to 1, of the best precision at or past each."""
    correct = hits[np.argsort(-scores, kind="stable")].cumsum()
    precisions = correct / np.arange(1, len(correct) + 1)
    return float(
        np.mean([precisions[10 * correct >= i * labelled].max(initial=0) for i in range(11)])
    )
