"""Tracking one target through a table of measurements. Each row uses only the rows up to it."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tqdm import trange

from imm_tracker import filters
from imm_tracker.imm import Imm
from imm_tracker.motion import IMM, STATE_SIZE, Model
from imm_tracker.multi import MultiTracker
from imm_tracker.scene import SIGHTINGS_TO_CONFIRM, Scene
from imm_tracker.sightings import Sightings
from uav_common.stamped import to_ns

MAX_LATENESS = 2.0
LOST_AFTER = 30.0  # After a longer gap it starts afresh.
MIN_SIGMA = 1e-3
_SIGMA_WINDOW, _SIGMA_EVERY = 600, 20  # Rows.
_FIRST_SIGMA = 0.1  # Until there are rows enough to tell.
_CHUNK = 2000


@dataclass(frozen=True)
class Series:
    """One row for each measurement. Before the first position they hold NaN."""

    states: np.ndarray
    covariances: np.ndarray  # Of the position.
    ahead: np.ndarray
    probabilities: np.ndarray
    fused: np.ndarray  # False for a row that is empty, repeated or an outlier.


def track_series(
    times: np.ndarray,
    positions: np.ndarray,
    sigmas: np.ndarray,
    horizon: float,
    models: tuple[Model, ...] = IMM,
) -> Series:
    """A position with NaN is a missed measurement, and the track coasts through it."""
    tracker = MultiTracker(models, LOST_AFTER, takeover_reach=np.inf, lateness=MAX_LATENESS)
    measured = np.isfinite(positions).all(axis=1)
    sightings = Sightings.of(np.where(measured[:, None], positions, 0), sigmas)
    stamps_ns = [to_ns(time) for time in (times - times[0]).tolist()]
    count, taken = len(times), set()
    states, covariances = np.full((count, STATE_SIZE), np.nan), np.full((count, 3, 3), np.nan)
    ahead, probabilities = np.full((count, 3), np.nan), np.full((count, len(models)), np.nan)
    fused = np.zeros(count, bool)
    pending: list[tuple[int, Scene, int]] = []
    for row in trange(count, unit=" rows", delay=2, disable=None):
        is_new = stamps_ns[row] not in taken
        if is_new:
            taken.add(stamps_ns[row])
            tracker.add(stamps_ns[row], sightings.select(slice(row, row + measured[row])))
        scene = tracker.scene
        if len(scene.last):
            target = _the_target(scene)
            fused[row] = is_new and measured[row] and scene.lives.seen_ns[target] >= stamps_ns[row]
            pending.append((row, scene, target))
        # The outputs are worked out many rows at a time, which is several times faster.
        if pending and (len(pending) == _CHUNK or row == count - 1):
            rows = [entry[0] for entry in pending]
            imm = Imm(*(np.array([s.imm[part][i] for _, s, i in pending]) for part in range(3)))
            late = np.array([[(s.stamp_ns - stamps_ns[r]) / 1e9] for r, s, _ in pending])
            means, spreads = imm.combined()
            back = filters.states_ahead(tracker.motion, imm, -late)
            states[rows], covariances[rows] = np.where(late > 0, back, means), spreads[:, :3, :3]
            ahead[rows] = filters.states_ahead(tracker.motion, imm, horizon - late)[:, :3]
            probabilities[rows], pending = imm.probabilities, []
    return Series(states, covariances, ahead, probabilities, fused)


def _the_target(scene: Scene) -> int:
    """The oldest target, unless it has lost the measurements for longer than outliers last."""
    if len(scene.last) == 1:
        return 0
    misses = scene.lives.misses
    return int(np.where(misses < SIGHTINGS_TO_CONFIRM, -scene.lives.hits, misses).argmin())


def estimated_sigmas(times: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return the noise of x and y for each row, from that row and those before it.

    A third divided difference is zero on any parabola, so over four rows close in time it leaves
    only noise. Its median ignores outliers and swerves.
    """
    newest = np.maximum.accumulate(times)
    usable = np.isfinite(positions).all(axis=1) & np.append(True, times[1:] > newest[:-1])
    rows, sigmas = np.flatnonzero(usable), np.full(len(times), _FIRST_SIGMA)
    if len(rows) < 4:
        return sigmas
    stamps = sliding_window_view(times[rows], 4)
    weights = 1 / (stamps[:, :, None] - stamps[:, None] + np.eye(4)).prod(axis=2)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    points = sliding_window_view(positions[rows, :2], 4, axis=0)
    noise = np.abs(((points - points[..., :1]) * weights[:, None]).sum(axis=2))
    ends = [*range(min(_SIGMA_EVERY, len(noise))), *range(_SIGMA_EVERY, len(noise), _SIGMA_EVERY)]
    medians = np.array([np.median(noise[max(0, end - _SIGMA_WINDOW) : end + 1]) for end in ends])
    # 0.6745 is the median size of unit noise. From few rows it errs high, which costs less.
    estimates = medians / 0.6745 * (1 + 2 / (1 + np.array(ends)))
    latest = np.searchsorted(rows[3:][ends], np.arange(len(times)), "right") - 1
    return np.where(latest < 0, sigmas, np.maximum(estimates, MIN_SIGMA)[latest])
