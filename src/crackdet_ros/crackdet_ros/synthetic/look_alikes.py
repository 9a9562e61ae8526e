"""What is taken for a crack on roads and concrete: joints, grooves, paint, streaks and pores."""

import cv2
import numpy as np
from numpy.random import Generator

from crackdet_ros.synthetic.surfaces import add_straight_mark, blotches, log_uniform


def add_look_alikes(rng: Generator, image: np.ndarray, amount: float, paint: bool = True) -> None:
    """Add some, in place. They share a direction. Leave out `paint` if it would hide a label."""
    angle = rng.uniform(0, np.pi) if rng.random() < 0.6 else rng.normal(0, 0.04)
    kinds = (_add_joint, _add_joint, _add_joint, _add_streaks, _add_streaks, _add_pores, _add_paint)
    for kind in rng.integers(len(kinds) - (not paint), size=rng.poisson(amount)):
        kinds[kind](rng, image, angle + np.pi / 2 * (rng.random() < 0.25))
    if paint and rng.random() < 0.15 * amount:
        add_straight_mark(rng, image)


def _line_axes(rng: Generator, side: int, angle: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each pixel's index along, and distance across, a line through a random point."""
    x, y = (np.arange(side) - rng.uniform(0.05, 0.95, (2, 1)) * side).astype(np.float32)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    return (x * cos + y[:, None] * sin + 1.5 * side).astype(np.intp), y[:, None] * cos - x * sin


def _wobble(rng: Generator, side: int, size_px: float) -> np.ndarray:
    return blotches(rng, (1, 3 * side), size_px)[0]


def _add_joint(rng: Generator, image: np.ndarray, angle: float) -> None:
    """Straight at heart, though its edges chip and its filling comes and goes."""
    side = len(image)
    along, across = _line_axes(rng, side, angle)
    half_width, ragged = log_uniform(rng, 0.3, 5), rng.uniform(0, 0.65)
    left, right = (
        half_width * np.exp(ragged * _wobble(rng, side, log_uniform(rng, 2, 14))) for _ in range(2)
    )
    across += (rng.uniform(0, 0.45) * _wobble(rng, side, 45))[along]
    cover = np.clip(np.minimum(left[along] + across, right[along] - across) + 0.5, 0, 1)
    depth = 1 + rng.uniform(0, 0.6) * _wobble(rng, side, log_uniform(rng, 3, 50))
    depth = np.clip(depth * log_uniform(rng, 0.08, 0.85), 0, 0.9)
    if rng.random() < 0.4:
        cover *= np.clip(1 + 0.4 * blotches(rng, image.shape, rng.uniform(1.5, 4)), 0, 1.1)
    image *= 1 - depth[along] * cover
    beside = np.exp(-np.abs(across - rng.normal(0, 2 * half_width)) / log_uniform(rng, 1.5, 12))
    image *= 1 + rng.normal(0, 0.1) * beside + rng.normal(0, 0.04) * np.clip(across, -1, 1)


def _add_paint(rng: Generator, image: np.ndarray, angle: float) -> None:
    """A marking or a patch, with a frayed edge and often a dark rim of dirt or bitumen."""
    _, across = _line_axes(rng, len(image), angle)
    outside = np.abs(across) - log_uniform(rng, 4, 45)
    outside += rng.uniform(0, 1.6) * blotches(rng, image.shape, rng.uniform(2, 9))
    rim = np.clip(rng.uniform(0, 7) - outside, 0, 1)
    image *= 1 - max(0, rng.uniform(-0.2, 0.45)) * rim
    worn = np.clip(2 * blotches(rng, image.shape, rng.uniform(1.5, 6)) + rng.uniform(0, 7), 0, 1)
    level = rng.uniform(0.7, 1.1) if rng.random() < 0.75 else image.mean() * rng.uniform(0.5, 0.9)
    image += np.clip(-outside, 0, 1) * worn * (level - image)


def _add_streaks(rng: Generator, image: np.ndarray, angle: float) -> None:
    """The grain of formwork, a brushed or tined surface, or runs of dirty water."""
    side = len(image)
    along, across = _line_axes(rng, side, angle)
    width_px, length_px = log_uniform(rng, 1.3, 12), log_uniform(rng, 15, 200)
    across += (rng.uniform(0, 0.35) * width_px * _wobble(rng, side, 35))[along]
    noise = rng.standard_normal((64, 256), np.float32)
    columns, rows = across / width_px + 128, along.astype(np.float32) / length_px
    streaks = cv2.remap(noise, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    if width_px > 4 and rng.random() < 0.5:
        streaks = np.clip(5 * (streaks - 0.5), -1, 1)  # Dried runs have sharp edges.
    image *= 1 - log_uniform(rng, 0.015, 0.13) * streaks


def _add_pores(rng: Generator, image: np.ndarray, _: float) -> None:
    """Air holes, grit and stains."""
    size_px = log_uniform(rng, 3, 30)
    shapes = blotches(rng, image.shape, size_px) + 0.45 * blotches(rng, image.shape, size_px / 2.5)
    cover = np.clip(4 * (shapes - rng.uniform(1.2, 2.6)), 0, 1)
    image *= 1 - log_uniform(rng, 0.08, 0.75) * cover
