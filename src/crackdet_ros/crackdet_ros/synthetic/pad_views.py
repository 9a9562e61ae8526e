"""The pad on a vehicle as a camera above it might see it, with the box that it should give."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from crackdet_ros.synthetic.cracks import add_crack, grow_crack
from crackdet_ros.synthetic.surfaces import (
    add_straight_mark,
    blotches,
    log_uniform,
    pavement,
    photograph,
)
from uav_common.boxes import Boxes
from uav_common.pad import PAD_SIDE, draw_pad

# In the shrunken image that the model sees: 15 m to 0.15 m for an 86 degree lens.
PAD_SIDE_RANGE_PX = (17, 1700)


def pad_view(
    rng: Generator, side_px: int, photo: np.ndarray | None = None
) -> tuple[np.ndarray, Boxes]:
    """Return a grey image and its one box, or no box if the pad's centre is not in view."""
    image = _background(rng, side_px, photo)
    for _ in range(rng.poisson(1.2)):
        add_straight_mark(rng, image)
    for _ in range(rng.poisson(2.5)):
        _add_look_alike(rng, image)

    rows = []
    if rng.random() < 0.85:
        margin = side_px * (0.3 if rng.random() < 0.12 else 0)
        centre = rng.uniform(-margin, side_px - 1 + margin, 2)
        # Most of a landing is spent between 5 m and 0.4 m, so that band gets extra samples.
        pad_px = log_uniform(rng, *(PAD_SIDE_RANGE_PX if rng.random() < 0.6 else (45, 650)))
        image_from_pad = _random_view(rng, centre, pad_px)
        _add_vehicle_and_pad(rng, image, image_from_pad, pad_px)
        if np.all((centre > -4) & (centre < side_px + 3)):
            rows.append(_box_row(image_from_pad))

    if rng.random() < 0.2:
        add_straight_mark(rng, image)
    if rng.random() < 0.2:
        streak = int(rng.integers(1, 4)) * 2 + 1
        image = cv2.blur(image, (streak, 1) if rng.random() < 0.5 else (1, streak))
    if rng.random() < 0.2:  # Night, or glare that washes the ink out.
        image *= log_uniform(rng, 0.12, 1.8)
    return photograph(rng, image), Boxes.from_rows(rows)


def _background(rng: Generator, side_px: int, photo: np.ndarray | None) -> np.ndarray:
    shape = (side_px, side_px)
    if photo is not None and rng.random() < 0.45:
        side = int(min(photo.shape) * rng.uniform(0.3, 1))
        y, x = rng.integers(np.subtract(photo.shape, side - 1))
        crop = photo[y : y + side, x : x + side]
        return cv2.resize(crop, shape, interpolation=cv2.INTER_AREA) / np.float32(255)
    image = pavement(rng, shape, log_uniform(rng, 0.12, 0.7), rng.uniform(0, 0.15))
    if rng.random() < 0.2:  # Puddles, patches and the shade of leaves.
        patches = np.clip(8 * blotches(rng, shape, log_uniform(rng, 8, 80)), 0, 1)
        image *= 1 - rng.uniform(0.2, 0.8) * patches
    for _ in range(rng.poisson(0.6)):  # Cracks that meet look like the middle of the cross.
        start, heading = rng.uniform(0, side_px, 2), rng.uniform(0, 2 * np.pi)
        paths = grow_crack(rng, start, heading, 250, log_uniform(rng, 1, 14))
        add_crack(rng, image, paths, rng.uniform(0.4, 1))
    return image


def _random_view(rng: Generator, centre_px: np.ndarray, pad_px: float) -> np.ndarray:
    """Return a homography from metres on the pad to pixels."""
    focal_px = rng.uniform(150, 260)
    tilt = np.clip(rng.normal(0, 0.3, 2), -0.65, 0.65)
    rotation = Rotation.from_euler("zxy", [rng.uniform(0, 2 * np.pi), *tilt]).as_matrix()
    off_axis = rng.uniform(-0.7, 0.7, 2)
    position = np.append(off_axis, 1) * focal_px * PAD_SIDE / pad_px
    x, y = centre_px - off_axis * focal_px
    intrinsics = np.array([[focal_px, 0, x], [0, focal_px, y], [0, 0, 1]])
    return intrinsics @ np.column_stack([rotation[:, :2], position])


def _box_row(image_from_pad: np.ndarray) -> list[float]:
    """The square that best matches the pad's projection at its centre."""
    h = image_from_pad / image_from_pad[2, 2]
    jacobian = h[:2, :2] - np.outer(h[:2, 2], h[2, :2])
    side = PAD_SIDE * np.sqrt(abs(np.linalg.det(jacobian)))
    angle = np.arctan2(jacobian[1, 0] - jacobian[0, 1], jacobian[0, 0] + jacobian[1, 1])
    return [h[0, 2], h[1, 2], side, side, angle % (np.pi / 2), 1, 0]


@cache
def _pad_picture(side_px: int, line_width_cm: int) -> np.ndarray:
    return draw_pad(side_px, line_width_cm / 100)


def _add_vehicle_and_pad(
    rng: Generator, image: np.ndarray, image_from_pad: np.ndarray, pad_px: float
) -> None:
    if pad_px < 400:  # Closer than this the pad fills the view.
        for _ in range(rng.integers(0, 5)):
            panel = np.full((16, 16), rng.uniform(0.02, 0.9), np.float32)
            centre, size = rng.normal(0, 0.5, 2), rng.uniform(0.3, 2.6, 2)
            _paste(image, panel, image_from_pad, centre, size)
    # A picture near the pad's size in the image keeps the warp from aliasing.
    picture_px = int(np.clip(2 ** np.ceil(np.log2(pad_px)), 32, 512))
    picture = _pad_picture(
        picture_px,
        int(rng.choice([3, 6, 8, 10, 10, 10, 10, 11] if pad_px < 250 else [9, 10, 10, 11])),
    )
    paper = rng.uniform(0.55, 1.05)
    ink = paper * log_uniform(rng, 0.04, 0.5)
    _paste(image, ink + (paper - ink) * picture, image_from_pad, np.zeros(2), np.full(2, PAD_SIDE))


def _paste(
    image: np.ndarray,
    picture: np.ndarray,
    image_from_pad: np.ndarray,
    centre: np.ndarray,
    size: np.ndarray,
) -> None:
    step = size / len(picture)
    x, y = centre - size / 2 + step / 2
    warp = image_from_pad @ np.array([[step[0], 0, x], [0, step[1], y], [0, 0, 1]])
    shape = image.shape[::-1]
    cover = cv2.warpPerspective(np.ones_like(picture), warp, shape)
    image[:] = image * (1 - cover) + cv2.warpPerspective(picture, warp, shape)


def _add_look_alike(rng: Generator, image: np.ndarray) -> None:
    """Add a manhole cover, a ring, a slab or a painted cross: each has a part of the pad."""
    x, y = rng.integers(len(image), size=2).tolist()
    radius = int(log_uniform(rng, 4, 70))
    level, thickness = (rng.uniform(0.02, 1),), max(1, int(radius * rng.uniform(0.05, 0.25)))
    box = cv2.boxPoints(((x, y), (2 * radius, radius * rng.uniform(0.5, 3)), rng.uniform(0, 180)))
    corners = box.astype(np.int32)
    kind = rng.integers(5)
    if kind < 2:
        cv2.circle(image, (x, y), radius, level, -1 if kind else thickness)
    elif kind == 2:
        cv2.fillConvexPoly(image, corners, level)
    elif kind == 3:
        cv2.polylines(image, [corners], True, level, thickness)
    elif radius < 30:  # A larger cross is what the pad itself looks like from close by.
        cv2.polylines(image, [corners[::2].copy(), corners[1::2].copy()], False, level, thickness)
