"""Upright round and square pillars as a forward camera sees them, with their boxes."""

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from crackdet_ros.synthetic.surfaces import blotches, log_uniform
from uav_common.boxes import Boxes

_MIN_VISIBLE_SHARE = 0.45  # Of its width. A sliver at the image's edge could be anything.
_SUPERSAMPLING = 2


def pillar_box(
    outline_px: np.ndarray, angle: float, size_px: tuple[int, ...]
) -> list[float] | None:
    """Return x, y, length, width and angle round the visible part of an outline, if enough is."""
    frame = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32) * size_px - 0.5
    hull = cv2.convexHull(outline_px.astype(np.float32))
    area, visible = cv2.intersectConvexConvex(hull, frame.astype(np.float32))
    if area < 30:
        return None
    axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    local = visible.reshape(-1, 2) @ axes.T
    (length, width), middle = np.ptp(local, axis=0), (local.min(axis=0) + local.max(axis=0)) / 2
    if width < _MIN_VISIBLE_SHARE * np.ptp(outline_px @ axes[1]) or length < 1.1 * width:
        return None
    return [*(middle @ axes), length, width, angle % np.pi]


def clipped_pillars(boxes: Boxes, size_px: tuple[int, ...]) -> Boxes:
    """Cut each box down to its part inside a crop."""
    rows = []
    for corners, row in zip(boxes.corners_px(), boxes.to_rows(), strict=True):
        if box := pillar_box(corners, row[4], size_px):
            rows.append([*box, *row[5:]])
    return Boxes.from_rows(rows)


def add_pillars(rng: Generator, image: np.ndarray) -> list[list[float]]:
    """Turn a ground into a view toward the horizon, in place, and stand pillars in it."""
    side = len(image)
    focal_px, height = rng.uniform(140, 280), rng.uniform(0.4, 3)
    pitch, roll = rng.uniform(-0.2, 0.7), rng.normal(0, 0.13)
    # The world's y points down here, as the camera's does.
    rotation = Rotation.from_euler("xz", [pitch, roll]).as_matrix()
    intrinsics = np.array([[focal_px, 0, side / 2], [0, focal_px, side / 2], [0, 0, 1]])
    image_from_world = intrinsics @ rotation
    _add_skyline(rng, image, np.linalg.inv(image_from_world)[1] * focal_px)

    boxes: list[list[float]] = []
    sun = rng.uniform(0, 2 * np.pi)
    for distance in sorted(log_uniform(rng, 1, 12) for _ in range(rng.integers(0, 5))):
        radius, sides = log_uniform(rng, 0.07, 0.4), int(rng.choice([4, 16]))
        bearings = rng.uniform(0, np.pi) + 2 * np.pi * np.arange(sides) / sides
        foot = np.array([distance * rng.uniform(-0.6, 0.6), height, distance])
        base = foot + radius * np.column_stack([np.cos(bearings), 0 * bearings, np.sin(bearings)])
        rims = np.stack([base, base - (0, radius * log_uniform(rng, 4, 40), 0)])
        projected = rims @ image_from_world.T
        if projected[..., 2].min() < 0.3:
            continue
        rims_px = projected[..., :2] / projected[..., 2:]
        x, y = rims_px[1].mean(axis=0) - rims_px[0].mean(axis=0)
        box = pillar_box(rims_px.reshape(-1, 2), np.arctan2(y, x), (side, side))
        if not box or any(abs(box[0] - b[0]) < 0.6 * (box[3] + b[3]) + 6 for b in boxes):
            continue
        normals = bearings + np.pi / sides
        facing = np.cos(normals) * foot[0] + np.sin(normals) * foot[2] < 0
        _paint(rng, image, rims_px, facing, np.maximum(0, np.cos(normals - sun)))
        boxes.append(box)
    return boxes


def _add_skyline(rng: Generator, image: np.ndarray, horizon: np.ndarray) -> None:
    steps = np.arange(len(image), dtype=np.float32)
    above = -(horizon[0] * steps + horizon[1] * steps[:, None] + horizon[2]).astype(np.float32)
    if rng.random() < 0.3:  # A wall, trees or buildings: the ground's texture carries on.
        image[above > 0] *= rng.uniform(0.5, 1.5)
        return
    above -= np.abs(blotches(rng, (1, len(image)), log_uniform(rng, 4, 60))) * max(
        0, rng.uniform(-8, 20)
    )
    sky = rng.uniform(0.4, 1) + rng.uniform(0, 0.06) * blotches(rng, image.shape, 50)
    image += np.clip(above, 0, 1) * (sky - image)


def _paint(
    rng: Generator, image: np.ndarray, rims_px: np.ndarray, facing: np.ndarray, sunlit: np.ndarray
) -> None:
    canvas = np.zeros((len(image) * _SUPERSAMPLING,) * 2 + (2,), np.uint8)
    base, top = np.rint((rims_px + 0.5) * _SUPERSAMPLING - 0.5).astype(np.int32)
    ambient = rng.uniform(0.3, 0.9)
    cv2.fillConvexPoly(canvas, cv2.convexHull(np.vstack([base, top])), (rng.uniform(150, 255), 255))
    for face in np.flatnonzero(facing):
        after = (face + 1) % len(facing)
        corners = np.array([base[face], base[after], top[after], top[face]])
        cv2.fillConvexPoly(canvas, corners, (255 * (ambient + (1 - ambient) * sunlit[face]), 255))
    drawn = cv2.resize(canvas, image.shape, interpolation=cv2.INTER_AREA) / np.float32(255)
    surface = 1 + rng.uniform(0, 0.08) * blotches(rng, image.shape, log_uniform(rng, 2, 20))
    if rng.random() < 0.15:  # Warning stripes.
        stripes = np.arange(len(image))[:, None] // rng.uniform(6, 40) % 2
        surface *= (1 - rng.uniform(0.3, 0.8) * stripes).astype(np.float32)
    image[:] = image * (1 - drawn[..., 1]) + rng.uniform(0.1, 1) * surface * drawn[..., 0]
