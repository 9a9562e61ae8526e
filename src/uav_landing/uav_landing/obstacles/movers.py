"""Finding what moves, whatever it is, and tracking it.

A thing has moved if it stands where an earlier view showed air. It then stays a mover while its
track lasts, so that it is still one as it stops and turns back.
"""

from collections import defaultdict, deque
from dataclasses import replace
from functools import partial

import numpy as np

from imm_tracker import Model, MultiTracker, Sightings
from uav_common.stamped import Track, to_ns
from uav_landing.obstacles.clusters import Clusters
from uav_landing.obstacles.occupancy import Surfaces
from uav_landing.obstacles.view import View

CLASS_NAME = "moving"
MAX_MOVERS = 30  # The nearest. Any others count as standing.
MAX_RADIUS = 3.0  # A cylinder round anything larger would close the whole road.
UNKNOWN_HEIGHT = 100.0
EARLIER_VIEWS = (3, 8, 16, 32)  # Views ago. The first finds fast things soon, the last slow ones.
AT_REST_AFTER_NS = to_ns(3.0)
# Until it is found out a mover is mapped, so a new track wipes the way that it came by.
WAKE_NS, WAKE_TIME, MIN_WAKE_SPEED = to_ns(1.0), 2.5, 0.25
MAX_WAKE_RADIUS = 0.45  # A long thing's cylinder also holds what stands beside it.
_MIN_BLOCKS, _MIN_SHARE = 5, 0.15  # Of a cluster, in space that was free.
_SAMPLES = 200  # A larger cluster is judged on about this many of its blocks.
_GOLDEN = (5**0.5 - 1) / 2
_MODELS = (
    Model("standing", 5, 0.2, (1e-3, 1e-3), moves=False),
    Model("constant_velocity", 4, 1, (0.1, 0.1)),
    Model("manoeuvre", 0.5, 0.2, (1, 1)),
)


class Movers:
    """Each track is an upright cylinder about its position. One of unknown height is very tall."""

    def __init__(self) -> None:
        # One may step out from behind a pillar a second away, so it is believed early. And every
        # other frame is the other camera's, which may not see it.
        self._filter = MultiTracker(
            _MODELS,
            lost_after=1.6,
            drift=0.05,
            takeover_reach=1.0,
            sightings_to_confirm=4,
            misses_to_drop=5,
        )
        self._earlier: dict[str, deque[View]] = defaultdict(lambda: deque(maxlen=EARLIER_VIEWS[-1]))
        self._moved_ns: dict[int, int] = {}
        self._found_ns: dict[int, int] = {}
        self.tracks: list[Track] = []
        self.stamp_ns = 0

    def update(
        self, view: View, clusters: Clusters, surfaces: Surfaces, floor: float
    ) -> np.ndarray:
        """Return which of the clusters' points move. `floor` is the ground's height."""
        intruding = self._intruding(view, clusters)
        moving = intruding | self._tracked(view, clusters, surfaces, intruding)
        rows = np.flatnonzero(moving)
        camera = complex(*view.pose.position[:2])
        rows = rows[np.abs(clusters.centres[rows] - camera).argsort()]
        moving[rows[MAX_MOVERS:]] = False
        if len(rows) or len(self._filter.scene.last):
            # Two cameras' frames come a little out of order, by less than a mover's position errs.
            self.stamp_ns = max(view.stamp_ns, self.stamp_ns + 1)
            self._track(clusters.joined(rows[:MAX_MOVERS]), camera, floor)
            self._wipe_wakes(surfaces)
        return moving[clusters.labels]

    def _track(self, clusters: Clusters, camera: complex, floor: float) -> None:
        tracks = self._filter.update(self.stamp_ns, _sightings(clusters, camera, floor))
        self.tracks = [_stood_on(track, floor) for track in tracks]

    def _wipe_wakes(self, surfaces: Surfaces) -> None:
        self._found_ns = {t.id: self._found_ns.get(t.id, self.stamp_ns) for t in self.tracks}
        for track in self.tracks:
            if self.stamp_ns - self._found_ns[track.id] < WAKE_NS:
                surfaces.forget(partial(_is_in_wake, track))

    def _intruding(self, view: View, clusters: Clusters) -> np.ndarray:
        own, witnesses = self._earlier[view.lens.camera.frame], []
        for views in self._earlier.values():
            # What comes in at the edge of the down camera's view was once in the forward one's.
            ages = EARLIER_VIEWS if views is own else EARLIER_VIEWS[-2:]
            witnesses += [views[-ago] for ago in {min(ago, len(views)) for ago in ages} - {0}]
        own.append(view)
        small = clusters.radii < MAX_RADIUS
        labels = clusters.labels
        lots = np.arange(len(labels)) * _GOLDEN % 1  # Even, and in step with no cluster's width.
        doubted = np.flatnonzero(lots < (small * _SAMPLES / clusters.sizes)[labels])
        points, was_free = clusters.points.take(doubted, axis=0), np.zeros(len(doubted), bool)
        for witness in witnesses if len(doubted) else ():
            was_free |= witness.sees_through(points)
        free, asked = (np.bincount(labels[doubted], w, len(small)) for w in (was_free, None))
        shares = free / np.maximum(asked, 1)
        return (shares > _MIN_SHARE) & (shares * clusters.sizes >= _MIN_BLOCKS)

    def _tracked(
        self, view: View, clusters: Clusters, surfaces: Surfaces, intruding: np.ndarray
    ) -> np.ndarray:
        """Which clusters are unmapped, and stand where a thing that has lately moved should be."""
        tracked, moved_ns = np.zeros(len(intruding), bool), {}
        for track in self.tracks:
            ahead = track.position + track.velocity * (view.stamp_ns - self.stamp_ns) / 1e9
            near = np.abs(clusters.centres - complex(*ahead[:2])) < 0.4 + track.size[0] / 2
            last_ns = self._moved_ns.get(track.id, view.stamp_ns)
            moved_ns[track.id] = view.stamp_ns if (near & intruding).any() else last_ns
            tracked |= near & (view.stamp_ns - moved_ns[track.id] < AT_REST_AFTER_NS)
        self._moved_ns = moved_ns
        if (tracked & ~intruding).any():
            tracked &= clusters.mean(surfaces.holds(clusters.points)) < 0.5
        return tracked & (clusters.radii < MAX_RADIUS) & (clusters.sizes >= _MIN_BLOCKS)


def _sightings(clusters: Clusters, camera: complex, floor: float) -> Sightings:
    """They are tracked in plan, since the middle of what is in view rises and falls."""
    centres, radii = clusters.centres, clusters.radii
    heights = np.clip(clusters.tops() - floor, 0, UNKNOWN_HEIGHT)
    # A wide thing is often only partly in view, so its centre wanders.
    sigmas = 0.04 + 0.008 * np.abs(centres - camera) + 0.3 * radii**2
    sightings = Sightings.of(np.column_stack([centres.real, centres.imag]), sigmas, CLASS_NAME)
    return replace(sightings, sizes=np.column_stack([2 * radii, 2 * radii, heights]))


def _stood_on(track: Track, floor: float) -> Track:
    return track._replace(position=np.append(track.position[:2], floor + track.size[2] / 2))


def _is_in_wake(track: Track, points: np.ndarray) -> np.ndarray:
    velocity = complex(*track.velocity[:2])
    # A thin pole that has only just come into sight can seem to move, and must stay in the map.
    if abs(velocity) < max(MIN_WAKE_SPEED, 1.5 * track.velocity_covariance[:2, :2].trace() ** 0.5):
        return np.zeros(len(points), bool)
    offsets = points[:, 0] + 1j * points[:, 1] - complex(*track.position[:2])
    beside = offsets - velocity * (offsets / velocity).real.clip(-WAKE_TIME, 0)
    under_top = points[:, 2] < track.position[2] + track.size[2] / 2
    return under_top & (np.abs(beside) < min(track.size[0] / 2, MAX_WAKE_RADIUS) + 0.1)
