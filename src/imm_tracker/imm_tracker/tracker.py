"""Detections in, the pad's track and predicted path out."""

from dataclasses import dataclass
from itertools import count

from imm_tracker.frames import Frame, FramePairer
from imm_tracker.measurement import sightings
from imm_tracker.settings import TrackerSettings
from imm_tracker.target import Target
from uav_common.pose_history import clock_jumped_back
from uav_common.stamped import BodyState, PredictedPath, Track, to_seconds

TENTATIVE_TIMEOUT = 0.3  # A real pad is seen again within a few frames; a false one is not.
HANDOVER_AFTER = 0.2  # How long the followed pad must be unseen before another may replace it.


@dataclass(frozen=True)
class Estimate:
    stamp_ns: int
    tracks: list[Track]
    path: PredictedPath | None


class PadTracker:
    """Follows one pad. Give `inputs` the camera's data, then call `update`.

    Sightings that the track's gate rejects feed a second, tentative track. If they were a swerve
    and not outliers, that one is soon confirmed and takes over.
    """

    def __init__(self, settings: TrackerSettings) -> None:
        self._settings = settings
        self._ids = count(1)
        self.inputs = FramePairer(settings)
        self.reset()

    def reset(self) -> None:
        self.inputs.reset()
        self._followed: Target | None = None
        self._tentative: Target | None = None
        self._size_problem = ""

    @property
    def problem(self) -> str:
        return self.inputs.problem or self._size_problem

    @property
    def is_tracking(self) -> bool:
        return self._followed is not None

    def add_odometry(self, state: BodyState) -> None:
        if clock_jumped_back(state, self.inputs.poses.newest):
            self.reset()
        self.inputs.poses.add(state)

    def update(self) -> list[Estimate]:
        """Return an estimate for each frame that has become complete."""
        return [self._estimate(frame) for frame in self.inputs.take_frames()]

    def _estimate(self, frame: Frame) -> Estimate:
        settings, stamp_ns = self._settings, frame.detections.stamp_ns
        boxes = frame.detections.of_class(settings.target_class)
        found = sightings(boxes, frame.depth, frame.camera, frame.odom_from_camera, settings)
        wrong_size = len(boxes) > 0 and not found
        self._size_problem = "the pad's size disagrees with depth; check pad_side" * wrong_size

        followed = _if_seen_within(self._followed, stamp_ns, settings.lost_after)
        tentative = _if_seen_within(self._tentative, stamp_ns, TENTATIVE_TIMEOUT)
        if followed and (used := followed.update(stamp_ns, found)):
            found = [sighting for sighting in found if sighting is not used]
        if tentative:
            tentative.update(stamp_ns, found)
        elif found:
            best = max(found, key=lambda sighting: sighting.score)
            tentative = Target(next(self._ids), stamp_ns, best, frame.aircraft_velocity, settings)
        in_view = _if_seen_within(followed, stamp_ns, HANDOVER_AFTER)
        if tentative and tentative.confirmed and not in_view:
            followed, tentative = tentative, None
        self._followed, self._tentative = followed, tentative

        if followed is None:
            return Estimate(stamp_ns, [], None)
        return Estimate(stamp_ns, [followed.track(stamp_ns)], followed.path())


def _if_seen_within(target: Target | None, stamp_ns: int, seconds: float) -> Target | None:
    return target if target and to_seconds(stamp_ns - target.seen_ns) <= seconds else None
