"""From boxes, a depth image and the camera's pose to positions in odom."""

from dataclasses import dataclass, replace
from math import hypot

import numpy as np

from imm_tracker.depth import depth_at, points_within
from imm_tracker.frames import Frame
from imm_tracker.pillars import fit_section
from imm_tracker.settings import TrackerSettings
from imm_tracker.sightings import Sightings
from uav_common.boxes import Boxes
from uav_common.geometry import norm

PILLAR = "pillar"
MAX_BOXES = 100  # The best of a frame; more would hold up the landing.
# For detectors that give no uncertainty of their own.
_CENTRE_SIGMA_PX, _CENTRE_SIGMA_PER_SIDE, _SIZE_SIGMA = 1.0, 0.004, 0.12
_FITTED_SIZE_SIGMA = 0.004
_PRINTED_SIZE_SIGMA = 0.08  # How far a real pad may be from `pad_side`, as a share.
_SCALE_WANDER = 0.0005  # A frame, so that a depth camera's own scale error is followed.
_MISMATCH_SIGMAS = 3
_DEPTH_BIAS_PER_M = 0.003
_TIMING_SIGMA = 0.001  # Between the image's stamp and the odometry's clock.
_PILLAR_BAND = np.array([0.35, 1.5])  # Of its box: clear of its foot, and past both its edges.


@dataclass(frozen=True)
class _Lifted:
    """A point at `z` times a ray in odom whose depth in the camera is 1."""

    ray: np.ndarray
    z: float
    z_sigma: float
    z_bias: float
    bearing_sigma: float
    size: tuple[float, float, float]
    axis: tuple[float, float] = 0.0, np.inf
    height_sigma: float = 0.0


class Measurer:
    """`problem` says why a box of the target's class gave no sighting."""

    def __init__(self, settings: TrackerSettings) -> None:
        self._settings = settings
        self.problem = ""
        # The log of depth over the range that the pad's size gives. Once it is learnt, either can
        # take over from the other without a jump.
        self._scale, self._scale_variance = 0.0, _PRINTED_SIZE_SIGMA**2

    @property
    def side_by_depth(self) -> float | None:
        """The pad's, once depth has shown it."""
        is_known = self._scale_variance < (_PRINTED_SIZE_SIGMA / 4) ** 2
        return self._settings.pad_side * float(np.exp(self._scale)) if is_known else None

    def sightings(self, frame: Frame) -> Sightings:
        settings, boxes, self.problem = self._settings, frame.detections.boxes, ""
        names = np.array(frame.detections.classes, object)[boxes.class_ids]
        parts = []
        for row in np.lexsort([-boxes.scores, names != settings.target_class])[:MAX_BOXES]:
            box, name = boxes.select([row]), names[row]
            outside = np.abs(box.centres_px[0] / frame.camera.size_px - 0.5) > 0.75
            lifted: _Lifted | str = "a box has no size, or lies far outside camera_info's image"
            if box.sizes_px.min() > 0 and not outside.any():
                is_pad = name == settings.target_class and settings.pad_side > 0
                lift = _pillar if name == PILLAR else self._pad if is_pad else _surface
                lifted = lift(frame, box)
            if isinstance(lifted, _Lifted):
                parts.append(self._sighting(frame, lifted, box.scores[0], name))
            elif name == settings.target_class:
                self.problem = lifted
        return Sightings.joined(parts)

    def _pad(self, frame: Frame, box: Boxes) -> _Lifted | str:
        """The pad lies level, so how the ground projects round its centre gives range and angle."""
        side, side_px = self._settings.pad_side, float(np.sqrt(box.sizes_px.prod()))
        rays = _rays(frame, box.centres_px[0] + [[0, 0], [1, 0], [0, 1]])
        drop = np.maximum(-rays[:, 2], 0.15)
        ground = rays @ np.array([1, 1j, 0]) / drop  # Where each ray is, one metre down.
        per_x, per_y = ground[1:] - ground[0]
        if -rays[0, 2] > 0.15:
            sized = side / side_px / abs((per_x * per_y.conjugate()).imag) ** 0.5 / drop[0]
        else:
            sized = side / side_px * frame.camera.focal_px

        angle_sigma, fitted = box.angle_sigmas[0], box.centre_sigmas_px[0] > 0
        size_sigma = _FITTED_SIZE_SIGMA + 2 * angle_sigma if fitted else _SIZE_SIGMA
        # When only the middle of the pad is in view, its size rests on the width of a line.
        size_sigma += 0.04 * max(0, side_px / frame.camera.size_px[0] - 1.5)
        z = sized * np.exp(self._scale)
        variance = size_sigma**2 + self._scale_variance
        bias = self._scale_variance**0.5
        if measured := _depth(frame, box):
            depth_variance = (measured[1] / measured[0]) ** 2
            allowed = np.sqrt(_PRINTED_SIZE_SIGMA**2 + size_sigma**2 + depth_variance)
            if abs(np.log(measured[0] / sized)) > _MISMATCH_SIGMAS * allowed:
                return (
                    f"the pad's size disagrees with depth, by which it is "
                    f"{side * measured[0] / sized:.2f} m; check pad_side and camera_info's size"
                )
            surprise, total = np.log(measured[0] / z), variance + depth_variance
            z *= np.exp(surprise * variance / total)
            variance, bias = variance * depth_variance / total, _DEPTH_BIAS_PER_M
            self._scale += surprise * self._scale_variance / total
            self._scale_variance += _SCALE_WANDER**2 - self._scale_variance**2 / total

        # A camera looking down mirrors the ground's angles.
        axis = np.angle(per_x + 1j * per_y) - box.angles[0], angle_sigma if fitted else np.inf
        spread = z * variance**0.5, z * min(bias, 0.02), _bearing_sigma(frame, box)
        return _Lifted(rays[0], z, *spread, (side, side, 0), axis)

    def _sighting(self, frame: Frame, lifted: _Lifted, score: float, name: str) -> Sightings:
        ray, z = lifted.ray, lifted.z
        along = np.outer(ray, ray)
        across = z**2 * (norm(ray) ** 2 * np.eye(3) - along)  # What a small turn does to the point.
        turning = _TIMING_SIGMA * frame.turn_rate
        covariance = lifted.z_sigma**2 * along + (lifted.bearing_sigma**2 + turning**2) * across
        covariance += np.diag([1e-6, 1e-6, 1e-6 + lifted.height_sigma**2])
        bias = lifted.z_bias**2 * along + self._settings.attitude_sigma**2 * across
        axis = lifted.axis[0], hypot(lifted.axis[1], turning, 0.002)
        row = frame.odom_from_camera.position + z * ray, covariance, bias, *axis, lifted.size, score
        columns = [np.array([value]) for value in row] + [np.array([name], object)]
        return Sightings(*columns)


def _surface(frame: Frame, box: Boxes) -> _Lifted | str:
    """Of a thing whose shape is unknown, only the point at its box's centre can be placed."""
    if not (measured := _depth(frame, box)):
        return "no depth at the target's centre"
    z, z_sigma = measured
    corners = box.corners_px()[0]
    width, height = np.ptp(corners, axis=0) * z / frame.camera.focal_px
    spread = hypot(z_sigma, 0.05 * min(width, height)), _DEPTH_BIAS_PER_M * z
    bearing_sigma = hypot(_bearing_sigma(frame, box), 0.03 * max(width, height) / z)
    ray = _rays(frame, box.centres_px)[0]
    return _Lifted(ray, z, *spread, bearing_sigma, (width, width, height))


def _pillar(frame: Frame, box: Boxes) -> _Lifted | str:
    if frame.depth is None:
        return "a pillar cannot be placed without depth"
    # Other detectors give upright boxes, whose first side is the width.
    up = frame.odom_from_camera.rotation[2, :2]
    x, y = box.directions()[0]
    if abs(up @ (x, y)) < abs(up @ (-y, x)):
        box = replace(box, sizes_px=box.sizes_px[:, ::-1], angles=box.angles + np.pi / 2)
    across = np.array([-1, 1]) * box.directions()[0, ::-1] * box.sizes_px[0, 1] / 2
    ray, *sides = _rays(frame, box.centres_px[0] + [0 * across, across, -across])
    toward, first, second = (complex(*vector[:2]) for vector in (ray, *sides))
    band = replace(box, sizes_px=box.sizes_px * _PILLAR_BAND).corners_px()[0]
    offsets = points_within(frame.depth, frame.camera, band) @ frame.odom_from_camera.rotation.T
    if min(map(abs, (toward, first, second))) < 0.1:
        return "a pillar cannot be placed from straight above"
    half_angle = abs(np.angle(first / second)) / 2
    if not (section := fit_section(offsets, toward, half_angle)):
        return "too little depth on the pillar"
    z = abs(section.centre) / abs(toward)
    height = box.sizes_px[0, 0] * z / frame.camera.focal_px
    pixel = frame.camera.size_px[0] / frame.depth.shape[1] / frame.camera.focal_px
    # Cut by the image's edge or by something nearer, its outline is not its own.
    cut = not all(frame.camera.contains(box.centres_px[0] + s * 1.1 * across) for s in (-1, 1))
    slimness = section.width / (2 * half_angle * abs(section.centre))
    doubt = section.width / 3 if cut or not 0.55 < slimness < 1.35 else 0
    return _Lifted(
        np.array([section.centre.real / z, section.centre.imag / z, ray[2]]),
        z,
        hypot(section.sigma, doubt) / abs(toward),
        _DEPTH_BIAS_PER_M * z,
        hypot(0.5 * pixel, doubt / z),
        (section.width, section.width, height),
        height_sigma=height / 5,  # The middle of what is in view moves as the camera does.
    )


def _rays(frame: Frame, pixels: np.ndarray) -> np.ndarray:
    return frame.camera.rays(pixels) @ frame.odom_from_camera.rotation.T


def _depth(frame: Frame, box: Boxes) -> tuple[float, float] | None:
    if frame.depth is None:
        return None
    return depth_at(frame.depth, frame.camera, box.centres_px[0], box.sizes_px.min())


def _bearing_sigma(frame: Frame, box: Boxes) -> float:
    assumed = _CENTRE_SIGMA_PX + _CENTRE_SIGMA_PER_SIDE * box.sizes_px.max()
    return (box.centre_sigmas_px[0] or assumed) / frame.camera.focal_px
