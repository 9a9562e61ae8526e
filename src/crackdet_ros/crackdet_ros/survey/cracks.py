"""A survey's cracks, in metres."""

from dataclasses import dataclass

import numpy as np

from crackdet_ros.survey.centre_lines import length_of
from crackdet_ros.survey.scale import Scale, WidthClasses
from crackdet_ros.survey.tracing import Trace

BELOW_RESOLUTION = "below resolution"
FINEST_PX = 0.9  # Any finer, a crack only gets paler, so its width cannot be told.
# The blur is assumed, and a crack's edge is a matter of judgement. Neither averages out.
_SIGMA_PX, _SIGMA_SHARE = 0.4, 0.15
_POINTS_PER_SAMPLE = 5  # Neighbouring widths err together.


@dataclass(frozen=True)
class Width:
    median: float
    max: float
    sigma: float


@dataclass(frozen=True)
class BestPhoto:
    file: str
    at_px: list[int]  # A point on the crack, toward its widest.


@dataclass(frozen=True)
class Crack:
    id: int
    branch_of: int | None
    length_m: float
    width_mm: Width | None
    width_class: str
    mm_per_px: float
    orientation_deg: float  # Of its overall run, from x toward y, under 180.
    confidence: float
    points_m: np.ndarray
    sightings: int = 1
    photo: BestPhoto | None = None
    surface: int | None = None


def described(
    number: int,
    parent: int | None,
    points: np.ndarray,
    widths_mm: np.ndarray,
    mm_per_px: float,
    score: float,
    classes: WidthClasses,
) -> Crack:
    """Take a centre line whose x and y lie in its surface, with a width at each point."""
    width = _width(widths_mm, mm_per_px)
    offsets = (points - points.mean(axis=0))[:, :2] @ np.array([1, 1j])
    return Crack(
        number,
        parent,
        _rounded(length_of(points), 4),
        width,
        classes.name_of(width.median) if width else BELOW_RESOLUTION,
        _rounded(mm_per_px),
        round(float(np.angle((offsets**2).sum(), deg=True)) / 2 % 180, 1) % 180,
        round(score, 3),
        points,
    )


def cracks_of(traces: list[Trace], scale: Scale) -> list[Crack]:
    """For one photo. The origin is its top left corner."""
    return [
        described(
            number,
            None if parent is None else parent + 1,
            (points_px + 0.5) * scale.mm_per_px / 1000,
            widths_px * scale.mm_per_px,
            scale.mm_per_px,
            float(scores.mean()),
            scale.classes,
        )
        for number, (points_px, widths_px, _, scores, parent) in enumerate(traces, 1)
    ]


def _width(widths_mm: np.ndarray, mm_per_px: float) -> Width | None:
    low, median, high = np.percentile(widths_mm, [25, 50, 75])
    if median < FINEST_PX * mm_per_px:
        return None
    scatter = (high - low) / np.sqrt(max(1, len(widths_mm) / _POINTS_PER_SAMPLE))
    sigma = float(np.linalg.norm([_SIGMA_PX * mm_per_px, _SIGMA_SHARE * median, scatter]))
    return Width(*map(_rounded, (median, widths_mm.max(), sigma)))


def _rounded(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")
