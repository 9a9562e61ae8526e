"""A crack's width along its centre line, from the brightness across it."""

from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.special import ndtr

from crackdet_ros.survey.ridges import sample

BLUR_SIGMA_PX = 0.7  # Of a sharp lens, the pixels and the sampling together.
_BLACKEST = 0.9  # No crack takes more of the light than this, so its darkness needs some width.
_SHARES = np.linspace(-1, 1, 49)
_SMALLEST_REACH_PX, _REACH_WIDTHS = 10, 2
_SMOOTHED_POINTS = 5  # A stone or a stain beside the crack spoils single profiles.
_SURFACE_FROM, _DIP_WITHIN = 0.55, 0.3  # As shares of the reach.
_ALONG_PX = np.array([-1, 0, 1])[:, None, None]


def widths_along(
    grey: np.ndarray, line: np.ndarray, guesses: np.ndarray, smear: complex
) -> np.ndarray:
    """Take a line as x + iy and rough widths. Return pixels, with 0 where nothing is darker."""
    along = np.exp(1j * np.angle(np.gradient(gaussian_filter1d(line, 0.8, mode="nearest"))))
    # Only motion across the crack widens it. An even smear has the variance of its length² / 12.
    blurs = np.hypot(BLUR_SIGMA_PX, (smear / along).imag / 12**0.5)
    # The surface on each side must be in reach, so the first pass sets the second one's.
    for _ in range(2):
        reaches = np.maximum(_REACH_WIDTHS * guesses, _SMALLEST_REACH_PX)[:, None]
        places = line[:, None] + along[:, None] * (1j * reaches * _SHARES + _ALONG_PX)
        steps = reaches[:, 0] * (_SHARES[1] - _SHARES[0])
        at_half_depth, darkness = _measured(sample(grey, places).mean(axis=0) + 1)
        seen, (looks, truths) = steps * at_half_depth / blurs, _blurred_stripes()
        sharpened = blurs * np.where(seen < looks[-1], np.interp(seen, looks, truths), seen)
        widths = np.maximum(sharpened, steps * darkness / _BLACKEST)
        guesses = median_filter(widths, _SMOOTHED_POINTS, mode="reflect")
    return guesses


@cache
def _blurred_stripes() -> tuple[list[float], np.ndarray]:
    """Return how wide some even stripes look at half depth, and their true widths, in sigmas."""
    widths, places = np.linspace(0.01, 8, 40), np.linspace(6, 0, 200)
    edges = widths[:, None] / 2
    dips = ndtr(places + edges) - ndtr(places - edges)
    looks = [2 * np.interp(dip[-1] / 2, dip, places) for dip in dips]
    return looks, widths


def _measured(profiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each dip's width at half its depth and its summed darkness, both in samples."""
    left, right = (
        np.median(profiles[:, side * _SHARES > _SURFACE_FROM], axis=1, keepdims=True)
        for side in (-1, 1)
    )
    surface = left + (right - left) * np.clip(0.5 + _SHARES, 0, 1)  # A shadow's edge may cross it.
    dips = 1 - profiles / surface
    darkest = np.where(np.abs(_SHARES) < _DIP_WITHIN, dips, -np.inf).argmax(axis=1)[:, None]
    half = np.maximum(np.take_along_axis(dips, darkest, axis=1), 1e-6) / 2
    outside = np.cumsum(dips < half, axis=1)
    inside = (outside == np.take_along_axis(outside, darkest, axis=1)) & (dips >= half)
    # Samples at its edges count in part.
    near = inside | np.roll(inside, 1, axis=1) | np.roll(inside, -1, axis=1)
    slopes = np.abs(np.gradient(dips, axis=1)) + 1e-6
    parts = np.clip(0.5 + (dips - half) / slopes, 0, 1)
    return (parts * near).sum(axis=1), (dips.clip(0) * near).sum(axis=1)
