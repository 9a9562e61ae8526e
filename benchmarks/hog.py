"""A HOG detector for the pad, after Dalal and Triggs (2005): the paper's classical baseline.

It learns from the same generated views as the networks, with one round of hard negatives. A linear
classifier cannot cover every angle, so there is one for each sixth of a quarter turn.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.optimize import minimize

from crackdet_ros.sources import shrunk
from crackdet_ros.training.recipes import RECIPES
from crackdet_ros.training.target_crops import TargetCrops

WINDOW_PX, CELL_PX, TURNS = 32, 4, 6
BLOCKS = WINDOW_PX // CELL_PX - 1
SIDES_PX = 20 * 1.2 ** np.arange(15)  # In the shrunken frame.
FALSE_ALARM_SHARE = 0.005  # Of images without a pad: what the networks are held to.


def blocks_of(grey):
    """Nine orientations a cell, on the square root of the image, in L2-Hys blocks of 2x2 cells."""
    rows, columns = np.array(grey.shape) // CELL_PX
    root = np.sqrt(grey[: rows * CELL_PX, : columns * CELL_PX].astype(np.float32))
    strength, angle = cv2.cartToPolar(*(cv2.Sobel(root, -1, d, 1 - d, ksize=1) for d in (1, 0)))
    y, x = np.indices(root.shape, sparse=True)
    bins = (y // CELL_PX * columns + x // CELL_PX) * 9 + (angle * (9 / np.pi)).astype(int) % 9
    cells = np.bincount(bins.ravel(), strength.ravel(), rows * columns * 9).astype(np.float32)
    cells = cells.reshape(rows, columns, 9)
    blocks = np.dstack([cells[:-1, :-1], cells[:-1, 1:], cells[1:, :-1], cells[1:, 1:]])
    for ceiling in (0.2, 1):
        lengths = np.sqrt(np.einsum("yxf,yxf->yx", blocks, blocks) + 1e-6)
        blocks = np.minimum(blocks / lengths[..., None], ceiling)
    return blocks


def levels_of(grey):
    """Yield each scale's windows, with the pad's side and the centre of the first window."""
    for side in SIDES_PX:
        scale, margin = WINDOW_PX / side, WINDOW_PX // 4
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        small = np.pad(cv2.resize(grey, None, None, scale, scale, method), margin, "edge")
        if min(small.shape) >= WINDOW_PX:
            windows = sliding_window_view(blocks_of(small), (BLOCKS, BLOCKS), axis=(0, 1))
            yield windows, scale, WINDOW_PX / 2 - margin


def fit_svm(positives, negatives):
    """Squared hinge loss, with both classes weighing the same."""
    features = np.vstack([positives, negatives])
    signs = np.r_[np.ones(len(positives)), -np.ones(len(negatives))].astype(np.float32)
    weights = np.where(signs > 0, 1 / len(positives), 1 / len(negatives)).astype(np.float32)

    def loss(parameters):
        w, bias = parameters[:-1].astype(np.float32), np.float32(parameters[-1])
        slack = np.maximum(0, 1 - signs * (features @ w + bias))
        pull = -2 * weights * slack * signs
        gradient = np.append(pull @ features + 0.02 * w, pull.sum())
        return float(weights @ slack**2 + 0.01 * w @ w), gradient.astype(float)

    start = np.zeros(features.shape[1] + 1)
    return minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 80}).x


class HogDetector:
    def __init__(self, views=9000, empty_views=400):
        crops, positives, empty = (
            TargetCrops(RECIPES["targets"], []),
            [[] for _ in range(TURNS)],
            [],
        )
        for seed in range(views):
            grey, boxes, _ = crops(np.random.default_rng(seed))
            pads = boxes.select(boxes.class_ids == 0).to_rows()
            if not len(pads):
                empty.append(grey)
            elif SIDES_PX[0] <= pads[0, 2] <= SIDES_PX[-1]:
                x, y, side, _, angle = pads[0, :5]
                window = cv2.getRectSubPix(grey, (round(side),) * 2, (x, y))
                window = cv2.resize(window, (WINDOW_PX,) * 2, interpolation=cv2.INTER_AREA)
                turn = int(angle % (np.pi / 2) / (np.pi / 2) * TURNS)
                for quarter in range(4):
                    blocks = blocks_of(np.rot90(window, quarter))
                    positives[turn].append(blocks.transpose(2, 0, 1).ravel())
        rng, mined = np.random.default_rng(0), empty[: empty_views // 2]
        negatives = [
            windows[rng.integers(len(windows)), rng.integers(windows.shape[1])].ravel()
            for grey in mined
            for windows, *_ in levels_of(grey)
        ]
        self.models = np.array([fit_svm(p, negatives) for p in positives], np.float32)
        negatives += [window for grey in mined for *_, window in self._best_of_levels(grey)]
        self.models = np.array([fit_svm(p, negatives) for p in positives], np.float32)
        tops = [self._best(grey)[0] for grey in empty[len(mined) : empty_views]]
        self.threshold = np.quantile(tops, 1 - FALSE_ALARM_SHARE)

    def __call__(self, grey):
        """Return the best pad's centre as one row, or no row."""
        small = shrunk(grey, RECIPES["targets"].max_side_px)
        score, centre, _ = self._best(small)
        return centre[None][: int(score > self.threshold)] * len(grey) / len(small)

    def _best(self, grey):
        return max(self._best_of_levels(grey), key=lambda found: found[0])

    def _best_of_levels(self, grey):
        for windows, scale, first in levels_of(grey):
            filters = self.models[:, :-1].T.reshape(-1, BLOCKS, BLOCKS, TURNS)
            parts = (
                windows[..., y, x] @ filters[:, y, x].copy() for y, x in np.ndindex(BLOCKS, BLOCKS)
            )
            scores = (sum(parts) + self.models[:, -1]).max(axis=2)
            row, column = np.unravel_index(scores.argmax(), scores.shape)
            centre = (first + CELL_PX * np.array([column, row])) / scale
            yield scores.max(), centre, windows[row, column].flatten()
