"""Taking out the odometry's drift: a small turn and a shift for each patch of one surface.

Matches tie patches together tightly, the odometry ties each loosely to the one before, and all
stay on average where the odometry put them. The turns are solved first, which leaves the shifts
a linear problem too.
"""

import numpy as np
from scipy.sparse import coo_matrix, identity
from scipy.sparse.linalg import splu

from crackdet_ros.survey.matching import Match
from crackdet_ros.survey.patches import Patch, as_places
from uav_common.stamped import to_seconds

DRIFT = 0.02  # Per root second.
ATTITUDE_SIGMA = 0.01
MATCH_SIGMA, MATCH_TURN_SIGMA = 0.002, 0.002
PLACE_SIGMA, TURN_SIGMA = 0.5, 0.03
_STRAIN = 0.01  # A match that is off by more has closed a loop, which moves every patch.
_LINK = np.dtype(
    [
        ("rows", int, 2),
        ("arms", complex, 2),  # From each patch's centre to the point that they share.
        ("gap", float, 3),  # That point in the first less the same in the second.
        ("turn", float),
        ("sigma", float),
        ("turn_sigma", float),
    ]
)


def drift_between(first: Patch, second: Patch) -> float:
    """The sigma of the odometry's error from one to the other."""
    seconds = abs(to_seconds(first.framing.stamp_ns - second.framing.stamp_ns))
    return float(np.hypot(DRIFT * seconds**0.5, ATTITUDE_SIGMA * second.framing.plane.distance))


class Alignment:
    def __init__(self) -> None:
        self.patches: list[Patch] = []
        self.centres = np.zeros(0, complex)  # The odometry's.
        self.turns, self.shifts = np.zeros(0), np.zeros((0, 3))
        self._links: list[np.ndarray] = []  # For each patch, those to earlier ones.

    def add(self, patch: Patch) -> None:
        """It starts with the correction of the one before."""
        row, links = len(self.patches), []
        if row:
            links = [((row - 1, row), 0, 0, 0, drift_between(self.patches[-1], patch), 1)]
        self.patches.append(patch)
        self._links.append(np.array(links, _LINK))
        self.centres = np.append(self.centres, as_places(patch.centre))
        self.turns = np.append(self.turns, 0)
        self.shifts = np.vstack([self.shifts, self.shifts[-1:] if row else np.zeros(3)])

    def tie(self, matches: dict[int, Match]) -> None:
        """Take the newest patch's matches with earlier ones, and move it to fit."""
        newest, links = len(self.patches) - 1, []
        for row, (first, second, turn) in matches.items():
            rise = self.patches[row].heights_at(np.array(first))
            rise -= self.patches[newest].heights_at(np.array(second))
            arms = first - self.centres[row], second - self.centres[newest]
            gap = (first - second).real, (first - second).imag, rise
            links.append(((row, newest), arms, gap, turn, MATCH_SIGMA, MATCH_TURN_SIGMA))
        self._links[-1] = np.append(self._links[-1], np.array(links, _LINK))
        self.solve(newest)
        misses = (
            self.aligned(r, m.first) - self.aligned(newest, m.second) for r, m in matches.items()
        )
        if any(abs(miss) > _STRAIN for miss in misses):
            self.solve()

    def solve(self, first: int = 0) -> None:
        """Move the patches from `first` on."""
        links = np.concatenate(self._links[first:])
        wanted, sigmas = links["turn"][:, None], links["turn_sigma"]
        _relax(self.turns[:, None], first, links["rows"], wanted, sigmas, TURN_SIGMA)
        swings = links["arms"] * np.expm1(1j * self.turns[links["rows"]]) @ (1, -1)
        wanted = links["gap"] + np.column_stack([swings.real, swings.imag, 0 * sigmas])
        _relax(self.shifts, first, links["rows"], wanted, links["sigma"], PLACE_SIGMA)

    def aligned(self, row: int, places: np.ndarray | complex) -> np.ndarray:
        centre, turn = self.centres[row], np.exp(1j * self.turns[row])
        return centre + (places - centre) * turn + as_places(self.shifts[row])

    def unaligned(self, row: int, places: np.ndarray | complex) -> np.ndarray:
        centre, turn = self.centres[row], np.exp(1j * self.turns[row])
        return centre + (places - as_places(self.shifts[row]) - centre) / turn


def _relax(
    values: np.ndarray,
    first: int,
    pairs: np.ndarray,
    steps: np.ndarray,
    sigmas: np.ndarray,
    sigma_from_zero: float,
) -> None:
    """Least squares in place, so that each pair's second value less its first is its step."""
    is_free, weights = pairs >= first, 1 / sigmas[:, None]
    targets = weights * (steps + values[pairs[:, 0]] * ~is_free[:, :1])
    entries = (weights * (-1, 1))[is_free], (np.nonzero(is_free)[0], pairs[is_free] - first)
    design = coo_matrix(entries, (len(pairs), len(values) - first)).tocsc()
    normal = design.T @ design + identity(design.shape[1]) / sigma_from_zero**2
    values[first:] = splu(normal.tocsc()).solve(design.T @ targets)
