"""The avoider node."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from uav_common import topics
from uav_common.messages.status import Level
from uav_common.node import Output, StackNode, run_node
from uav_landing.obstacles.avoider import Advice, Avoider
from uav_landing.obstacles.settings import AvoiderSettings


class AvoiderNode(StackNode[AvoiderSettings]):
    def __init__(self) -> None:
        super().__init__("avoider", AvoiderSettings())
        self._avoider = avoider = Avoider(self.settings)
        self._detour, self._outlook = Output(self, topics.DETOUR), Output(self, topics.OUTLOOK)
        self._map = Output(self, topics.MAP)
        self._clouds = Output(self, topics.STATIC_CLOUD), Output(self, topics.FORWARD_STATIC_CLOUD)
        self._movers = Output(self, topics.MOVERS)
        self._markers = Output(self, topics.OBSTACLE_MARKERS)
        self.subscribe_to_mounts(avoider.mounts)
        self.subscribe(topics.WISH, partial(setattr, avoider, "wish"), 1, expected=False)
        self.subscribe(topics.ODOMETRY, self._then_update(avoider.add_odometry))
        for info, depth in (
            (topics.CAMERA_INFO, topics.DEPTH),
            (topics.FORWARD_INFO, topics.FORWARD_DEPTH),
        ):
            self.subscribe(info, avoider.add_camera, expected=False)
            self.subscribe(depth, self._then_update(avoider.add_depth), queue=2)

    def health(self) -> tuple[Level, str]:
        problems = "; ".join(self._avoider.problems.values())
        return (Level.WARN, problems) if problems else super().health()

    def _then_update(self, add: Callable[[Any], None]) -> Callable[[Any], None]:
        def receive(value: Any) -> None:
            add(value)
            if advice := self._avoider.update():
                self._publish(advice)
            for view in self._avoider.sorted_views:
                if (output := self._clouds[view.looks_ahead]).subscribed:
                    output.publish(view.static_cloud(self.settings.clouds_keep_ground))

        return receive

    def _publish(self, advice: Advice) -> None:
        stamp_ns, detour = advice.outlook.stamp_ns, advice.detour
        if detour:
            self._detour.publish(detour)
        self._outlook.publish(advice.outlook)
        self._movers.publish((stamp_ns, advice.tracks))
        if self._map.subscribed:
            self._map.publish(self._avoider.map())
        if self._markers.subscribed:
            self._markers.publish((stamp_ns, advice.tracks, detour.escape if detour else None))


def main() -> int:
    return run_node(AvoiderNode)


if __name__ == "__main__":
    sys.exit(main())
