"""A photo laid on its surface. Places on a surface are x + iy, in metres."""

import cv2
import numpy as np

from crackdet_ros.survey.framing import Framing
from uav_common.geometry import Pose

_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def as_places(points: np.ndarray) -> np.ndarray:
    return points[..., 0] + 1j * points[..., 1]


def as_rows(places: np.ndarray) -> np.ndarray:
    return np.stack([places.real, places.imag], axis=-1)


class Patch:
    """Its places are the odometry's, before any alignment."""

    def __init__(self, number: int, framing: Framing, surface_from_odom: Pose) -> None:
        self.number, self.framing, self._surface_from_odom = number, framing, surface_from_odom
        self._camera = surface_from_odom @ framing.pose
        self.centre = surface_from_odom.apply(framing.centre)
        self._normal = surface_from_odom.rotation @ framing.normal
        self.corners = self.places_of(_SQUARE * framing.camera.size_px - 0.5)

    def places_of(self, pixels: np.ndarray) -> np.ndarray:
        return as_places(self._surface_from_odom.apply(self.framing.place(pixels)))

    def heights_at(self, places: np.ndarray) -> np.ndarray:
        """Off the surface's own plane, which a camber or a slope leaves."""
        return (
            self.centre[2]
            - (as_rows(places) - self.centre[:2]) @ self._normal[:2] / self._normal[2]
        )

    def pixels_of(self, places: np.ndarray) -> np.ndarray:
        return self.framing.camera.project(self._in_camera(places))

    def shows(self, places: np.ndarray) -> np.ndarray:
        if not len(places):
            return np.zeros(0, bool)
        return self.framing.counts(self.pixels_of(places))

    def rectified(
        self, image: np.ndarray, corner: complex, step: complex, size: tuple[int, int]
    ) -> np.ndarray:
        """Draw an image of the whole photo from above, as a grid that starts at its top left."""
        camera = self.framing.camera.resized(image.shape[1::-1])
        if camera.distortion.any():
            image = cv2.undistort(image, camera.matrix, camera.distortion)
        origin, right, down = self._in_camera(corner + step * np.array([0, 1, -1j]))
        image_from_grid = camera.matrix @ np.column_stack([right - origin, down - origin, origin])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(image, image_from_grid, size, flags=flags)

    def _in_camera(self, places: np.ndarray) -> np.ndarray:
        points = np.column_stack([places.real, places.imag, self.heights_at(places)])
        return (points - self._camera.position) @ self._camera.rotation
