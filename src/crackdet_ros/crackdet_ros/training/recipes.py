"""How each shipped model is built and trained."""

from dataclasses import dataclass

from crackdet_ros.model_info import ModelInfo


@dataclass(frozen=True)
class Recipe:
    classes: tuple[str, ...]
    widths: tuple[int, ...]
    stride: int
    max_side_px: int | None
    threshold: float
    crop_px: int
    steps: int
    batch: int = 12
    learning_rate: float = 5e-3

    def model_info(self) -> ModelInfo:
        multiple = 2 ** len(self.widths)
        return ModelInfo(self.classes, self.threshold, self.stride, multiple, self.max_side_px)


RECIPES = {
    "cracks": Recipe(("crack",), (16, 24, 40, 64, 64), 4, None, 0.45, crop_px=160, steps=12000),
    "targets": Recipe(("pad",), (8, 16, 32, 48, 64, 64), 8, 320, 0.45, crop_px=192, steps=18000),
}
