"""Calibration, detections, tracks and clouds."""

import numpy as np

from uav_common.boxes import Boxes
from uav_common.camera import CameraModel
from uav_common.errors import InputError
from uav_common.geometry import yaw_rotation
from uav_common.messages.motion import (
    Fields,
    pose_with_covariance,
    quaternion_fields,
    vector_of,
    xyz,
)
from uav_common.stamped import ODOM_FRAME, Cloud, Detections, Track
from uav_common.wire import Message, frame_of, header, time_ns

_OPENCV_DISTORTION_MODELS = ("plumb_bob", "rational_polynomial")
_FLOAT32 = 7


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
    return CameraModel(frame_of(message), size, np.reshape(message.k, (3, 3)), distortion)


def _mirror_angle(angle: float) -> float:
    """vision_msgs turns counter-clockwise on screen and `Boxes` clockwise. Converts either way."""
    return -angle % np.pi


def encode_detections(detections: Detections) -> Fields:
    boxes, stamp = detections.boxes, header(detections.stamp_ns, detections.frame)
    entries = []
    for x, y, length, width, angle, score, class_id, *sigmas in boxes.to_rows().tolist():
        hypothesis = {"class_id": detections.classes[int(class_id)], "score": score}
        angle_variance, centre_variance = np.square(sigmas)
        covariance = np.diag([centre_variance, centre_variance, 0, 0, 0, angle_variance])
        result = {"hypothesis": hypothesis, "pose": {"covariance": covariance}}
        centre = {"position": {"x": x, "y": y}, "theta": _mirror_angle(angle)}
        box = {"center": centre, "size_x": length, "size_y": width}
        entries.append({"header": stamp, "results": [result], "bbox": box})
    return {"header": stamp, "detections": entries}


def decode_detections(message: Message) -> Detections:
    class_ids: dict[str, int] = {}
    rows = []
    for entry in (entry for entry in message.detections if entry.results):
        best = max(entry.results, key=lambda result: result.hypothesis.score)
        box, hypothesis = entry.bbox, best.hypothesis
        place = [box.center.position.x, box.center.position.y, box.size_x, box.size_y]
        class_id = class_ids.setdefault(hypothesis.class_id, len(class_ids))
        sigmas = np.sqrt(np.maximum(0, best.pose.covariance[[-1, 0]]))
        rows.append([*place, _mirror_angle(box.center.theta), hypothesis.score, class_id, *sigmas])
    if not np.isfinite(rows).all():
        raise InputError("a detection holds NaN or infinity")
    stamp_ns, frame = time_ns(message.header.stamp), frame_of(message)
    return Detections(stamp_ns, frame, Boxes.from_rows(rows), tuple(class_ids))


def encode_tracks(stamped: tuple[int, list[Track]]) -> Fields:
    stamp_ns, tracks = stamped
    stamp = header(stamp_ns, ODOM_FRAME)
    entries = []
    for track in tracks:
        pose = pose_with_covariance(track)
        result = {"hypothesis": {"class_id": track.class_name, "score": track.score}, "pose": pose}
        facing = quaternion_fields(yaw_rotation(np.nan_to_num(track.heading)))
        box = {"center": pose["pose"] | {"orientation": facing}, "size": xyz(track.size)}
        entries.append({"header": stamp, "id": str(track.id), "results": [result], "bbox": box})
    return {"header": stamp, "detections": entries}


def encode_cloud(cloud: Cloud) -> Fields:
    points = np.ascontiguousarray(cloud.points, "<f4")
    axes = [
        {"name": name, "offset": 4 * index, "datatype": _FLOAT32, "count": 1}
        for index, name in enumerate("xyz")
    ]
    shape = {"height": 1, "width": len(points), "point_step": 12, "row_step": points.nbytes}
    content = {"fields": axes, "data": points.view(np.uint8), "is_dense": True}
    return {"header": header(cloud.stamp_ns, cloud.frame), **shape, **content}


def decode_cloud(message: Message) -> Cloud:
    """For clouds of our own, which hold nothing but x, y and z."""
    points = message.data.view("<f4").reshape(-1, 3)
    return Cloud(time_ns(message.header.stamp), points, frame_of(message))


def decode_tracks(message: Message) -> list[Track]:
    """The message has no room for their motion."""
    tracks = []
    for entry in message.detections:
        [result], box, unknown = entry.results, entry.bbox, np.full((3, 3), np.nan)
        named = int(entry.id), result.hypothesis.class_id, time_ns(entry.header.stamp)
        state = vector_of(box.center.position), unknown[0], unknown, unknown, unknown[0], np.nan
        tracks.append(Track._make((*named, *state, vector_of(box.size), result.hypothesis.score)))
    return tracks
