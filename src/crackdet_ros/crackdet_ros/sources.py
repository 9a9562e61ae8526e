"""Photos, folders, video files and cameras."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from uav_common.errors import InputError

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
VIDEO_SUFFIXES = (".mp4", ".mov", ".avi", ".mkv", ".m4v", ".webm", ".mpg", ".mts")
MAX_IMAGE_PIXELS = 200_000_000


def image_files(source: Path, videos: bool = False) -> list[Path]:
    """Return the file itself, or a folder's images by name, leaving out hidden files."""
    if source.is_file():
        return [source]
    if not source.is_dir():
        raise InputError(f"{source} does not exist")
    suffixes = IMAGE_SUFFIXES + VIDEO_SUFFIXES * videos
    files = sorted(
        path
        for path in source.iterdir()
        if path.suffix.lower() in suffixes and not path.name.startswith(".")
    )
    if not files:
        raise InputError(f"{source} holds no images ({', '.join(suffixes)})")
    return files


def read_image(path: Path, mode: int = cv2.IMREAD_COLOR) -> np.ndarray:
    """Return the picture in 8 bits and upright, however it was stored."""
    try:
        image = cv2.imdecode(np.fromfile(path, np.uint8), mode | cv2.IMREAD_ANYDEPTH)
    except cv2.error:
        image = None
    except OSError as error:
        raise InputError(f"{path} is not a readable image: {error.strerror}") from None
    if image is None:
        raise InputError(f"{path} is not a readable image")
    if image.shape[0] * image.shape[1] > MAX_IMAGE_PIXELS:
        raise InputError(f"{path} has more than {MAX_IMAGE_PIXELS // 10**6} megapixels")
    if image.dtype == np.uint8:
        return image
    # By the bits in use, since cameras store 10 or 12 in a 16-bit file, which would read as black.
    full_scale = 2 ** np.ceil(np.log2(max(float(np.nanmax(image)), 1e-9)))
    return cv2.convertScaleAbs(image, alpha=255 / full_scale)


def shrunk(image: np.ndarray, max_side_px: int) -> np.ndarray:
    """Return the image with no side over the limit. A limit of 0 is none."""
    size = np.array(image.shape[1::-1])
    if not 0 < max_side_px < size.max():
        return image
    size = np.maximum(1, np.rint(size * max_side_px / size.max()))
    return cv2.resize(image, size.astype(int).tolist(), interpolation=cv2.INTER_AREA)


def write_image(path: Path, image: np.ndarray) -> None:
    """Unlike cv2.imwrite, this raises if the disk is full."""
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())


@dataclass(frozen=True)
class Video:
    frames_per_second: float
    frames: Iterator[np.ndarray]


def is_video(source: str | Path) -> bool:
    """Whether this is a video file, or a camera: its number, or its /dev/video path."""
    path = Path(source)
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return not path.is_dir()
    return path.is_char_device() or (str(source).isdigit() and not path.exists())


@contextmanager
def open_video(source: str | Path) -> Iterator[Video]:
    """Its frames end with an InputError if a file holds fewer than it says."""
    path, is_number = Path(source), str(source).isdigit()
    if not is_number and not path.exists():
        raise InputError(f"{source} does not exist")
    # An absolute path, so that FFmpeg cannot take the name for an address.
    capture = cv2.VideoCapture(int(str(source)) if is_number else str(path.resolve()))

    def frames() -> Iterator[np.ndarray]:
        count, promised = 0, capture.get(cv2.CAP_PROP_FRAME_COUNT)
        while (frame := capture.read()[1]) is not None:
            count += 1
            yield frame
        # Containers with a variable frame rate only estimate their count.
        if count == 0 or count < 0.9 * promised:
            raise InputError(f"{source} breaks off after {count} frames")

    try:
        if not capture.isOpened():
            raise InputError(f"cannot open {'camera ' * is_number}{source}")
        rate = capture.get(cv2.CAP_PROP_FPS)
        yield Video(rate if 0 < rate < 1000 else 25.0, frames())
    finally:
        capture.release()
