"""Odometry, transforms, predicted paths and setpoints."""

from typing import Any

import numpy as np

from uav_common.errors import InputError
from uav_common.geometry import Pose, norm, quaternion_of, rotation_of, yaw_rotation
from uav_common.stamped import (
    BODY_FRAME,
    ODOM_FRAME,
    BodyState,
    PredictedPath,
    Setpoint,
    Track,
    VehicleReport,
    Wish,
    to_ns,
    to_seconds,
)
from uav_common.wire import Message, frame_of, header, time_fields, time_ns

PAD_FRAME = "pad"
Fields = dict[str, Any]
Link = tuple[str, str, Pose]  # Parent frame, child frame, parent_from_child.
_SIGMA = "/sigma"
_UNKNOWN_VARIANCE = 1e6
NO_ROTATION = {"w": 1.0}


def xyz(vector: np.ndarray) -> Fields:
    x, y, z = vector.tolist()
    return {"x": x, "y": y, "z": z}


def vector_of(message: Message) -> np.ndarray:
    return np.array([message.x, message.y, message.z])


def quaternion_fields(rotation: np.ndarray) -> Fields:
    return dict(zip("xyzw", quaternion_of(rotation).tolist(), strict=True))


def pose_of(position: Message, orientation: Message) -> Pose:
    quaternion = np.append(vector_of(orientation), orientation.w)
    if not abs(norm(quaternion) - 1) < 0.1 or not np.isfinite(vector_of(position)).all():
        raise InputError("a pose holds NaN, or its orientation is not a unit quaternion")
    return Pose(vector_of(position), rotation_of(quaternion))


def encode_odometry(state: BodyState) -> Fields:
    pose = {
        "position": xyz(state.pose.position),
        "orientation": quaternion_fields(state.pose.rotation),
    }
    # nav_msgs gives the twist in the child frame.
    twist = {"linear": xyz(state.velocity @ state.pose.rotation), "angular": xyz(state.body_rates)}
    return {
        "header": header(state.stamp_ns, ODOM_FRAME),
        "child_frame_id": state.frame,
        "pose": {"pose": pose},
        "twist": {"twist": twist},
    }


def decode_odometry(message: Message) -> BodyState:
    pose = pose_of(message.pose.pose.position, message.pose.pose.orientation)
    twist = message.twist.twist
    return BodyState(
        time_ns(message.header.stamp),
        pose,
        pose.rotation @ vector_of(twist.linear),
        vector_of(twist.angular),
        message.child_frame_id.lstrip("/") or BODY_FRAME,
    )


def require_odom(message: Message) -> None:
    if message.header.frame_id not in (ODOM_FRAME, ""):
        raise InputError(f"its frame is {message.header.frame_id}; give it in {ODOM_FRAME}")


def encode_report(report: VehicleReport) -> Fields:
    pose = {"position": xyz(report.position), "orientation": NO_ROTATION}
    return {"header": header(report.stamp_ns, ODOM_FRAME), "pose": {"pose": pose}}


def decode_report(message: Message) -> VehicleReport:
    require_odom(message)
    return VehicleReport(time_ns(message.header.stamp), vector_of(message.pose.pose.position))


def decode_fix(message: Message) -> tuple[int, float, float]:
    """Return the stamp, latitude and longitude."""
    if message.status.status < 0 or not (
        abs(message.latitude) <= 90 and abs(message.longitude) <= 180
    ):
        raise InputError("the receiver has no fix")
    return time_ns(message.header.stamp), message.latitude, message.longitude


def encode_origin(origin: tuple[float, ...]) -> Fields:
    place = {"latitude": origin[0], "longitude": origin[1], "altitude": np.nan}
    return {"header": header(0, ODOM_FRAME), **place}


def decode_origin(message: Message) -> tuple[float, float]:
    return decode_fix(message)[1:]


def decode_polygon(message: Message) -> np.ndarray:
    require_odom(message)
    return np.array([(point.x, point.y) for point in message.polygon.points])


def _without_rotation(linear_covariance: np.ndarray) -> np.ndarray:
    covariance = np.eye(6) * _UNKNOWN_VARIANCE
    covariance[:3, :3] = linear_covariance
    return covariance


def pose_with_covariance(track: Track) -> Fields:
    return {
        "pose": {"position": xyz(track.position), "orientation": NO_ROTATION},
        "covariance": _without_rotation(track.position_covariance),
    }


def encode_pad_state(stamped: tuple[int, Track]) -> Fields:
    """The pad's frame keeps odom's axes, since a standing pad does not show its front."""
    stamp_ns, track = stamped
    return {
        "header": header(stamp_ns, ODOM_FRAME),
        "child_frame_id": PAD_FRAME,
        "pose": pose_with_covariance(track),
        "twist": {
            "twist": {"linear": xyz(track.velocity)},
            "covariance": _without_rotation(track.velocity_covariance),
        },
    }


def encode_transforms(stamped: tuple[int, list[Link]]) -> Fields:
    stamp_ns, links = stamped
    entries = [
        {
            "header": header(stamp_ns, parent),
            "child_frame_id": child,
            "transform": {
                "translation": xyz(pose.position),
                "rotation": quaternion_fields(pose.rotation),
            },
        }
        for parent, child, pose in links
    ]
    return {"transforms": entries}


def decode_transforms(message: Message) -> list[Link]:
    return [
        (
            frame_of(t),
            t.child_frame_id.lstrip("/"),
            pose_of(t.transform.translation, t.transform.rotation),
        )
        for t in message.transforms
    ]


def _trajectory(paths: dict[str, PredictedPath], rotation: Fields = NO_ROTATION) -> Fields:
    """One joint for each path. They share their stamp and times."""
    first = next(iter(paths.values()))
    points = [
        {
            "transforms": [
                {"translation": xyz(path.positions[row]), "rotation": rotation}
                for path in paths.values()
            ],
            "velocities": [{"linear": xyz(path.velocities[row])} for path in paths.values()],
            "accelerations": [{"linear": xyz(path.accelerations[row])} for path in paths.values()],
            "time_from_start": time_fields(to_ns(time)),
        }
        for row, time in enumerate(first.times)
    ]
    return {
        "header": header(first.stamp_ns, ODOM_FRAME),
        "joint_names": list(paths),
        "points": points,
    }


def encode_paths(paths: dict[str, PredictedPath]) -> Fields:
    """No standard trajectory has a covariance, so a joint `<name>/sigma` carries each axis's."""
    joints = {}
    for name, path in paths.items():
        joints[name] = path
        if path.covariances is not None:
            sigmas = np.sqrt(path.covariances.diagonal(0, 1, 2))
            joints[name + _SIGMA] = PredictedPath(
                path.stamp_ns, path.times, sigmas, *[0 * sigmas] * 2
            )
    return _trajectory(joints)


def encode_path(path: PredictedPath) -> Fields:
    return encode_paths({PAD_FRAME: path})


def decode_path(message: Message, joint: int = 0) -> PredictedPath:
    points = message.points
    lengths = (len(part) for p in points for part in (p.transforms, p.velocities, p.accelerations))
    if min(lengths, default=0) <= joint:
        raise InputError("a trajectory needs points with a transform, velocity and acceleration")
    columns = [
        np.array([to_seconds(time_ns(point.time_from_start)) for point in points]),
        np.array([vector_of(point.transforms[joint].translation) for point in points]),
        np.array([vector_of(point.velocities[joint].linear) for point in points]),
        np.array([vector_of(point.accelerations[joint].linear) for point in points]),
    ]
    if not joint and "".join(message.joint_names[1:2]).endswith(_SIGMA):
        sigmas = np.array([vector_of(point.transforms[1].translation) for point in points])
        columns.append(sigmas[..., None] ** 2 * np.eye(3))
    if not all(np.isfinite(column).all() for column in columns):
        raise InputError("a trajectory holds NaN or infinity")
    return PredictedPath(time_ns(message.header.stamp), *columns)


def encode_wish(wish: Wish) -> Fields:
    return _trajectory({name: path for name, path in vars(wish).items() if path})


def decode_wish(message: Message) -> Wish:
    paths = {name: decode_path(message, joint) for joint, name in enumerate(message.joint_names)}
    if "goal" not in paths:
        raise InputError("a wish needs a joint named goal")
    return Wish(paths["goal"], paths.get("pad"), paths.get("pillar"))


def encode_setpoint(setpoint: Setpoint) -> Fields:
    vectors = (setpoint.position, setpoint.velocity, setpoint.acceleration)
    point = PredictedPath(setpoint.stamp_ns, np.zeros(1), *(vector[None] for vector in vectors))
    path = setpoint.escape or point
    return _trajectory({BODY_FRAME: path}, quaternion_fields(yaw_rotation(setpoint.yaw)))


def decode_setpoint(message: Message) -> Setpoint:
    path = decode_path(message)
    transform = message.points[0].transforms[0]
    yaw = pose_of(transform.translation, transform.rotation).yaw
    first = path.positions[0], path.velocities[0], path.accelerations[0]
    return Setpoint(path.stamp_ns, *first, yaw, path if len(path.times) > 1 else None)
