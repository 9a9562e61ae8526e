"""The camera and the detector as geometry, for flights that need no rendering."""

from bisect import bisect

import numpy as np
from numpy.random import Generator

from uav_common.boxes import Boxes
from uav_common.camera import CameraModel
from uav_common.geometry import Pose
from uav_common.pad import PAD_SIDE
from uav_sim.bodies import BODYWORK, CAMERA, DECK_HEIGHT
from uav_sim.scenario import Scenario
from uav_sim.shots import PAD_CENTRE, pad_box

# Fitted by benchmarks/rendered_flights.py, in bands of the pad's side in the image: the share of
# frames that are missed, and the sigmas of the centre in pixels, the size and the angle.
BAND_EDGES_PX = (34, 250, 600, 1200, 2200, 3600)
_ERRORS = (
    (0.005, 0.04, 0.001, 0.001),
    (0.005, 0.07, 0.001, 0.001),
    (0.005, 0.07, 0.002, 0.001),
    (0.005, 0.07, 0.004, 0.001),
    (0.005, 4.0, 0.01, 0.01),
)
OUTSIDE_SIDES, OUTSIDE_PX = 0.1, 40  # How far past the image's edge the centre may lie.

_DEPTH_CAMERA = CameraModel.pinhole(CAMERA.frame, (80, 60), CAMERA.horizontal_fov)
_DEPTH_RAYS = _DEPTH_CAMERA.rays(np.mgrid[:60, :80][::-1].reshape(2, -1).T.astype(float))


def pad_boxes(vehicle_from_camera: Pose, scenario: Scenario, rng: Generator) -> Boxes:
    errors, luck = rng.standard_normal(4), rng.random()
    box, bodywork = pad_box(vehicle_from_camera, scenario.pad_side), BODYWORK[scenario.vehicle]
    if not (box and is_in_view(box)) or any(
        _hides_pad(b, vehicle_from_camera) for b in bodywork.values()
    ):
        return Boxes.from_rows([])
    x, y, side, _, angle = box
    missed_share, centre_sigma, size_sigma, angle_sigma = errors_at(side)
    x, y = (x, y) + centre_sigma * errors[:2]
    side, angle = (
        side * np.exp(size_sigma * errors[2]),
        (angle + angle_sigma * errors[3]) % (np.pi / 2),
    )
    row = [x, y, side, side, angle, 1, 0, angle_sigma, centre_sigma]
    return Boxes.from_rows([row] * (luck >= missed_share))


def errors_at(side_px: float) -> tuple[float, ...]:
    return _ERRORS[bisect(BAND_EDGES_PX, side_px) - 1]


def is_in_view(box: list[float]) -> bool:
    outside = np.hypot(*np.subtract(box[:2], np.clip(box[:2], 0, CAMERA.size_px)))
    in_reach = outside <= min(OUTSIDE_SIDES * box[2], OUTSIDE_PX)
    return in_reach and BAND_EDGES_PX[0] <= box[2] < BAND_EDGES_PX[-1]


def _hides_pad(box: np.ndarray, vehicle_from_camera: Pose) -> bool:
    sight = vehicle_from_camera.position - PAD_CENTRE + 1e-9
    entries, exits = np.sort((box[0] + [[-0.5], [0.5]] * box[1] - PAD_CENTRE) / sight, axis=0)
    return max(entries.max(), 0) < min(exits.min(), 1)


def depth_image(vehicle_from_camera: Pose) -> np.ndarray:
    """Return the depth of the deck and the ground, at an eighth of the camera's resolution."""
    origin, rays = vehicle_from_camera.position, _DEPTH_RAYS @ vehicle_from_camera.rotation.T
    fall = np.maximum(-rays[:, 2], 1e-6)
    to_deck = (origin[2] - DECK_HEIGHT) / fall
    on_deck = np.abs(origin[:2] + to_deck[:, None] * rays[:, :2]).max(axis=1) < PAD_SIDE / 2
    depths = np.where(on_deck & (to_deck > 0), to_deck, origin[2] / fall)
    return depths.reshape(_DEPTH_CAMERA.size_px[::-1])
