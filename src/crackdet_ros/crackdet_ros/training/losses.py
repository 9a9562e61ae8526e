"""What the head should output for a set of boxes, and the loss for missing it."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import cKDTree
from torch.nn import functional

from crackdet_ros.angles import BRANCHES, to_branches
from crackdet_ros.head import ANGLE, BRANCH, HEAT, LOG_SIZE, OFFSET, SIGMA, cell_centres_px
from uav_common.boxes import Boxes

_MIN_HEAT_SIGMA_CELLS = 0.75
_HEAT_SIGMA_PER_WIDTH = 0.025  # A pad that fills the view has no centre as sharp as one cell.
_REGRESSED_ABOVE_HEAT = 0.2


class Targets(NamedTuple):
    """Maps over the output cells, each describing the box whose centre is nearest."""

    heat: torch.Tensor
    heat_weight: torch.Tensor
    offset: torch.Tensor
    branch: torch.Tensor
    angle: torch.Tensor
    log_size: torch.Tensor


def encode(boxes: Boxes, side_px: int, stride: int, classes: int) -> Targets:
    side = side_px // stride
    cells_px = cell_centres_px(np.mgrid[:side, :side][::-1].reshape(2, -1).T, stride)
    if len(boxes) == 0:  # One far away leaves every cell as background.
        boxes = Boxes.from_rows([[-1e3, -1e3, 1, 1, 0, 1, 0]])
    distances, indices = cKDTree(boxes.centres_px).query(cells_px)
    nearest = boxes.select(indices)
    sigmas = np.maximum(
        _MIN_HEAT_SIGMA_CELLS * stride, _HEAT_SIGMA_PER_WIDTH * nearest.sizes_px[:, 1]
    )
    heat = np.exp(-0.5 * (distances / sigmas) ** 2)
    # A broad peak covers many cells, and must not outweigh a distant pad's few.
    weights = np.where(heat > 0.02, (_MIN_HEAT_SIGMA_CELLS * stride / sigmas) ** 1.5, 1)
    branches, angles, sizes = to_branches(nearest.angles, nearest.sizes_px / stride)
    columns = (
        np.eye(classes)[nearest.class_ids] * heat[:, None],
        weights[:, None],
        (nearest.centres_px - cells_px) / stride,
        branches,
        angles,
        np.log(sizes),
    )
    return Targets(*(torch.tensor(column, dtype=torch.float32) for column in columns))


def mar_loss(errors: torch.Tensor, sigmas: torch.Tensor, valid: torch.Tensor) -> torch.Tensor:
    """Multi-branch angle regression loss (Eq. 3): (e^2 + s^2) / (1/2 + s^2) - sum of other s^2."""
    variances = sigmas**2
    own = variances.gather(1, valid[:, None])[:, 0]
    return (errors**2 + own) / (0.5 + own) - (variances.sum(dim=1) - own)


def detection_loss(output: torch.Tensor, targets: Targets) -> dict[str, torch.Tensor]:
    """Return the weighted terms of Eq. 5 for a batch."""
    cells = output.flatten(2).transpose(1, 2)
    heat = targets.heat.amax(dim=2)
    heat_logits = cells[..., HEAT]
    # Scaling by the error keeps the many easy background cells from drowning the rest.
    focus = (heat_logits.sigmoid() - targets.heat).abs()
    entropy = functional.binary_cross_entropy_with_logits(
        heat_logits, targets.heat, reduction="none"
    )
    positives = (targets.heat * targets.heat_weight).sum().clamp(min=1)
    terms = {"heat": 3 * (focus * entropy * targets.heat_weight).sum() / positives}

    # Every image counts about equally, however many cells its boxes cover.
    near = heat > _REGRESSED_ABOVE_HEAT
    weights = (heat / heat.sum(dim=1, keepdim=True).clamp(min=1))[near]
    weights = weights / weights.sum().clamp(min=1e-6)
    cells, valid = cells[near], targets.branch[near].long()
    branches = cells[:, BRANCH].reshape(-1, BRANCHES, 4)
    own = branches[torch.arange(len(valid)), valid]
    angle_errors = own[:, ANGLE] - targets.angle[near]
    per_cell = {
        "offset": (cells[:, OFFSET] - targets.offset[near]).abs().sum(dim=1),
        "size": 0.5 * (own[:, LOG_SIZE] - targets.log_size[near]).abs().sum(dim=1),
        # Eq. 3 has no lower bound, so a sigmoid limits sigma.
        "mar": 0.2 * mar_loss(angle_errors, branches[..., SIGMA].sigmoid(), valid),
        # Two additions to the paper. Eq. 3 has almost no gradient for errors of a few degrees, and
        # none once the sigmoid saturates, which would leave variance voting to chance.
        "angle": 1.5 * angle_errors.abs(),
        "vote": 0.4 * functional.cross_entropy(-branches[..., SIGMA], valid, reduction="none"),
    }
    return terms | {name: (values * weights).sum() for name, values in per_cell.items()}
