"""Textures and meshes for the road, the grass and the pad, generated from the seed."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from crackdet_ros.sources import write_image
from crackdet_ros.synthetic.cracks import add_crack, grow_crack
from crackdet_ros.synthetic.surfaces import blotches, pavement
from uav_common.pad import PAD_SIDE, draw_pad

ROAD_WIDTH = 7.5
ROAD_TILE_LENGTH = 15.0
ROAD_TILE_PX = (2048, 1024)  # 7 mm per pixel.
GRASS_TILE_SIDE = 12.0
_ROAD_SEGMENT = 1.0
_ROAD_RUN_OUT = 40.0
_GRASS_MARGIN = 400.0
QUAD = np.array([[-1, -1], [1, -1], [-1, 1], [1, 1]])


def write_scenery(
    folder: Path, route_poses: np.ndarray, rng: Generator, pad_side: float = PAD_SIDE
) -> None:
    """Write road, grass and pad, each as a PNG and an OBJ."""
    write_mesh(folder / "road", _road_texture(rng), *_road_strip(route_poses))
    reach = np.abs(route_poses[:, :2]).max() + _GRASS_MARGIN
    grass = np.column_stack([QUAD * reach, np.full(4, -0.02)])
    write_mesh(folder / "grass", _grass_texture(rng), grass, grass[:, :2] / GRASS_TILE_SIDE)
    pad = np.column_stack([QUAD * pad_side / 2, np.zeros(4)])
    write_mesh(folder / "pad", 0.08 + 0.87 * draw_pad(1024), pad, (QUAD + 1) / 2)


def _road_texture(rng: Generator) -> np.ndarray:
    rows, columns = ROAD_TILE_PX
    image = pavement(rng, ROAD_TILE_PX, level=0.42, grain=0.07)
    paint = np.zeros_like(image)
    for share, length in ((0.04, rows), (0.72, rows // 5), (0.96, rows)):
        column = round(share * columns)
        paint[:length, column - 8 : column + 8] = 1
    image += paint * (0.9 - image) * np.clip(0.85 + 0.12 * blotches(rng, ROAD_TILE_PX, 4), 0, 1)
    for _ in range(9):
        start = rng.uniform(0.15, 0.85, 2) * (columns, rows)
        length_px, width_px = int(rng.uniform(250, 700)), rng.uniform(1.5, 4)
        add_crack(
            rng, image, grow_crack(rng, start, rng.uniform(0, 2 * np.pi), length_px, width_px), 0.7
        )
    return image


def _grass_texture(rng: Generator) -> np.ndarray:
    shape = (512, 512)
    light = np.exp(0.13 * blotches(rng, shape, 1.5) + 0.05 * blotches(rng, shape, 12))
    return light[..., None] * np.array([0.22, 0.46, 0.36])


def _road_strip(route_poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the road's left and right edges as alternating vertices, and their texture places."""
    travelled = np.append(0, np.linalg.norm(np.diff(route_poses[:, :2], axis=0), axis=1).cumsum())
    along = np.arange(-_ROAD_RUN_OUT, travelled[-1] + _ROAD_RUN_OUT, _ROAD_SEGMENT)
    x, y, heading = (np.interp(along, travelled, column) for column in route_poses.T)
    forward = np.exp(1j * heading)
    centres = x + 1j * y + forward * (along - np.clip(along, 0, travelled[-1]))
    edges = (centres[:, None] + 1j * forward[:, None] * (ROAD_WIDTH / 2, -ROAD_WIDTH / 2)).ravel()
    # Where the road crosses itself the earlier stretch lies on top, so the two never flicker.
    heights = np.repeat(-0.01 * np.abs(along) / np.abs(along).max(), 2)
    places = np.column_stack([np.tile([0, 1], len(along)), np.repeat(along / ROAD_TILE_LENGTH, 2)])
    return np.column_stack([edges.real, edges.imag, heights]), places


def write_mesh(stem: Path, texture: np.ndarray, strip: np.ndarray, places: np.ndarray) -> None:
    pixels = (
        texture if texture.dtype == np.uint8 else np.clip(texture * 255, 0, 255).astype(np.uint8)
    )
    # Gazebo would show a one-channel texture in red.
    colour = pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)
    write_image(stem.with_suffix(".png"), colour)
    lines = [f"v {x:.4f} {y:.4f} {z:.5f}" for x, y, z in strip]
    lines += [f"vt {u:.5f} {v:.5f}" for u, v in places] + ["vn 0 0 1"]
    for first in range(1, len(strip) - 2, 2):
        for corners in ((0, 1, 2), (1, 3, 2)):
            lines.append("f " + " ".join(f"{first + i}/{first + i}/1" for i in corners))
    stem.with_suffix(".obj").write_text("\n".join(lines) + "\n")
