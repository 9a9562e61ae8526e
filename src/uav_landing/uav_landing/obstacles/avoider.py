"""Depth, odometry and the planner's wish in; a map, tracks and a safe path out."""

from dataclasses import dataclass

import numpy as np

from uav_common.camera import CameraModel, Mounts
from uav_common.errors import InputError
from uav_common.odometry_guard import Event, OdometryGuard
from uav_common.pose_history import PoseHistory
from uav_common.stamped import BodyState, Cloud, Image, Outlook, Setpoint, Track, Wish, to_ns
from uav_landing.obstacles.clouds import SortedView
from uav_landing.obstacles.detours import Detours
from uav_landing.obstacles.settings import AvoiderSettings
from uav_landing.obstacles.surroundings import Surroundings
from uav_landing.obstacles.view import Lens, View

MIN_PERIOD_NS = to_ns(0.06)  # Faster cameras add work, and shorten what counts as a ghost.
MAX_AGE_NS = to_ns(0.4)  # Of a depth image or a wish.
MIN_SIDE_PX, MAX_SIDE_PX = 16, 4096
_AHEAD_COSINE = 0.7


@dataclass(frozen=True)
class Advice:
    """The answer to one image of a camera that looks ahead."""

    outlook: Outlook
    detour: Setpoint | None  # While the planner has a wish.
    tracks: list[Track]


class Avoider:
    """Set `wish`, add the other inputs in any order, and call `update` after each."""

    def __init__(self, settings: AvoiderSettings) -> None:
        self._settings, self._guard = settings, OdometryGuard()
        self.mounts = Mounts()
        self._cameras: dict[str, CameraModel] = {}
        self._lenses: dict[str, Lens] = {}
        self.reset()

    def reset(self) -> None:
        self.wish: Wish | None = None
        self.problems: dict[str, str] = {}  # Why each camera's latest image was not used.
        self._poses, self._detours = PoseHistory(), Detours(self._settings)
        self._around: Surroundings | None = None
        self._waiting: dict[str, Image] = {}
        self._taken_ns: dict[str, int] = {}
        self.sorted_views: list[SortedView] = []  # Those of the latest update.

    def add_camera(self, camera: CameraModel) -> None:
        self._cameras[camera.frame] = camera

    def add_odometry(self, state: BodyState) -> None:
        if self._guard.check(state) in (Event.RESTART, Event.JUMP):
            self.reset()
        self._poses.add(state)

    def add_depth(self, depth: Image) -> None:
        shape, newest = depth.pixels.shape, self._poses.newest
        if len(shape) != 2 or not MIN_SIDE_PX <= min(shape) <= max(shape) <= MAX_SIDE_PX:
            raise InputError(f"depth must have {MIN_SIDE_PX} to {MAX_SIDE_PX} pixels a side")
        if newest and abs(depth.stamp_ns - newest.stamp_ns) > MAX_AGE_NS:
            raise InputError("depth is stamped over 0.4 s from the odometry; is it the same clock?")
        if depth.frame not in self._cameras:
            raise InputError(f"no camera_info for the frame {depth.frame!r} yet")
        if newest and depth.stamp_ns >= self._taken_ns.get(depth.frame, 0) + MIN_PERIOD_NS:
            self._waiting[depth.frame], self._taken_ns[depth.frame] = depth, depth.stamp_ns

    def update(self) -> Advice | None:
        """Map each image whose pose has arrived, and plan if one of them looks ahead."""
        if (state := self._poses.newest) is None:
            return None
        self.sorted_views = []
        for depth in [
            image for image in self._waiting.values() if image.stamp_ns <= state.stamp_ns
        ]:
            del self._waiting[depth.frame]
            try:
                self.sorted_views.append(self._map(depth, state))
                self.problems.pop(depth.frame, None)
            except InputError as error:
                self.problems[depth.frame] = str(error)
        if not (self._around and any(view.looks_ahead for view in self.sorted_views)):
            return None
        tracks = self._around.movers.tracks
        if (wish := self._fresh_wish(state)) is None:
            return Advice(Outlook(state.stamp_ns, False, False), None, tracks)
        detour, outlook = self._detours.plan(wish, state, self._around)
        return Advice(outlook, detour, tracks)

    def map(self) -> Cloud:
        """What stands near the aircraft, without the ground."""
        points = self._around.surfaces.points if self._around else np.zeros((0, 3))
        return Cloud(max(self._taken_ns.values(), default=0), points)

    def _map(self, depth: Image, state: BodyState) -> SortedView:
        mount, body = (
            self.mounts.find(state.frame, depth.frame),
            self._poses.pose_at(depth.stamp_ns),
        )
        if body is None:
            raise InputError("no odometry at the image's stamp")
        view = View(depth, self._lens(depth), body @ mount, self._settings.depth_range)
        self._around = self._around or Surroundings(body.position, self._settings)
        moving = self._around.update(view, self._fresh_wish(state))
        looks_ahead = bool(mount.rotation[0, 2] > _AHEAD_COSINE)
        return SortedView(view, moving, self._around.ground, looks_ahead)

    def _fresh_wish(self, state: BodyState) -> Wish | None:
        wish = self.wish
        return wish if wish and abs(state.stamp_ns - wish.goal.stamp_ns) < MAX_AGE_NS else None

    def _lens(self, depth: Image) -> Lens:
        camera, lens = self._cameras[depth.frame], self._lenses.get(depth.frame)
        same = lens and np.array_equal(lens.camera.matrix, camera.matrix)
        if not (lens and same and lens.shape == depth.pixels.shape):
            if not camera.fits(depth.pixels):
                raise InputError(f"{depth.frame}'s depth is not the shape of its camera_info")
            lens = self._lenses[depth.frame] = Lens(camera, depth.pixels.shape)
        return lens
