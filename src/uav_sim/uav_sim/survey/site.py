"""Where the surveyed surface lies in the world, and what is on it."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from uav_common.geometry import Pose
from uav_sim.scenario import Scenario
from uav_sim.scenery import QUAD, write_mesh
from uav_sim.solids import Solid
from uav_sim.survey.textures import MARGIN_PX, TrueCrack, cracked_slabs, laid_photos

METRES_PER_PX = 0.001
MAX_CRACKED_PX = 7000  # A larger area repeats its texture, margins and all.
WALL_ASIDE, WALL_FOOT, WALL_THICKNESS = 6.0, 0.9, 0.4
_PROUD = 0.002  # Of the road or the wall, so that the two never flicker.


class Site:
    """`frame` has its origin in the area's middle, and its z out of the surface."""

    def __init__(
        self, scenario: Scenario, vehicle: np.ndarray, photos: str, rng: Generator
    ) -> None:
        """`vehicle` is its x, y and heading as the survey is ordered."""
        self.size, self.is_wall = np.array(scenario.survey_size), scenario.survey == "wall"
        self.frame = Pose.from_rpy(vehicle[0], vehicle[1], _PROUD, 0, 0, vehicle[2])
        self.solids = []
        if self.is_wall:
            width, height = self.size + np.array([4, WALL_FOOT + 3])
            middle = self.frame.apply(
                np.array([0, WALL_ASIDE + WALL_THICKNESS / 2 + _PROUD, height / 2])
            )
            self.solids = [
                Solid("box", middle, np.array([width, WALL_THICKNESS, height]), vehicle[2])
            ]
            self.frame @= Pose.from_rpy(
                0, WALL_ASIDE, WALL_FOOT + self.size[1] / 2, np.pi / 2, 0, 0
            )
        size_px = np.minimum(self.size / METRES_PER_PX, MAX_CRACKED_PX).astype(int)
        self.texture, self._cracks = (
            laid_photos(size_px, Path(photos), rng)
            if photos
            else cracked_slabs(size_px, self.is_wall, rng)
        )
        left, top = (self.size / 2 + (MARGIN_PX - 0.5) * METRES_PER_PX) * (-1, 1)
        self.site_from_px = np.array(
            [[METRES_PER_PX, 0, left], [0, -METRES_PER_PX, top], [0, 0, 1]]
        )

    @property
    def corners(self) -> np.ndarray:
        return self.frame.apply(np.column_stack([QUAD[[0, 1, 3, 2]] * self.size / 2, np.zeros(4)]))

    def cracks(self) -> list[TrueCrack]:
        """Those in the area, with their points in the site's x and y."""
        tile, found = np.array(self.texture.shape[::-1]), []
        for repeat in np.ndindex(*np.ceil(self.size / METRES_PER_PX / tile).astype(int)):
            for points, *rest in self._cracks:
                points = (points + tile * repeat) @ self.site_from_px[:2, :2] + self.site_from_px[
                    :2, 2
                ]
                if (inside := (np.abs(points) < self.size / 2).all(axis=1)).any():
                    found.append(TrueCrack(*(column[inside] for column in (points, *rest))))
        return found

    def write(self, folder: Path) -> None:
        sides = self.size + 2 * MARGIN_PX * METRES_PER_PX
        repeats = sides / METRES_PER_PX / self.texture.shape[::-1]
        places = (QUAD + np.array([1, -1])) / 2 * repeats + (0, 1)
        write_mesh(
            folder / "site", self.texture, np.column_stack([QUAD * sides / 2, np.zeros(4)]), places
        )
