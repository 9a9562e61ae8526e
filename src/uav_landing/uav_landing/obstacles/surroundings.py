"""Sorting each view into ground, standing things and moving ones, and keeping the map of them."""

from functools import partial

import numpy as np

from imm_tracker.frames import FreezeWatch
from uav_common.errors import InputError
from uav_common.stamped import Wish
from uav_landing.obstacles.clusters import Clusters
from uav_landing.obstacles.ground import Ground, fit_ground
from uav_landing.obstacles.movers import Movers
from uav_landing.obstacles.occupancy import SeenSpace, Surfaces
from uav_landing.obstacles.settings import AvoiderSettings
from uav_landing.obstacles.view import View

VEHICLE_REACH, VEHICLE_RISE = 1.6, 0.35  # From the pad: the deck, its rails and what is under it.
PILLAR_REACH, CARRIER_HEIGHT = 0.6, 1.2  # A followed pillar, and the cart that it stands on.
_MIN_RETURNS = 20
_ASSUMED_HEIGHT = 5.0  # Until the ground has been seen.


class Surroundings:
    def __init__(self, start: np.ndarray, settings: AvoiderSettings) -> None:
        self._settings = settings
        self.surfaces, self.seen = Surfaces(), SeenSpace(start, settings.least_distance)
        self.movers = Movers()
        self.ground = Ground(start - (0, 0, _ASSUMED_HEIGHT), np.array([0, 0, 1.0]))
        self._knows_ground = False
        self._working: set[str] = set()
        self._watches: dict[str, FreezeWatch] = {}

    def update(self, view: View, wish: Wish | None) -> np.ndarray:
        """Return which of the view's blocks show something that moves."""
        self._check_camera(view)
        standing, moving = view.valid.copy(), np.zeros_like(view.valid)
        if ground := fit_ground(view):
            self.ground, self._knows_ground = ground, True
        if self._knows_ground:
            standing &= ~self.ground.holds(view)
        # The target is known better than depth could tell, and nothing could land on an obstacle.
        floor = view.pose.position[2] - float(self.ground.height_of(view.pose.position))
        if wish and (target := wish.pad or wish.pillar):
            place = target.at(view.stamp_ns)[0]
            top = place[2] + VEHICLE_RISE if wish.pad else floor + CARRIER_HEIGHT
            is_target = partial(_is_target, place, top, 0 if wish.pad else PILLAR_REACH)
            self.surfaces.forget(is_target)
            moving = standing & is_target(view.points)
            standing &= ~moving

        clusters = Clusters.within(view, standing)
        moving[standing] = self.movers.update(view, clusters, self.surfaces, floor)
        self.surfaces.update(view, view.points_of(standing & ~moving))
        self.seen.update(view)
        return moving

    def _check_camera(self, view: View) -> None:
        """An empty image may be open sky or a dead camera. Only the ground tells which."""
        frame = view.lens.camera.frame
        expected = self.ground.hits_within(view, 0.85 * self._settings.depth_range)
        if view.valid.sum() >= _MIN_RETURNS:
            self._working.add(frame)
        if self._knows_ground and view.valid[expected].sum() < (expected.sum() - _MIN_RETURNS) / 4:
            self._working.discard(frame)
        if frame not in self._working:
            raise InputError(f"{frame} shows no depth; is it covered, or too high to see anything?")
        if self._watches.setdefault(frame, FreezeWatch()).is_frozen(
            view.depth * view.valid, view.pose
        ):
            raise InputError(f"{frame}'s depth is frozen while the aircraft moves")


def _is_target(place: np.ndarray, top: float, mast: float, points: np.ndarray) -> np.ndarray:
    """The vehicle up to `top`, and a mast of this radius on it."""
    x, y, z = np.moveaxis(points, -1, 0)
    squared = (x - place[0]) ** 2 + (y - place[1]) ** 2
    return ((squared < VEHICLE_REACH**2) & (z < top)) | (squared < mast**2)
