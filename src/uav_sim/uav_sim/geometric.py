"""The camera and the detector as geometry, for flights that need no rendering."""

from bisect import bisect

import numpy as np
from numpy.random import Generator

from crackdet_ros.synthetic.pillar_views import pillar_box
from uav_common.boxes import Boxes
from uav_common.geometry import Pose
from uav_sim.bodies import CAMERA, FORWARD
from uav_sim.shots import PAD_CENTRE, pad_box
from uav_sim.solids import Solid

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
_PILLAR_SIGMA_PX = 1.0  # Assumed, not fitted.


def visible_pad(
    camera: Pose, vehicle: Pose, solids: list[Solid], side: float
) -> list[float] | None:
    """Return the pad's box, if its centre is in view and nothing hides it."""
    box = pad_box(vehicle.inverse() @ camera, side)
    if not (box and is_in_view(box)) or is_hidden(vehicle.apply(PAD_CENTRE), camera, solids):
        return None
    return box


def pad_boxes(box: list[float] | None, rng: Generator) -> Boxes:
    errors, luck = rng.standard_normal(4), rng.random()
    if not box:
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


def is_hidden(point: np.ndarray, camera: Pose, solids: list[Solid]) -> bool:
    sight = camera.inverse().apply(point).astype(np.float32)
    return any(solid.hits(camera, sight) < 1 for solid in solids)


def pillar_boxes(camera: Pose, pillar: Solid, solids: list[Solid], rng: Generator) -> Boxes:
    """For the forward camera, which finds only the pillar that it is to follow."""
    errors, corners = rng.standard_normal(4), camera.inverse().apply(pillar.corners())
    if corners[:, 2].min() < 0.3 or is_hidden(pillar.centre, camera, solids):
        return Boxes.from_rows([])
    pixels = FORWARD.model.project(corners)
    x, y = (pixels[1::2] - pixels[::2]).mean(axis=0)
    if not (box := pillar_box(pixels, np.arctan2(y, x), FORWARD.model.size_px)):
        return Boxes.from_rows([])
    return Boxes.from_rows([[*box[:4] + _PILLAR_SIGMA_PX * errors, box[4], 1, 0]])
