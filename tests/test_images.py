"""Image conversion against its definitions, the real cv_bridge, and real transports."""

import struct
import subprocess
from contextlib import closing

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from uav_common import topics, wire
from uav_common.bags.reader import BagReader
from uav_common.errors import InputError
from uav_common.messages.images import decode_colour, decode_depth

BGR = (200, 120, 40)
BYTES_PER_PIXEL = {
    **dict.fromkeys(("mono8", "bayer_rggb8", "bayer_bggr8", "bayer_gbrg8", "bayer_grbg8"), 1),
    **dict.fromkeys(("mono16", "yuv422", "bayer_rggb16", "16UC1"), 2),
    **{"rgb8": 3, "bgr8": 3, "rgba8": 4, "bgra8": 4, "32FC1": 4, "rgb16": 6},
}
# Run by whichever Python has cv_bridge, of ROS 1 or 2. It is given a file for each encoding.
CV_BRIDGE = """
import os, sys, numpy
from cv_bridge import CvBridge
from sensor_msgs.msg import Image
for path in sys.argv[1:]:
    data, encoding = open(path, "rb").read(), os.path.basename(path)
    message = Image(height=6, width=8, step=len(data) // 6, encoding=encoding, data=data)
    wanted = "passthrough" if encoding[0].isdigit() else "bgr8"
    numpy.save(path + ".npy", CvBridge().imgmsg_to_cv2(message, wanted))
"""


def raw(encoding, rows, width, padding=0, **fields):
    rows = np.pad(rows.reshape(len(rows), -1).view("u1"), ((0, 0), (0, padding)), constant_values=9)
    shape = {"height": len(rows), "width": width, "step": rows.shape[1]}
    return wire.build(topics.COLOUR.type, {"encoding": encoding, "data": rows} | shape | fields)


def packed(text, data):
    fields = {"format": text, "data": np.frombuffer(bytes(data), "u1")}
    return wire.build(topics.COLOUR_COMPRESSED.type, fields)


def one_colour(encoding):
    """8 by 6 pixels of BGR, laid out as the encoding's name says."""
    levels, name = dict(zip("bgra", (*BGR, 255), strict=True)), encoding.rstrip("168")
    y, u, v = 106, 175, 88  # BT.601, at studio range.
    if encoding in ("nv12", "nv21"):
        return np.array([[y] * 8] * 6 + [[u, v][:: 1 if encoding == "nv12" else -1] * 4] * 3, "u1")
    if "yuv" in encoding:
        return np.array([([y, u, y, v] if "yuy2" in encoding else [u, y, v, y]) * 4] * 6, "u1")
    if "bayer" in name:
        rows = np.tile(np.reshape([levels[c] for c in name[-4:]], (2, 2)), (3, 4))
    else:
        rows = np.tile([levels[c] for c in name], (6, 8))
    return (257 * rows).astype("<u2") if encoding.endswith("16") else rows.astype("u1")


@pytest.mark.parametrize("padding", [0, 6])
@pytest.mark.parametrize(
    "encoding",
    [
        *("rgb8", "bgr8", "rgba8", "bgra8", "rgb16", "yuv422", "yuv422_yuy2", "nv12", "nv21"),
        *("bayer_rggb8", "bayer_bggr8", "bayer_gbrg8", "bayer_grbg8", "bayer_grbg16"),
    ],
)
def test_each_encoding_gives_the_colour_that_it_holds(encoding, padding):
    pixels = decode_colour(raw(encoding, one_colour(encoding), 8, padding, height=6)).pixels
    assert pixels == pytest.approx(
        np.tile(BGR, (6, 8, 1)), abs=3 * encoding.startswith(("yuv", "nv"))
    )


def test_it_gives_what_cv_bridge_gives(tmp_path):
    rng, results = np.random.default_rng(0), {}
    for encoding, size in BYTES_PER_PIXEL.items():
        rows = rng.integers(0, 127 + 129 * (encoding != "32FC1"), (6, 8 * size), "u1")
        (tmp_path / encoding).write_bytes(rows.tobytes())
        decode = decode_depth if encoding[0].isdigit() else decode_colour
        results[tmp_path / encoding] = decode(raw(encoding, rows, 8)).pixels
    system = ["/usr/bin/env", "-i", "/usr/bin/python3"]
    for python in (["python3"], system):
        if not subprocess.run([*python, "-c", "import cv_bridge"], capture_output=True).returncode:
            subprocess.run([*python, "-c", CV_BRIDGE, *results], check=True)
            break
    else:
        pytest.skip("cv_bridge is not installed; Debian has it as python3-cv-bridge")
    for path, ours in results.items():
        assert np.array_equal(ours, np.load(f"{path}.npy")), path.name


def test_depth_may_be_big_endian_and_padded():
    depth = np.arange(48).reshape(6, 8) * 300
    message = raw("16UC1", depth.astype(">u2"), 8, 3, is_bigendian=1)
    assert np.array_equal(decode_depth(message).pixels, depth)


def as_rvl(depth):
    """Straight from the code's definition, a number at a time."""
    numbers, previous, values = [], 0, depth.ravel().tolist()
    while values:
        zeros = next((i for i, value in enumerate(values) if value), len(values))
        count = [*values[zeros:], 0].index(0)
        numbers += [zeros, count]
        for value in values[zeros : zeros + count]:
            numbers.append(
                2 * (value - previous) if value >= previous else 2 * (previous - value) - 1
            )
            previous = value
        values = values[zeros + count :]
    octals = (f"{number:o}"[::-1] for number in numbers)
    text = "".join(
        "".join(f"{int(d) + 8:x}" for d in digits[:-1]) + digits[-1] for digits in octals
    )
    words = [int(text[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(text), 8)]
    return struct.pack(f"<II{len(words)}I", *depth.shape[::-1], *words)


@given(arrays("u2", (5, 7), elements=st.sampled_from([0, 0, 1, 900, 901, 65535])))
def test_compressed_depth_comes_back_whole_from_png_and_rvl(depth):
    for name, data in (("png", cv2.imencode(".png", depth)[1].tobytes()), ("rvl", as_rvl(depth))):
        message = packed(f"16UC1; compressedDepth {name}", bytes(12) + data)
        assert np.array_equal(decode_depth(message).pixels, depth)


def test_float_depth_is_stored_as_its_inverse():
    a, b = 100.0 * 101, 1 - 100.0 * 101 / 10
    values = np.array([[0, round(a / 2.5 + b)]], "u2")
    data = struct.pack("<iff", 0, a, b) + cv2.imencode(".png", values)[1].tobytes()
    depth = decode_depth(packed("32FC1; compressedDepth png", data)).pixels
    assert depth[0] == pytest.approx([np.nan, 2.5], abs=1e-3, nan_ok=True)


def test_a_real_robots_raw_and_compressed_frames_agree(real_data):
    def frames(name):
        with closing(BagReader(real_data / "bags" / f"spot_{name}.bag")) as bag:
            decode = {False: decode_colour, True: decode_depth}
            return {
                n.split("/image")[0]: decode["depth" in n](bag.first(n)).pixels for n in bag.types
            }

    originals, pairs = (
        frames("raw"),
        [*frames("compressed").items(), *frames("compressedDepth").items()],
    )
    assert len(pairs) == 5
    for name, pixels in pairs:
        # These JPEGs lose up to 5.2 levels. With red and blue swapped it would be 8.3.
        errors = pixels - originals[name].astype(int)
        assert np.abs(errors).mean() <= (0 if "depth" in name else 6)
        assert np.abs(errors.mean(axis=(0, 1))).max() < 1


@pytest.mark.parametrize(
    ("decode", "message", "reason"),
    [
        (decode_colour, raw("bgr8", np.zeros((6, 20), "u1"), 8), "from 120 bytes"),
        (decode_colour, raw("bgr8", np.zeros((6, 20), "u1"), 9000), "1 to 8192 px"),
        (decode_colour, raw("32FC1", np.zeros((6, 8), "f4"), 8), "as colour"),
        (decode_colour, packed("h264", b"\0\0\0\1"), "must be JPEG"),
        (decode_colour, packed("png", cv2.imencode(".png", np.zeros((9000, 9), "u1"))[1]), "8192"),
        (
            decode_depth,
            packed("16UC1; jpeg", cv2.imencode(".jpg", np.ones((8, 8), "u1"))[1]),
            "lost",
        ),
        (
            decode_depth,
            packed("16UC1; compressedDepth rvl", bytes(12) + b"\x09\0\0\0" * 3),
            "damaged",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_says_why(decode, message, reason):
    with pytest.raises(InputError, match=reason):
        decode(message)
