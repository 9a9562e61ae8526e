"""The flat surface that a photo shows, from depth. All of it is in the photo's optical frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from uav_common.camera import CameraModel
from uav_common.depth import in_metres, pixel_sigma
from uav_common.errors import InputError
from uav_common.geometry import Pose, norm
from uav_common.stamped import Image

MASK_SIZE = (32, 18)  # Cells across and down the photo.
ROUGHNESS = 0.015  # Beyond the depth's noise, what still counts as the surface.
DEEPEST = 0.15  # A pothole is part of the surface, and whatever lies past its edge is not.
OWN_REACH = 0.3  # Anything nearer is the aircraft.
_SAMPLES_ACROSS = 80
_MIN_POINTS, _MIN_SHARE = 60, 0.35
_TRIPLES = np.random.default_rng(0).random((64, 3))
_AROUND = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Plane:
    vector: np.ndarray  # Its dot product with any point on the plane is 1.

    @property
    def distance(self) -> float:
        return 1 / norm(self.vector)

    @property
    def normal(self) -> np.ndarray:
        """Toward the camera."""
        return -self.vector * self.distance

    def meet(self, rays: np.ndarray) -> np.ndarray:
        return rays / (rays @ self.vector)[..., None]

    def height_of(self, points: np.ndarray) -> np.ndarray:
        return (1 - points @ self.vector) * self.distance


def depth_points(depth: Image, camera: CameraModel, photo_from_depth: Pose) -> np.ndarray:
    step = max(1, depth.pixels.shape[1] // _SAMPLES_ACROSS)
    metres = in_metres(depth.pixels[::step, ::step])
    rows, columns = np.nonzero(metres > OWN_REACH)
    if len(rows) < _MIN_POINTS:
        raise InputError("depth shows no surface; is it too near, or too far?")
    scale = camera.size_px[0] / depth.pixels.shape[1]
    pixels = (step * np.column_stack([columns, rows]) + 0.5) * scale - 0.5
    return photo_from_depth.apply(camera.rays(pixels) * metres[rows, columns, None])


def find_surface(points: np.ndarray, camera: CameraModel) -> tuple[Plane, np.ndarray]:
    """Return the largest plane in the photo, and which of the photo's cells show only that."""
    points = points[points[:, 2] > OWN_REACH / 2]
    cells = (points @ camera.matrix[:2].T / points[:, 2:] + 0.5) / camera.size_px * MASK_SIZE
    in_view = ((cells >= 0) & (cells < MASK_SIZE)).all(axis=1)
    points, (columns, rows) = points[in_view], cells[in_view].astype(int).T
    if len(points) < _MIN_POINTS:
        raise InputError("depth shows no surface where the inspection camera looks")
    tolerances = ROUGHNESS + 3 * pixel_sigma(points[:, 2])
    plane = _fitted(points, tolerances)
    heights = plane.height_of(points)
    is_surface = (heights < tolerances) & (heights > -tolerances - DEEPEST)
    marks = np.zeros((2, *MASK_SIZE[::-1]), np.uint8)
    marks[is_surface.astype(int), rows, columns] = 1
    other, surface = (cv2.dilate(mark, _AROUND) for mark in marks)
    return plane, surface > other


def _fitted(points: np.ndarray, tolerances: np.ndarray) -> Plane:
    """RANSAC, then least squares on inverse depth, in which a stereo camera's noise is even."""
    triples = points[(_TRIPLES * len(points)).astype(int)]
    vectors = np.linalg.pinv(triples).sum(axis=2)
    misses = np.abs(vectors @ points.T - 1) / np.linalg.norm(vectors, axis=1)[:, None]
    fits = max(misses < tolerances, key=np.count_nonzero)
    for _ in range(2):
        if fits.sum() < max(_MIN_POINTS, _MIN_SHARE * len(points)):
            raise InputError("the inspection camera shows no flat surface")
        inverse = 1 / points[fits, 2]
        plane = Plane(np.linalg.lstsq(points[fits] * inverse[:, None], inverse, rcond=None)[0])
        fits = np.abs(plane.height_of(points)) < tolerances
    return plane
