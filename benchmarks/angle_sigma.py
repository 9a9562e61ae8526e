"""How well a sub-crack's sigma predicts its angle error, against boxes cut from the masks."""

import argparse
from pathlib import Path

import numpy as np
from tables import print_header, print_row

from crackdet_ros import Detector
from crackdet_ros.datasets.dataset import open_dataset
from crackdet_ros.datasets.metrics import angles_between, nearest_on_lines
from crackdet_ros.datasets.sub_cracks import sliding_boxes, trace_mask
from crackdet_ros.sources import read_image


def sigmas_and_errors(detector, examples):
    for example in examples:
        image = read_image(example.image)
        found, true = detector(image), sliding_boxes(trace_mask(example.mask(image.shape)))
        nearest = nearest_on_lines(found, true)
        found = found.select(nearest >= 0)
        yield found.angle_sigmas, angles_between(found.angles, true.angles[nearest[nearest >= 0]])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path, help="folders of images/ and masks/")
    parser.add_argument("--model", default="cracks")
    arguments = parser.parse_args()
    folders = [path.parent for path in arguments.datasets.glob("*/masks")]
    examples = [example for folder in folders for example in open_dataset(folder, "val").examples]
    sigmas, errors = np.hstack(list(sigmas_and_errors(Detector(arguments.model), examples)))
    print_header("Fifth, by sigma", "Median sigma (rad)", "RMS error (rad)", "Within 2 sigma")
    for number, rows in enumerate(np.array_split(np.argsort(sigmas), 5), 1):
        spread, within = (
            np.sqrt(np.mean(errors[rows] ** 2)),
            np.mean(errors[rows] < 2 * sigmas[rows]),
        )
        print_row(number, f"{np.median(sigmas[rows]):.3f}", f"{spread:.3f}", f"{within:.0%}")
