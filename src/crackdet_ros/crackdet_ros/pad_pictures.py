"""What a pad looks like from straight above: a square, 8-bit picture of grey and opacity."""

import base64
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from crackdet_ros.sources import read_image
from uav_common.errors import InputError
from uav_common.pad import draw_pad

PICTURE_PX = 512
MIN_SOURCE_PX = 32
MAX_ASPECT = 2.0
_MIN_CONTRAST = 30  # Grey levels. Two colours can be vivid and still be the same grey.


@cache
def default_pictures() -> tuple[np.ndarray, ...]:
    """The MBZIRC pad as teams have painted it: to the rules, with a longer cross, in thin tape."""
    styles: tuple[dict[str, float], ...] = (
        {},
        {"cross_length": 0.9},
        {"line_width": 0.02, "border_width": 0},
    )
    greys = (np.rint(255 * draw_pad(PICTURE_PX, **style)).astype(np.uint8) for style in styles)
    return tuple(np.dstack([grey, np.full_like(grey, 255)]) for grey in greys)


def read_picture(path: Path) -> np.ndarray:
    """Read a user's pad. Its middle is the landing point, and what is transparent is not pad."""
    grey, stored = read_image(path, cv2.IMREAD_GRAYSCALE), read_image(path, cv2.IMREAD_UNCHANGED)
    opacity = np.full_like(grey, 255)
    if stored.ndim == 3 and stored.shape[2] == 4:
        # EXIF turns the grey picture and not the stored one, and only the stored one has opacity.
        grey, opacity = cv2.cvtColor(stored, cv2.COLOR_BGRA2GRAY), stored[..., 3]
    x, y, width, height = cv2.boundingRect(opacity)
    if min(width, height) < MIN_SOURCE_PX:
        raise InputError(f"{path}: the pad must be at least {MIN_SOURCE_PX} px across")
    if max(width, height) > MAX_ASPECT * min(width, height):
        raise InputError(f"{path}: the pad is over twice as long as wide; crop the picture to it")
    size = [2 * round(side * PICTURE_PX / max(width, height) / 2) for side in (width, height)]
    pad = np.dstack([grey, opacity])[y : y + height, x : x + width]
    pad = cv2.resize(pad, size, interpolation=cv2.INTER_AREA)
    solid = pad[..., 1] > 127
    darkest, lightest = np.percentile(pad[solid, 0], [1, 99]) if solid.any() else (0, 0)
    if lightest - darkest < _MIN_CONTRAST:
        raise InputError(
            f"{path}: the detector sees grey, and in grey this pad shows no pattern; "
            "it needs light and dark parts, neither of them transparent"
        )
    pad[..., 0] = np.clip((pad[..., 0] - darkest) * 255 / (lightest - darkest), 0, 255)
    left, top = ((PICTURE_PX - side) // 2 for side in size)
    return np.pad(pad, ((top, top), (left, left), (0, 0)))


def pad_from_picture(side_px: int) -> np.ndarray:
    """Return the homography from a picture's pixels to pad sides from its centre."""
    matrix = np.diag([1 / side_px, 1 / side_px, 1])
    matrix[:2, 2] = 0.5 / side_px - 0.5
    return matrix


def to_text(picture: np.ndarray) -> str:
    """A PNG in base64, with the opacity under the grey, for a model's metadata."""
    return base64.b64encode(cv2.imencode(".png", np.vstack(cv2.split(picture)))[1].data).decode()


def from_text(text: str) -> np.ndarray:
    data = np.frombuffer(base64.b64decode(text), np.uint8)
    stacked = cv2.imdecode(data, cv2.IMREAD_GRAYSCALE) if len(data) else None
    if stacked is None or stacked.shape != (2 * PICTURE_PX, PICTURE_PX):
        raise InputError("the model's picture of its pad is damaged")
    return np.dstack(np.vsplit(stacked, 2))
