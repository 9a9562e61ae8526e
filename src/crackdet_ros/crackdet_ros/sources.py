"""Reading photos from files and folders."""

from pathlib import Path

import cv2
import numpy as np

from uav_common.errors import InputError

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")


def image_files(source: Path) -> list[Path]:
    """Return the file itself, or a folder's images by name, leaving out hidden files."""
    if source.is_file():
        return [source]
    if not source.is_dir():
        raise InputError(f"{source} does not exist")
    files = sorted(
        path
        for path in source.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
    )
    if not files:
        raise InputError(f"{source} holds no images ({', '.join(IMAGE_SUFFIXES)})")
    return files


def read_image(path: Path, mode: int = cv2.IMREAD_COLOR) -> np.ndarray:
    """Return the picture in 8 bits and upright, however it was stored."""
    try:
        image = cv2.imdecode(np.fromfile(path, np.uint8), mode)
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"{path} is not a readable image")
    return image
