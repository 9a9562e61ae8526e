"""How two photos of one surface really overlap, by its texture."""

from typing import NamedTuple

import cv2
import numpy as np

from crackdet_ros.sources import shrunk
from crackdet_ros.survey.patches import Patch, as_rows

SIDE_PX = 560
FEATURES = 500
MIN_MATCHES = 12
_PATCH_PX = 31
_MAX_HAMMING = 64
_AGREEMENT_PX = 1.5
_MAX_STRETCH, _MAX_TURN = 0.05, 0.2


class Features(NamedTuple):
    places: np.ndarray
    descriptors: np.ndarray
    step: float  # Metres for each pixel that they were found in.


class Match(NamedTuple):
    """One point as each patch has it, and how much further the second must be turned."""

    first: complex
    second: complex
    turn: float


def features_of(patch: Patch, grey: np.ndarray) -> Features:
    """The photo is turned to the surface's axes first, so that any two passes look alike."""
    small, corners = shrunk(grey, SIDE_PX), patch.corners
    step = patch.framing.metres_per_px * grey.shape[1] / small.shape[1]
    corner = complex(corners.real.min(), corners.imag.max())
    width, height = np.minimum(np.ptp(as_rows(corners), axis=0) / step, 2 * SIDE_PX).astype(int)
    cells = cv2.resize(255 * patch.framing.mask.astype(np.uint8), small.shape[::-1])
    picture, mask = (patch.rectified(i, corner, step, (width, height)) for i in (small, cells))
    mask = cv2.erode(cv2.compare(mask, np.array(255.0), cv2.CMP_EQ), np.ones((_PATCH_PX // 2,) * 2))
    found = cv2.goodFeaturesToTrack(picture, FEATURES, 1e-3, SIDE_PX / 70, mask=mask)
    spots = [] if found is None else found.reshape(-1, 2).tolist()
    upright = [cv2.KeyPoint(x, y, _PATCH_PX, 0) for x, y in spots]
    points, descriptors = cv2.ORB.create(edgeThreshold=_PATCH_PX // 2).compute(picture, upright)
    pixels = np.array([complex(*point.pt) for point in points])
    return Features((corner + step * pixels.conj()).astype(np.complex64), descriptors, step)


def match(first: Features, second: Features, expected: complex, doubt: float) -> Match | None:
    """`expected` is a point's place in the first less its place in the second, within `doubt`."""
    if min(len(first.places), len(second.places)) < MIN_MATCHES:
        return None
    pairs = cv2.BFMatcher(cv2.NORM_HAMMING).match(second.descriptors, first.descriptors)
    rows = np.array([(p.trainIdx, p.queryIdx) for p in pairs if p.distance < _MAX_HAMMING], int)
    ones, others = first.places[rows.reshape(-1, 2)[:, 0]], second.places[rows.reshape(-1, 2)[:, 1]]
    # This also rules out the next brick along, and the aircraft's shadow, which keeps pace.
    near = np.abs(ones - others - expected) < doubt
    if near.sum() < MIN_MATCHES:
        return None
    ones, others = ones[near], others[near]
    warp, inliers = cv2.estimateAffinePartial2D(
        as_rows(others - others[0]),
        as_rows(ones - ones[0]),
        ransacReprojThreshold=_AGREEMENT_PX * max(first.step, second.step),
    )
    if warp is None or (agree := inliers.ravel() > 0).sum() < MIN_MATCHES:
        return None
    change = np.log(complex(*warp[:, 0]) + 1e-9)
    if abs(change.real) > _MAX_STRETCH or abs(change.imag) > _MAX_TURN:
        return None
    return Match(complex(ones[agree].mean()), complex(others[agree].mean()), change.imag)
