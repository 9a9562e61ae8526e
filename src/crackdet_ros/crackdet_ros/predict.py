"""Detect in photos and write labels and overlays."""

import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from crackdet_ros.detector import Detector
from crackdet_ros.sources import image_files, read_image
from uav_common.boxes import Boxes, draw_boxes
from uav_common.errors import InputError, claim_output_folder


def predict(detector: Detector, source: Path, out: Path) -> int:
    """Process every photo that can be read. Return how many could not."""
    files = image_files(source)
    claim_output_folder(out)
    (out / "labels").mkdir()
    (out / "overlays").mkdir()
    stems = Counter(path.stem for path in files)
    found = skipped = 0
    for path in tqdm(files, unit="photo", disable=None):
        try:
            image = read_image(path)
            boxes = detector(image)
        except (InputError, OSError) as error:
            tqdm.write(f"skipped {path.name}: {error}", sys.stderr)
            skipped += 1
            continue
        # a.jpg and a.png would otherwise overwrite each other's results.
        name = path.stem if stems[path.stem] == 1 else path.name
        (out / "labels" / f"{name}.txt").write_text(yolo_obb_lines(boxes, image.shape))
        cv2.imencode(".jpg", draw_boxes(image, boxes))[1].tofile(out / "overlays" / f"{name}.jpg")
        found += len(boxes)
    print(f"{found} boxes in {len(files) - skipped} of {len(files)} photos, written to {out}")
    return skipped


def yolo_obb_lines(boxes: Boxes, image_shape: tuple[int, ...]) -> str:
    """Return one line per box: class, four corners as fractions of the image, confidence."""
    corners = (boxes.corners_px() + 0.5) / (image_shape[1], image_shape[0])
    rows = np.column_stack([boxes.class_ids, corners.reshape(-1, 8), boxes.scores])
    line = "%d" + " %.6f" * 8 + " %.4f\n"
    return "".join(line % tuple(row) for row in rows.tolist())
