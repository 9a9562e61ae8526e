"""Where the camera and the pillars stand for a studio frame, and the boxes that it should give."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from crackdet_ros.pad_fit import square_of
from crackdet_ros.synthetic.pillar_views import pillar_box
from crackdet_ros.synthetic.surfaces import log_uniform
from uav_common.boxes import Boxes
from uav_common.geometry import Pose
from uav_common.pad import PAD_SIDE
from uav_sim.bodies import BODY_FROM_CAMERA, CAMERA, DECK_HEIGHT, FORWARD

PAD_CENTRE = np.array([0, 0, DECK_HEIGHT])
LOOKING_AHEAD = Pose(np.zeros(3), FORWARD.body_from_camera.rotation)


@dataclass(frozen=True)
class Pillar:
    width: float
    height: float
    round: bool
    colour: tuple[float, ...]

    def rims(self) -> np.ndarray:
        """Return points round its foot, then the same round its top."""
        corners = 24 if self.round else 4
        rim = np.exp(2j * np.pi * (np.arange(corners) + 0.5) / corners) * self.width / 2
        rim *= 1 if self.round else 2**0.5
        return np.array([[[p.real, p.imag, z] for p in rim] for z in (0, self.height)])


@dataclass(frozen=True)
class Shot:
    camera: Pose  # Its optical frame.
    pillars: dict[Pillar, Pose] = field(default_factory=dict)

    def boxes(self) -> Boxes:
        camera_from_world, rows = self.camera.inverse(), []
        box = pad_box(self.camera)
        if box and np.all(np.abs(np.divide(box[:2], CAMERA.size_px) - 0.5) < 0.75):
            rows.append([*box, 1, 0])
        for pillar, pose in self.pillars.items():
            rims = (camera_from_world @ pose).apply(pillar.rims())
            # The part behind the camera has no projection, so a leaning top is cut short.
            reach = (rims[0, :, 2] - 0.2) / np.maximum(rims[0, :, 2] - rims[1, :, 2], 1e-6)
            rims[1] = rims[0] + np.clip(reach.min(), 0, 1) * (rims[1] - rims[0])
            pixels = CAMERA.project(rims.reshape(-1, 3))
            x, y = np.diff(pixels.reshape(2, -1, 2).mean(axis=1), axis=0)[0]
            if reach.min() > 0 and (seen := pillar_box(pixels, np.arctan2(y, x), CAMERA.size_px)):
                rows.append([*seen, 1, 1])
        return Boxes.from_rows(rows)


def pad_box(vehicle_from_camera: Pose, side: float = PAD_SIDE) -> list[float] | None:
    """Return the pad's x, y, side, side and angle, if the camera is above it and faces it."""
    camera_from_vehicle = vehicle_from_camera.inverse()
    centre = camera_from_vehicle.apply(PAD_CENTRE)
    if centre[2] < 0.05 or vehicle_from_camera.position[2] <= DECK_HEIGHT:
        return None
    axes = camera_from_vehicle.rotation[:, :2] * (side, -side)
    return square_of(CAMERA.matrix @ np.column_stack([axes, centre]))


def random_pillars(rng: Generator, count: int) -> list[Pillar]:
    widths = [log_uniform(rng, 0.15, 0.7) for _ in range(count)]
    return [
        Pillar(w, w * log_uniform(rng, 2.5, 18), rng.random() < 0.6, tuple(rng.uniform(0.05, 1, 3)))
        for w in widths
    ]


def pad_shot(rng: Generator, height: float, spread: float = 0.9) -> Shot:
    """Look down from this height over the deck, tilted by up to 30 degrees as in flight.

    The pad's centre lies anywhere within `spread` of the way to the image's edges.
    """
    tilt = np.radians(30) * rng.random()
    turns = [rng.uniform(0, 2 * np.pi), tilt, rng.uniform(0, 2 * np.pi)]
    rotation = Rotation.from_euler("zxz", turns).as_matrix() @ BODY_FROM_CAMERA.rotation
    while True:
        pixel = (0.5 + spread * rng.uniform(-0.5, 0.5, 2)) * CAMERA.size_px
        ray = rotation @ CAMERA.rays(pixel)[0]
        if -ray[2] > np.hypot(*ray[:2]):  # An aircraft stays within 45 degrees of overhead.
            return Shot(Pose(PAD_CENTRE + ray * height / ray[2], rotation))


def pillar_shot(rng: Generator, pillars: list[Pillar]) -> Shot:
    """Look ahead at up to three pillars that hide neither each other nor the vehicle."""
    x, y, height = rng.uniform(12, 40), rng.uniform(-8, 8), rng.uniform(0.5, 3)
    standpoint = Pose.from_rpy(x, y, 0, 0, 0, rng.uniform(-1.2, 1.2))
    lean = Pose.from_rpy(0, 0, height, rng.normal(0, 0.1), rng.uniform(-0.15, 0.55), 0)
    places, count = {}, rng.integers(1, 4)
    bearings = rng.permutation([-0.55, 0, 0.55]) + rng.uniform(-0.25, 0.25)
    for index, bearing in zip(rng.permutation(len(pillars))[:count], bearings, strict=False):
        distance = log_uniform(rng, max(1.2, 2.5 * pillars[index].width), 10)
        ahead, left = distance * np.cos(bearing), distance * np.sin(bearing)
        places[pillars[index]] = standpoint @ Pose.from_rpy(ahead, left, 0, 0, 0, rng.uniform(0, 2))
    return Shot(standpoint @ lean @ LOOKING_AHEAD, places)
