"""Reading depth images that are aligned to the colour image, at any resolution."""

import numpy as np

from uav_common.camera import CameraModel
from uav_common.depth import in_metres, pixel_sigma

_MAX_AVERAGING = 3.0  # Neighbouring pixels err together, so a patch is no better than this.
_PATCH_PER_SIDE = 0.1  # Well inside the object, so that its edge and what is behind never count.
_MAX_PATCH_RADIUS_PX = 8
_MIN_VALID_SHARE = 0.3
_MAX_CLOUD_SIDE = 80


def depth_at(
    depth: np.ndarray, camera: CameraModel, pixel: np.ndarray, side_px: float
) -> tuple[float, float] | None:
    """Return the median depth round a colour pixel and its sigma, or None among holes."""
    scale = depth.shape[1] / camera.size_px[0]
    x, y = np.rint((pixel + 0.5) * scale - 0.5).astype(int).tolist()
    radius = int(min(max(side_px * scale * _PATCH_PER_SIDE, 1), _MAX_PATCH_RADIUS_PX))
    # Trimming both sides alike keeps the median at the centre of a slanted surface.
    radius = min(radius, x, y, depth.shape[1] - 1 - x, depth.shape[0] - 1 - y)
    if radius < 0:
        return None
    patch = in_metres(depth[y - radius : y + radius + 1, x - radius : x + radius + 1])
    valid = np.sort(patch[patch > 0])
    if valid.size < _MIN_VALID_SHARE * patch.size:
        return None
    low, z, high = valid[np.array([1, 2, 3]) * valid.size // 4].tolist()
    # A wide spread is a slant, or an edge with a different surface on each side.
    spread = max(pixel_sigma(z), (high - low) / 1.35)
    return z, spread / min(_MAX_AVERAGING, valid.size**0.5 / 1.25)


def points_within(depth: np.ndarray, camera: CameraModel, corners_px: np.ndarray) -> np.ndarray:
    """Return the valid depth samples inside a rectangle, as points in the optical frame."""
    scale = depth.shape[1] / camera.size_px[0]
    origin, along, _, across = (corners_px + 0.5) * scale - 0.5
    counts = [
        int(np.clip(np.linalg.norm(end - origin), 1, _MAX_CLOUD_SIDE)) + 1
        for end in (along, across)
    ]
    first, second = np.linspace(0, 1, min(counts[0], 24)), np.linspace(0, 1, counts[1])
    places = origin + first[:, None, None] * (along - origin) + second[:, None] * (across - origin)
    places = np.rint(places.reshape(-1, 2)).astype(int)
    x, y = places[np.all((places >= 0) & (places < depth.shape[::-1]), axis=1)].T
    z = in_metres(depth[y, x])
    if not z.any():
        return np.zeros((0, 3))
    pixels = (np.column_stack([x, y])[z > 0] + 0.5) / scale - 0.5
    return camera.rays(pixels) * z[z > 0, None]
