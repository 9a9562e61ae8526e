"""Slabs with cracks of exactly known shape, or real photos side by side, at 1 mm per pixel.

The cracks are fractals, unlike the random walks that the detector was trained on.
"""

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from crackdet_ros.sources import image_files, read_image
from crackdet_ros.survey.centre_lines import centre_lines
from crackdet_ros.synthetic.surfaces import pavement
from uav_common.errors import InputError

MARGIN_PX = 500  # Sound surface round the cracked part.
WIDTHS_MM = (0.5, 10.0)
LENGTHS_MM = (500, 1800)
CRACKS_PER_M2 = 0.6
DARKNESS = (0.45, 0.8)
SLAB_PX = 1700
_APART_PX, _ATTEMPTS = 120, 200
_STEP_PX = 0.25


class TrueCrack(NamedTuple):
    """A crack with its branches, as samples in pixels, each standing for so much of its length."""

    points: np.ndarray
    widths_mm: np.ndarray
    lengths_mm: np.ndarray


def cracked_slabs(
    size_px: np.ndarray, is_wall: bool, rng: Generator
) -> tuple[np.ndarray, list[TrueCrack]]:
    image, cracks, taken = _slabs(size_px + 2 * MARGIN_PX, is_wall, rng), [], np.full((1, 2), -1e6)
    count = max(2, round(CRACKS_PER_M2 * size_px.prod() / 1e6))
    for width in rng.permutation(np.geomspace(*WIDTHS_MM, count)):
        for _ in range(_ATTEMPTS):
            lines = _branching(MARGIN_PX + rng.random(2) * size_px, width, rng)
            points = np.vstack([line for line, _ in lines])
            fits = ((points > MARGIN_PX) & (points < MARGIN_PX + size_px)).all()
            if fits and KDTree(taken).query(points[::4])[0].min() > _APART_PX:
                taken = np.vstack([taken, points[::4]])
                cracks.append(_sampled(lines))
                _paint(image, lines, rng.uniform(*DARKNESS), rng)
                break
    return image, cracks


def laid_photos(
    size_px: np.ndarray, folder: Path, rng: Generator
) -> tuple[np.ndarray, list[TrueCrack]]:
    """Lay `images/` in rows, in a random order, and take the cracks from `masks/`."""
    masks = {path.stem: path for path in image_files(folder / "masks")}
    image = np.full((size_px + 2 * MARGIN_PX)[::-1], 120, np.uint8)
    truth, x, y, row_height = np.zeros_like(image), 0, 0, 0
    for path in rng.permutation(np.array(image_files(folder / "images"))):
        if path.stem not in masks:
            raise InputError(f"{path} has no mask in {folder / 'masks'}")
        photo, mask = (read_image(p, cv2.IMREAD_GRAYSCALE) for p in (path, masks[path.stem]))
        if photo.shape != mask.shape:
            raise InputError(f"{masks[path.stem]} is not the size of its photo")
        photo, mask = (part[: size_px[1], : size_px[0]] for part in (photo, mask))
        if x + photo.shape[1] > size_px[0]:
            x, y, row_height = 0, y + row_height, 0
        if y + len(photo) > size_px[1]:
            break
        # Each is lit evenly, or the seams would show as lines that are in no mask.
        light = cv2.blur(photo.astype(np.float32), (101, 101)) + 1
        window = np.s_[MARGIN_PX + y :, MARGIN_PX + x :], tuple(map(slice, photo.shape))
        image[window[0]][window[1]] = np.minimum(120 * (photo / light), 255)
        truth[window[0]][window[1]] = mask > mask.max() // 2
        x, row_height = x + photo.shape[1], max(row_height, len(photo))
    return image, _cracks_in(truth)


def _slabs(size_px: np.ndarray, is_wall: bool, rng: Generator) -> np.ndarray:
    image = np.empty(size_px[::-1], np.uint8)
    level, grain = (0.62, rng.uniform(0.03, 0.06)) if is_wall else (0.42, rng.uniform(0.06, 0.11))
    xs, ys = ([0, *range(rng.integers(600, SLAB_PX), side, SLAB_PX), side] for side in size_px)
    for left, right in pairwise(xs):
        for top, bottom in pairwise(ys):
            slab = pavement(
                rng, (bottom - top, right - left), level * rng.uniform(0.93, 1.07), grain
            )
            image[top:bottom, left:right] = np.minimum(255 * slab, 255)
    if not is_wall:
        paint = image[(row := rng.integers(MARGIN_PX, size_px[1] - MARGIN_PX)) :][:120]
        paint[:] = 150 + 0.6 * np.minimum(image[row:][:120], 170)
    for view, joints in ((image.T, xs), (image, ys)):
        for at in joints[1:-1]:
            joint = view[at : at + rng.integers(3, 11)]
            joint[:] = joint * rng.uniform(0.35, 0.7)
    return image


def _branching(start: np.ndarray, width: float, rng: Generator) -> list[tuple[np.ndarray, ...]]:
    """Return each line's points and widths."""
    reach = rng.uniform(*LENGTHS_MM) * np.exp(2j * np.pi * rng.random())
    lines = [_fractal(complex(*start), reach, width, rng)]
    if rng.random() < 0.5:
        fork = lines[0][0][int(rng.uniform(0.3, 0.7) * len(lines[0][0]))]
        aside = (
            reach * rng.uniform(0.2, 0.4) * np.exp(rng.choice([-1j, 1j]) * rng.uniform(0.7, 1.3))
        )
        lines.append(_fractal(complex(*fork), aside, max(WIDTHS_MM[0], 0.7 * width), rng))
    return lines


def _fractal(
    start: complex, reach: complex, width: float, rng: Generator
) -> tuple[np.ndarray, ...]:
    """Midpoint displacement, down to pieces the size of the aggregate."""
    places, roughness = np.array([start, start + reach]), rng.uniform(0.1, 0.17)
    while abs(reach) / len(places) > 8:
        steps = np.diff(places)
        middles = places[:-1] + steps * (0.5 + 1j * rng.normal(0, roughness, len(steps)))
        places = np.insert(places, np.arange(1, len(places)), middles)
    widths = (width * np.exp(0.2 * _slow_noise(len(places), 8, rng))).clip(*WIDTHS_MM)
    return np.column_stack([places.real, places.imag]), widths


def _slow_noise(count: int, samples: float, rng: Generator) -> np.ndarray:
    return (
        gaussian_filter1d(rng.standard_normal(count), samples, mode="wrap") * (3.5 * samples) ** 0.5
    )


def _sampled(lines: list[tuple[np.ndarray, ...]], step: float = 2.0) -> TrueCrack:
    rows = []
    for points, widths in lines:
        gone = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
        at = np.arange(step / 2, gone[-1], step)
        rows.append(
            np.column_stack([np.interp(at, gone, column) for column in (*points.T, widths)])
        )
    table = np.vstack(rows)
    return TrueCrack(table[:, :2], table[:, 2], np.full(len(table), step))


def _paint(
    image: np.ndarray, lines: list[tuple[np.ndarray, ...]], darkness: float, rng: Generator
) -> None:
    """Each pixel darkens by the share of it that the crack covers."""
    points, widths, _ = _sampled(lines, _STEP_PX)
    near = np.zeros_like(image)
    outlines = [np.rint(line).astype(np.int32) for line, _ in lines]
    cv2.polylines(near, outlines, False, (1,), int(widths.max()) + 5)
    pixels = cv2.findNonZero(near).reshape(-1, 2).astype(int)
    gaps, nearest = KDTree(points).query(pixels)
    halves = widths[nearest] / 2
    cover = np.clip(0.5 + halves - gaps, 0, 1) - np.clip(0.5 - halves - gaps, 0, 1)
    dust = 1 + 0.15 * _slow_noise(len(points), 80, rng)  # It fills a crack in places.
    x, y = pixels.T
    image[y, x] = np.rint(image[y, x] * (1 - np.minimum(darkness * dust[nearest], 0.92) * cover))


def _cracks_in(mask: np.ndarray) -> list[TrueCrack]:
    from skimage.morphology import skeletonize

    radii = cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    skeleton = np.argwhere(skeletonize(mask > 0))[:, ::-1]
    nearest, families, roots = KDTree(skeleton), dict[int, list](), list[int]()
    for line, parent in centre_lines(skeleton.astype(float), 3, 12, 12):
        x, y = skeleton[nearest.query(line)[1]].T
        roots.append(len(roots) if parent is None else roots[parent])
        # Half a pixel is the mean of what even and odd widths add to twice the distance.
        families.setdefault(roots[-1], []).append((line, 2 * radii[y, x] - 0.5))
    return list(map(_sampled, families.values()))
