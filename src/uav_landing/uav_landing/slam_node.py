"""The node that stands between the autopilot and the stack when a SLAM corrects the odometry."""

import sys

from uav_common import topics
from uav_common.node import Output, StackNode, run_node
from uav_landing.slam import SlamCorrection, SlamSettings


class SlamNode(StackNode[SlamSettings]):
    def __init__(self) -> None:
        super().__init__("slam_correction", SlamSettings())
        slam = SlamCorrection(self.settings)
        odometry, setpoint = Output(self, topics.ODOMETRY), Output(self, topics.AUTOPILOT_SETPOINT)
        self.subscribe_to_mounts(slam.mounts)
        self.subscribe(topics.AUTOPILOT_ODOMETRY, lambda s: odometry.publish(slam.correct(s)))
        self.subscribe(topics.SLAM_ODOMETRY, slam.add_slam)
        self.subscribe(
            topics.SETPOINT, lambda s: setpoint.publish(slam.for_autopilot(s)), 1, expected=False
        )


def main() -> int:
    return run_node(SlamNode)


if __name__ == "__main__":
    sys.exit(main())
