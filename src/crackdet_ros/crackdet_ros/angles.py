"""CrackDet's piecewise angle definition (Chen et al., ICCV 2023, Eq. 1, 6 and 7).

The half turn is cut into equal ranges, each with its own branch. Even branches measure the angle
up from their range's start and odd ones down from its end, so neighbours agree where they meet.
Sizes are scaled by the cosine of the angle to the nearest image axis. With four ranges this is the
paper's definition, and it stays invertible for any other number.
"""

import numpy as np


def branch_of(angles: np.ndarray, ranges: int) -> np.ndarray:
    return np.minimum((angles % np.pi * ranges / np.pi).astype(int), ranges - 1)


def size_factor(angles: np.ndarray) -> np.ndarray:
    return np.maximum(np.abs(np.cos(angles)), np.abs(np.sin(angles)))[:, None]


def to_branch_angles(angles: np.ndarray, branches: np.ndarray, ranges: int) -> np.ndarray:
    """Return each angle as a branch measures it. Outside 0 to pi / ranges it is out of range."""
    span = np.pi / ranges
    from_middle = (angles - (branches + 0.5) * span + np.pi / 2) % np.pi - np.pi / 2
    return span / 2 + (1 - 2 * (branches % 2)) * from_middle


def from_branch_angles(branch_angles: np.ndarray, branches: np.ndarray, ranges: int) -> np.ndarray:
    span = np.pi / ranges
    return ((branches + 0.5) * span + (1 - 2 * (branches % 2)) * (branch_angles - span / 2)) % np.pi
