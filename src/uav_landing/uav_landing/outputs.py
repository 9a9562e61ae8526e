"""The stack's answers in a bag, as its nodes would publish them."""

from collections.abc import Callable
from typing import Any

from uav_common import topics
from uav_common.stamped import ODOM_FRAME, BodyState, Cloud, to_ns
from uav_landing.obstacles.avoider import Advice
from uav_landing.planner import Command

MAP_PERIOD_NS = to_ns(0.5)


class Outputs:
    def __init__(self, write: Callable[[topics.Topic, int, Any], None]) -> None:
        self._write, self._mapped_ns = write, 0

    def add_step(self, now_ns: int, odometry: BodyState, command: Command) -> None:
        write, link = self._write, (ODOM_FRAME, odometry.frame, odometry.pose)
        write(topics.ODOMETRY, now_ns, odometry)
        write(topics.TF, now_ns, (odometry.stamp_ns, [link]))
        write(topics.MISSION, now_ns, command.status())
        if command.setpoint:
            write(topics.SETPOINT, now_ns, command.setpoint)
        if command.wish:
            write(topics.WISH, now_ns, command.wish)
        if command.arm_request is not None:
            write(topics.ARM_REQUEST, now_ns, command.arm_request)

    def add_advice(
        self, now_ns: int, advice: Advice, read_map: Callable[[], Cloud]
    ) -> Cloud | None:
        """Return the map, whenever that is written too."""
        self._write(topics.OUTLOOK, now_ns, advice.outlook)
        self._write(topics.MOVERS, now_ns, (advice.outlook.stamp_ns, advice.tracks))
        if advice.detour:
            self._write(topics.DETOUR, now_ns, advice.detour)
        if now_ns < self._mapped_ns + MAP_PERIOD_NS:
            return None
        self._mapped_ns = now_ns
        self._write(topics.MAP, now_ns, cloud := read_map())
        return cloud
