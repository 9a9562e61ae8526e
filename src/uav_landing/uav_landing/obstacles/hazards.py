"""How near a place is to trouble, at a time. Plan positions are complex numbers."""

import numpy as np
from scipy.spatial import KDTree

from uav_common.stamped import Track, to_seconds
from uav_landing.obstacles.surroundings import VEHICLE_REACH, Surroundings

SPREAD_RATE = 0.12  # In m/s: a mover's future grows vaguer.
MAX_SPREAD_RATE = 0.3
_SAME_VELOCITY = 0.6
_PROBES = np.array([[0.5, 0, 0], [-0.5, 0, 0], [0, 0.5, 0], [0, -0.5, 0], [0, 0, 0.4]]).T


class Hazards:
    """A snapshot for one plan, of whatever is within `reach` of the places in `extent`."""

    def __init__(
        self,
        surroundings: Surroundings,
        stamp_ns: int,
        extent: tuple[np.ndarray, np.ndarray],
        reach: float,
        pad: tuple[np.ndarray, np.ndarray] | None,
    ) -> None:
        self._seen, self._reach = surroundings.seen, reach
        points = surroundings.surfaces.points
        near = ((points > extent[0] - reach) & (points < extent[1] + reach)).all(axis=1)
        self._tree = KDTree(points[near], 24, compact_nodes=False, balanced_tree=False)
        self._age = to_seconds(stamp_ns - surroundings.movers.stamp_ns)
        self._tracks = [t for t in surroundings.movers.tracks if not (pad and _rides(t, *pad))]

    def to_standing(self, plan: np.ndarray, heights: np.ndarray) -> np.ndarray:
        """Return distances, of `reach` at most."""
        distances, _ = self._tree.query(_points(plan, heights), distance_upper_bound=self._reach)
        return np.minimum(distances, self._reach)

    def to_moving(self, plan: np.ndarray, heights: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Return distances from where the movers will be, which are negative inside one."""
        distances, times = np.full(plan.shape, self._reach), times + self._age
        for track in self._tracks:
            centres = complex(*track.position[:2]) + complex(*track.velocity[:2]) * times
            doubt = (track.velocity_covariance[0, 0] + track.velocity_covariance[1, 1]) ** 0.5
            radii = track.size[0] / 2 + min(SPREAD_RATE + doubt / 4, MAX_SPREAD_RATE) * times
            above = heights - track.position[2] - track.size[2] / 2
            distances = np.minimum(distances, np.maximum(np.abs(plan - centres) - radii, above))
        return distances

    def unseen_share(self, plan: np.ndarray, heights: np.ndarray) -> np.ndarray:
        """How much of the airframe would be in unknown space."""
        points = np.moveaxis(_points(plan, heights), -1, 0)[:, None]
        return 1 - self._seen.holds(points + _PROBES.reshape(3, -1, *[1] * plan.ndim)).mean(axis=0)


def _points(plan: np.ndarray, heights: np.ndarray) -> np.ndarray:
    return np.stack(np.broadcast_arrays(plan.real, plan.imag, heights), axis=-1)


def _rides(track: Track, position: np.ndarray, velocity: np.ndarray) -> bool:
    """Whether it is the vehicle's cab: joined to the deck, and moving with it."""
    gap = np.hypot(*(track.position - position)[:2]) - track.size[0] / 2
    slip = np.hypot(*(track.velocity - velocity)[:2])
    return gap < VEHICLE_REACH and slip < min(_SAME_VELOCITY, np.hypot(*velocity[:2]) / 4)
