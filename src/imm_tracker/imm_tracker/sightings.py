"""Measured positions, which the filters take in."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uav_common.errors import InputError


@dataclass(frozen=True)
class Sightings:
    """One row for each thing seen at one instant."""

    positions: np.ndarray
    covariances: np.ndarray  # Of the error that is new in every frame.
    biases: np.ndarray  # Covariances of the error that lasts, which averaging cannot remove.
    axis_angles: np.ndarray  # Of a side of the thing, from east, to within a quarter turn.
    axis_sigmas: np.ndarray  # Infinite where it shows none.
    sizes: np.ndarray  # Along x, y and z of its own frame.
    scores: np.ndarray
    classes: np.ndarray

    @classmethod
    def of(cls, positions: ArrayLike, sigma: ArrayLike = 0.03, name: str = "target") -> "Sightings":
        """From rows of x, y and perhaps z, and their error on each axis: one, or one for each."""
        given = np.atleast_2d(np.asarray(positions, float))
        count = len(given) if given.size else 0
        sigmas = np.asarray(sigma, float).reshape(-1, 1, 1)
        if count and (given.ndim != 2 or given.shape[1] not in (2, 3)):
            raise InputError(f"expected rows of x, y and perhaps z, got shape {given.shape}")
        if not (np.isfinite(given).all() and np.isfinite(sigmas).all() and (sigmas > 0).all()):
            raise InputError("positions must be finite, and sigma finite and above 0")
        points, nothing = np.zeros((count, 3)), np.zeros(count)
        points[:, : given.shape[1] if count else 0] = given[:count] if count else 0
        unbiased = np.zeros((count, 3, 3))
        covariances = unbiased + sigmas**2 * np.eye(3)
        rest = nothing, nothing + np.inf, 0 * points, nothing + 1, np.full(count, name, object)
        return cls(points, covariances, unbiased, *rest)

    @classmethod
    def joined(cls, parts: list["Sightings"]) -> "Sightings":
        if len(parts) <= 1:
            return parts[0] if parts else cls.of([])
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.positions)

    def select(self, rows: np.ndarray | slice) -> "Sightings":
        return Sightings(*(column[rows] for column in vars(self).values()))

    def replaced(self, rows: np.ndarray, others: "Sightings") -> "Sightings":
        """Return a copy with the others in those rows."""
        columns = [column.copy() for column in vars(self).values()]
        for column, values in zip(columns, vars(others).values(), strict=True):
            column[rows] = values
        return Sightings(*columns)
