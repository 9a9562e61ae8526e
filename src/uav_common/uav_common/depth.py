"""Depth images' units and noise."""

from typing import TypeVar

import numpy as np

_SIGMA, _SIGMA_PER_M2 = 0.002, 0.003  # A stereo camera's error grows with z squared.
Depth = TypeVar("Depth", float, np.ndarray)


def pixel_sigma(z: Depth) -> Depth:
    return _SIGMA + _SIGMA_PER_M2 * z * z


def in_metres(raw: np.ndarray) -> np.ndarray:
    """Return floats, with 0 for every kind of hole (REP 118)."""
    metres = raw * (0.001 if raw.dtype.kind == "u" else 1.0)
    return np.where(np.isfinite(metres) & (metres > 0), metres, 0.0)
