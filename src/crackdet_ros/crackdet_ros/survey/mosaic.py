"""A surface seen square on, pieced together from its photos, with what they missed."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from crackdet_ros.sources import read_image, shrunk
from crackdet_ros.survey.patches import as_places, as_rows
from crackdet_ros.survey.planes import MASK_SIZE
from crackdet_ros.survey.shots import photo_name, write_whole
from crackdet_ros.survey.surface import MUCH_FINER, Surface

MAX_PIXELS, MAX_SIDE_PX = 4e6, 8000
PAPER, MISSED, COARSE = (255, 255, 255), (170, 170, 255), (0, 190, 255)
_BORDER = 0.1
_ZOOM = 4
_FROM_CENTRE = np.hypot(*np.meshgrid(*(np.linspace(-1, 1, _ZOOM * n) for n in MASK_SIZE)))


def write_mosaic(surface: Surface, folder: Path, name: str) -> dict[str, Any]:
    """Return where the picture lies on the surface, and how much of it was covered."""
    alignment, areas = surface.alignment, list(surface.areas.values())
    outlines = [
        alignment.aligned(row, patch.corners) for row, patch in enumerate(alignment.patches)
    ]
    grains = np.array([patch.framing.grain for patch in alignment.patches])
    extent = np.vstack(areas or [as_rows(np.concatenate(outlines))])
    margin = _BORDER + 0.3 * bool(areas)
    low, sides = extent.min(axis=0) - margin, np.ptp(extent, axis=0) + 2 * margin
    step = max(2 * grains.min(), (sides.prod() / MAX_PIXELS) ** 0.5, sides.max() / MAX_SIDE_PX)
    size, corner = np.ceil(sides / step).astype(int), complex(low[0], low[1] + sides[1])

    def in_pixels(places: np.ndarray) -> np.ndarray:
        return np.rint(as_rows((places - corner).conj()) / step).astype(np.int32)

    picture = np.full((*size[::-1], 3), PAPER, np.uint8)
    merits, is_coarse = np.zeros(size[::-1], np.float32), np.zeros(size[::-1], bool)
    for row, patch in enumerate(alignment.patches):
        corners = in_pixels(outlines[row])
        start, end = corners.min(axis=0).clip(0, size), (corners.max(axis=0) + 1).clip(0, size)
        if (start == end).any() or not (path := folder / photo_name(patch.number)).exists():
            continue
        place = complex(alignment.unaligned(row, corner + step * as_places(start).conj()))
        grid = place, step * np.exp(-1j * alignment.turns[row]), tuple((end - start).tolist())
        long_side = max(patch.framing.camera.size_px) * patch.framing.metres_per_px
        photo = shrunk(read_image(path, cv2.IMREAD_REDUCED_COLOR_2), int(long_side / step) + 2)
        cells = np.kron(patch.framing.mask, np.ones((_ZOOM, _ZOOM)))
        cells = cv2.resize(cells * (2 - _FROM_CENTRE) / grains[row] ** 2, photo.shape[1::-1])
        cells[[0, -1]] = cells[:, [0, -1]] = 0
        merit = patch.rectified(cells.astype(np.float32), *grid)
        window = np.s_[start[1] : end[1], start[0] : end[0]]
        better = merit > merits[window]
        np.copyto(picture[window], patch.rectified(photo, *grid), where=better[..., None])
        np.copyto(merits[window], merit, where=better)
        np.copyto(is_coarse[window], grains[row] > MUCH_FINER * np.median(grains), where=better)

    wanted = np.zeros(merits.shape, np.uint8)
    for area in areas:
        cv2.fillPoly(wanted, [in_pixels(as_places(area))], (1,))
    covered = (merits > 0) & ~is_coarse
    stripes = np.add.outer(*(np.arange(side).astype(np.uint8) for side in merits.shape)) % 16 < 5
    picture[(wanted > 0) & (merits == 0) & stripes] = MISSED
    picture[is_coarse & stripes] = (
        picture[is_coarse & stripes] // 2 + np.array(COARSE, np.uint8) // 2
    )
    write_whole(
        folder / name, cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
    )
    return {
        "mosaic": {"file": name, "left_top_m": [corner.real, corner.imag], "size_m": size * step},
        "covered_m2": round(float(covered.sum() * step**2), 2),
        "covered_share": round(float(covered[wanted > 0].mean()), 4) if wanted.any() else None,
    }
