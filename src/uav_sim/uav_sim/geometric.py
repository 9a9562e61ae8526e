"""The camera and the detector as geometry, for flights that need no rendering."""

import numpy as np
from numpy.random import Generator

from uav_common.boxes import Boxes
from uav_common.camera import CameraModel
from uav_common.geometry import Pose
from uav_common.pad import PAD_SIDE
from uav_sim.bodies import CAMERA, DECK_HEIGHT

# Assumed, not yet fitted to rendered flights.
CENTRE_SIGMA_PX, CENTRE_SIGMA_PER_SIDE = 0.7, 0.003
SIZE_SIGMA = 0.05
MISS_SHARE = 0.02
DETECTED_RANGE = (0.2, 15.0)

_DEPTH_CAMERA = CameraModel.pinhole(CAMERA.frame, (80, 60), CAMERA.horizontal_fov)
_DEPTH_RAYS = _DEPTH_CAMERA.rays(np.mgrid[:60, :80][::-1].reshape(2, -1).T.astype(float))


def pad_boxes(vehicle_from_camera: Pose, rng: Generator) -> Boxes:
    camera_from_vehicle = vehicle_from_camera.inverse()
    centre = camera_from_vehicle.apply(np.array([0, 0, DECK_HEIGHT]))
    errors, missed = rng.standard_normal(3), rng.random() < MISS_SHARE
    if not missed and DETECTED_RANGE[0] < centre[2] < DETECTED_RANGE[1]:
        side = CAMERA.focal_px * PAD_SIDE / centre[2] * np.exp(SIZE_SIGMA * errors[2])
        pixel = (
            CAMERA.project(centre)[0]
            + (CENTRE_SIGMA_PX + CENTRE_SIGMA_PER_SIDE * side) * errors[:2]
        )
        if CAMERA.contains(pixel):
            return Boxes.from_rows(
                [[*pixel, side, side, camera_from_vehicle.yaw % (np.pi / 2), 1, 0]]
            )
    return Boxes.from_rows([])


def depth_image(vehicle_from_camera: Pose) -> np.ndarray:
    """Return the depth of the deck and the ground, at an eighth of the camera's resolution."""
    origin, rays = vehicle_from_camera.position, _DEPTH_RAYS @ vehicle_from_camera.rotation.T
    fall = np.maximum(-rays[:, 2], 1e-6)
    to_deck = (origin[2] - DECK_HEIGHT) / fall
    on_deck = np.abs(origin[:2] + to_deck[:, None] * rays[:, :2]).max(axis=1) < PAD_SIDE / 2
    depths = np.where(on_deck & (to_deck > 0), to_deck, origin[2] / fall)
    return depths.reshape(_DEPTH_CAMERA.size_px[::-1])
