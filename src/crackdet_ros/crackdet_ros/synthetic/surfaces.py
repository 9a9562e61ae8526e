"""Pavement and the things on it that are not cracks. Images are float32 grey levels, 0 to 1."""

import cv2
import numpy as np
from numpy.random import Generator


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def blotches(rng: Generator, shape: tuple[int, ...], size_px: float) -> np.ndarray:
    """Return noise of about unit variance whose features are `size_px` across."""
    height, width = shape
    coarse_shape = (int(height / size_px) + 3, int(width / size_px) + 3)
    coarse = rng.standard_normal(coarse_shape, np.float32)
    return cv2.resize(coarse, None, fx=size_px, fy=size_px, interpolation=cv2.INTER_CUBIC)[
        :height, :width
    ]


def pavement(rng: Generator, shape: tuple[int, ...], level: float, grain: float) -> np.ndarray:
    """Return asphalt or concrete: aggregate of relative contrast `grain` under broad stains."""
    stone_px = rng.uniform(1.0, 3.0)
    texture = grain * blotches(rng, shape, stone_px)
    texture += grain * rng.uniform(0, 0.5) * blotches(rng, shape, stone_px * 2.5)
    specks = blotches(rng, shape, stone_px * 1.5)
    texture += grain * rng.uniform(0, 5) * np.maximum(specks - 1.9, 0)
    texture += grain * rng.uniform(0, 4) * np.minimum(specks + 1.9, 0)
    texture += rng.uniform(0, 0.03) * blotches(rng, shape, 16)
    texture += rng.uniform(0, 0.07) * blotches(rng, shape, 70)
    return level * np.exp(texture)


def add_straight_mark(rng: Generator, image: np.ndarray) -> None:
    """Add a joint, a set of grooves, a painted line or a shadow's edge, in place."""
    height, width = image.shape
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.6 else rng.integers(4) * np.pi / 2
    xs = (np.arange(width) - rng.uniform(0, width)) * np.cos(angle)
    ys = (np.arange(height) - rng.uniform(0, height)) * np.sin(angle)
    across = xs.astype(np.float32) + ys.astype(np.float32)[:, None]
    wear = np.clip(1 + rng.uniform(0, 0.4) * blotches(rng, image.shape, rng.uniform(2, 12)), 0, 1.3)
    kind = rng.choice(["joint", "grooves", "paint", "shadow"], p=[0.45, 0.1, 0.25, 0.2])
    if kind == "shadow":
        across += rng.uniform(0, 12) * blotches(rng, image.shape, 50)
        image *= 1 - rng.uniform(0.1, 0.6) * np.clip(across / rng.uniform(1, 8), 0, 1)
    elif kind == "paint":
        cover = np.clip(log_uniform(rng, 2, 25) - np.abs(across), 0, 1) * np.minimum(wear, 1)
        image += cover * rng.uniform(0.2, 0.9) * (0.9 - image)
    else:
        if kind == "grooves":
            spacing = rng.uniform(6, 40)
            across = across % spacing - spacing / 2
        half_width = log_uniform(rng, 0.6, 4 if kind == "joint" else 1.5)
        cover = np.clip(half_width + 0.5 - np.abs(across), 0, 1) * wear
        image *= 1 - log_uniform(rng, 0.1, 0.7) * cover


def photograph(rng: Generator, image: np.ndarray) -> np.ndarray:
    """Return what a camera might store: defocus, exposure, noise, 8 bits and JPEG."""
    if rng.random() < 0.6:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 1.0))
    image = image * min(log_uniform(rng, 0.6, 1.4), 0.85 / float(image.mean() + 1e-3))
    image += log_uniform(rng, 0.001, 0.014) * rng.standard_normal(image.shape, np.float32)
    grey = np.clip(image * 255 + 0.5, 0, 255).astype(np.uint8)
    if rng.random() < 0.5:
        _, jpeg = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 96))])
        grey = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    return grey
