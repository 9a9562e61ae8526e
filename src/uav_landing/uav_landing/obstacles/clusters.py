"""The separate things in a view."""

import cv2
import numpy as np

from uav_landing.obstacles.view import View

_STEP = 0.25  # In depth, between neighbouring blocks of one thing.
_ROUNDNESS = 0.1  # The centre of a thing's visible side lies nearer than its own.


class Clusters:
    """Blocks that touch in the image and are close in depth. Plan positions are complex numbers.

    `labels` and `points` have a row for each block of the mask, and the rest one for each cluster.
    """

    def __init__(self, view: View, mask: np.ndarray) -> None:
        self._view, self._mask = view, mask
        count, self.labels = _connected(view, mask)
        self.points = view.points[mask]
        self.sizes = np.bincount(self.labels, minlength=count)
        plan = (self.points - view.pose.position) @ np.array([1, 1j, 0])
        middles = self.mean(plan.real) + 1j * self.mean(plan.imag)
        self.centres = middles + complex(*view.pose.position[:2])
        # A bar's half length is root 3 sigmas.
        self.radii = np.sqrt(3 * self.mean(np.abs(plan - middles[self.labels]) ** 2)) + _ROUNDNESS

    def mean(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.labels, values, len(self.sizes)) / self.sizes

    def top_of(self, cluster: int) -> float:
        """Its height in odom, or infinity if it goes on upward past the image's edge."""
        on_edge = np.ones(self._mask.shape, bool)
        on_edge[1:-1, 1:-1] = False
        members = self.labels == cluster
        heights = self.points[members, 2]
        cut = heights[on_edge[self._mask][members]].max(initial=-np.inf) > heights.max() - 0.5
        return np.inf if cut else float(heights.max())


def _connected(view: View, mask: np.ndarray) -> tuple[int, np.ndarray]:
    """Label an image of twice the size, whose extra pixels are the links between blocks."""
    depth, allowed = view.depth, _STEP + 3 * view.sigma
    links = np.zeros(2 * np.array(mask.shape) - 1, np.uint8)
    links[::2, ::2] = mask
    links[1::2, ::2] = mask[1:] & mask[:-1] & (np.abs(depth[1:] - depth[:-1]) < allowed[1:])
    across = np.abs(depth[:, 1:] - depth[:, :-1]) < allowed[:, 1:]
    links[::2, 1::2] = mask[:, 1:] & mask[:, :-1] & across
    count, labels = cv2.connectedComponents(links, connectivity=4)
    return count - 1, labels[::2, ::2][mask] - 1
