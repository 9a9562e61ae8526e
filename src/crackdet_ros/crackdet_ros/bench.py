"""How long a detection takes on this computer, from a colour array to boxes."""

import time
from collections.abc import Iterator, Mapping, Sequence

import cv2
import numpy as np
from tqdm import trange

from crackdet_ros.detector import Detector
from crackdet_ros.runtimes.reference import scene

WARM_UP_FRAMES = 3  # A GPU runtime captures its graph in these.
_COLUMNS = ("Model", "Image", "Boxes", "Median (ms)", "99th percentile (ms)", "Frames a second")


def print_timings(
    detectors: Mapping[str, Detector], sizes: Sequence[tuple[int, int]], frames: int
) -> None:
    """As a Markdown table. The box count shows that there was something to find."""
    _print_row(*_COLUMNS)
    _print_row(*["---"] * len(_COLUMNS))
    for model, detector in detectors.items():
        for width, height in sizes:
            image = cv2.cvtColor(scene(width, height), cv2.COLOR_GRAY2BGR)
            seconds = list(_timings(detector, image, WARM_UP_FRAMES + frames))[WARM_UP_FRAMES:]
            figures = *1000 * np.percentile(seconds, [50, 99]), frames / sum(seconds)
            boxes = str(len(detector(image)))
            _print_row(model, f"{width}x{height}", boxes, *(f"{figure:.1f}" for figure in figures))


def _timings(detector: Detector, image: np.ndarray, frames: int) -> Iterator[float]:
    for _ in trange(frames, unit="frame", leave=False, disable=None):
        started = time.perf_counter()
        detector(image)
        yield time.perf_counter() - started


def _print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)
