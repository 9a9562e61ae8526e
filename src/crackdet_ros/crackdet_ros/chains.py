"""Judging sub-cracks by the chains that they form."""

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from uav_common.boxes import Boxes

LINK_LENGTHS = 1.7  # Suppression leaves neighbours 0.8 to 1.6 box lengths apart.
# A faint box may carry on a crack, but may not start one.
FAINT_SHARE = 0.85
MIN_EVIDENCE = 0.8


def in_strong_chain(boxes: Boxes, threshold: float) -> np.ndarray:
    """Return whether each box's chain has, summed over its boxes, enough score over the threshold.

    Stains and texture give short, weak chains. A hairline gives a long one, however weak in places.
    """
    if len(boxes) == 0:
        return np.zeros(0, bool)
    reach = LINK_LENGTHS * np.percentile(boxes.sizes_px[:, 0], 75)
    first, second = cKDTree(boxes.centres_px).query_pairs(reach, output_type="ndarray").T
    links = coo_matrix((np.ones(len(first)), (first, second)), (len(boxes),) * 2)
    chains = connected_components(links, directed=False)[1]
    excess = (boxes.scores - threshold).clip(min=0) / (1 - threshold)
    return np.bincount(chains, excess)[chains] >= MIN_EVIDENCE
