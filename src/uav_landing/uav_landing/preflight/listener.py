"""Gathering evidence from the running stack."""

import time
from functools import partial

from rclpy.executors import SingleThreadedExecutor

from uav_common.interrupts import stop_requested
from uav_common.node import StackNode, run_node
from uav_common.settings import Settings
from uav_common.topics import Topic
from uav_landing.preflight.evidence import Evidence

DISCOVERY_TIME = 2.0


def listen(evidence: Evidence, inputs: dict[str, Topic], seconds: float) -> int:
    """Nothing is decoded until the end, which would hold up the arrivals that are being timed."""
    heard: list[tuple[str, Topic, bytes, int]] = []

    def gather(node: StackNode[Settings]) -> int:
        def note(role: str, topic: Topic, data: bytes) -> None:
            heard.append((role, topic, data, node.get_clock().now().nanoseconds))

        for role, topic in inputs.items():
            node.subscribe_to_bytes(topic, partial(note, role, topic), queue=50)
        executor, end = SingleThreadedExecutor(), time.monotonic() + DISCOVERY_TIME + seconds
        executor.add_node(node)
        while time.monotonic() < end:
            stop_requested.raise_if_set()
            executor.spin_once(0.1)
        return 0

    status = run_node(partial(StackNode, "preflight", Settings()), gather)
    for entry in heard:
        evidence.add(*entry)
    return status
