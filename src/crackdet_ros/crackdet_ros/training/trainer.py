"""The training loop, with a checkpoint that a killed run resumes from."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from tqdm import tqdm

from crackdet_ros.model_info import INPUT_OF_GREY
from crackdet_ros.training.losses import Targets, detection_loss, encode
from crackdet_ros.training.network import CrackDet
from crackdet_ros.training.recipes import Recipe
from uav_common.boxes import Boxes
from uav_common.errors import InputError

CHECKPOINT_VERSION = 1
CHECKPOINT_EVERY_STEPS = 250
WARM_UP_STEPS = 100

Sampler = Callable[[Generator, int], tuple[np.ndarray, Boxes]]


def train(recipe: Recipe, sample: Sampler, checkpoint: Path, seed: int) -> None:
    """Train, carrying on from the checkpoint if it exists."""
    torch.manual_seed(seed)
    network = CrackDet(recipe.widths, recipe.stride, len(recipe.classes))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02)
    first_step = 0
    if checkpoint.exists():
        saved = _read(checkpoint)
        if (saved["recipe"], saved["seed"]) != (asdict(recipe), seed):
            raise InputError(f"{checkpoint} was trained with other settings; choose another --out")
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        first_step = saved["step"]

    steps = range(first_step, recipe.steps)
    progress = tqdm(steps, "training", recipe.steps, initial=first_step, mininterval=5)
    smoothed: dict[str, float] = {}
    for step in progress:
        # Seeding by step makes a resumed run draw the crops that an unbroken one would.
        images, targets = _batch(recipe, sample, np.random.default_rng([seed, step]))
        ramp = min((step + 1) / WARM_UP_STEPS, 1, 1.6 * (1 - step / recipe.steps))
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * ramp
        terms = detection_loss(network(images), targets)
        optimiser.zero_grad()
        torch.stack(list(terms.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        optimiser.step()
        for name, term in terms.items():
            smoothed[name] = 0.98 * smoothed.get(name, term.item()) + 0.02 * term.item()
        progress.set_postfix(smoothed, refresh=False)
        if (step + 1) % CHECKPOINT_EVERY_STEPS == 0 or step + 1 == recipe.steps:
            state = {"version": CHECKPOINT_VERSION, "recipe": asdict(recipe), "seed": seed}
            state |= {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save(state | {"step": step + 1}, checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)


def load_network(checkpoint: Path) -> tuple[CrackDet, Recipe]:
    saved = _read(checkpoint)
    recipe = Recipe(**saved["recipe"])
    network = CrackDet(recipe.widths, recipe.stride, len(recipe.classes))
    network.load_state_dict(saved["network"])
    return network, recipe


def _read(checkpoint: Path) -> dict[str, Any]:
    try:
        saved = torch.load(checkpoint, weights_only=True)
    except (UnpicklingError, RuntimeError, EOFError):
        saved = None
    if not isinstance(saved, dict) or saved.get("version") != CHECKPOINT_VERSION:
        raise InputError(f"{checkpoint} is not a version {CHECKPOINT_VERSION} crackdet checkpoint")
    return saved


def _batch(recipe: Recipe, sample: Sampler, rng: Generator) -> tuple[torch.Tensor, Targets]:
    images, boxes = zip(*(sample(rng, recipe.crop_px) for _ in range(recipe.batch)), strict=True)
    targets = [encode(b, recipe.crop_px, recipe.stride, len(recipe.classes)) for b in boxes]
    inputs = torch.from_numpy(INPUT_OF_GREY[np.stack(images)])[:, None]
    return inputs, Targets(*map(torch.stack, zip(*targets, strict=True)))
