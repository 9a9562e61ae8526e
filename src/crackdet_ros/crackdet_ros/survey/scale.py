"""What turns a crack's pixels into millimetres and a class."""

from bisect import bisect
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from uav_common.errors import InputError

DEFAULT_CLASS_LIMITS_MM = (0.3, 1.0, 3.0)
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
