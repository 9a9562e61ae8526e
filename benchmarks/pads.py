"""Score the `targets` model on real footage of the MBZIRC pad, and on photos without one."""

import argparse
from pathlib import Path

import numpy as np

from crackdet_ros import Detector
from crackdet_ros.sources import image_files, read_image


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flights", type=Path, help="folders of frames with ground_truth.txt")
    parser.add_argument("photos", type=Path, help="folders with images/ that show no pad")
    parser.add_argument("--model", default="targets")
    arguments = parser.parse_args()
    detector = Detector(arguments.model)

    errors, pads = [], 0
    for labels in sorted(arguments.flights.glob("*/ground_truth.txt")):
        for row in labels.read_text().splitlines()[1:]:
            name, present, x, y, width, height, _ = row.split()
            if present == "1" and float(x) != -1:
                pads += 1
                centres = detector(read_image(labels.parent / name)).centres_px
                error = np.linalg.norm(centres - (float(x), float(y)), axis=1).min(initial=np.inf)
                if error < min(float(width), float(height)) / 2:
                    errors.append(error)
    print(f"Found {len(errors)} of {pads} pads, median centre error {np.median(errors):.1f} px")

    photos = [path for folder in arguments.photos.glob("*/images") for path in image_files(folder)]
    false = sum(len(detector(read_image(path))) > 0 for path in photos)
    print(f"Reported a pad in {false} of {len(photos)} photos without one")


if __name__ == "__main__":
    main()
