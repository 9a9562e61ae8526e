"""Points on cracks, each with the votes and widths of every photo that shows its place."""

import numpy as np
from scipy.spatial import KDTree

from crackdet_ros.survey.patches import Patch, as_rows

SLOTS = 8  # Further sightings are counted, and add nothing to a median.
MANY_VIEWS, MIN_SHARE = 3, 0.3
SUN_WIDTH = 0.0093  # Radians. Under it no shadow is narrower, and none has sharper edges.
MARK = np.dtype(
    [
        ("place", np.complex64),
        ("height", np.float32),
        ("grain", np.float32),
        ("score", np.float32),  # Summed over its sightings.
        ("soft", np.int32),  # Sightings that could be of a shadow.
        ("views", np.int32),
        ("sightings", np.int32),
        ("widths_mm", np.float16, SLOTS),
        ("photos", np.int32, SLOTS),
    ]
)


def first_sightings(patch: Patch, rows: np.ndarray) -> np.ndarray:
    """Take a shot's marks."""
    marks, framing, (widths_px, softness_px, scores) = (
        np.zeros(len(rows), MARK),
        patch.framing,
        rows.T[2:],
    )
    marks["place"], marks["score"], marks["grain"] = (
        patch.places_of(rows[:, :2]),
        scores,
        framing.grain,
    )
    penumbra_px = SUN_WIDTH * framing.camera.focal_px
    marks["soft"] = (widths_px > 0.7 * penumbra_px) & (softness_px > 0.25 * penumbra_px)
    marks["views"] = marks["sightings"] = 1
    marks["widths_mm"], marks["photos"] = np.nan, -1
    marks["widths_mm"][:, 0] = 1000 * widths_px * framing.metres_per_px
    marks["photos"][:, 0] = patch.number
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
    marks["soft"][rows] += news["soft"][nearest]
    marks["grain"][rows] = np.minimum(marks["grain"][rows], news["grain"][nearest])
    marks["sightings"][rows] += 1
    has_room = slots < SLOTS
    for column in ("widths_mm", "photos"):
        marks[column][rows[has_room], slots[has_room]] = news[column][nearest[has_room], 0]
    return KDTree(old[rows]).query(new, distance_upper_bound=reach)[0] < reach


def sightings_near(marks: np.ndarray, places: np.ndarray, reach: float) -> np.ndarray:
    _, rows = KDTree(as_rows(marks["place"])).query(as_rows(places), distance_upper_bound=reach)
    return np.append(marks["sightings"], np.int32(0))[rows]


def confirmed(marks: np.ndarray) -> np.ndarray:
    """What moves is seen at each place once. The aircraft's shadow can linger for twice."""
    sightings, views = marks["sightings"], marks["views"]
    is_borne_out = (views < MANY_VIEWS) | ((sightings > 1) & (sightings >= MIN_SHARE * views))
    stays = (sightings >= MANY_VIEWS) & (2 * sightings > views)
    return marks[np.where(2 * marks["soft"] >= sightings, stays, is_borne_out)]
