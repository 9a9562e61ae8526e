"""Lanes that cover a polygon, joined by ways that stay over it. Places are x + iy."""

from itertools import pairwise

import numpy as np
import shapely
from scipy.sparse.csgraph import dijkstra
from shapely import affinity

from uav_common.errors import InputError

MAX_LANES = 300


def longest_way(outline: shapely.Polygon) -> float:
    """The direction of lanes that needs the fewest turns."""
    sides = np.diff(_places(outline.minimum_rotated_rectangle))
    return float(np.angle(max(sides, key=abs)))


def lawnmower(
    outline: shapely.Polygon, direction: float, spacing: float, start: complex
) -> np.ndarray:
    """Return the corners of a path from near `start`. It strays half a spacing at most."""
    turn = np.exp(1j * direction)
    outline = affinity.rotate(outline, -direction, (0, 0), use_radians=True)
    lanes, path = _lanes(outline, spacing), [start / turn]
    room = outline.buffer(0.51 * spacing, join_style=2)
    # From an outer lane, and then always to the nearest end, it finishes one arm before the next.
    ends = [np.flatnonzero(np.isin(lanes.imag, [lanes.imag.min(), lanes.imag.max()]))]
    while len(lanes):
        choices = ends.pop() if ends else np.arange(lanes.size)
        row, end = divmod(choices[np.abs(lanes.flat[choices] - path[-1]).argmin()], 2)
        path += _way_round(room, path[-1], lanes[row, end]) if len(path) > 1 else []
        path += [lanes[row, end], lanes[row, 1 - end]]
        lanes = np.delete(lanes, row, axis=0)
    return np.array(path[1:]) * turn


def _lanes(outline: shapely.Polygon, spacing: float) -> np.ndarray:
    """Each runs the whole length of a piece of the polygon's strip, along x."""
    left, bottom, right, top = outline.bounds
    count, lanes = int(np.ceil((top - bottom) / spacing - 1e-6)), []
    for low, high in pairwise(np.linspace(bottom, top, min(count, MAX_LANES + 1) + 1)):
        for piece in shapely.get_parts(outline & shapely.box(left, low, right, high)):
            if piece.area:
                lanes.append(np.array(piece.bounds[::2]) + 1j * (low + high) / 2)
    if len(lanes) > MAX_LANES:
        raise InputError(f"the area needs over {MAX_LANES} lanes; split it, or ask for less detail")
    return np.array(lanes)


def _way_round(room: shapely.Polygon, start: complex, end: complex) -> list[complex]:
    """The corners to turn at. A notch in the polygon may be there because of what stands in it."""
    if room.covers(shapely.LineString([(start.real, start.imag), (end.real, end.imag)])):
        return []
    places = np.concatenate([[start, end], _places(room)])
    pairs = np.stack(np.meshgrid(places, places), axis=-1)
    lines = shapely.linestrings(np.stack([pairs.real, pairs.imag], axis=-1))
    shapely.prepare(slack := room.buffer(1e-6, join_style=2))
    lengths = np.abs(np.diff(pairs)[..., 0]) * shapely.covers(slack, lines)
    _, toward_end = dijkstra(lengths, indices=1, return_predecessors=True)
    corners, at = list[complex](), toward_end[0]
    while at > 1:
        corners, at = [*corners, places[at]], toward_end[at]
    return corners


def _places(shape: shapely.Geometry) -> np.ndarray:
    return shapely.get_coordinates(shape) @ np.array([1, 1j])
