"""The dark line inside each box."""

import numpy as np
from scipy.ndimage import map_coordinates, minimum_filter1d

from uav_common.boxes import Boxes

_ALONG = np.linspace(-0.5, 0.5, 24)
_ACROSS = np.arange(-9, 10)  # In pixels, or more for a wide crack.
_STRAY_COST = 0.12  # At the edge of the search, as a share of brightness. The network saw more.
_WIDE_PX = 12


def sample(grey: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return the brightness at places given as x + iy."""
    return map_coordinates(grey, [places.imag, places.real], np.float32, order=1, mode="nearest")


def ridge_points(grey: np.ndarray, boxes: Boxes) -> np.ndarray:
    """Return, for each box, the darkest unbroken path from one end to the other, as x + iy."""
    along, (lengths, widths) = np.exp(1j * boxes.angles)[:, None, None], boxes.sizes_px.T
    scales = np.maximum(widths / _WIDE_PX, 1)[:, None, None]
    offsets = lengths[:, None, None] * _ALONG[:, None] + 1j * scales * _ACROSS
    places = (boxes.centres_px @ np.array([1, 1j]))[:, None, None] + along * offsets
    brightness = sample(grey, places) + 1
    # Smoothed across by the crack's own width, the darkest place is its middle.
    spreads = np.maximum((widths - 3) / 4, 0.7)[:, None, None] / scales
    kernels = np.exp(-0.5 * ((_ACROSS[:, None] - _ACROSS) / spreads) ** 2)
    costs = brightness @ (kernels / kernels.sum(axis=1, keepdims=True))
    costs /= brightness.mean(axis=(1, 2), keepdims=True)
    costs += _STRAY_COST * (_ACROSS / _ACROSS[-1]) ** 2
    # The best path through a place is the best way to it from each end.
    through = _cheapest_ways(costs) + _cheapest_ways(costs[:, ::-1])[:, ::-1] - costs
    return np.take_along_axis(places, through.argmin(axis=2)[..., None], axis=2)[..., 0]


def _cheapest_ways(costs: np.ndarray) -> np.ndarray:
    totals = costs.copy()
    for step in range(1, costs.shape[1]):
        totals[:, step] += minimum_filter1d(totals[:, step - 1], 3, axis=1)
    return totals
