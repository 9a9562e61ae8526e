"""How near a place is to trouble, at a time. Plan positions are complex numbers."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from uav_common.stamped import Track, Wish, to_seconds
from uav_landing.obstacles.surroundings import PILLAR_REACH, VEHICLE_REACH, Surroundings

SPREAD_RATE = 0.12  # In m/s: a mover's future grows vaguer.
MAX_SPREAD_RATE = 0.3
_SAME_VELOCITY = 0.6
_PROBES = np.array([[0.5, 0, 0], [-0.5, 0, 0], [0, 0.5, 0], [0, -0.5, 0], [0, 0, 0.4]]).T


class _Cylinder(NamedTuple):
    centre: complex
    velocity: complex
    radius: float
    spread_rate: float
    top: float


class Hazards:
    """A snapshot for one plan, of whatever is within `reach` of the box `extent`."""

    def __init__(
        self, around: Surroundings, wish: Wish, extent: tuple[np.ndarray, np.ndarray], reach: float
    ) -> None:
        self._seen, self._reach, stamp_ns = around.seen, reach, wish.goal.stamp_ns
        points = around.surfaces.points
        near = ((points > extent[0] - reach) & (points < extent[1] + reach)).all(axis=1)
        self._tree = KDTree(points[near], 24, compact_nodes=False, balanced_tree=False)
        age, tracks = to_seconds(stamp_ns - around.movers.stamp_ns), around.movers.tracks
        if target := wish.pad or wish.pillar:
            tracks = [track for track in tracks if not _rides(track, *target.at(stamp_ns)[:2])]
        self._movers = [_cylinder_of(track, age) for track in tracks]
        if wish.pillar:
            centre, velocity, _ = (complex(*vector[:2]) for vector in wish.pillar.at(stamp_ns))
            self._movers.append(_Cylinder(centre, velocity, PILLAR_REACH, 0, np.inf))

    def to_standing(self, plan: np.ndarray, heights: np.ndarray) -> np.ndarray:
        """Return distances, of `reach` at most."""
        distances, _ = self._tree.query(_points(plan, heights), distance_upper_bound=self._reach)
        return np.minimum(distances, self._reach)

    def to_moving(self, plan: np.ndarray, heights: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Return distances from where the movers will be, which are negative inside one."""
        distances = np.full(np.broadcast(plan, heights).shape, self._reach)
        for centre, velocity, radius, spread_rate, top in self._movers:
            beside = np.abs(plan - (centre + velocity * times)) - (radius + spread_rate * times)
            distances = np.minimum(distances, np.maximum(beside, heights - top))
        return distances

    def unseen_share(self, plan: np.ndarray, heights: np.ndarray) -> np.ndarray:
        """How much of the airframe would be in unknown space."""
        points = np.moveaxis(_points(plan, heights), -1, 0)[:, None]
        return 1 - self._seen.holds(points + _PROBES.reshape(3, -1, *[1] * plan.ndim)).mean(axis=0)


def _points(plan: np.ndarray, heights: np.ndarray) -> np.ndarray:
    return np.stack(np.broadcast_arrays(plan.real, plan.imag, heights), axis=-1)


def _cylinder_of(track: Track, age: float) -> _Cylinder:
    velocity, doubt = complex(*track.velocity[:2]), track.velocity_covariance[:2, :2].trace() ** 0.5
    centre, top = complex(*track.position[:2]), track.position[2] + track.size[2] / 2
    spread_rate = min(SPREAD_RATE + doubt / 4, MAX_SPREAD_RATE)
    return _Cylinder(centre + age * velocity, velocity, track.size[0] / 2, spread_rate, top)


def _rides(track: Track, position: np.ndarray, velocity: np.ndarray) -> bool:
    """Whether it is the vehicle's cab: joined to the deck, and moving with it."""
    gap = np.hypot(*(track.position - position)[:2]) - track.size[0] / 2
    slip = np.hypot(*(track.velocity - velocity)[:2])
    return gap < VEHICLE_REACH and slip < min(_SAME_VELOCITY, np.hypot(*velocity[:2]) / 4)
