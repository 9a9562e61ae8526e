"""A survey's cracks, in metres, and its files."""

import csv
import json
from bisect import bisect
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from crackdet_ros.survey.centre_lines import length_of
from crackdet_ros.survey.tracing import Trace
from uav_common.errors import InputError

SURVEY_VERSION = 1
BELOW_RESOLUTION = "below resolution"
FINEST_PX = 0.9  # Any finer, a crack only gets paler, so its width cannot be told.
# The blur is assumed, and a crack's edge is a matter of judgement. Neither averages out.
_SIGMA_PX, _SIGMA_SHARE = 0.4, 0.15
_POINTS_PER_SAMPLE = 5  # Neighbouring widths err together.
MM_PER_PX_RANGE = (1e-4, 1e3)


@dataclass(frozen=True)
class Scale:
    mm_per_px: float
    class_limits_mm: tuple[float, ...] = (0.3, 1.0, 3.0)

    def __post_init__(self) -> None:
        low, high = MM_PER_PX_RANGE
        if not low <= self.mm_per_px <= high:
            raise InputError(f"millimetres per pixel must lie between {low:g} and {high:g}")
        limits = self.class_limits_mm
        if not (limits and all(a < b for a, b in pairwise((0, *limits, np.inf)))):
            raise InputError("the width classes' limits must be over 0, and rise")

    def class_of(self, width_mm: float) -> str:
        limits = [f"{limit:g}" for limit in self.class_limits_mm]
        names = [f"under {limits[0]}", *map(" to ".join, pairwise(limits)), f"from {limits[-1]}"]
        return f"{names[bisect(self.class_limits_mm, width_mm)]} mm"


@dataclass(frozen=True)
class Width:
    median: float
    max: float
    sigma: float


@dataclass(frozen=True)
class Crack:
    id: int
    branch_of: int | None
    length_m: float
    width_mm: Width | None
    width_class: str
    orientation_deg: float  # Of its overall run, from x toward y, under 180.
    confidence: float
    points_m: list[list[float]]


def cracks_of(traces: list[Trace], scale: Scale) -> list[Crack]:
    """For a photo taken square on. The origin is its top left corner."""
    cracks = []
    for number, (points_px, widths_px, score, parent) in enumerate(traces, 1):
        points, width = (points_px + 0.5) * scale.mm_per_px / 1000, _width(widths_px, scale)
        offsets = (points - points.mean(axis=0)) @ np.array([1, 1j])
        cracks.append(
            Crack(
                number,
                None if parent is None else parent + 1,
                round(length_of(points), 7),
                width,
                scale.class_of(width.median) if width else BELOW_RESOLUTION,
                round(float(np.angle((offsets**2).sum(), deg=True)) / 2, 1) % 180,
                round(score, 3),
                points.round(8).tolist(),
            )
        )
    return cracks


def _width(widths_px: np.ndarray, scale: Scale) -> Width | None:
    low, median, high = np.percentile(widths_px, [25, 50, 75])
    if median < FINEST_PX:
        return None
    scatter = (high - low) / np.sqrt(max(1, len(widths_px) / _POINTS_PER_SAMPLE))
    sigma = np.linalg.norm([_SIGMA_PX, _SIGMA_SHARE * median, scatter])
    return Width(*(float(f"{px * scale.mm_per_px:.3g}") for px in (median, widths_px.max(), sigma)))


def write_survey(folder: Path, name: str, source: str, scale: Scale, cracks: list[Crack]) -> None:
    """As JSON, and as a table without the centre lines."""
    entries = [asdict(crack) for crack in cracks]
    document = {"version": SURVEY_VERSION, "source": source, **asdict(scale), "cracks": entries}
    (folder / f"{name}.json").write_text(json.dumps(document) + "\n")
    columns = ["id", "branch_of", "length_m", "median_width_mm", "max_width_mm", "sigma_width_mm"]
    columns += ["width_class", "orientation_deg", "confidence"]
    with (folder / f"{name}.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        for entry in entries:
            widths = {f"{key}_width_mm": mm for key, mm in (entry["width_mm"] or {}).items()}
            writer.writerow(entry | widths)
