"""Centre lines and widths against real masks, and what the boxes do for a segmentation."""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree
from skimage.morphology import skeletonize
from tables import print_header, print_row

from crackdet_ros import Detector
from crackdet_ros.sources import read_image
from crackdet_ros.survey.tracing import trace

ZOOM = 3  # So that even and odd widths are both measured without bias.
ON_CRACK_PX, BOX_MARGIN_PX = 3, 3


def true_widths(mask):
    """Return the mask's centre line, and the diameter of the largest disc at each point."""
    line = np.argwhere(skeletonize(mask))[:, ::-1]
    large = mask.repeat(ZOOM, 0).repeat(ZOOM, 1).astype(np.uint8)
    radii = cv2.dilate(cv2.distanceTransform(large, cv2.DIST_L2, 0), np.ones((ZOOM, ZOOM)))
    return line, (2 * radii[ZOOM * line[:, 1] + 1, ZOOM * line[:, 0] + 1] - 1) / ZOOM


def segmentations(grey, boxes, traces):
    dark = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((31, 31)))
    _, dark = cv2.threshold(dark, 0, 1, cv2.THRESH_OTSU)
    boxed, traced = np.zeros((2, *grey.shape), np.uint8)
    for corners in boxes.corners_px():
        cv2.fillConvexPoly(boxed, np.rint(corners).astype(np.int32), 1)
    boxed = cv2.dilate(boxed, np.ones((2 * BOX_MARGIN_PX + 1,) * 2))
    if traces:
        steps = [np.arange(0, len(t.points_px) - 0.99, 0.2) for t in traces]
        rows = [np.column_stack([t.points_px, t.widths_px]) for t in traces]
        dense = np.vstack(
            [
                np.column_stack([np.interp(at, np.arange(len(row)), column) for column in row.T])
                for at, row in zip(steps, rows, strict=True)
            ]
        )
        pixels = np.indices(grey.shape)[::-1].reshape(2, -1).T
        gaps, nearest = KDTree(dense[:, :2]).query(pixels, distance_upper_bound=30)
        traced = (gaps <= np.append(dense[:, 2], 0)[nearest] / 2).reshape(grey.shape)
    return {
        "Black top-hat and Otsu, whole photo": dark > 0,
        "The same, inside the boxes": (dark & boxed) > 0,
        "The traced lines, at their widths": traced > 0,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with images/ and masks/")
    folder, detector = parser.parse_args().data, Detector("cracks", threads=1)
    by_point, by_crack, found, false, seconds, pixels = [], [], [], [], [], {}
    for path in sorted((folder / "images").iterdir()):
        grey = cv2.cvtColor(read_image(path), cv2.COLOR_BGR2GRAY)
        mask = cv2.imread(str(folder / "masks" / f"{path.stem}.png"), cv2.IMREAD_GRAYSCALE) > 127
        boxes, (line, widths), started = detector(grey), true_widths(mask), time.process_time()
        traces = trace(grey, boxes)
        seconds.append(time.process_time() - started)
        for one in traces:
            gaps, nearest = KDTree(line).query(one.points_px)
            on_crack = gaps < ON_CRACK_PX + widths[nearest] / 2
            false += list(~on_crack)
            by_point += list((one.widths_px - widths[nearest])[on_crack])
            if on_crack.mean() > 0.5:
                by_crack.append(np.median(one.widths_px) - np.median(widths[nearest]))
        points = np.vstack([np.full((1, 2), 1e6), *(one.points_px for one in traces)])
        found += list(KDTree(points).query(line)[0] < ON_CRACK_PX + 1 + widths / 2)
        for name, drawn in segmentations(grey, boxes, traces).items():
            counts = np.array([(drawn & mask).sum(), drawn.sum(), mask.sum()])
            pixels[name] = pixels.get(name, 0) + counts

    errors = "Of a crack's median width (px)", "At each point (px)", "Bias (px)"
    print_header("Length found", "Length false", *errors, "Tracing (ms)")
    medians = np.median(np.abs(by_crack)), np.median(np.abs(by_point)), np.median(by_point)
    shares = (f"{np.mean(values):.1%}" for values in (found, false))
    print_row(*shares, *(f"{px:.2f}" for px in medians), f"{1000 * np.median(seconds):.0f}")
    print_header("Segmentation", "Pixel precision", "Pixel recall")
    for name, (right, drawn, true) in pixels.items():
        print_row(name, f"{right / drawn:.2f}", f"{right / true:.2f}")
