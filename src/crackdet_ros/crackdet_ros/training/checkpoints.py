"""Saved networks. They hold tensors and plain values only, and loading one runs no code."""

from dataclasses import asdict
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch

from crackdet_ros.detector import SHIPPED_MODELS, WEIGHTS
from crackdet_ros.training.network import CrackDet
from crackdet_ros.training.recipes import Recipe
from uav_common.errors import InputError

FORMAT_VERSION = 2  # Version 1 lacked `pad_pictures`, and the recipe's `pad`.


def save(path: Path, network: CrackDet, **progress: Any) -> None:
    """Write in one step, so that a kill leaves the previous file whole."""
    content = {"version": FORMAT_VERSION, "recipe": asdict(network.recipe)}
    content |= {"classes": network.info.classes, "network": network.learned_state(), **progress}
    content["pad_pictures"] = network.info.pad_pictures
    torch.save(content, path.with_suffix(".partial"))
    path.with_suffix(".partial").replace(path)


def load(source: str | Path) -> tuple[CrackDet, dict[str, Any]]:
    """Return the network of a file or of a shipped model, and all that was saved with it."""
    path = WEIGHTS / f"{source}.pt" if source in SHIPPED_MODELS else Path(source)
    try:
        saved = torch.load(path, "cpu", weights_only=True)
        if saved["version"] not in range(1, FORMAT_VERSION + 1):
            raise InputError(f"{path} has format {saved['version']}, not {FORMAT_VERSION}; upgrade")
        recipe, pictures = Recipe().updated(saved["recipe"]), saved.get("pad_pictures", ())
        network = CrackDet(recipe, tuple(saved["classes"]), tuple(pictures))
        learned = {name: saved["network"][name] for name in network.learned_state()}
        network.load_state_dict(learned, strict=False)
    except (UnpicklingError, RuntimeError, EOFError, KeyError, IndexError, TypeError):
        raise InputError(f"{path} was not written by `crackdet train`") from None
    return network, saved
