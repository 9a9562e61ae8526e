"""A pad on a vehicle as a camera above it might see it, with the box that it should give."""

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from crackdet_ros.pad_fit import square_of
from crackdet_ros.pad_pictures import pad_from_picture
from crackdet_ros.synthetic.surfaces import log_uniform

# In the shrunken image that the model sees: a 1.5 m pad from 18 m to 0.13 m, in an 86 degree lens.
PAD_SIDE_RANGE_PX = (14, 2000)
MAX_SLANT = np.radians(76)
_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2


def add_pads(rng: Generator, image: np.ndarray, picture: np.ndarray) -> list[list[float]]:
    """Draw one in place, or several if they are small. Return x, y, side, side and angle."""
    # Most of a landing is spent between 5 m and 0.4 m, so that band gets extra samples.
    pad_px = log_uniform(rng, *(PAD_SIDE_RANGE_PX if rng.random() < 0.65 else (25, 500)))
    views: list[np.ndarray] = []
    for _ in range(6 if pad_px < 0.4 * len(image) else 1):
        centre = rng.uniform(0, len(image) - 1, 2)
        if rng.random() < 0.3:
            outside = rng.uniform(-0.15, 0.4) * min(pad_px, 200)
            centre[rng.integers(2)] = rng.choice([-outside, len(image) - 1 + outside])
        if all(np.hypot(*view[:2, 2] / view[2, 2] - centre) > 1.8 * pad_px + 25 for view in views):
            views.append(_random_view(rng, centre, pad_px))
    for view in views if pad_px < 400 else []:  # Closer than this the pad fills the image.
        _add_vehicle(rng, image, view)
    for view in views:
        _paste(rng, image, picture, view, pad_px)
    return [square_of(view) for view in views]


def _paste(
    rng: Generator,
    image: np.ndarray,
    picture: np.ndarray,
    image_from_pad: np.ndarray,
    pad_px: float,
) -> None:
    # A picture near the pad's size in the image keeps the warp from aliasing.
    picture_px = int(np.clip(2 ** np.ceil(np.log2(pad_px)), 16, len(picture)))
    small = cv2.resize(picture, (picture_px,) * 2, interpolation=cv2.INTER_AREA) / np.float32(255)
    paper = rng.uniform(0.45, 1.05)
    ink = paper * log_uniform(rng, 0.04, 0.6)
    small[..., 0] = (ink + (paper - ink) * small[..., 0]) * small[..., 1]
    drawn = cv2.warpPerspective(
        small, image_from_pad @ pad_from_picture(picture_px), image.shape[::-1]
    )
    image[:] = image * (1 - drawn[..., 1]) + drawn[..., 0]


def _random_view(rng: Generator, centre_px: np.ndarray, pad_px: float) -> np.ndarray:
    """Return a homography from pad sides to pixels that gives the pad about this size."""
    focal_px = rng.uniform(150, 300)
    far_and_low = pad_px < 200 and rng.random() < 0.35
    slant = rng.uniform(0.75, MAX_SLANT) if far_and_low else min(abs(rng.normal(0, 0.4)), 0.85)
    spin, bearing = rng.uniform(0, 2 * np.pi, 2)
    off_axis = np.append(rng.uniform(-0.7, 0.7, 2), 1)
    toward_pad = Rotation.from_rotvec([-off_axis[1] * 0.85, off_axis[0] * 0.85, 0])
    rotation = (toward_pad * Rotation.from_euler("zxz", [spin, slant, bearing])).as_matrix()
    position = off_axis * focal_px / pad_px * (np.cos(slant) * np.linalg.norm(off_axis)) ** 0.5
    x, y = centre_px - off_axis[:2] * focal_px
    intrinsics = np.array([[focal_px, 0, x], [0, focal_px, y], [0, 0, 1]])
    return intrinsics @ np.column_stack([rotation[:, :2], position])


def _add_vehicle(rng: Generator, image: np.ndarray, image_from_pad: np.ndarray) -> None:
    """Panels, and the tubes of rails and cabs."""
    for _ in range(rng.integers(0, 9)):
        size = rng.uniform(0.2, 1.7, 2) * (1, 1 if rng.random() < 0.5 else 0.04)
        corners = rng.normal(0, 0.4, 2) + _SQUARE * rng.permutation(size)
        projected = np.column_stack([corners, np.ones(4)]) @ image_from_pad.T
        if projected[:, 2].min() > 0.1:
            pixels = (projected[:, :2] / projected[:, 2:]).astype(np.int32)
            cv2.fillConvexPoly(image, pixels, (rng.uniform(0.02, 1),))
