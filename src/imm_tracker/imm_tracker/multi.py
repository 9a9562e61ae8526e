"""Positions in, tracks out: the tracker without a camera."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from imm_tracker import filters
from imm_tracker.motion import (
    ACCELERATION,
    CRAWL_SPEED,
    IMM,
    POSITION,
    SKEW,
    VELOCITY,
    Model,
    Motion,
)
from imm_tracker.scene import MAX_TARGETS, MISSES_TO_DROP, SIGHTINGS_TO_CONFIRM, Rules, Scene
from imm_tracker.sightings import Sightings
from uav_common.errors import InputError
from uav_common.stamped import PredictedPath, Track, to_ns

MAX_LATENESS = 0.5
PATH_TIMES = np.arange(11) / 10
_STILL = np.zeros(3)


class _Frame(NamedTuple):
    stamp_ns: int
    sightings: Sightings
    velocity: np.ndarray
    scene_before: Scene


class MultiTracker:
    """Tracks any number of targets. Frames may come unevenly, and up to `lateness` out of order.

    `drift` is the random walk, in metres per root second, of the frame that positions are given
    in. A target that goes unseen just as a new one appears within `takeover_reach` is taken to
    have jumped there, and keeps its id.
    """

    def __init__(
        self,
        models: Sequence[Model] = IMM,
        lost_after: float = 1.5,
        drift: float = 0.0,
        takeover_reach: float = 3.0,
        lateness: float = MAX_LATENESS,
        sightings_to_confirm: int = SIGHTINGS_TO_CONFIRM,
        misses_to_drop: int = MISSES_TO_DROP,
    ) -> None:
        self.motion = Motion(models)
        lives = lost_after, takeover_reach, sightings_to_confirm, misses_to_drop
        self._rules = Rules(self.motion, drift, *lives)
        self._lateness_ns = to_ns(lateness)
        self.scene = Scene.empty(self.motion)
        self._frames: list[_Frame] = []

    def reset(self) -> None:
        """Forget every target. Ids are not used again."""
        self.scene, self._frames = Scene.empty(self.motion, self.scene.next_id), []

    def update(self, stamp_ns: int, sightings: Sightings | ArrayLike) -> list[Track]:
        """Fuse a frame, even an empty one. Return the confirmed tracks at the newest stamp."""
        self.add(
            stamp_ns, sightings if isinstance(sightings, Sightings) else Sightings.of(sightings)
        )
        return self.tracks()

    def add(self, stamp_ns: int, sightings: Sightings, velocity: np.ndarray = _STILL) -> None:
        """As `update`, for callers that read `scene`. New targets start at `velocity`."""
        if len(sightings) > MAX_TARGETS:
            raise InputError(f"a frame may hold {MAX_TARGETS} sightings, not {len(sightings)}")
        frames = self._frames
        if frames and stamp_ns < self.scene.stamp_ns - self._lateness_ns:
            raise InputError(f"dropped a frame that came over {self._lateness_ns / 1e9:g} s late")
        place = bisect_left(frames, stamp_ns, key=lambda frame: frame.stamp_ns)
        later, scene = frames[place:], self.scene
        if later and later[0].stamp_ns == stamp_ns:
            raise InputError("dropped a frame whose stamp repeats")
        if later:
            scene = later[0].scene_before
        del frames[place:]
        for inputs in [(stamp_ns, sightings, velocity), *(frame[:3] for frame in later)]:
            frames.append(_Frame(*inputs, scene))
            scene = scene.step(*inputs, self._rules)
        self.scene = scene
        while frames[0].stamp_ns < scene.stamp_ns - self._lateness_ns:
            del frames[0]

    def tracks(self) -> list[Track]:
        scene, last = self.scene, self.scene.last
        states, covariances = scene.imm.combined(VELOCITY.stop)
        moving = np.hypot(states[:, 3], states[:, 4]) > CRAWL_SPEED
        headings = np.where(moving, np.arctan2(states[:, 4], states[:, 3]), np.nan)
        facing = last.axis_angles + scene.imm.means()[:, SKEW]
        headings = np.where(np.isfinite(last.axis_sigmas) & ~moving, facing, headings)
        rows = zip(
            scene.lives.ids.tolist(),
            last.classes,
            scene.lives.seen_ns.tolist(),
            states[:, POSITION],
            states[:, VELOCITY],
            covariances[:, POSITION, POSITION] + last.biases,
            covariances[:, VELOCITY, VELOCITY],
            scene.imm.probabilities,
            headings.tolist(),
            last.sizes,
            last.scores.tolist(),
            strict=True,
        )
        return [Track._make(row) for row in rows if row[0]]

    def paths(self, ids: Sequence[int], times: ArrayLike = PATH_TIMES) -> list[PredictedPath]:
        """Predict these tracks, at `times` in seconds after the newest stamp."""
        scene, times, known = self.scene, np.atleast_1d(times), self.scene.lives.ids.tolist()
        if unknown := [track_id for track_id in ids if not track_id or track_id not in known]:
            raise InputError(f"there is no track {unknown[0]}")
        rows = np.repeat([known.index(track_id) for track_id in ids], len(times)).astype(int)
        imm, biases = scene.imm.select(rows), scene.last.biases[rows]
        seconds = np.tile(times.astype(float), len(ids))[:, None]
        states = filters.states_ahead(self.motion, imm, seconds)
        states = np.column_stack([states[:, : ACCELERATION.stop], np.zeros(len(states))])
        wander = filters.wander_of(biases, self._rules.drift)
        covariances = filters.covariances_ahead(self.motion, imm, seconds, wander) + biases
        shape = len(ids), len(times), 3, 3
        return [
            PredictedPath(scene.stamp_ns, times, rows[:, 0], rows[:, 1], rows[:, 2], spreads)
            for rows, spreads in zip(states.reshape(shape), covariances.reshape(shape), strict=True)
        ]
