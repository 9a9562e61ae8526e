"""Images from messages and back, for nodes and bags alike. It gives what cv_bridge gives."""

import io
import struct

import cv2
import numpy as np
import PIL.Image

from uav_common.errors import InputError
from uav_common.messages import rvl
from uav_common.messages.motion import Fields
from uav_common.stamped import Image
from uav_common.wire import Message, frame_of, header, time_ns

MAX_SIDE_PX = 8192
_JPEG_QUALITY = 90
_DEPTH_TYPES = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4", "64fc1": "f8"}
# Channels, and the conversion to BGR. ROS names a Bayer tile by its first row, OpenCV by the next.
_LAYOUTS = {
    "mono": (1, cv2.COLOR_GRAY2BGR),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
}
_COLOURS = {
    **{f"{name}{8 * n}": (f"u{n}", *layout) for name, layout in _LAYOUTS.items() for n in (1, 2)},
    **dict.fromkeys(("yuv422", "uyvy"), ("u1", 2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("u1", 2, cv2.COLOR_YUV2BGR_YUY2)),
    "8uc1": ("u1", *_LAYOUTS["mono"]),
    "8uc3": ("u1", *_LAYOUTS["bgr"]),
}
_HALF_AGAIN = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}
_DEPTH_HEADER = struct.Struct("<iff")  # Of compressedDepth: a format, then A and B.


def encoding_of(message: Message) -> str:
    """As it was before any compression, in lower case. Some drivers only name the file type."""
    text = message.encoding if hasattr(message, "encoding") else message.format.split(";")[0]
    return text.strip().lower()


def encode_image(image: Image) -> Fields:
    pixels = np.ascontiguousarray(image.pixels)
    names = {"uint8": "mono8", "uint16": "16UC1", "float32": "32FC1", "float64": "64FC1"}
    return {
        "header": header(image.stamp_ns, image.frame),
        "height": pixels.shape[0],
        "width": pixels.shape[1],
        "encoding": "bgr8" if pixels.ndim == 3 else names[pixels.dtype.name],
        "step": pixels.strides[0],
        "data": pixels.view(np.uint8),
    }


def encode_jpeg(image: Image) -> Fields:
    _, data = cv2.imencode(".jpg", image.pixels, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    stamp = header(image.stamp_ns, image.frame)
    encoding = "bgr8" if image.pixels.ndim == 3 else "mono8"
    return {"header": stamp, "format": f"{encoding}; jpeg compressed {encoding}", "data": data}


def decode_colour(message: Message) -> Image:
    """Take an Image or a CompressedImage, and return 8-bit BGR."""
    encoding = encoding_of(message)
    if hasattr(message, "format"):
        pixels, stored = _unpacked(message.data), message.format.lower().split()[-1:]
        layouts = {1: "mono", 3: "rgb" if stored in (["rgb8"], ["rgb16"]) else "bgr", 4: "bgra"}
        channels = pixels.size // (pixels.shape[0] * pixels.shape[1])
        is_bayer = channels == 1 and encoding.startswith("bayer") and encoding in _COLOURS
        code = _COLOURS[encoding][2] if is_bayer else _LAYOUTS[layouts[channels]][1]
    elif encoding in _HALF_AGAIN:  # Drivers differ on whether the height counts the colour rows.
        rows = min(len(message.data) // max(1, message.step), 3 * message.height // 2)
        pixels, code = _rows(message, "u1", 1, rows), _HALF_AGAIN[encoding]
    elif encoding in _COLOURS:
        kind, channels, code = _COLOURS[encoding]
        pixels = _rows(message, kind, channels, message.height)
    else:
        raise InputError(f"cannot read a {message.encoding!r} image as colour")
    try:
        pixels = pixels if code is None else cv2.cvtColor(pixels, code)
    except cv2.error:
        raise InputError(f"cannot read a {encoding!r} image of {pixels.shape[1::-1]} px") from None
    pixels = pixels if pixels.itemsize == 1 else cv2.convertScaleAbs(pixels, alpha=255 / 65535)
    return Image(time_ns(message.header.stamp), frame_of(message), pixels)


def decode_depth(message: Message) -> Image:
    """Take an Image, a 16-bit PNG or compressedDepth, and return millimetres or float metres."""
    encoding = encoding_of(message)
    if not hasattr(message, "format"):
        if encoding not in _DEPTH_TYPES:
            raise InputError(f"depth must be 16UC1 or 32FC1, not {message.encoding!r}")
        pixels = _rows(message, _DEPTH_TYPES[encoding], 1, message.height)
    elif "compresseddepth" in message.format.lower():
        pixels = _compressed_depth(message.data, "rvl" in message.format, encoding == "32fc1")
    else:
        pixels = _unpacked(message.data)
    if pixels.ndim != 2 or pixels.itemsize == 1:
        raise InputError("this depth was compressed to 8 bits, which lost it; use compressedDepth")
    return Image(time_ns(message.header.stamp), frame_of(message), pixels)


def _check_size(width: int, height: int) -> None:
    if not 0 < min(width, height) <= max(width, height) <= MAX_SIDE_PX:
        raise InputError(f"an image must have 1 to {MAX_SIDE_PX} px a side, not {width}x{height}")


def _rows(message: Message, kind: str, channels: int, height: int) -> np.ndarray:
    _check_size(message.width, height)
    dtype = np.dtype(kind).newbyteorder(">" if message.is_bigendian else "<")
    used = message.width * channels * dtype.itemsize
    # Some publishers leave the step out, or give it in pixels.
    step = used if len(message.data) == height * used else message.step
    if step < used or len(message.data) < height * step:
        size = f"{message.width}x{message.height} {message.encoding}"
        raise InputError(f"cannot read a {size} image from {len(message.data)} bytes")
    rows = np.ascontiguousarray(message.data[: height * step].reshape(height, step)[:, :used])
    pixels = rows.view(dtype).astype(kind, copy=False)
    return pixels.reshape(height, -1, channels) if channels > 1 else pixels


def _unpacked(data: np.ndarray) -> np.ndarray:
    """Drivers spell the format in many ways, so the data itself says what it is."""
    try:  # The size first, since a small file can unpack to gigabytes.
        _check_size(*PIL.Image.open(io.BytesIO(data.data), formats=("JPEG", "PNG", "TIFF")).size)
    except (OSError, PIL.Image.DecompressionBombError):
        raise InputError("cannot read a compressed image; it must be JPEG, PNG or TIFF") from None
    if (pixels := cv2.imdecode(data, cv2.IMREAD_UNCHANGED)) is None:
        raise InputError("cannot read a compressed image; its data is damaged")
    return pixels


def _compressed_depth(data: np.ndarray, is_rvl: bool, is_inverse: bool) -> np.ndarray:
    if len(body := data[_DEPTH_HEADER.size :]) < 8:
        raise InputError("cannot read an empty compressedDepth image")
    if is_rvl:
        _check_size(*(size := struct.unpack_from("<II", body.data)))
        values = rvl.decode(body[8:], size[0] * size[1]).reshape(size[::-1])
    else:
        values = _unpacked(body)
    if not is_inverse:
        return values
    _, a, b = _DEPTH_HEADER.unpack_from(data.data)
    return np.where(values > 0, a / (values.astype(np.float32) - b), np.nan).astype(np.float32)
