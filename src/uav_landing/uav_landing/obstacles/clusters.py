"""The separate things in a view."""

import cv2
import numpy as np
from scipy.sparse.csgraph import connected_components

from uav_landing.obstacles.view import View

_STEP = 0.25  # In depth, between neighbouring blocks of one thing.
_HEADROOM = 0.4
_ROUNDNESS = 0.1  # The centre of a thing's visible side lies nearer than its own.


class Clusters:
    """`points` and `labels` have a row for each block, and the rest one for each cluster.

    Plan positions are complex numbers.
    """

    def __init__(self, view: View, points: np.ndarray, labels: np.ndarray) -> None:
        self._view, self.points, self.labels = view, points, labels
        self.sizes = np.bincount(labels)
        plan = points[:, 0] + 1j * points[:, 1]
        self.centres = self.mean(plan.real) + 1j * self.mean(plan.imag)
        # A bar's half length is root 3 sigmas.
        self.radii = np.sqrt(3 * self.mean(np.abs(plan - self.centres[labels]) ** 2)) + _ROUNDNESS

    @classmethod
    def within(cls, view: View, mask: np.ndarray) -> "Clusters":
        """Blocks that touch in the image and are close in depth.

        It labels an image of twice the size, whose extra pixels are the links between blocks.
        """
        depth, allowed = view.depth, _STEP + 3 * view.sigma
        down = np.abs(depth[1:] - depth[:-1]) < allowed[1:]
        across = np.abs(depth[:, 1:] - depth[:, :-1]) < allowed[:, 1:]
        links = np.zeros(2 * np.array(mask.shape) - 1, np.uint8)
        links[::2, ::2] = mask
        links[1::2, ::2] = mask[1:] & mask[:-1] & down
        links[::2, 1::2] = mask[:, 1:] & mask[:, :-1] & across
        _, labels = cv2.connectedComponents(links, connectivity=4)
        return cls(view, view.points_of(mask), labels[::2, ::2][mask] - 1)

    def joined(self, rows: np.ndarray) -> "Clusters":
        """Only these, with any that overlap in plan as one, such as a car's roof and bonnet."""
        centres, radii, groups = self.centres[rows], self.radii[rows], np.arange(len(rows))
        overlaps = np.abs(centres - centres[:, None]) < radii + radii[:, None]
        if overlaps.sum() > len(rows):
            _, groups = connected_components(overlaps, directed=False)
        new_labels = np.full(len(self.sizes), -1)
        new_labels[rows] = groups
        labels = new_labels[self.labels]
        return Clusters(self._view, self.points.compress(labels >= 0, axis=0), labels[labels >= 0])

    def mean(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.labels, values, len(self.sizes)) / self.sizes

    def tops(self) -> np.ndarray:
        """Their heights in odom, or infinity where the space just over one is out of view."""
        tops = self.points[np.lexsort([self.points[:, 2], self.labels])[self.sizes.cumsum() - 1]]
        is_in_view = self._view.frames(tops + np.array([0, 0, _HEADROOM]))
        return np.where(is_in_view, tops[:, 2], np.inf)
