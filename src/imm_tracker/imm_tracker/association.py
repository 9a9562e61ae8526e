"""Which sighting belongs to which target: one assignment for the whole frame."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from imm_tracker.imm import inverted
from imm_tracker.sightings import Sightings

GATE = 30.0  # Chi-squared with 3 degrees of freedom passes this once in 700,000 frames.
_TENTATIVE_WEIGHT = 0.01  # A new target gets only what the confirmed ones leave.


def assign(
    positions: np.ndarray,
    covariances: np.ndarray,
    classes: np.ndarray,
    confirmed: np.ndarray,
    sightings: Sightings,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the paired targets and their sightings, for the greatest joint likelihood."""
    # No axis of a covariance exceeds its trace, so this cheap test loses no pair in the gate.
    reach = covariances.trace(0, 1, 2)[:, None] + sightings.covariances.trace(0, 1, 2)
    targets, seen = np.nonzero(cdist(positions, sightings.positions, "sqeuclidean") < GATE * reach)
    offsets, noises = sightings.positions[seen] - positions[targets], sightings.covariances[seen]
    inverses, determinants = inverted(covariances[targets] + noises)
    distances = np.einsum("pi,pij,pj->p", offsets, inverses, offsets)
    allowed = (distances < GATE) & (classes[targets] == sightings.classes[seen])
    if len(set(targets.tolist())) == len(set(seen.tolist())) == len(seen):
        return targets[allowed], seen[allowed]  # Nothing is contested.

    vagueness = np.log(determinants / np.linalg.det(noises))
    benefits = np.zeros(reach.shape)
    weights = np.where(confirmed[targets], 1, _TENTATIVE_WEIGHT) * allowed
    benefits[targets, seen] = weights * np.maximum(GATE - distances - vagueness, 0.5)
    targets, seen = linear_sum_assignment(benefits, maximize=True)
    paired = benefits[targets, seen] > 0
    return targets[paired], seen[paired]
