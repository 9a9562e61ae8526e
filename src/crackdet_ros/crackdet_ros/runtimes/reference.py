"""A scene that both shipped models find something in, and a model's right answer to it."""

import cv2
import numpy as np

from crackdet_ros.model_info import INPUT_OF_GREY
from crackdet_ros.runtimes.cpu import CpuRuntime
from uav_common.pad import draw_pad

REFERENCE_PX = 512  # TensorRT also tunes its kernels for the reference's shape.


def scene(width: int, height: int) -> np.ndarray:
    """Grainy grey ground with a pad above a wandering crack."""
    rng = np.random.default_rng(0)
    ground = rng.normal(140, 5, (height, width)).astype(np.uint8)
    xs = np.arange(0, width, 5)
    ys = height * (0.75 + 0.1 * np.cos(xs / 60)) + rng.normal(0, 1, len(xs))
    cv2.polylines(ground, [np.column_stack([xs, ys]).astype(np.int32)], False, (70,), 2)
    side = min(width, height) // 3
    ground[side // 2 :, side:][:side, :side] = 30 + 200 * draw_pad(side)
    return ground


def reference(cpu: CpuRuntime, max_side_px: int) -> tuple[np.ndarray, np.ndarray]:
    """Return an input and its output."""
    side = min(max_side_px, cpu.info.padded(REFERENCE_PX))
    image = INPUT_OF_GREY[scene(side, side)][None, None]
    [cells] = cpu.run([image])
    return image, cells
