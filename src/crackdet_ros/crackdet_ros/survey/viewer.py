"""Pairing each photo with its pose and depth, and choosing those that are worth surveying."""

from collections import defaultdict, deque
from dataclasses import dataclass, replace

import numpy as np

from crackdet_ros.survey.framing import Framing
from crackdet_ros.survey.planes import depth_points, find_surface
from crackdet_ros.survey.settings import SurveyorSettings
from uav_common.area import FLOOR_COSINE, Area
from uav_common.camera import CameraModel, Mounts
from uav_common.errors import InputError
from uav_common.geometry import Pose, norm, yaw_rotation
from uav_common.odometry_guard import Event, OdometryGuard
from uav_common.pose_history import PoseHistory
from uav_common.stamped import BodyState, Image, PredictedPath, Viewfinder, to_ns, to_seconds

WANTED_SMEAR_PX, MAX_SMEAR_PX = 1.5, 6.0
WANTED_VIEWS = 3  # Of each place, so that two can outvote one.
MIN_FACING = 0.7  # Cosine of the surface's slant.
MIN_STEP = 0.12  # Of the photo's short side. From the same place, a shadow would pass for a crack.
MIN_USEFUL_SHARE = 0.1
AREA_MARGIN = 0.3
DECK_REACH, DECK_RISE = 2.5, 0.4
DEPTH_MATCH_NS, DEPTH_WAIT_NS, PAD_MEMORY_NS = to_ns(0.1), to_ns(0.3), to_ns(3.0)
MIN_SIDE_PX, MAX_SIDE_PX = 128, 8192
_SAME_INSTANT_NS = to_ns(0.015)
_MIN_CONTRAST = 0.5  # Grey levels. Even a blank wall has more noise.


@dataclass(frozen=True)
class Photo:
    pixels: np.ndarray
    framing: Framing
    area: np.ndarray  # The corners of what was to be surveyed, if anything was.


class Viewer:
    """Takes its inputs in any order. `problem` says why the latest photo was not surveyed."""

    def __init__(self, settings: SurveyorSettings) -> None:
        self._settings, self._guard = settings, OdometryGuard()
        self.mounts = Mounts()
        self.area: Area | None = None
        self.pad: PredictedPath | None = None
        self.problem = ""
        self._cameras: dict[str, CameraModel] = {}
        self._survey_from_odom = Pose(np.zeros(3), np.eye(3))
        self._last_pixels, self._has_begun = b"", False
        self._start_afresh()

    def set_area(self, corners: np.ndarray) -> None:
        self.area = Area(corners) if len(corners) else None

    def add_camera(self, camera: CameraModel) -> None:
        self._cameras[camera.frame] = camera

    def add_odometry(self, state: BodyState) -> None:
        event, before = self._guard.check(state), self._poses.newest
        if (
            event is Event.JUMP and before and self._has_begun
        ):  # The survey stays in the frame that it began in.
            turn = yaw_rotation(before.pose.yaw - state.pose.yaw)
            shift = before.pose.position - turn @ state.pose.position
            self._survey_from_odom, self.area = self._survey_from_odom @ Pose(shift, turn), None
        if event in (Event.JUMP, Event.RESTART):
            self._start_afresh()
        self._poses.add(state)

    def add_depth(self, depth: Image) -> None:
        self._depths[depth.frame].append(depth)

    def add_photo(self, photo: Image) -> None:
        if not MIN_SIDE_PX <= min(photo.pixels.shape[:2]) <= max(photo.pixels.shape) <= MAX_SIDE_PX:
            raise InputError(f"a photo must have {MIN_SIDE_PX} to {MAX_SIDE_PX} pixels a side")
        if (newest := self._poses.newest) is None:
            raise InputError("no odometry yet")
        if abs(photo.stamp_ns - newest.stamp_ns) > to_ns(1.5):
            raise InputError(
                "the photo is stamped seconds from the odometry; is it the same clock?"
            )
        self._waiting.append(photo)

    def update(self) -> list[tuple[Viewfinder, Photo | None]]:
        """Return an entry for each photo whose pose and depth have come, or never will."""
        results = []
        while self._waiting and (state := self._poses.newest):
            image = self._waiting[0]
            if state.stamp_ns < image.stamp_ns:
                break
            try:
                depths = self._depths_beside(image, state)
                has_come = depths and depths[-1].stamp_ns > image.stamp_ns - _SAME_INSTANT_NS
                has_come = has_come and image.frame in self._cameras
                if not has_come and state.stamp_ns < image.stamp_ns + DEPTH_WAIT_NS:
                    break
                results.append(self._look(image, depths, state))
            except InputError as error:
                self.problem = str(error)
            self._waiting.popleft()
        return results

    def _start_afresh(self) -> None:
        self._poses = PoseHistory()
        self._depths: dict[str, deque[Image]] = defaultdict(lambda: deque(maxlen=15))
        self._waiting: deque[Image] = deque(maxlen=10)
        self._stamps: deque[int] = deque(maxlen=6)
        self._taken_from: deque[np.ndarray] = deque(maxlen=8)

    def _depths_beside(self, image: Image, state: BodyState) -> list[Image]:
        """Those of the depth camera that looks most nearly the same way."""
        axis = self.mounts.find(state.frame, image.frame).rotation[:, 2]
        facings = {f: self.mounts.find(state.frame, f).rotation[:, 2] @ axis for f in self._depths}
        frame = max(facings, key=facings.__getitem__, default="")
        return list(self._depths[frame]) if facings.get(frame, 0) > MIN_FACING else []

    def _look(
        self, image: Image, depths: list[Image], state: BodyState
    ) -> tuple[Viewfinder, Photo | None]:
        camera, mount = self._camera_of(image), self.mounts.find(state.frame, image.frame)
        if camera.size_px != image.pixels.shape[1::-1]:
            camera = camera.resized(image.pixels.shape[1::-1])
        self._stamps.append(image.stamp_ns)
        finder, photo, self.problem = self._viewfinder(image.stamp_ns, camera, mount), None, ""
        try:
            self._check_picture(image)
            pose = self._body_at(image.stamp_ns) @ mount
            points = self._points(image, depths, pose, state.frame)
            plane, mask = find_surface(points, camera)
            smear = self._smear(image.stamp_ns, camera, mount, plane.meet(np.array([0, 0, 1.0])))
            framing = Framing(image.stamp_ns, camera, pose, plane, mask, smear)
            rise = float(np.sort(plane.height_of(points))[-5])  # Fewer points may be noise.
            finder = replace(finder, surface=np.array([framing.centre, framing.normal]), rise=rise)
            photo = self._chosen(image, framing)
        except InputError as error:
            self.problem = str(error)
        return finder, photo

    def _viewfinder(self, stamp_ns: int, camera: CameraModel, mount: Pose) -> Viewfinder:
        looks_down = bool(-mount.rotation[2, 2] > FLOOR_COSINE)
        # Lanes run along the nose over a floor, and sideways before a wall.
        is_along_width = abs(mount.rotation[0 if looks_down else 1, 0]) > FLOOR_COSINE
        along, across = camera.size_px[:: 1 if is_along_width else -1]
        period = to_seconds(int(np.median(np.diff(self._stamps)))) if len(self._stamps) > 1 else 1
        pace = min(
            WANTED_SMEAR_PX / self._settings.exposure, along / WANTED_VIEWS / max(period, 0.01)
        )
        axis = mount.rotation[:, 2]
        reach, bearing = float(mount.position @ axis), float(np.arctan2(axis[1], axis[0]))
        return Viewfinder(stamp_ns, looks_down, bearing, reach, camera.focal_px, across, pace)

    def _camera_of(self, image: Image) -> CameraModel:
        if (camera := self._cameras.get(image.frame)) is None:
            raise InputError(f"no camera_info for the frame {image.frame!r} yet")
        if not camera.fits(image.pixels):
            raise InputError(f"{image.frame}'s image is not the shape of its camera_info")
        return camera

    def _check_picture(self, image: Image) -> None:
        sample = image.pixels[::16, ::16]
        before, self._last_pixels = self._last_pixels, sample.tobytes()
        if sample.std(axis=(0, 1)).max() < _MIN_CONTRAST:
            raise InputError("the photo is blank; is the lens covered, or the exposure wrong?")
        if before == self._last_pixels:
            raise InputError("the inspection camera is frozen")

    def _body_at(self, stamp_ns: int) -> Pose:
        if (pose := self._poses.pose_at(stamp_ns)) is None:
            raise InputError("no odometry at the photo's stamp")
        return pose

    def _points(self, image: Image, depths: list[Image], pose: Pose, body: str) -> np.ndarray:
        depth = min(depths, key=lambda depth: abs(depth.stamp_ns - image.stamp_ns), default=None)
        if depth is None or abs(depth.stamp_ns - image.stamp_ns) > DEPTH_MATCH_NS:
            raise InputError("no depth at the photo's stamp from a camera that looks the same way")
        carrier = self._poses.pose_at(depth.stamp_ns) or self._body_at(image.stamp_ns)
        photo_from_depth = pose.inverse() @ carrier @ self.mounts.find(body, depth.frame)
        return depth_points(depth, self._camera_of(depth), photo_from_depth)

    def _smear(
        self, stamp_ns: int, camera: CameraModel, mount: Pose, centre: np.ndarray
    ) -> np.ndarray:
        state = self._poses.nearest(stamp_ns)
        drift = state.velocity @ state.pose.rotation + np.cross(
            state.body_rates, mount.apply(centre)
        )
        return (drift @ mount.rotation)[:2] / centre[2] * camera.focal_px * self._settings.exposure

    def _chosen(self, image: Image, framing: Framing) -> Photo | None:
        mask = framing.mask & self._wanted(framing).reshape(framing.mask.shape)
        if mask.mean() < MIN_USEFUL_SHARE:
            return None
        if -framing.plane.normal[2] < MIN_FACING:
            raise InputError("the surface is seen at over 45 degrees")
        if 1000 * framing.metres_per_px > self._settings.coarsest_mm_per_px:
            raise InputError("the surface is further than coarsest_mm_per_px allows")
        if norm(framing.smear_px) > MAX_SMEAR_PX:
            raise InputError("the photo is blurred by motion; fly slower, or shorten the exposure")
        step = MIN_STEP * min(framing.camera.size_px) * framing.metres_per_px
        if any(norm(framing.pose.position - place) < step for place in self._taken_from):
            return None
        self._taken_from.append(framing.pose.position)
        self._has_begun = True
        framing = replace(framing, mask=mask, pose=self._survey_from_odom @ framing.pose)
        corners = self.area.corners if self.area else np.zeros((0, 3))
        return Photo(image.pixels, framing, self._survey_from_odom.apply(corners))

    def _wanted(self, framing: Framing) -> np.ndarray:
        """Which cells are in the area. The deck is flat too, and only its track tells it apart."""
        cells = framing.cell_centres()
        wanted = np.ones(len(cells), bool)
        if self.area:
            faces = abs(self.area.normal @ framing.normal) > MIN_FACING
            wanted = self.area.holds(cells, AREA_MARGIN) & faces
        if self.pad and abs(framing.stamp_ns - self.pad.stamp_ns) < PAD_MEMORY_NS:
            offsets = cells - self.pad.at(framing.stamp_ns)[0]
            wanted &= (np.hypot(*offsets.T[:2]) > DECK_REACH) | (np.abs(offsets[:, 2]) > DECK_RISE)
        return wanted
