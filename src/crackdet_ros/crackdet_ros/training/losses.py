"""What the head should output for a set of boxes, and the loss for missing it."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import cKDTree
from torch.nn import functional

from crackdet_ros import head
from crackdet_ros.angles import branch_of, size_factor, to_branch_angles
from crackdet_ros.head import ANGLE, LOG_SIZE, OFFSET, SIGMA
from crackdet_ros.model_info import ModelInfo
from uav_common.boxes import Boxes

_MIN_HEAT_SIGMA_CELLS = 0.75
_HEAT_SIGMA_PER_WIDTH = 0.025  # A pad that fills the view has no centre as sharp as one cell.
_HEAT_SIGMA_PER_EXCESS = 0.07  # Nor has a tall pillar, along the length that exceeds its width.
_REGRESSED_ABOVE_HEAT = 0.2
# Eq. 3 has no lower bound, so other branches' sigmas are raised only this far. Raised to the end
# of the sigmoid they all stick there in the first steps, and voting then picks at random.
_OTHER_BRANCH_SIGMA = 0.6
_OVERLAP = np.radians(20)  # Well over a typical error, so that no box falls between two branches.


class Targets(NamedTuple):
    """Rows for the output cells, each describing the box whose centre is nearest."""

    heat: torch.Tensor
    heat_weight: torch.Tensor
    offset: torch.Tensor
    branch: torch.Tensor
    angles: torch.Tensor  # As each branch measures it.
    log_size: torch.Tensor


def encode(boxes: Boxes, side_px: int, info: ModelInfo, background_weight: float = 1) -> Targets:
    stride, side = info.stride, side_px // info.stride
    cells_px = head.cell_centres_px(np.mgrid[:side, :side][::-1].reshape(2, -1).T, stride)
    # A pad whose centre is out of view is announced from the nearest point of the edge.
    peaks_px = boxes.centres_px.clip(0, side_px - 1) if info.pad_pictures else boxes.centres_px
    # One far away stands in where there is none, and leaves those cells as background.
    boxes = Boxes.joined([boxes, Boxes.from_rows([[-1e4, -1e4, 1, 1, 0, 1, 0]])])
    peaks_px = np.vstack([peaks_px, boxes.centres_px[-1]])
    sharpest = _MIN_HEAT_SIGMA_CELLS * stride
    spreads = _HEAT_SIGMA_PER_WIDTH * boxes.sizes_px.min(axis=1, keepdims=True)
    spreads = spreads + _HEAT_SIGMA_PER_EXCESS * (boxes.sizes_px - boxes.sizes_px[:, ::-1]).clip(0)
    box_sigmas = np.maximum(sharpest, spreads)
    tree = cKDTree(peaks_px, balanced_tree=False)
    indices = tree.query(cells_px, distance_upper_bound=4 * box_sigmas.max())[1]
    nearest = np.minimum(indices, len(boxes) - 1)
    offsets = (
        (cells_px - peaks_px[nearest]) @ np.array([1, 1j]) / np.exp(1j * boxes.angles)[nearest]
    )
    distances = np.column_stack([offsets.real, offsets.imag]) / box_sigmas[nearest]
    heat = np.exp(-0.5 * (distances**2).sum(axis=1))
    # A broad peak covers many cells, and must not outweigh a distant pad's few.
    shares = (sharpest**2 / box_sigmas.prod(axis=1)) ** 0.75
    weights = np.where(heat > 0.02, shares[nearest], background_weight)
    columns = (
        np.eye(len(info.classes))[boxes.class_ids[nearest]] * heat[:, None],
        weights[:, None],
        (boxes.centres_px[nearest] - cells_px) / stride,
        branch_of(boxes.angles, info.ranges)[nearest],
        _branch_angles(boxes, info.ranges)[nearest],
        np.log(boxes.sizes_px * size_factor(boxes.angles) / stride)[nearest],
    )
    return Targets(*(torch.from_numpy(column.astype(np.float32)) for column in columns))


def _branch_angles(boxes: Boxes, ranges: int) -> np.ndarray:
    """A square is the same after a quarter turn, so each branch learns the turn nearer to it."""
    own, turned = (
        to_branch_angles(boxes.angles[:, None] + turn, np.arange(ranges), ranges)
        for turn in (0, np.pi / 2)
    )
    is_square = np.isclose(boxes.sizes_px[:, :1], boxes.sizes_px[:, 1:], rtol=0.01)
    middle = np.pi / ranges / 2
    return np.where(is_square & (abs(turned - middle) < abs(own - middle)), turned, own)


def mar_loss(errors: torch.Tensor, sigmas: torch.Tensor, own: torch.Tensor) -> torch.Tensor:
    """Eq. 3: (e^2 + s^2) / (1/2 + s^2) for the box's own branch, less s^2 for each other one."""
    distance = (errors**2 + sigmas**2) / (0.5 + sigmas**2)
    return torch.where(own, distance, -(_capped(sigmas) ** 2)).sum(dim=1)


def kl_loss(errors: torch.Tensor, sigmas: torch.Tensor, own: torch.Tensor) -> torch.Tensor:
    """The paper's alternative, with the KL divergence e^2 / 2 s^2 + log s as the distance."""
    distance = errors**2 / (2 * sigmas**2) + sigmas.log()
    return torch.where(own, distance, -(_capped(sigmas) ** 2)).sum(dim=1)


def overlap_loss(errors: torch.Tensor, sigmas: torch.Tensor, near: torch.Tensor) -> torch.Tensor:
    """Every branch near the angle learns it, and a sigma that is its error's standard deviation.

    MAR's sigma only selects a branch, and its squared error fades for errors of a few degrees.
    Here the error is absolute, and sigma maximises a Laplace likelihood of it.
    """
    likelihood = 2**0.5 * errors.detach().abs() / sigmas + sigmas.log()
    distance = 1.2 * errors.abs() + 0.15 * likelihood
    return torch.where(near, distance, -0.15 * _capped(sigmas).log()).sum(dim=1)


def _capped(sigmas: torch.Tensor) -> torch.Tensor:
    return sigmas.clamp(max=_OTHER_BRANCH_SIGMA)


def detection_loss(
    output: torch.Tensor, targets: Targets, angle_loss: str
) -> dict[str, torch.Tensor]:
    """Return the weighted terms of Eq. 5 for a batch."""
    ranges = targets.angles.shape[-1]
    cells = output.float().flatten(2).transpose(1, 2)
    heat = targets.heat.amax(dim=2)
    logits = cells[..., head.heat_channels(ranges)]
    # Scaling by the error keeps the many easy background cells from drowning the rest.
    focus = (logits.sigmoid() - targets.heat).abs() * targets.heat_weight
    entropy = functional.binary_cross_entropy_with_logits(logits, targets.heat, reduction="none")
    positives = (targets.heat * targets.heat_weight).sum().clamp(min=1)

    # Every image counts about equally, however many cells its boxes cover.
    on_box = heat > _REGRESSED_ABOVE_HEAT
    weights = (heat / heat.sum(dim=1, keepdim=True).clamp(min=1))[on_box]
    weights = weights / weights.sum().clamp(min=1e-6)
    cells, angles = cells[on_box], targets.angles[on_box]
    branches = cells[:, head.branch_channels(ranges)].reshape(-1, ranges, 4)
    errors = branches[..., ANGLE] - angles
    sigmas = branches[..., SIGMA].sigmoid() + 1e-3
    if angle_loss == "overlap":
        trained = (angles > -_OVERLAP) & (angles < np.pi / ranges + _OVERLAP)
        angle_term = overlap_loss(errors, sigmas, trained)
    else:
        trained = targets.branch[on_box][:, None] == torch.arange(ranges, device=output.device)
        loss, weight = (mar_loss, 1.0) if angle_loss == "mar" else (kl_loss, 0.2)
        angle_term = weight * loss(errors, sigmas, trained)
    size_errors = (branches[..., LOG_SIZE] - targets.log_size[on_box][:, None]).abs().sum(dim=2)
    per_cell = {
        "offset": (cells[:, OFFSET] - targets.offset[on_box]).abs().sum(dim=1),
        "size": 0.5 * (size_errors * trained).sum(dim=1) / trained.sum(dim=1),
        "angle": angle_term,
    }
    terms = {name: (values * weights).sum() for name, values in per_cell.items()}
    return {"heat": 3 * (focus * entropy).sum() / positives} | terms
