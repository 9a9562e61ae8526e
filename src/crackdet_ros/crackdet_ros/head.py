"""What the network's output channels mean, and how they become boxes.

Each output cell holds, in order: the offset to the nearest box centre in cells (2), then for each
angle branch the angle, the logit of its sigma, and the log length and width in cells (4 each),
then one heat logit per class.
"""

import math
from dataclasses import replace

import cv2
import numpy as np

from crackdet_ros.angles import from_branch_angles, size_factor
from uav_common.boxes import Boxes

OFFSET = slice(0, 2)
ANGLE, SIGMA, LOG_SIZE = 0, 1, slice(2, 4)

# A kept box silences candidates inside itself grown by these factors. Along a crack that leaves
# neighbours 0.7 to 1.35 lengths apart, so they chain without stacking.
_SUPPRESSED_SIZE_FACTOR = np.array([1.35, 1.0])
_SUPPRESSED_MARGIN_CELLS = np.array([0.0, 2.0])
_NEIGHBOUR_ROWS, _NEIGHBOUR_COLUMNS = np.mgrid[-1:2, -1:2].reshape(2, 1, 9)


def branch_channels(ranges: int) -> slice:
    return slice(OFFSET.stop, OFFSET.stop + 4 * ranges)


def heat_channels(ranges: int) -> slice:
    return slice(branch_channels(ranges).stop, None)


def cell_centres_px(cells: np.ndarray, stride: int) -> np.ndarray:
    return (cells + 0.5) * stride - 0.5


def candidates(output: np.ndarray, stride: int, ranges: int, threshold: float) -> np.ndarray:
    """Return a row, as in `Boxes.from_rows`, for each cell over the threshold."""
    heat = output[heat_channels(ranges)]
    is_hot = heat > math.log(threshold / (1 - threshold))
    class_ids, rows, columns = np.unravel_index(np.flatnonzero(is_hot), heat.shape)

    # Neighbours vote on the centre, weighted by heat, which halves a single cell's jitter.
    near_rows = np.clip(rows[:, None] + _NEIGHBOUR_ROWS, 0, heat.shape[1] - 1)
    near_columns = np.clip(columns[:, None] + _NEIGHBOUR_COLUMNS, 0, heat.shape[2] - 1)
    weights = _sigmoid(heat[class_ids[:, None], near_rows, near_columns]) ** 2
    votes = np.stack([near_columns, near_rows]) + output[OFFSET][:, near_rows, near_columns]
    centres = ((votes * weights).sum(axis=2) / weights.sum(axis=1)).T

    # Variance voting: the most certain branch gives the angle and the size.
    branches = output[branch_channels(ranges)][:, rows, columns].T.reshape(-1, ranges, 4)
    winners = branches[:, :, SIGMA].argmin(axis=1)
    chosen = branches[np.arange(len(winners)), winners]
    angles = from_branch_angles(chosen[:, ANGLE], winners, ranges)
    sizes = np.exp(chosen[:, LOG_SIZE]) * stride / size_factor(angles)
    scores, sigmas = _sigmoid(heat[class_ids, rows, columns]), _sigmoid(chosen[:, SIGMA])
    centres_px = cell_centres_px(centres, stride)
    return np.column_stack([centres_px, sizes, angles, scores, class_ids, sigmas])


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.maximum(logits, -80)))


def suppress(boxes: Boxes, image_shape: tuple[int, ...], stride: int) -> Boxes:
    """Keep the best boxes, dropping each one whose centre a better box of its class covers.

    A sub-crack's centre can lie anywhere along the crack, so its heat is a ridge and 3x3 peak
    picking would leave gaps. Painting the covered area keeps the time linear in the box count.
    """
    height, width = image_shape[:2]
    grown_sizes = boxes.sizes_px * _SUPPRESSED_SIZE_FACTOR + _SUPPRESSED_MARGIN_CELLS * stride
    grown = replace(boxes, sizes_px=grown_sizes)
    outlines = np.rint(grown.corners_px()).astype(np.int32)
    pixels = np.clip(np.rint(boxes.centres_px), 0, (width - 1, height - 1)).astype(int).tolist()
    class_ids = boxes.class_ids.tolist()
    covered = {class_id: np.zeros((height, width), np.uint8) for class_id in set(class_ids)}
    kept = []
    for index in np.argsort(-boxes.scores, kind="stable").tolist():
        x, y = pixels[index]
        if not covered[class_ids[index]][y, x]:
            kept.append(index)
            cv2.fillConvexPoly(covered[class_ids[index]], outlines[index], (1,))
    return boxes.select(kept)
