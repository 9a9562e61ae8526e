"""A survey's cracks, in metres."""

from bisect import bisect
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from crackdet_ros.survey.centre_lines import length_of
from crackdet_ros.survey.tracing import Trace
from uav_common.errors import InputError

BELOW_RESOLUTION = "below resolution"
DEFAULT_CLASS_LIMITS_MM = (0.3, 1.0, 3.0)
FINEST_PX = 0.9  # Any finer, a crack only gets paler, so its width cannot be told.
# The blur is assumed, and a crack's edge is a matter of judgement. Neither averages out.
_SIGMA_PX, _SIGMA_SHARE = 0.4, 0.15
_POINTS_PER_SAMPLE = 5  # Neighbouring widths err together.
MM_PER_PX_RANGE = (1e-4, 1e3)


@dataclass(frozen=True)
class WidthClasses:
    limits_mm: tuple[float, ...] = DEFAULT_CLASS_LIMITS_MM

    def __post_init__(self) -> None:
        if not (self.limits_mm and all(a < b for a, b in pairwise((0, *self.limits_mm, np.inf)))):
            raise InputError("the width classes' limits must be over 0, and rise")

    @property
    def names(self) -> list[str]:
        limits = [f"{limit:g}" for limit in self.limits_mm]
        names = [f"under {limits[0]}", *map(" to ".join, pairwise(limits)), f"from {limits[-1]}"]
        return [f"{name} mm" for name in names]

    def name_of(self, width_mm: float) -> str:
        return self.names[bisect(self.limits_mm, width_mm)]


@dataclass(frozen=True)
class Scale:
    """That of photos taken square on."""

    mm_per_px: float
    classes: WidthClasses = WidthClasses()

    def __post_init__(self) -> None:
        low, high = MM_PER_PX_RANGE
        if not low <= self.mm_per_px <= high:
            raise InputError(f"millimetres per pixel must lie between {low:g} and {high:g}")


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
