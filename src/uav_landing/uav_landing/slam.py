"""Flying on a SLAM's position.

A SLAM's odometry is slow and late, often has no twist, and lives in a frame of its own. So it does
not replace the autopilot's: it slides it, gently, and the setpoints are slid back.
"""

from dataclasses import dataclass, replace

import numpy as np

from uav_common.camera import Mounts
from uav_common.errors import InputError
from uav_common.geometry import Pose, limit_norm, norm
from uav_common.odometry_guard import Event, OdometryGuard
from uav_common.pose_history import PoseHistory
from uav_common.settings import Settings, setting
from uav_common.stamped import BodyState, Setpoint, to_seconds


@dataclass(frozen=True)
class SlamSettings(Settings):
    max_slide_rate: float = setting(0.1, "m/s", "Fastest change of the correction", (0.01, 0.3))
    max_disagreement: float = setting(
        1.0, "m", "A SLAM that pulls further than this is lost, and is anchored afresh", (0.2, 20)
    )


class SlamCorrection:
    def __init__(self, settings: SlamSettings) -> None:
        self._settings, self._guard = settings, OdometryGuard()
        self.mounts = Mounts()
        self._poses = PoseHistory()
        self._odom_from_slam: Pose | None = None
        self.shift = self._wanted = np.zeros(3)

    def correct(self, state: BodyState) -> BodyState:
        """Take the autopilot's odometry, and return the stack's."""
        previous = self._poses.newest
        if self._guard.check(state) in (Event.RESTART, Event.JUMP):
            self._poses, self._odom_from_slam, self._wanted = PoseHistory(), None, self.shift
        elif previous:
            step = self._settings.max_slide_rate * to_seconds(state.stamp_ns - previous.stamp_ns)
            self.shift = self.shift + limit_norm(self._wanted - self.shift, step)
        self._poses.add(state)
        return replace(state, pose=Pose(state.pose.position + self.shift, state.pose.rotation))

    def add_slam(self, slam: BodyState) -> None:
        """Its child frame may be any that /tf_static joins to the body."""
        body, newest = self._poses.pose_at(slam.stamp_ns), self._poses.newest
        if body is None or newest is None:
            raise InputError("the autopilot's last 2 s of odometry do not cover its stamp")
        slam_from_body = slam.pose @ self.mounts.find(newest.frame, slam.frame).inverse()
        if self._odom_from_slam is None:
            corrected = Pose(body.position + self.shift, body.rotation)
            self._odom_from_slam = corrected @ slam_from_body.inverse()
        self._wanted = self._odom_from_slam.apply(slam_from_body.position) - body.position
        if not norm(self._wanted - self.shift) < self._settings.max_disagreement:
            self._odom_from_slam, self._wanted = None, self.shift
            raise InputError("the SLAM disagrees with the autopilot, and is anchored afresh")

    def for_autopilot(self, setpoint: Setpoint) -> Setpoint:
        escape = setpoint.escape
        escape = escape and replace(escape, positions=escape.positions - self.shift)
        return replace(setpoint, position=setpoint.position - self.shift, escape=escape)
