"""CrackDet's piecewise angle definition (Chen et al., ICCV 2023, Eq. 1, 6 and 7).

The half turn is cut into four ranges of 45 degrees. Each branch regresses the angle from the
nearest image axis, so its target never jumps, and the box's size times that angle's cosine.
"""

import numpy as np

BRANCHES = 4
BRANCH_SPAN = np.pi / BRANCHES
_AXES = np.array([0, np.pi / 2, np.pi / 2, np.pi])
_SIGNS = np.array([1, -1, 1, -1])


def to_branches(angles: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each box's branch, its angle within that branch and its sizes there."""
    angles = angles % np.pi
    branches = np.minimum((angles / BRANCH_SPAN).astype(int), BRANCHES - 1)
    branch_angles = (angles - _AXES[branches]) * _SIGNS[branches]
    return branches, branch_angles, sizes * np.cos(branch_angles)[:, None]


def from_branches(
    branches: np.ndarray, branch_angles: np.ndarray, branch_sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Invert `to_branches`, returning angles and sizes."""
    angles = (_AXES[branches] + _SIGNS[branches] * branch_angles) % np.pi
    factors = np.cos(np.clip(branch_angles, 0, BRANCH_SPAN))
    return angles, branch_sizes / factors[:, None]
