"""Training crops for the crack model: real photos, and generated cracks on surfaces."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from crackdet_ros.sources import image_files, read_image
from crackdet_ros.synthetic.cracks import CrackPath, add_crack, grow_crack
from crackdet_ros.synthetic.surfaces import add_straight_mark, log_uniform, pavement, photograph
from crackdet_ros.training.sub_cracks import sliding_boxes, trace_mask
from uav_common.boxes import Boxes
from uav_common.errors import InputError


class CrackCrops:
    """Samples from folders of `images/` and `masks/`. One without `masks/` holds no cracks."""

    def __init__(self, folders: list[Path]) -> None:
        if not folders:
            raise InputError("training on cracks needs --data: folders with images/ and masks/")
        files = [(folder, path) for folder in folders for path in image_files(folder / "images")]
        self._photos = [_load(*entry) for entry in tqdm(files, "tracing masks", disable=None)]

    def __call__(self, rng: Generator, side_px: int) -> tuple[np.ndarray, Boxes]:
        if rng.random() < 0.6:
            image, paths = self._real_crop(rng, side_px)
            generated = int(rng.random() < 0.25)
        else:
            level, grain = rng.uniform(0.25, 0.75), log_uniform(rng, 0.015, 0.16)
            image, paths = pavement(rng, (side_px, side_px), level, grain), []
            generated = int(rng.choice([0, 1, 1, 1, 2]))
        for _ in range(rng.poisson(0.6)):
            add_straight_mark(rng, image)
        for _ in range(generated):
            paths += _add_visible_crack(rng, image)
        return photograph(rng, image), sliding_boxes(paths)

    def _real_crop(self, rng: Generator, side_px: int) -> tuple[np.ndarray, list[CrackPath]]:
        photo, paths = self._photos[rng.integers(len(self._photos))]
        size = np.array(photo.shape[::-1])
        scale = max(log_uniform(rng, 0.55, 1.4), side_px / size.min())
        centre = rng.uniform(0, size)
        if paths and rng.random() < 0.8:
            points = paths[rng.integers(len(paths))].points_px
            centre = points[rng.integers(len(points))] + rng.normal(0, side_px / 4 / scale, 2)
        reach = min(side_px / 2 / scale * 1.2, size.min() / 2)
        centre = np.clip(centre, reach, size - reach)
        warp: np.ndarray = cv2.getRotationMatrix2D(centre.tolist(), rng.uniform(0, 360), scale)
        warp[:, 2] += side_px / 2 - centre
        if rng.random() < 0.5:
            warp[0] = np.array([0, 0, side_px - 1]) - warp[0]
        crop = cv2.warpAffine(photo, warp, (side_px, side_px), borderValue=(photo.mean(),))
        image = crop / np.float32(255)
        image = image.mean() + (image - image.mean()) * np.float32(rng.uniform(0.5, 1.1))
        moved = [
            CrackPath(path.points_px @ warp[:, :2].T + warp[:, 2], path.width_px * scale)
            for path in paths
        ]
        return image * np.float32(rng.uniform(0.6, 1)), moved


def _load(folder: Path, path: Path) -> tuple[np.ndarray, list[CrackPath]]:
    photo = read_image(path, cv2.IMREAD_GRAYSCALE)
    if not (folder / "masks").is_dir():
        return photo, []
    mask_path = folder / "masks" / f"{path.stem}.png"
    mask = read_image(mask_path, cv2.IMREAD_GRAYSCALE)
    if mask.shape != photo.shape:
        raise InputError(f"{mask_path} is {mask.shape} px but its photo is {photo.shape}")
    return photo, trace_mask(mask > mask.max() / 2)


def _add_visible_crack(rng: Generator, image: np.ndarray) -> list[CrackPath]:
    side_px = len(image)
    heading, length_px = rng.uniform(0, 2 * np.pi), int(rng.uniform(0.6, 2.2) * side_px)
    start = rng.uniform(0.15, 0.85, 2) * side_px
    start -= 0.4 * length_px * np.array([np.cos(heading), np.sin(heading)])
    width_px = log_uniform(rng, 0.8, 5)
    paths = grow_crack(rng, start, heading, length_px, width_px)
    # Contrast follows the surface's grain, so that cracks are faint but never invisible.
    grain = np.abs(image - cv2.blur(image, (7, 7))).mean() / image.mean()
    darkness = (0.06 + 3 * grain) / np.sqrt(width_px) * log_uniform(rng, 1.1, 4.5)
    add_crack(rng, image, paths, min(darkness, 0.85))
    return paths
