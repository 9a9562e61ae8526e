"""The ground under a drone, and what on it could be taken for a pad."""

import cv2
import numpy as np
from numpy.random import Generator

from crackdet_ros.synthetic.cracks import add_crack, grow_crack
from crackdet_ros.synthetic.surfaces import add_straight_mark, blotches, log_uniform, pavement


def ground(rng: Generator, side_px: int, photo: np.ndarray | None = None) -> np.ndarray:
    """Return a piece of the photo, or generated pavement, with lines and shade on it."""
    shape = (side_px, side_px)
    if photo is not None:
        side = int(min(photo.shape) * rng.uniform(0.3, 1)) or 1
        y, x = rng.integers(np.subtract(photo.shape, side - 1))
        crop = photo[y : y + side, x : x + side]
        image = cv2.resize(crop, shape, interpolation=cv2.INTER_AREA) / np.float32(255)
    else:
        image = pavement(rng, shape, log_uniform(rng, 0.08, 0.8), rng.uniform(0, 0.2))
        if rng.random() < 0.2:  # Puddles, patches and the shade of leaves.
            patches = np.clip(8 * blotches(rng, shape, log_uniform(rng, 8, 80)), 0, 1)
            image *= 1 - rng.uniform(0.2, 0.8) * patches
        for _ in range(rng.poisson(0.6)):  # Cracks that meet look like the middle of a cross.
            start, heading = rng.uniform(0, side_px, 2), rng.uniform(0, 2 * np.pi)
            paths = grow_crack(rng, start, heading, 250, log_uniform(rng, 1, 14))
            add_crack(rng, image, paths, rng.uniform(0.4, 1))
    for _ in range(rng.poisson(0.9)):
        add_straight_mark(rng, image)
    return image


def add_upright_strips(rng: Generator, image: np.ndarray) -> None:
    """Add lane markings, joints or formwork that run up the image as a pillar does, in place."""
    for _ in range(rng.integers(1, 4)):
        size = log_uniform(rng, 2, 30), len(image) * log_uniform(rng, 0.25, 4)
        corners = cv2.boxPoints((rng.uniform(0, len(image), 2).tolist(), size, rng.normal(0, 10)))
        cover = np.zeros(image.shape, np.uint8)
        cv2.fillConvexPoly(cover, corners.astype(np.int32), (255,), cv2.LINE_AA)
        # Paint is flat, and the ground's grain shows through it.
        gain = log_uniform(rng, 1.3, 3) ** rng.choice([-1, 1])
        image *= 1 + cover * np.float32((gain - 1) / 255)


def add_ground_markings(rng: Generator, image: np.ndarray) -> None:
    """Add manhole covers, rings, slabs, crosses, arrows and letters, in place."""
    for _ in range(rng.poisson(2.5)):
        x, y = rng.integers(len(image), size=2).tolist()
        radius = int(log_uniform(rng, 4, 70))
        level, thickness = (rng.uniform(0.02, 1),), max(1, int(radius * rng.uniform(0.05, 0.25)))
        outline = ((x, y), (2 * radius, radius * rng.uniform(0.5, 3)), rng.uniform(0, 180))
        corners = cv2.boxPoints(outline).astype(np.int32)
        match rng.choice(["ring", "disc", "cover", "slab", "frame", "cross", "arrow", "letter"]):
            case "ring":
                cv2.ellipse(image, outline, level, thickness)
            case "disc":
                cv2.ellipse(image, outline, level, -1)
            case "cover":
                cv2.fillConvexPoly(image, corners, level)
                for share in (0.6, 0.5, 0.25):
                    rim = (rng.uniform(0.02, 0.6),)
                    cv2.circle(image, (x, y), int(share * radius), rim, thickness // 2 + 1)
            case "slab":
                cv2.fillConvexPoly(image, corners, level)
            case "frame":
                cv2.polylines(image, [corners], True, level, thickness)
            case "cross" if radius < 30:  # A larger one is what the pad looks like from close by.
                diagonals = [corners[::2].copy(), corners[1::2].copy()]
                cv2.polylines(image, diagonals, False, level, thickness)
            case "arrow":
                ends = corners[::2].tolist()
                cv2.arrowedLine(image, ends[0], ends[1], level, thickness, tipLength=0.35)
            case "letter":
                ink = np.zeros(image.shape, np.uint8)
                text = "".join(rng.choice(list("STOPAEKMY0348"), 2))
                cv2.putText(ink, text, (x, y), 0, radius / 18, (255,), thickness)
                image[ink > 127] = level[0]
