"""Where the aircraft was when an image was taken."""

from bisect import bisect_left
from collections import deque

from scipy.spatial.transform import Rotation

from uav_common.geometry import Pose
from uav_common.odometry_guard import MAX_GAP_NS
from uav_common.stamped import BodyState, to_ns

HISTORY_NS = to_ns(2.0)


class PoseHistory:
    """The last two seconds of odometry, added in order."""

    def __init__(self) -> None:
        self._states: deque[BodyState] = deque()

    @property
    def newest(self) -> BodyState | None:
        return self._states[-1] if self._states else None

    def add(self, state: BodyState) -> None:
        self._states.append(state)
        while state.stamp_ns - self._states[0].stamp_ns > HISTORY_NS:
            self._states.popleft()

    def nearest(self, stamp_ns: int) -> BodyState:
        return min(self._states, key=lambda state: abs(state.stamp_ns - stamp_ns))

    def pose_at(self, stamp_ns: int) -> Pose | None:
        """Interpolate, or return None where odometry does not cover the stamp."""
        index = bisect_left(self._states, stamp_ns, key=lambda state: state.stamp_ns)
        if index == len(self._states):
            return None
        before, after = self._states[index - 1], self._states[index]
        if after.stamp_ns == stamp_ns:
            return after.pose
        if index == 0 or after.stamp_ns - before.stamp_ns > MAX_GAP_NS:
            return None
        share = (stamp_ns - before.stamp_ns) / (after.stamp_ns - before.stamp_ns)
        change = before.pose.inverse() @ after.pose
        turn = Rotation.from_rotvec(share * Rotation.from_matrix(change.rotation).as_rotvec())
        return before.pose @ Pose(share * change.position, turn.as_matrix())
