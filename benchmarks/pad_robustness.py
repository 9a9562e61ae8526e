"""The tracking paper's two experiments, fast rotation and low light, with hundreds of trials each.

A trial is one frame: from Gazebo at 1.2 to 10 m, or from a real flight that was not trained on, at
a random angle. It succeeds when a pad is reported within a sixth of its side of the true centre.
"""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np
from hog import HogDetector
from pad_flights import read_flights
from pads import error_px, pad_centres
from tables import print_header, print_row

from crackdet_ros import Detector
from crackdet_ros.sources import read_image
from crackdet_ros.synthetic.exposure import sensed, smeared
from crackdet_ros.synthetic.surfaces import log_uniform
from uav_common.pad import PAD_SIDE, RING_DIAMETER
from uav_sim.isolation import isolate_gazebo
from uav_sim.shots import pad_box, pad_shot

EXPOSURE = 1 / 30  # The longest that a 30 Hz camera can have.
WHITE_ELECTRONS = 2000  # A small pixel. At 2% of the light, white is 40 electrons and 5 levels.
CONDITIONS = {
    "Daylight, still": (0, 1),
    "30°/s": (30, 1),
    "180°/s": (180, 1),
    "10% light": (0, 0.1),
    "2% light": (0, 0.02),
}


def rendered_frames(count, rng):
    isolate_gazebo()
    from uav_sim.studio import Studio

    with tempfile.TemporaryDirectory() as folder:
        studio = Studio(Path(folder), [], rng)
        for _ in range(count):
            shot = pad_shot(rng, log_uniform(rng, 1.2, 10))
            x, y, side, *_ = pad_box(shot.camera)
            yield cv2.cvtColor(studio.take(shot)[0], cv2.COLOR_BGR2GRAY), np.array([x, y]), side


def real_frames(folder, count, rng):
    frames = [frame for frame in read_flights(folder, True) if frame.centre_px is not None]
    for trial in range(count):
        frame = frames[trial % len(frames)]
        grey = read_image(frame.path, cv2.IMREAD_GRAYSCALE)
        size, side = (
            np.array(grey.shape[::-1]),
            frame.axes_px.prod() ** 0.5 * PAD_SIDE / RING_DIAMETER,
        )
        # The whole frame turns, into a canvas that holds all of it.
        warp = cv2.getRotationMatrix2D(((size - 1) / 2).tolist(), rng.uniform(0, 360), 1)
        canvas = np.ceil(np.abs(warp[:, :2]) @ size).astype(int)
        warp[:, 2] += (canvas - size) / 2
        turned = cv2.warpAffine(grey, warp, canvas.tolist(), borderValue=(np.median(grey),))
        yield turned, warp @ np.append(frame.centre_px, 1), side


def recalls(detectors, frames, rng):
    found = []
    for grey, centre, side in frames:
        for degrees_per_second, light in CONDITIONS.values():
            scene, turn = grey / np.float32(255), np.radians(degrees_per_second) * EXPOSURE
            scene = smeared(scene, turn, np.zeros(2), 15) if turn else scene
            image = sensed(rng, scene * np.float32(light), WHITE_ELECTRONS)
            found.append([error_px(find(image), centre, side / 6) for find in detectors])
    return np.isfinite(found).reshape(-1, len(CONDITIONS), len(detectors)).mean(axis=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flights", type=Path, help="folders of frames with ground_truth.txt")
    parser.add_argument("without_log", help="the model that `--backbone resnext` trains")
    parser.add_argument("--model", default="targets")
    parser.add_argument("--trials", type=int, default=279, help="for each row; 3 to a real frame")
    parser.add_argument("--no-hog", action="store_true", help="leave out the slowest column")
    arguments = parser.parse_args()
    networks = [Detector(model, threads=1) for model in (arguments.model, arguments.without_log)]
    detectors = [lambda image, network=network: pad_centres(network, image) for network in networks]
    detectors += [] if arguments.no_hog else [HogDetector()]
    rng = np.random.default_rng(1000)
    print_header("Frames", "Condition", *["LoG", "Without LoG", "HOG"][: len(detectors)])
    for source, frames in (
        ("Gazebo", rendered_frames(arguments.trials, rng)),
        ("Real", real_frames(arguments.flights, arguments.trials, rng)),
    ):
        for condition, row in zip(CONDITIONS, recalls(detectors, frames, rng), strict=True):
            print_row(source, condition, *(f"{recall:.1%}" for recall in row))
