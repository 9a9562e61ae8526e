"""The MBZIRC 2017 landing pad: a ring and a cross on a white square with a dark border."""

import numpy as np

PAD_SIDE = 1.5
RING_DIAMETER = 1.0
LINE_WIDTH = 0.1
CROSS_LENGTH = 0.75


def draw_pad(
    side_px: int,
    line_width: float = LINE_WIDTH,
    cross_length: float = CROSS_LENGTH,
    border_width: float = LINE_WIDTH,
) -> np.ndarray:
    """Return the pad as anti-aliased floats, 0 for ink and 1 for paper."""
    metres_per_px = PAD_SIDE / side_px
    axis = np.abs(np.arange(side_px, dtype=np.float32) + 0.5 - side_px / 2) * metres_per_px
    x, y = np.meshgrid(axis, axis)
    # Signed distances to each mark, negative inside it.
    ring = np.abs(np.hypot(x, y) - (RING_DIAMETER - line_width) / 2) - line_width / 2
    cross = np.maximum(np.abs(x - y) / 2**0.5 - line_width / 2, (x + y) / 2**0.5 - cross_length / 2)
    border = PAD_SIDE / 2 - border_width - np.maximum(x, y)
    return np.clip(np.minimum.reduce([ring, cross, border]) / metres_per_px + 0.5, 0, 1)
