"""CMU AirLab's footage of the MBZIRC pad. Run this to write its training flights as YOLO-OBB.

The makers label the ring's ellipse. A box needs the pad's true centre and angle, so the boxes are
model-labelled: the pad's picture is fitted to each frame, starting from that ellipse.
"""

import argparse
import shutil
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from crackdet_ros.datasets.labels import yolo_obb_lines
from crackdet_ros.pad_fit import PadFitter, square_of
from crackdet_ros.pad_pictures import default_pictures
from crackdet_ros.sources import read_image
from uav_common.boxes import Boxes
from uav_common.errors import claim_output_folder
from uav_common.pad import PAD_SIDE, RING_DIAMETER

# Whole days, since flights of one day look alike.
HELD_OUT_DAYS = ("2017-01-29", "2017-02-22", "2017-02-28")
UNSURE_FRAMES = 3  # So near a labelled pad, one marked absent may be partly in view.


@dataclass(frozen=True)
class Frame:
    path: Path
    centre_px: np.ndarray | None  # None where it is marked absent, or has no label.
    axes_px: np.ndarray
    surely_empty: bool


def read_flights(folder, held_out):
    for labels in sorted(folder.glob("*/ground_truth.txt")):
        if any(day in labels.parent.name for day in HELD_OUT_DAYS) != held_out:
            continue
        rows = [row.split() for row in labels.read_text().splitlines()[1:]]
        present = [row[1] == "1" for row in rows]
        for index, (name, _, *ellipse) in enumerate(rows):
            x, y, width, height, _ = map(float, ellipse)
            near = present[max(0, index - UNSURE_FRAMES) : index + UNSURE_FRAMES + 1]
            centre = np.array([x, y]) if present[index] and width > 0 else None
            yield Frame(labels.parent / name, centre, np.array([width, height]), not any(near))


def fitted_box(fitter, grey, frame):
    side_px = np.sqrt(frame.axes_px.prod()) * PAD_SIDE / RING_DIAMETER
    angles = np.radians(np.arange(0, 90, 15))
    fits = [fitter.fit(grey, complex(*frame.centre_px), side_px, angle) for angle in angles]
    best = max(filter(None, fits), key=lambda fit: fit.correlation, default=None)
    return [*square_of(best.image_from_pad), 1, 0] if best and best.correlation > 0.7 else None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flights", type=Path, help="folders of frames with ground_truth.txt")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    claim_output_folder(out := arguments.out)
    for name in ("images", "labels"):
        (out / name).mkdir()
    (out / "classes.txt").write_text("pad\n")
    fitter, pads, labelled = PadFitter(default_pictures()), 0, 0
    for frame in read_flights(arguments.flights, held_out=False):
        grey = read_image(frame.path, cv2.IMREAD_GRAYSCALE)
        box = None if frame.centre_px is None else fitted_box(fitter, grey, frame)
        pads, labelled = pads + (frame.centre_px is not None), labelled + bool(box)
        if box or frame.surely_empty:
            stem = f"{frame.path.parent.name}_{frame.path.stem}"
            shutil.copyfile(frame.path, out / "images" / f"{stem}.jpg")
            lines = yolo_obb_lines(Boxes.from_rows([box] if box else []), grey.shape, scores=False)
            (out / "labels" / f"{stem}.txt").write_text(lines)
    print(f"Labelled {labelled} of {pads} pads in {out}")
