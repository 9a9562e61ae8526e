"""A survey against the site's true cracks."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from uav_sim.survey.site import Site

MIN_WIDTH_MM = 1.0  # Finer cracks need not be found, and are not false if they are.
MIN_LENGTH_MM = 50  # For the length error. Real masks also hold crumbs.
ON_CRACK = 0.015
FIGURES = (
    "crack_length_found",
    "crack_length_false",
    "crack_duplicates",
    "crack_width_error_mm",
    "crack_length_error",
    "crack_position_error_m",
    "area_covered",
)
_FIT_REACHES = (0.3, 0.2, 0.1, 0.05, 0.03, 0.02, 0.015)


def score_survey(survey: dict[str, Any], site: Site, drift: np.ndarray) -> dict[str, float | None]:
    """The survey is first moved onto the truth as one rigid piece, from the odometry's mean drift.

    Only the position error is taken without that move.
    """
    figures: dict[str, float | None] = dict.fromkeys(FIGURES)
    figures["area_covered"] = max((s["covered_share"] or 0 for s in survey["surfaces"]), default=0)
    truths, cracks = site.cracks(), survey["cracks"]
    if not (cracks and truths):
        return figures | {"crack_length_found": 0.0}
    true_points, true_widths, true_mm = map(np.concatenate, zip(*truths, strict=True))
    true_ids = np.repeat(np.arange(len(truths)), [len(truth.points) for truth in truths])
    points, metres, rows = _sampled(cracks)
    points, truth = site.frame.inverse().apply(points), KDTree(true_points)
    fitted = _fitted((points - drift @ site.frame.rotation)[:, :2], truth)
    gaps, nearest = truth.query(fitted)
    is_true, matched = gaps < ON_CRACK, true_ids[nearest]
    is_found, is_wide = KDTree(fitted).query(true_points)[0] < ON_CRACK, true_widths >= MIN_WIDTH_MM
    figures["crack_length_found"] = np.average(is_found[is_wide], weights=true_mm[is_wide])
    figures["crack_length_false"] = metres[~is_true].sum() / metres.sum()
    if not is_true.any():
        return figures
    misses = points - np.column_stack([true_points[nearest], 0 * gaps])
    figures["crack_position_error_m"] = np.percentile(np.linalg.norm(misses[is_true], axis=1), 95)

    width_errors = []
    for row, crack in enumerate(cracks):
        if is_true[rows == row].mean() > 0.5:
            true = np.median(true_widths[nearest[is_true & (rows == row)]])
            if crack["width_mm"] or true >= MIN_WIDTH_MM:  # Then "below resolution" counts as 0.
                width_errors.append(abs((crack["width_mm"] or {"median": 0})["median"] - true))
    figures["crack_width_error_mm"] = np.median(width_errors) if width_errors else None

    # A crack with its branches is one. If it comes in pieces, all but one are duplicates, and the
    # longest is taken for its length.
    families, lengths, subjects = _families(cracks)[rows], np.zeros(len(truths)), list[int]()
    for family in np.unique(families):
        if is_true[own := families == family].mean() > 0.5:
            parts = np.bincount(matched[own], metres[own], len(truths))
            lengths, subjects = np.maximum(lengths, parts), [*subjects, int(parts.argmax())]
    figures["crack_duplicates"] = (len(subjects) - len(set(subjects))) / len(np.unique(families))
    length_errors = [
        abs(1000 * length / one.lengths_mm.sum() - 1)
        for length, one in zip(lengths, truths, strict=True)
        if np.median(one.widths_mm) >= MIN_WIDTH_MM and one.lengths_mm.sum() >= MIN_LENGTH_MM
    ]
    figures["crack_length_error"] = np.median(length_errors) if length_errors else None
    return figures


def _sampled(cracks: list[dict[str, Any]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return points at most 4 mm apart, the length that each stands for, and its crack's row."""
    tables = []
    for row, crack in enumerate(cracks):
        line = np.array(crack["points_m"])
        gone = np.append(0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum())
        at = np.linspace(0, gone[-1], int(gone[-1] / 0.004) + 2)
        axes = [np.interp(at, gone, axis) for axis in line.T]
        tables.append(np.column_stack([*axes, 0 * at + crack["length_m"] / len(at), 0 * at + row]))
    table = np.vstack(tables)
    return table[:, :3], table[:, 3], table[:, 4].astype(int)


def _families(cracks: list[dict[str, Any]]) -> np.ndarray:
    trunks: dict[int, int] = {}
    for crack in cracks:
        trunks[crack["id"]] = trunks.get(crack["branch_of"], crack["id"])
    return np.array(list(trunks.values()))


def _fitted(points: np.ndarray, truth: KDTree) -> np.ndarray:
    """Iterative closest points, with no change of scale."""
    places, stride = points @ np.array([1, 1j]), 1 + len(points) // 2000
    for reach in np.repeat(_FIT_REACHES, 8):
        some = places[::stride]
        gaps, nearest = truth.query(np.column_stack([some.real, some.imag]))
        if (gaps < reach).sum() > 2:
            ours, theirs = some[gaps < reach], truth.data[nearest[gaps < reach]] @ np.array([1, 1j])
            turn = np.exp(1j * np.angle(np.vdot(ours - ours.mean(), theirs - theirs.mean())))
            places = (places - ours.mean()) * turn + theirs.mean()
    return np.column_stack([places.real, places.imag])
