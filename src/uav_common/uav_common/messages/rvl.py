"""RVL, the run-length code of compressedDepth (Wilson, ISS 2017)."""

import numpy as np

from uav_common.errors import InputError

_SHIFTS = np.arange(28, -1, -4, dtype=np.uint32)


def decode(data: np.ndarray, count: int) -> np.ndarray:
    """Numbers take three bits a nibble. They count zeros, then values, then give their steps."""
    words = np.frombuffer(data[: len(data) // 4 * 4].tobytes(), "<u4")
    nibbles = (words[:, None] >> _SHIFTS).ravel().astype(np.int32) & 15
    starts = np.append(0, np.flatnonzero(nibbles[:-1] < 8) + 1)
    places = np.arange(len(nibbles)) - np.repeat(starts, np.diff(starts, append=len(nibbles)))
    numbers = np.add.reduceat(np.append((nibbles & 7) << 3 * np.minimum(places, 9), 0), starts)
    runs, at, covered, listed = list[int](), 0, 0, numbers.tolist()
    is_step = np.ones(len(numbers), bool)
    while covered < count and at + 1 < len(listed):
        runs += listed[at : at + 2]
        is_step[at : at + 2] = False
        covered, at = covered + listed[at] + listed[at + 1], at + 2 + listed[at + 1]
    if covered != count or at > len(listed):
        raise InputError("cannot read an RVL depth image; its data is damaged")
    steps, depth = numbers[:at][is_step[:at]], np.zeros(count, np.uint16)
    depth[np.repeat(np.arange(len(runs)) % 2 == 1, runs)] = np.cumsum((steps >> 1) ^ -(steps & 1))
    return depth
