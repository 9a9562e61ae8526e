"""Detections, depth and odometry in; tracks and the followed one's predicted path out."""

from dataclasses import dataclass

from imm_tracker.following import Follower
from imm_tracker.frames import Frame, FramePairer
from imm_tracker.measurement import Measurer
from imm_tracker.motion import FILTERS
from imm_tracker.multi import MultiTracker
from imm_tracker.settings import TrackerSettings
from uav_common.errors import InputError
from uav_common.odometry_guard import Event, OdometryGuard
from uav_common.stamped import BodyState, PredictedPath, Track


@dataclass(frozen=True)
class Estimate:
    stamp_ns: int
    tracks: list[Track]  # The followed one comes first.
    followed: Track | None
    path: PredictedPath | None  # The followed track's, from its last sighting.


class CameraTracker:
    """Give `inputs` the camera's data and `add_odometry` the aircraft's, then call `update`."""

    def __init__(self, settings: TrackerSettings) -> None:
        self.settings = settings
        self.inputs = FramePairer(settings)
        models = FILTERS[settings.filter]
        self.targets = MultiTracker(models, settings.lost_after, settings.odometry_drift)
        self._measurer = Measurer(settings)
        self._guard = OdometryGuard()
        self.reset()

    def reset(self) -> None:
        self.inputs.reset()
        self.targets.reset()
        self._follower = Follower()
        self._problem = ""
        self.latest = Estimate(0, [], None, None)

    @property
    def problem(self) -> str:
        return self.inputs.problem or self._problem

    def add_odometry(self, state: BodyState) -> None:
        # After a jump of time or of the frame, nothing that is remembered lies where it did.
        if self._guard.check(state) in (Event.RESTART, Event.JUMP):
            self.reset()
        self.inputs.poses.add(state)

    def update(self) -> list[Estimate]:
        """Return an estimate for each frame that has become complete."""
        estimates = []
        for frame in self.inputs.take_frames():
            try:
                self.latest = self._estimate(frame)
                estimates.append(self.latest)
            except InputError as error:
                self.inputs.problem = str(error)
        return estimates

    def _estimate(self, frame: Frame) -> Estimate:
        settings, sightings = self.settings, self._measurer.sightings(frame)
        self.targets.add(frame.detections.stamp_ns, sightings, frame.aircraft_velocity)
        stamp_ns, tracks = self.targets.scene.stamp_ns, self.targets.tracks()
        candidates = [track for track in tracks if track.class_name == settings.target_class]
        followed = self._follower.choose(candidates, settings.target_id)

        self._problem, path = self._measurer.problem, None
        if followed is None and (candidates or settings.target_id):
            ids = ", ".join(str(track.id) for track in candidates) or "none"
            self._problem = f"the followed track is lost; set target_id to another (in view: {ids})"
        elif followed and followed.seen_ns == stamp_ns:
            [path] = self.targets.paths([followed.id])
        elif followed and self.latest.followed and self.latest.followed.id == followed.id:
            path = self.latest.path
        followed = followed if path else None  # Newly chosen, it is followed once it is seen.
        tracks.sort(key=lambda track: track is not followed)
        return Estimate(stamp_ns, tracks, followed, path)
