"""A pillar's axis, from the depth of its front.

Seen from above, the pillar is a circle or a square that touches the two rays along its outline.
That fixes it but for its distance, which the depth gives. Of the circle and the squares at every
angle, the one that matches the depth best is taken. Plan positions are complex numbers here.
"""

from typing import NamedTuple

import numpy as np

from uav_common.depth import pixel_sigma

MIN_POINTS = 12
_MAX_HALF_ANGLE = 1.3  # Anything that fills more of the view surrounds the camera.
_BINS = 24
_SQUARE_TURNS = np.exp(1j * np.radians(np.arange(0, 90, 2.5)))[:, None]


class Section(NamedTuple):
    centre: complex  # From the camera, east and north.
    width: float
    sigma: float  # Along the line of sight.


def fit_section(offsets: np.ndarray, toward: complex, half_angle: float) -> Section | None:
    """Take points from the camera, in a band across a box of this bearing and half width."""
    plan = offsets @ np.array([1, 1j, 0]) / toward * abs(toward)
    ranges, bearings = np.abs(plan), np.angle(plan)
    middle = ranges[np.abs(bearings) <= 0.6 * half_angle]
    if len(middle) < MIN_POINTS / 3:
        return None
    front = float(np.median(middle))
    noise = pixel_sigma(front)
    near = np.abs(ranges - front * (1 + 0.4 * half_angle)) < 1.6 * half_angle * front + 3 * noise
    order = np.argsort(bearings[near])
    ranges, bearings = ranges[near][order], bearings[near][order]
    if len(ranges) < MIN_POINTS or bearings[-1] - bearings[0] < 0.5 * half_angle:
        return None

    # The outline lies between the last point on the pillar and the next one past it.
    others = np.angle(plan[~near])
    edges = []
    for last, sign in ((bearings[0], -1), (bearings[-1], 1)):
        gaps = sign * (others - last)
        edges.append(last + sign * min(gaps[gaps > 0].min(initial=np.inf), 0.1 * half_angle) / 2)
    bearing, half = (edges[0] + edges[1]) / 2, (edges[1] - edges[0]) / 2
    if not 0 < half < _MAX_HALF_ANGLE:
        return None
    bins = min(_BINS, len(ranges) // 3)
    rays = np.exp(1j * (_bin_means(bearings, bins) - bearing))
    ranges = _bin_means(ranges, bins)

    centres, fronts = _unit_sections(rays, half)
    scales = fronts @ ranges / (fronts**2).sum(axis=1)
    misfits = np.sqrt(((scales[:, None] * fronts - ranges) ** 2).mean(axis=1))
    best = misfits.argmin()
    centre = centres[best] * scales[best] * np.exp(1j * bearing) * toward / abs(toward)
    sigma = np.sqrt(misfits[best] ** 2 + (noise / 5) ** 2 + (0.02 * scales[best]) ** 2)
    return Section(complex(centre), float(2 * scales[best]), float(sigma))


def _bin_means(values: np.ndarray, bins: int) -> np.ndarray:
    starts = np.arange(bins) * len(values) // bins
    return np.add.reduceat(values, starts) / np.diff(starts, append=len(values))


def _unit_sections(rays: np.ndarray, half: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each shape's centre and its range along each ray, for a half width of 1."""
    distance = 1 / np.sin(half)
    circle = distance * rays.real - np.sqrt(np.maximum(1 - (distance * rays.imag) ** 2, 0))

    # A square lies as far from each outline ray as it reaches along that ray's normal.
    normals = np.array([1j * np.exp(-1j * half), -1j * np.exp(1j * half)]) / _SQUARE_TURNS
    right, left = (np.abs(normals.real) + np.abs(normals.imag)).T
    centres = (right + left) / (2 * np.sin(half)) + 1j * (right - left) / (2 * np.cos(half))
    # A ray is inside once it has crossed both pairs of sides.
    entries = []
    for axis in (_SQUARE_TURNS, 1j * _SQUARE_TURNS):
        centre, ray = (centres[:, None] / axis).real, (rays / axis).real
        entries.append((centre * np.copysign(1, ray) - 1) / np.maximum(np.abs(ray), 1e-9))
    return np.append(distance, centres), np.vstack([circle, np.maximum(*entries)])
