"""Every target at one instant, and the step from one frame to the next.

A scene never changes, so a late frame can be fused by stepping again from an earlier one.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from imm_tracker import filters
from imm_tracker.association import assign
from imm_tracker.imm import Imm
from imm_tracker.motion import POSITION, Motion
from imm_tracker.sightings import Sightings
from uav_common.stamped import to_ns, to_seconds

MAX_TARGETS = 500
SIGHTINGS_TO_CONFIRM = 5  # By then the velocity is known well enough to fly toward.
MISSES_TO_DROP = 3  # A real target is seen again within a few frames; a false one is not.
_HARDEST_SWERVE = 10.0  # m/s2, which the gate allows for on top of the models.


@dataclass(frozen=True)
class Rules:
    motion: Motion
    drift: float
    lost_after: float
    takeover_reach: float
    sightings_to_confirm: int
    misses_to_drop: int


class Lives(NamedTuple):
    """Each target's history. A tentative one has the id 0."""

    ids: np.ndarray
    born_ns: np.ndarray
    seen_ns: np.ndarray
    hits: np.ndarray
    misses: np.ndarray  # Frames since its last sighting.


@dataclass(frozen=True)
class Scene:
    stamp_ns: int
    imm: Imm
    lives: Lives
    last: Sightings  # Each target's latest.
    next_id: int

    @classmethod
    def empty(cls, motion: Motion, next_id: int = 1) -> "Scene":
        nothing = Sightings.of([])
        imm = filters.started(motion, nothing, np.zeros(3))
        return cls(0, imm, Lives(*np.zeros((5, 0), np.int64)), nothing, next_id)

    def step(
        self, stamp_ns: int, sightings: Sightings, velocity: np.ndarray, rules: Rules
    ) -> "Scene":
        """`velocity` is the best guess for a target that is seen for the first time."""
        lives, dt = self.lives, to_seconds(stamp_ns - self.stamp_ns)
        alive = stamp_ns - lives.seen_ns <= to_ns(rules.lost_after)
        scene = self._select(alive & ((lives.ids > 0) | (lives.misses < rules.misses_to_drop)))
        wander = filters.wander_of(scene.last.biases, rules.drift)
        imm = filters.predicted(rules.motion, scene.imm, dt, wander)

        means, covariances = imm.combined(POSITION.stop)
        covariances += (_HARDEST_SWERVE * min(dt, 0.2) ** 2 / 2) ** 2 * np.eye(3)
        confirmed = scene.lives.ids > 0
        targets, seen = assign(means, covariances, scene.last.classes, confirmed, sightings)

        scene = scene._corrected(stamp_ns, imm, targets, sightings.select(seen))
        scene = scene._with_confirmations(rules.sightings_to_confirm, rules.takeover_reach)
        if len(seen) < len(sightings):
            unclaimed = np.delete(np.arange(len(sightings)), seen)
            unclaimed = unclaimed[np.argsort(-sightings.scores[unclaimed], kind="stable")]
            room = MAX_TARGETS - len(scene.last)
            scene = scene._with_new(sightings.select(unclaimed[:room]), velocity, rules.motion)
        return scene

    def _corrected(self, stamp_ns: int, imm: Imm, targets: np.ndarray, seen: Sightings) -> "Scene":
        hit = np.zeros(len(self.last), bool)
        hit[targets] = True
        last = seen if len(targets) == len(hit) else self.last.replaced(targets, seen)
        imm = filters.corrected(imm, last, hit)
        ids, born_ns, seen_ns, hits, misses = self.lives
        lives = Lives(
            ids, born_ns, np.where(hit, stamp_ns, seen_ns), hits + hit, (misses + 1) * ~hit
        )
        return Scene(stamp_ns, imm, lives, last, self.next_id)

    def _with_confirmations(self, hits: int, reach: float) -> "Scene":
        """Give ids to the targets that have earned one.

        Sightings that a gate rejects start a target of their own. If they were a swerve or a jump,
        and not outliers, it is soon confirmed, and takes the place of the one that lost them.
        """
        ready = (self.lives.ids == 0) & (self.lives.hits >= hits)
        if not ready.any():
            return self
        ids, born_ns, seen_ns = self.lives.ids.copy(), *self.lives[1:3]
        next_id, kept, positions = (
            self.next_id,
            np.ones(len(ids), bool),
            self.imm.means()[:, POSITION],
        )
        for target in np.flatnonzero(ready):
            distances = np.linalg.norm(positions - positions[target], axis=1)
            same_class = self.last.classes == self.last.classes[target]
            lost = kept & (ids > 0) & same_class & (seen_ns < born_ns[target]) & (distances < reach)
            if lost.any():
                nearest = np.where(lost, distances, np.inf).argmin()
                ids[target], kept[nearest] = ids[nearest], False
            else:
                ids[target], next_id = next_id, next_id + 1
        return replace(self, lives=self.lives._replace(ids=ids), next_id=next_id)._select(kept)

    def _with_new(self, sightings: Sightings, velocity: np.ndarray, motion: Motion) -> "Scene":
        imm = filters.started(motion, sightings, velocity)
        lives = np.array([[0], [self.stamp_ns], [self.stamp_ns], [1], [0]]).repeat(
            len(sightings), 1
        )
        return replace(
            self,
            imm=Imm(*map(np.concatenate, zip(self.imm, imm, strict=True))),
            lives=Lives(*np.concatenate([self.lives, lives], axis=1)),
            last=Sightings.joined([self.last, sightings]),
        )

    def _select(self, kept: np.ndarray) -> "Scene":
        if kept.all():
            return self
        kept = np.flatnonzero(kept)
        lives = Lives(*(column[kept] for column in self.lives))
        return replace(self, imm=self.imm.select(kept), lives=lives, last=self.last.select(kept))
