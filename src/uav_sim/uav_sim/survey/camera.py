"""The inspection camera: Gazebo's picture or the site's texture, then what Gazebo leaves out."""

import cv2
import numpy as np
from numpy.random import Generator

from uav_common.camera import MountedCamera
from uav_common.geometry import Pose
from uav_common.stamped import BodyState, Image
from uav_sim import bodies
from uav_sim.sensors import CameraErrors
from uav_sim.solids import Solid
from uav_sim.survey.site import METRES_PER_PX, Site

EXPOSURE = 0.002
LENS_SIGMA_PX = 0.5
SUNLIGHT = np.array([-0.4, 0.3, -0.85])  # As in the world's SDF.
SHADE, SUN_WIDTH = 0.45, 0.009
_KERNEL_RADIUS = 6
_SHADOW_PX = 4
# What casts a shadow, as each rod's ends and thickness. Spinning rotors cast next to none.
_RODS = [
    *((np.zeros(3), rotor, 0.025) for rotor in bodies.ROTORS),
    *((foot * (1, 1, 0), foot, 0.016) for foot in bodies.FEET),
    (np.array([-0.03, 0, 0]), np.array([0.03, 0, 0]), 0.12),
]


class InspectionCamera:
    """It is monochrome."""

    def __init__(self, mounted: MountedCamera, site: Site, rng: Generator) -> None:
        self._model, self._mount, self._site = mounted.model, mounted.body_from_camera, site
        self._errors = CameraErrors(rng, 2 * int(np.prod(self._model.size_px)))
        self._levels = [site.texture]

    def cast(self, aircraft: Pose, solids: list[Solid]) -> np.ndarray:
        """Without Gazebo's renderer the site fills its plane, and the vehicle is plain blocks."""
        camera = self._site.frame.inverse() @ aircraft @ self._mount
        texels = abs(camera.position[2]) / self._model.focal_px / METRES_PER_PX
        level = int(np.clip(np.log2(texels / 0.8), 0, 4))
        while len(self._levels) <= level:
            self._levels.append(cv2.pyrDown(self._levels[-1]))
        warp = self._homography(camera) @ self._site.site_from_px @ np.diag([2**level] * 2 + [1])
        picture = cv2.warpPerspective(
            self._levels[level], warp, self._model.size_px, borderMode=cv2.BORDER_WRAP
        )
        camera_from_world = (aircraft @ self._mount).inverse()
        for shade, solid in enumerate(solids):
            if (corners := camera_from_world.apply(solid.corners()))[:, 2].min() > 0.05:
                outline = cv2.convexHull(self._model.project(corners).astype(np.int32))
                cv2.fillConvexPoly(picture, outline, (200 - 150 * (shade % 2),))
        return picture

    def expose(self, picture: np.ndarray, aircraft: BodyState) -> Image:
        """Add the aircraft's shadow, the blur of the lens and of its motion, and noise."""
        body = self._site.frame.inverse() @ aircraft.pose
        camera = body @ self._mount
        depth = camera.position[2] / max(-camera.rotation[2, 2], 0.2)
        seen = self._mount.apply(np.array([0, 0, depth]))
        motion = aircraft.velocity @ aircraft.pose.rotation + np.cross(aircraft.body_rates, seen)
        smear = (motion @ self._mount.rotation)[:2] / depth * self._model.focal_px * EXPOSURE
        picture = cv2.filter2D(self._shaded(picture, body), -1, _blur(smear))
        return Image(aircraft.stamp_ns, self._model.frame, self._errors.colour(picture))

    def _shaded(self, picture: np.ndarray, body: Pose) -> np.ndarray:
        light, camera = SUNLIGHT @ self._site.frame.rotation, body @ self._mount
        if light[2] > -0.1 or camera.position[2] < 0.3:
            return picture
        px_per_m = self._model.focal_px / camera.position[2] / _SHADOW_PX
        lit = np.full(np.array(picture.shape) // _SHADOW_PX, 255, np.uint8)
        for *ends, thickness in _RODS:
            points = body.apply(np.array(ends))
            points = camera.inverse().apply(points - light * points[:, 2:] / light[2])
            if points[:, 2].min() > 0.1:
                start, end = (self._model.project(points) / _SHADOW_PX).astype(int).tolist()
                cv2.line(lit, start, end, (255 * (1 - SHADE),), max(1, round(thickness * px_per_m)))
        penumbra = SUN_WIDTH * body.position[2] / -light[2] * px_per_m
        lit = cv2.resize(cv2.GaussianBlur(lit, (0, 0), penumbra / 4), picture.shape[::-1])
        return cv2.multiply(picture, lit, scale=1 / 255)

    def _homography(self, camera: Pose) -> np.ndarray:
        """From the site's x and y to pixels."""
        inverse = camera.inverse()
        return self._model.matrix @ np.column_stack([inverse.rotation[:, :2], inverse.position])


def _blur(smear_px: np.ndarray) -> np.ndarray:
    radius = int(min(np.abs(smear_px).max() / 2 + 2, _KERNEL_RADIUS))
    taps = np.arange(-radius, radius + 1)
    moments = np.outer(smear_px.clip(-2 * radius + 2, 2 * radius - 2), np.linspace(-0.47, 0.47, 16))
    x, y = np.exp(-0.5 * ((taps - moments[..., None]) / LENS_SIGMA_PX) ** 2)
    kernel = y.T @ x
    return (kernel / kernel.sum()).astype(np.float32)
