"""Time the detectors at several sizes and each step of the landing path, and count their cost."""

import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from tables import print_header, print_row
from torch.utils.flop_counter import FlopCounterMode

from crackdet_ros import Detector
from crackdet_ros.sources import shrunk, write_image
from crackdet_ros.synthetic.cracks import add_crack, grow_crack
from crackdet_ros.synthetic.surfaces import pavement
from crackdet_ros.training import checkpoints
from uav_common.boxes import Boxes
from uav_common.geometry import Pose
from uav_common.pad import draw_pad
from uav_common.stamped import BodyState, Detections, Image, to_ns
from uav_landing.phases import Order
from uav_landing.pipeline import Pipeline
from uav_landing.settings import StackSettings
from uav_sim.bodies import CAMERA, DOWN


def timed(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return 1000 * (time.perf_counter() - started)


def cracked_road(width, height):
    rng = np.random.default_rng(0)
    tile = pavement(rng, (512, 512), 0.5, 0.06)
    add_crack(rng, tile, grow_crack(rng, np.array([0, 200]), 0.2, 700, 3), 0.6)
    grey = np.tile((255 * tile.clip(0, 1)).astype(np.uint8), (height // 512 + 1, width // 512 + 1))
    grey[20:220, 300:500] = 30 + 200 * draw_pad(200)
    return np.dstack([grey[:height, :width]] * 3)


def gigaflop(model, image):
    """Two for each multiply-add of the exported network."""
    network, _ = checkpoints.load(model)
    multiple = network.info.size_multiple_px
    shape = [
        -(-side // multiple) * multiple
        for side in shrunk(image, network.info.max_side_px).shape[:2]
    ]
    plain = network.export()
    with FlopCounterMode(display=False) as counter:
        plain(torch.zeros(1, 1, multiple, multiple))
    return counter.get_total_flops() * np.prod(shape) / multiple**2 / 1e9


def time_detectors():
    print_header(
        "Model", "Image", "GFLOP", "Whole call (ms)", "Network alone (ms)", "ms per megapixel"
    )
    for model, width, height, calls in (
        ("targets", 640, 480, 200),
        ("cracks", 512, 512, 100),
        ("cracks", 1920, 1080, 10),
        ("cracks", 3840, 2160, 2),
        ("cracks", 7360, 4912, 1),
    ):
        detector, image = Detector(model, threads=1), cracked_road(width, height)
        small = shrunk(image, detector.info.max_side_px)[..., 0].copy()
        whole, network = np.median(
            [(timed(detector, image), timed(detector._run_tiled, small)) for _ in range(calls)],
            axis=0,
        )
        times = f"{whole:.1f}", f"{network:.1f}", f"{1e6 * whole / width / height:.0f}"
        print_row(f"`{model}`", f"{width}x{height}", f"{gigaflop(model, image):.2f}", *times)


def measure_memory():
    with tempfile.TemporaryDirectory() as folder:
        write_image(photo := Path(folder) / "road.jpg", cracked_road(7360, 4912))
        command = ["crackdet", "predict", photo, "--out", Path(folder) / "out"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    peak_kb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"`crackdet predict` on 7360x4912 peaks at {peak_kb / 1000:.0f} MB")


def time_landing_path():
    pipeline, rng = Pipeline(StackSettings(), DOWN), np.random.default_rng(0)
    depth, planning, tracking = np.full((480, 640), 3950, np.uint16), [], []
    for step in range(1, 1000):
        stamp_ns, pose = to_ns(0.04 * step), Pose.from_rpy(0.16 * step, 0, 5, 0, 0, 0)
        state = BodyState(stamp_ns, pose, np.array([4.0, 0, 0]), np.zeros(3))
        planning.append(timed(pipeline.plan, state, True))
        pipeline.obey(Order.LAND)
        pad = Boxes.from_rows([[*rng.normal((320, 240), 0.2), 130, 130, 0, 1, 0, 0.003, 0.2]])
        found = Detections(stamp_ns, CAMERA.frame, pad, ("pad",))
        tracking.append(timed(pipeline.perceive, found, Image(stamp_ns, CAMERA.frame, depth)))
    print_header("Call", "Median (ms)", "99th percentile (ms)")
    for name, times in (("Tracker, one frame", tracking), ("Planner, one step", planning)):
        print_row(name, *(f"{value:.2f}" for value in np.percentile(times, [50, 99])))


if __name__ == "__main__":
    measure_memory()  # First, because a child's peak is never under its parent's at its start.
    time_detectors()
    time_landing_path()
