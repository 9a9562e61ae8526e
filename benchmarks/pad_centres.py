"""How exact the pad's centre is at each height, and how honest its sigma, in Gazebo's frames.

Each frame has its own heading, a tilt of up to 30 degrees, and the centre anywhere in the middle
90% of the image. A frame without a detection counts as outside 2 cm.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from tables import print_header, print_row

from crackdet_ros import Detector
from uav_sim.bodies import CAMERA, DECK_HEIGHT
from uav_sim.isolation import isolate_gazebo
from uav_sim.shots import pad_box, pad_shot

HEIGHTS = (15, 10, 5, 2, 1.4, 1, 0.7, 0.5, 0.35, 0.25, 0.2, 0.15)
CHI_SQUARED_95 = 5.991


def centre_errors(boxes, vehicle_from_camera):
    """Return the best pad's error in pixels, in metres on the deck and in sigmas, or NaNs."""
    pads = boxes.select(boxes.class_ids == 0)
    if not len(pads):
        return np.full(3, np.nan)
    pixels = np.linalg.norm(pads.centres_px[0] - pad_box(vehicle_from_camera)[:2])
    origin = vehicle_from_camera.position
    ray = vehicle_from_camera.rotation @ CAMERA.rays(pads.centres_px[0])[0]
    on_deck = origin + ray * (DECK_HEIGHT - origin[2]) / ray[2]
    return np.array([pixels, np.hypot(*on_deck[:2]), pixels / pads.centre_sigmas_px[0]])


def print_centre_header(first):
    print_header(first, "Found", "Median error (px)", "Within 2 cm", "Inside its 95% circle")


def print_centre_row(name, errors):
    pixels, metres, sigmas = np.transpose(errors)
    found = np.isfinite(pixels)
    honest = np.mean(sigmas[found] ** 2 < CHI_SQUARED_95)
    figures = f"{np.nanmedian(pixels):.2f}", f"{np.mean(metres < 0.02):.0%}", f"{honest:.0%}"
    print_row(name, f"{found.sum()} of {len(found)}", *figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="targets")
    parser.add_argument("--frames", type=int, default=100, help="at each height")
    parser.add_argument("--seed", type=int, default=1000)
    arguments = parser.parse_args()
    isolate_gazebo()
    from uav_sim.studio import Studio

    detector, rng = Detector(arguments.model, threads=1), np.random.default_rng(arguments.seed)
    with tempfile.TemporaryDirectory() as folder:
        studio = Studio(Path(folder), [], rng)
        print_centre_header("Height (m)")
        for height in HEIGHTS:
            shots = (pad_shot(rng, height) for _ in range(arguments.frames))
            errors = [centre_errors(detector(studio.take(s)[0]), s.camera) for s in shots]
            print_centre_row(height, errors)
