"""What light and a moving camera do to a scene. Scenes are float32 grey levels, 0 to 1."""

import cv2
import numpy as np
from numpy.random import Generator

from crackdet_ros.synthetic.surfaces import blotches, log_uniform

READ_NOISE_ELECTRONS = 3.0


def add_shadows_and_glare(rng: Generator, image: np.ndarray) -> None:
    side = len(image)
    if rng.random() < 0.3:
        shadow = np.zeros_like(image)
        centre, reach = rng.uniform(0, side, 2), log_uniform(rng, 8, side)
        if rng.random() < 0.5:  # The aircraft's own, which is a cross too.
            arms = reach * np.exp(1j * (rng.uniform(0, np.pi) + np.pi / 2 * np.arange(4)))
            for tip in (centre + np.column_stack([arms.real, arms.imag])).astype(int).tolist():
                cv2.line(shadow, centre.astype(int).tolist(), tip, (1,), int(reach / 8) + 1)
                cv2.circle(shadow, tip, int(reach / 2), (0.35,), -1)
            cv2.circle(shadow, centre.astype(int).tolist(), int(reach / 3), (1,), -1)
        else:
            corners = centre + rng.normal(0, 2 * reach, (3, 2))
            cv2.fillConvexPoly(shadow, corners.astype(np.int32), (1,))
        image *= 1 - rng.uniform(0.2, 0.7) * cv2.blur(shadow, (int(rng.integers(2, 9)),) * 2)
    if rng.random() < 0.15:
        glare = np.maximum(blotches(rng, image.shape, side * rng.uniform(0.2, 0.6)), 0)
        image += rng.uniform(0.1, 0.5) * glare


def smeared(image: np.ndarray, turn: float, shift_px: np.ndarray, samples: int = 5) -> np.ndarray:
    """Average over an exposure in which the view turns about its middle and shifts."""
    size, total = image.shape[::-1], np.zeros_like(image)
    middle = (np.array(size) - 1) / 2
    for share in (np.arange(samples) + 0.5) / samples - 0.5:
        warp = cv2.getRotationMatrix2D(middle.tolist(), np.degrees(share * turn), 1)
        warp[:, 2] += share * shift_px
        total += cv2.warpAffine(image, warp, size, borderMode=cv2.BORDER_REPLICATE)
    return total / samples


def sensed(rng: Generator, image: np.ndarray, white_electrons: float) -> np.ndarray:
    """Return 8 bits, with the shot noise of a pixel that holds so many electrons at white."""
    variance = (
        np.maximum(image, 0) / white_electrons + (READ_NOISE_ELECTRONS / white_electrons) ** 2
    )
    noisy = image + np.sqrt(variance) * rng.standard_normal(image.shape, np.float32)
    return np.clip(noisy * 255 + 0.5, 0, 255).astype(np.uint8)


def flight_frame(rng: Generator, image: np.ndarray) -> np.ndarray:
    """Return what a drone's camera might deliver, from glaring noon to 1% of daylight."""
    if rng.random() < 0.3:
        image = smeared(image, rng.normal(0, 0.06), rng.normal(0, 3, 2), 3)
    if rng.random() < 0.5:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 0.9))
    if rng.random() < 0.25:  # Haze, or a camera's tone curve, washes the ink out.
        image = image + rng.uniform(0, 0.6) * (1 - image)
    light = log_uniform(rng, 0.01, 0.5) if rng.random() < 0.3 else rng.uniform(0.6, 1.5)
    return sensed(rng, image * light, log_uniform(rng, 2500 if light > 0.03 else 5000, 40_000))
