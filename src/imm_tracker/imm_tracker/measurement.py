"""From a box, a depth image and the camera's pose to a point in odom."""

from dataclasses import dataclass

import numpy as np

from imm_tracker.settings import TrackerSettings
from uav_common.boxes import Boxes
from uav_common.camera import CameraModel
from uav_common.geometry import Pose, norm

_CENTRE_SIGMA_PX = 1.0
_CENTRE_SIGMA_PER_SIDE = 0.004
_DEPTH_SIGMA, _DEPTH_SIGMA_PER_M2 = 0.01, 0.003  # A stereo camera's error grows with z squared.
_SIZE_DEPTH_SIGMA, _SIZE_DEPTH_SIGMA_PER_M = 0.05, 0.15
_SIZE_MISMATCH_SIGMAS = 3
_PATCH_PER_SIDE = 0.1  # Well inside the pad, so that its edge and the road never count.
_MAX_PATCH_RADIUS_PX = 8
_MIN_VALID_SHARE = 0.3


@dataclass(frozen=True)
class Sighting:
    position: np.ndarray
    covariance: np.ndarray
    score: float


def depth_at(
    depth: np.ndarray, camera: CameraModel, pixel: np.ndarray, side_px: float
) -> float | None:
    """Return the median depth in metres round a colour pixel, or None where it is mostly holes."""
    scale = depth.shape[1] / camera.size_px[0]
    x, y = np.rint((pixel + 0.5) * scale - 0.5).astype(int)
    radius = int(np.clip(side_px * scale * _PATCH_PER_SIDE, 1, _MAX_PATCH_RADIUS_PX))
    # Trimming both sides alike keeps the median at the centre of a slanted pad.
    radius = min(radius, x, y, depth.shape[1] - 1 - x, depth.shape[0] - 1 - y)
    if radius < 0:
        return None
    patch = depth[y - radius : y + radius + 1, x - radius : x + radius + 1]
    valid = patch[np.isfinite(patch) & (patch > 0)]
    if valid.size < _MIN_VALID_SHARE * patch.size:
        return None
    return float(np.median(valid)) * (0.001 if depth.dtype.kind == "u" else 1)


def sightings(
    boxes: Boxes,
    depth: np.ndarray | None,
    camera: CameraModel,
    odom_from_camera: Pose,
    settings: TrackerSettings,
) -> list[Sighting]:
    """Lift each box whose size agrees with its depth. Without depth, its size gives the range."""
    found = []
    for pixel, size, score in zip(boxes.centres_px, boxes.sizes_px, boxes.scores, strict=True):
        if size.min() <= 0:
            continue
        side_px = float(np.sqrt(size.prod()))
        z = camera.focal_px * settings.pad_side / side_px
        z_sigma = _SIZE_DEPTH_SIGMA + _SIZE_DEPTH_SIGMA_PER_M * z
        if depth is not None and (measured := depth_at(depth, camera, pixel, side_px)):
            if abs(measured - z) > _SIZE_MISMATCH_SIGMAS * z_sigma:
                continue
            z, z_sigma = measured, _DEPTH_SIGMA + _DEPTH_SIGMA_PER_M2 * measured**2
        ray = odom_from_camera.rotation @ camera.rays(pixel)[0]
        bearing_sigma = (_CENTRE_SIGMA_PX + _CENTRE_SIGMA_PER_SIDE * side_px) / camera.focal_px
        across_variance = z**2 * (bearing_sigma**2 + (settings.attitude_sigma * norm(ray)) ** 2)
        along = np.outer(ray, ray)
        covariance = z_sigma**2 * along + across_variance * (np.eye(3) - along / norm(ray) ** 2)
        found.append(Sighting(odom_from_camera.position + z * ray, covariance, float(score)))
    return found
