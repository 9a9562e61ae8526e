"""The rolling map: what stands near the aircraft, and which space it has seen to be free."""

from collections.abc import Callable

import numpy as np

from uav_landing.obstacles.view import View

VOXEL, VOXELS = 0.25, (128, 128, 64)
HITS_TO_CONFIRM, MAX_HITS = 3, 6  # A ghost is gone by its third frame.
MISS = 2  # Hits that one look through a voxel undoes.
CELL, CELLS = 0.4, (64, 64, 32)
# Further out than free space is kept, or a cell could stay seen with its obstacle forgotten.
_KEPT_WITHIN = VOXEL * (np.array(VOXELS) / 2 - 1)
_WRAP = np.array(VOXELS)[:, None] - 1  # Each is a power of two.
_RECENTRE_CELLS = 2
_RAY_SPACING = 3


class Surfaces:
    """One measured point for each occupied voxel, in a grid that wraps round as it moves."""

    def __init__(self) -> None:
        self._hits = np.zeros(np.prod(VOXELS), np.int8)
        self._firsts = np.zeros(np.prod(VOXELS), np.int32)
        self._voxels = np.zeros(0, np.int64)  # Those with any hits.
        self._points = np.zeros((0, 3))  # Kept column by column, which halves the time.

    @property
    def points(self) -> np.ndarray:
        return self._points.T.compress(self._hits[self._voxels] >= HITS_TO_CONFIRM, axis=1).T

    def holds(self, points: np.ndarray) -> np.ndarray:
        return self._hits[_voxel_of(points)] >= HITS_TO_CONFIRM

    def update(self, view: View, points: np.ndarray) -> None:
        """Add the view's standing points, and weaken the old ones that it looks through."""
        hits, camera = self._hits, view.pose.position
        weakened = self._voxels[view.sees_through(self._points)]
        hits[weakened] = np.maximum(hits[weakened] - MISS, 0)
        hits[self._voxels[~_within_reach(self._points, camera)]] = 0

        points = points.compress(_within_reach(points, camera), axis=0)
        voxels, order = _voxel_of(points), np.arange(len(points), dtype=np.int32)
        self._firsts[voxels[::-1]] = order[::-1]  # Much faster than sorting them.
        first = np.flatnonzero(self._firsts[voxels] == order)
        voxels = voxels[first]
        counts = np.minimum(hits[voxels] + 1, MAX_HITS)
        hits[voxels] = 0  # For a moment, so that their older points are dropped.
        self._keep(hits[self._voxels] > 0)
        hits[voxels] = counts
        self._voxels = np.append(self._voxels, voxels)
        self._points = np.hstack([self._points.T, np.ascontiguousarray(points[first].T)]).T

    def forget(self, is_wrong: Callable[[np.ndarray], np.ndarray]) -> None:
        if (wrong := is_wrong(self._points)).any():
            self._hits[self._voxels[wrong]] = 0
            self._keep(~wrong)

    def _keep(self, kept: np.ndarray) -> None:
        self._voxels, self._points = self._voxels[kept], self._points.T.compress(kept, axis=1).T


def _voxel_of(points: np.ndarray) -> np.ndarray:
    x, y, z = np.floor(points.T / VOXEL).astype(int, order="C") & _WRAP
    return (x * VOXELS[1] + y) * VOXELS[2] + z


def _within_reach(points: np.ndarray, camera: np.ndarray) -> np.ndarray:
    x, y, z = (
        (axis > at - reach) & (axis < at + reach)
        for axis, at, reach in zip(points.T, camera, _KEPT_WITHIN, strict=True)
    )
    return x & y & z


class SeenSpace:
    """The cells that a ray has passed through. Everything else is unknown."""

    def __init__(self, start: np.ndarray, room: float) -> None:
        """No camera looks up or behind, so a column of this radius at the start counts as seen."""
        self._corner = _corner_for(start)
        self._views = 0
        cells = np.moveaxis(np.indices(CELLS), 0, -1) + self._corner + 0.5
        self._seen = np.linalg.norm(CELL * cells[..., :2] - start[:2], axis=-1) < room + CELL

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Take x, y and z along the first axis."""
        cells = (points.T / CELL - self._corner).T
        return self._seen.take(_cell_of(cells))

    def update(self, view: View) -> None:
        self._follow(view.pose.position)
        # Each view casts a ninth of its rays, and the next one casts others.
        self._views += 1
        rows = columns = slice(self._views % _RAY_SPACING, None, _RAY_SPACING)
        free, directions = view.free_depth[rows, columns].ravel(), view.directions[rows, columns]
        depths = np.minimum(np.arange(0, free.max(), CELL, dtype=np.float32)[:, None], free.clip(0))
        start = (view.pose.position / CELL - self._corner).astype(np.float32)
        cells = start[:, None, None] + (directions.reshape(-1, 3).T / CELL).copy()[:, None] * depths
        self._seen.reshape(-1)[_cell_of(cells)] = True
        # Whatever lies outside the grid falls on its faces.
        self._seen[[0, -1]] = self._seen[:, [0, -1]] = self._seen[:, :, [0, -1]] = False

    def _follow(self, position: np.ndarray) -> None:
        shift = _corner_for(position) - self._corner
        if np.abs(shift).max() >= _RECENTRE_CELLS:
            old, new = (
                tuple(
                    slice(max(0, s), max(0, size + s)) for s, size in zip(way, CELLS, strict=True)
                )
                for way in (shift, -shift)
            )
            seen = np.zeros(CELLS, bool)
            seen[new] = self._seen[old]
            self._seen, self._corner = seen, self._corner + shift


def _corner_for(position: np.ndarray) -> np.ndarray:
    return np.floor(position / CELL).astype(int) - np.array(CELLS) // 2


def _cell_of(cells: np.ndarray) -> np.ndarray:
    x, y, z = (
        axis.clip(0, size - 1).astype(np.int32) for axis, size in zip(cells, CELLS, strict=True)
    )
    return (x * CELLS[1] + y) * CELLS[2] + z
