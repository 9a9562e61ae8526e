"""Cracks as jagged, branching paths, and how they darken a surface."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from crackdet_ros.synthetic.surfaces import blotches, log_uniform

_SUPERSAMPLING = 2


@dataclass(frozen=True)
class CrackPath:
    points_px: np.ndarray  # In order along the centre line.
    width_px: float


def grow_crack(
    rng: Generator, start_px: np.ndarray, heading: float, length_px: int, width_px: float
) -> list[CrackPath]:
    """Return a crack and its branches."""
    # A crack wanders at every scale: round single stones, round weak patches, and overall.
    headings, roughness = np.full(length_px, heading), rng.uniform(0.55, 1)
    for scale_px, spread in ((1.5, 0.65), (6, 0.45), (30, 0.4)):
        noise = gaussian_filter1d(rng.standard_normal(length_px), scale_px, mode="wrap")
        headings += noise * np.sqrt(3.5 * scale_px) * spread * roughness * rng.uniform(0.4, 1)
    points = start_px + np.cumsum(np.column_stack([np.cos(headings), np.sin(headings)]), axis=0)
    paths = [CrackPath(points, width_px)]
    if length_px > 100:
        for fork in rng.integers(length_px, size=rng.poisson(length_px / 450)):
            turn = rng.choice([-1, 1]) * rng.uniform(0.5, 1.5)
            branch_px = int(rng.integers(25, length_px // 2))
            branch_width = max(0.7, width_px * rng.uniform(0.5, 1))
            paths += grow_crack(rng, points[fork], heading + turn, branch_px, branch_width)
    return paths


def add_crack(rng: Generator, image: np.ndarray, paths: list[CrackPath], darkness: float) -> None:
    """Darken the image along the paths, in place, with uneven width and depth."""
    height, width = image.shape
    canvas = np.zeros((height * _SUPERSAMPLING, width * _SUPERSAMPLING), np.uint8)
    for path in paths:
        points = np.rint((path.points_px + 0.5) * _SUPERSAMPLING - 0.5).astype(np.int32)
        for start in range(0, len(points), 6):
            thickness = max(1, round(path.width_px * _SUPERSAMPLING * rng.lognormal(-0.2, 0.3)))
            cv2.polylines(canvas, [points[start : start + 7]], False, (255,), thickness)
    cover = cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA) / np.float32(255)
    # Dust fills a crack in places, and its edges are often stained or bleached.
    depth = 1 + rng.uniform(0.1, 0.45) * blotches(rng, image.shape, log_uniform(rng, 2, 14))
    image *= 1 - np.clip(darkness * depth, 0, 0.92) * cover
    image *= 1 + darkness * rng.uniform(-0.5, 0.3) * cv2.GaussianBlur(cover, (0, 0), 3)
