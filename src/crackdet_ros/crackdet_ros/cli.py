"""The `crackdet` command."""

import argparse
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import cv2

from crackdet_ros.detector import RUNTIMES, SHIPPED_MODELS, Detector
from crackdet_ros.predict import predict
from crackdet_ros.sources import image_files, read_image
from uav_common.errors import InputError, exit_code_of


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("crackdet", description="Find cracks and landing pads.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    command = commands.add_parser("predict", help="write oriented boxes and overlays for photos")
    command.add_argument("source", type=Path, help="an image or a folder of images")
    command.add_argument("--out", type=Path, required=True, help="a new or empty folder")
    command.add_argument("--model", default="cracks", help="cracks (default), targets or a file")
    command.add_argument("--runtime", choices=RUNTIMES, default="auto")
    command.add_argument("--threshold", type=_fraction, help="default: the model's own")
    command.set_defaults(run=_predict)

    command = commands.add_parser("train", help="train a model; run it again to resume")
    command.add_argument("recipe", choices=SHIPPED_MODELS)
    command.add_argument("--out", type=Path, required=True, help="where checkpoint.pt goes")
    command.add_argument(
        "--data",
        type=Path,
        nargs="+",
        default=[],
        help="folders with images/ (for targets, backgrounds) and, for cracks, masks/",
    )
    command.add_argument("--steps", type=int, help="default: as for the shipped model")
    command.add_argument("--seed", type=int, default=0)
    command.set_defaults(run=_train)

    command = commands.add_parser("export", help="turn a checkpoint into an ONNX model")
    command.add_argument("checkpoint", type=Path)
    command.add_argument("--out", type=Path, required=True, help="the ONNX file to write")
    command.add_argument("--threshold", type=_fraction, help="default: the recipe's")
    command.set_defaults(run=_export)

    arguments = parser.parse_args(argv)
    return exit_code_of(lambda: arguments.run(arguments))


def _fraction(text: str) -> float:
    if not 0 < float(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and 1")
    return float(text)


def _predict(arguments: argparse.Namespace) -> int:
    detector = Detector(arguments.model, arguments.runtime, arguments.threshold)
    return 1 if predict(detector, arguments.source, arguments.out) else 0


def _require_training_stack() -> None:
    if missing := [name for name in ("torch", "e2cnn", "onnx", "skimage") if not find_spec(name)]:
        raise InputError(f"this needs {', '.join(missing)}; install the `train` extra or use ./run")


def _train(arguments: argparse.Namespace) -> int:
    _require_training_stack()
    from crackdet_ros.synthetic.pad_views import pad_view
    from crackdet_ros.training.crack_crops import CrackCrops
    from crackdet_ros.training.recipes import RECIPES
    from crackdet_ros.training.trainer import Sampler, train

    recipe = RECIPES[arguments.recipe]
    if arguments.steps is not None:
        recipe = replace(recipe, steps=arguments.steps)
    if recipe.steps < 1 or arguments.seed < 0:
        raise InputError("--steps must be 1 or more and --seed 0 or more")
    sample: Sampler
    if arguments.recipe == "cracks":
        sample = CrackCrops(arguments.data)
    else:
        files = [path for folder in arguments.data for path in image_files(folder / "images")]
        sample = partial(pad_view, photos=[read_image(f, cv2.IMREAD_GRAYSCALE) for f in files])
    arguments.out.mkdir(parents=True, exist_ok=True)
    checkpoint = arguments.out / "checkpoint.pt"
    train(recipe, sample, checkpoint, arguments.seed)
    print(f"trained; next: crackdet export {checkpoint} --out model.onnx")
    return 0


def _export(arguments: argparse.Namespace) -> int:
    _require_training_stack()
    from crackdet_ros.training.export import export

    export(arguments.checkpoint, arguments.out, arguments.threshold)
    print(f"wrote {arguments.out}")
    return 0
