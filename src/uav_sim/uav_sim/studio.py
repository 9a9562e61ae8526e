"""A Gazebo world in which the camera and pillars are placed by hand, for frames of known truth."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gz import math, sim
from numpy.random import Generator

from uav_common.geometry import Pose, quaternion_of
from uav_sim.gazebo import DOWN, Server
from uav_sim.scenery import write_scenery
from uav_sim.sensors import CameraErrors
from uav_sim.shots import Pillar, Shot
from uav_sim.timing import FRAME_NS, START_NS, STEP_NS
from uav_sim.world import OPTICAL_FROM_GAZEBO, write_world

COLOUR, DEPTH = DOWN
_OUT_OF_SIGHT = Pose(np.array([0, 0, -100.0]), np.eye(3))


class Studio(Server):
    """The vehicle stands at the origin, facing along a straight road on the x axis."""

    def __init__(self, folder: Path, pillars: Sequence[Pillar], rng: Generator) -> None:
        write_scenery(folder, np.array([[-30.0, 0, 0], [30, 0, 0]]), rng)
        world = write_world(
            folder, "studio", pillars=pillars, heading=0, bodywork={}, cameras=True, scenery=True
        )
        self._pillars, self._errors = pillars, CameraErrors(rng)
        self._poses: dict[str, Pose] = {}
        super().__init__(world, (COLOUR, DEPTH))
        self.step(START_NS // STEP_NS)
        self.image(DEPTH)

    def take(self, shot: Shot) -> tuple[np.ndarray, np.ndarray]:
        """Return the colour and depth images, with the standard camera's noise."""
        self._poses = {"camera": shot.camera @ OPTICAL_FROM_GAZEBO}
        for index, pillar in enumerate(self._pillars):
            self._poses[f"pillar_{index}"] = shot.pillars.get(pillar, _OUT_OF_SIGHT)
        self.step(FRAME_NS // STEP_NS)
        return self._errors.colour(self.image(COLOUR)), self._errors.depth(self.image(DEPTH))

    def _pre_update(self, ecm: Any) -> None:
        world = sim.World(sim.world_entity(ecm))
        while self._poses:
            name, pose = self._poses.popitem()
            x, y, z, w = quaternion_of(pose.rotation)
            model = sim.Model(world.model_by_name(ecm, name))
            model.set_world_pose_cmd(ecm, math.Pose3d(*pose.position, w, x, y, z))
