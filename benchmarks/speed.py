"""Time the detector at several sizes, and each step of the landing path."""

import time

import numpy as np

from crackdet_ros import Detector
from crackdet_ros.synthetic.cracks import add_crack, grow_crack
from crackdet_ros.synthetic.surfaces import pavement
from uav_common.boxes import Boxes
from uav_common.geometry import Pose
from uav_common.stamped import BodyState, Detections, Image, to_ns
from uav_landing.mission import Order
from uav_landing.pipeline import Pipeline
from uav_landing.settings import StackSettings
from uav_sim.bodies import BODY_FROM_CAMERA, CAMERA


def timed(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return 1000 * (time.perf_counter() - started)


def report(name, times_ms):
    print(f"| {name} | {np.median(times_ms):.2f} ms |", flush=True)


def cracked_road(width, height):
    rng = np.random.default_rng(0)
    tile = pavement(rng, (512, 512), 0.5, 0.06)
    add_crack(rng, tile, grow_crack(rng, np.array([0, 200]), 0.2, 700, 3), 0.6)
    grey = np.tile((255 * tile.clip(0, 1)).astype(np.uint8), (height // 512 + 1, width // 512 + 1))
    return np.dstack([grey[:height, :width]] * 3)


def time_detectors():
    for model, threads, width, height, calls in (
        ("targets", 1, 640, 480, 200),
        ("cracks", 2, 512, 512, 100),
        ("cracks", 2, 1920, 1080, 20),
        ("cracks", 2, 7360, 4912, 3),
    ):
        detector, image = Detector(model, threads=threads), cracked_road(width, height)
        name = f"`{model}`, {width}x{height}, {threads} thread" + "s" * (threads > 1)
        report(name, [timed(detector, image) for _ in range(calls)])


def time_landing_path():
    pipeline = Pipeline(StackSettings(), CAMERA, BODY_FROM_CAMERA)
    pad, depth = (
        Boxes.from_rows([[320, 240, 129, 129, 0, 1, 0]]),
        np.full((480, 640), 4000, np.uint16),
    )
    planning, tracking = [], []
    for step in range(1, 500):
        stamp_ns, pose = to_ns(0.04 * step), Pose.from_rpy(0.16 * step, 0, 5, 0, 0, 0)
        state = BodyState(stamp_ns, pose, np.array([4.0, 0, 0]), np.zeros(3))
        planning.append(timed(pipeline.plan, state, True))
        pipeline.obey(Order.LAND)
        found = Detections(stamp_ns, CAMERA.frame, pad, ("pad",))
        tracking.append(timed(pipeline.perceive, found, Image(stamp_ns, CAMERA.frame, depth)))
    report("Tracker, one frame", tracking)
    report("Planner, one step", planning)


if __name__ == "__main__":
    print("| Call | Median |\n|---|---|")
    time_detectors()
    time_landing_path()
