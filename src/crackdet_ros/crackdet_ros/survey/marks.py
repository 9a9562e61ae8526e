"""Points on cracks, each with the votes and widths of every photo that shows its place."""

import numpy as np
from scipy.spatial import KDTree

from crackdet_ros.survey.patches import as_rows

SLOTS = 8  # Further sightings are counted, and add nothing to a median.
MANY_VIEWS, MIN_SHARE = 3, 0.3
MARK = np.dtype(
    [
        ("place", np.complex64),
        ("height", np.float32),
        ("grain", np.float32),
        ("score", np.float32),  # Summed over its sightings.
        ("views", np.int32),
        ("sightings", np.int32),
        ("widths_mm", np.float16, SLOTS),
        ("photos", np.int32, SLOTS),
    ]
)


def first_sightings(
    photo: int, places: np.ndarray, widths_mm: np.ndarray, scores: np.ndarray, grain: float
) -> np.ndarray:
    marks = np.zeros(len(places), MARK)
    marks["place"], marks["score"], marks["grain"] = places, scores, grain
    marks["views"] = marks["sightings"] = 1
    marks["widths_mm"], marks["photos"] = np.nan, -1
    marks["widths_mm"][:, 0], marks["photos"][:, 0] = widths_mm, photo
    return marks


def vote(
    marks: np.ndarray, in_view: np.ndarray, news: np.ndarray, places: np.ndarray, reach: float
) -> np.ndarray:
    """Add a later photo's marks, which are at `places`. Return which of those were known."""
    old, new = as_rows(marks["place"]), as_rows(places)
    gaps, nearest = KDTree(new).query(old, distance_upper_bound=reach)
    marks["views"] += in_view | (gaps < reach)
    rows = np.flatnonzero(gaps < reach)
    if not len(rows):
        return np.zeros(len(news), bool)
    nearest, slots = nearest[rows], marks["sightings"][rows]
    marks["place"][rows] += (places[nearest] - marks["place"][rows]) / (slots + 1)
    marks["score"][rows] += news["score"][nearest]
    marks["sightings"][rows] += 1
    has_room = slots < SLOTS
    for column in ("widths_mm", "photos"):
        marks[column][rows[has_room], slots[has_room]] = news[column][nearest[has_room], 0]
    return KDTree(old[rows]).query(new, distance_upper_bound=reach)[0] < reach


def confirmed(marks: np.ndarray) -> np.ndarray:
    """What moves, such as a shadow, is seen at each place once."""
    sightings, views = marks["sightings"], marks["views"]
    return marks[(views < MANY_VIEWS) | ((sightings > 1) & (sightings >= MIN_SHARE * views))]
