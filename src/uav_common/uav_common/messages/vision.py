"""Images, calibration, detections and tracks."""

import cv2
import numpy as np
from rosbags.image import ImageError, message_to_cvimage

from uav_common.boxes import Boxes
from uav_common.camera import CameraModel
from uav_common.errors import InputError
from uav_common.messages.motion import PAD_FRAME, Fields, pose_with_covariance
from uav_common.stamped import ODOM_FRAME, Detections, Image, Track
from uav_common.wire import Message, header, time_ns

_ENCODINGS = {"uint8": "bgr8", "uint16": "16UC1", "float32": "32FC1"}
_DEPTH_ENCODINGS = ("16UC1", "mono16", "32FC1")
_OPENCV_DISTORTION_MODELS = ("plumb_bob", "rational_polynomial")
_JPEG_QUALITY = 90


def encode_image(image: Image) -> Fields:
    pixels = np.ascontiguousarray(image.pixels)
    return {
        "header": header(image.stamp_ns, image.frame),
        "height": pixels.shape[0],
        "width": pixels.shape[1],
        "encoding": _ENCODINGS[pixels.dtype.name],
        "step": pixels.strides[0],
        "data": pixels.view(np.uint8),
    }


def encode_jpeg(image: Image) -> Fields:
    _, data = cv2.imencode(".jpg", image.pixels, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    stamp = header(image.stamp_ns, image.frame)
    return {"header": stamp, "format": "bgr8; jpeg compressed bgr8", "data": data}


def _decode_image(message: Message, colour_space: str | None) -> Image:
    try:
        pixels = message_to_cvimage(message, colour_space)
    except (ImageError, ValueError, TypeError, cv2.error) as error:
        raise InputError(f"cannot read a {message.encoding!r} image: {error}") from None
    return Image(time_ns(message.header.stamp), message.header.frame_id, pixels)


def decode_colour(message: Message) -> Image:
    return _decode_image(message, "bgr8")


def decode_depth(message: Message) -> Image:
    if message.encoding not in _DEPTH_ENCODINGS:
        raise InputError(f"depth must be 16UC1 or 32FC1, not {message.encoding!r}")
    return _decode_image(message, None)


def encode_camera_info(stamped: tuple[int, CameraModel]) -> Fields:
    stamp_ns, camera = stamped
    return {
        "header": header(stamp_ns, camera.frame),
        "width": camera.size_px[0],
        "height": camera.size_px[1],
        "distortion_model": _OPENCV_DISTORTION_MODELS[len(camera.distortion) > 5],
        "d": camera.distortion,
        "k": camera.matrix,
        "r": np.eye(3),
        "p": np.column_stack([camera.matrix, np.zeros(3)]),
    }


def decode_camera_info(message: Message) -> CameraModel:
    distortion = np.array(message.d) if np.any(message.d) else np.zeros(5)
    known = message.distortion_model in _OPENCV_DISTORTION_MODELS and len(distortion) in (4, 5, 8)
    if distortion.any() and not known:
        raise InputError(f"distortion model {message.distortion_model!r} is not supported")
    size = (message.width, message.height)
    return CameraModel(message.header.frame_id, size, np.reshape(message.k, (3, 3)), distortion)


def _mirror_angles(angles: np.ndarray) -> np.ndarray:
    """vision_msgs turns counter-clockwise on screen and `Boxes` clockwise. Converts either way."""
    return -angles % np.pi


def encode_detections(detections: Detections) -> Fields:
    boxes, stamp = detections.boxes, header(detections.stamp_ns, detections.frame)
    table = np.column_stack([boxes.centres_px, boxes.sizes_px, _mirror_angles(boxes.angles)])
    entries = [
        {
            "header": stamp,
            "results": [{"hypothesis": {"class_id": detections.classes[class_id], "score": score}}],
            "bbox": {
                "center": {"position": {"x": x, "y": y}, "theta": theta},
                "size_x": length,
                "size_y": width,
            },
        }
        for (x, y, length, width, theta), score, class_id in zip(
            table.tolist(), boxes.scores.tolist(), boxes.class_ids, strict=True
        )
    ]
    return {"header": stamp, "detections": entries}


def decode_detections(message: Message) -> Detections:
    class_ids: dict[str, int] = {}
    rows = []
    for entry in (entry for entry in message.detections if entry.results):
        best = max((result.hypothesis for result in entry.results), key=lambda h: h.score)
        box, centre = entry.bbox, entry.bbox.center.position
        class_id = class_ids.setdefault(best.class_id, len(class_ids))
        rows.append(
            [centre.x, centre.y, box.size_x, box.size_y, box.center.theta, best.score, class_id]
        )
    table = np.array(rows).reshape(-1, 7)
    if not np.isfinite(table).all():
        raise InputError("a detection holds NaN or infinity")
    table[:, 4] = _mirror_angles(table[:, 4])
    stamp_ns, frame = time_ns(message.header.stamp), message.header.frame_id
    return Detections(stamp_ns, frame, Boxes.from_rows(table), tuple(class_ids))


def encode_tracks(stamped: tuple[int, list[Track]]) -> Fields:
    stamp_ns, tracks = stamped
    stamp = header(stamp_ns, ODOM_FRAME)
    entries = []
    for track in tracks:
        pose = pose_with_covariance(track)
        result = {"hypothesis": {"class_id": PAD_FRAME, "score": track.score}, "pose": pose}
        box = {"center": pose["pose"], "size": {"x": track.side, "y": track.side}}
        entries.append({"header": stamp, "id": str(track.id), "results": [result], "bbox": box})
    return {"header": stamp, "detections": entries}
