"""Markers for RViz."""

import numpy as np

from uav_common.messages.motion import NO_ROTATION, Fields, xyz
from uav_common.stamped import ODOM_FRAME, PredictedPath, Track, to_ns
from uav_common.wire import header, time_fields

_CYLINDER, _LINE_STRIP, _TEXT = 3, 4, 9
_DELETE_ALL = 3
_CRACK_STRIDE, _MAX_CRACK_POINTS = 5, 20_000
_TALLEST = 8.0  # For a mover whose top is out of view.
_LIFETIME_NS = to_ns(0.5)
_CIRCLE = np.exp(2j * np.pi * np.arange(25) / 24)
_SIGMAS_FOR_95 = 2.448  # In two dimensions.


def encode_tracks(tracks: list[tuple[Track, PredictedPath]]) -> Fields:
    """Draw each track's name, its predicted path, and the 95% ellipse at that path's end."""
    markers = []
    for track, path in tracks:
        style = _style(path.stamp_ns, track.id, {"g": 0.85, "b": 0.25, "a": 1.0})
        markers.append(_line(style, "predicted_path", path.positions))
        if path.covariances is not None:
            shape = _SIGMAS_FOR_95 * np.linalg.cholesky(path.covariances[-1])
            shape[2] = 0
            rim = path.positions[-1] + (shape[:, :2] @ [_CIRCLE.real, _CIRCLE.imag]).T
            markers.append(_line(style, "uncertainty", rim))
        above = {
            "position": xyz(track.position + np.array([0, 0, 0.4])),
            "orientation": NO_ROTATION,
        }
        text = f"{track.class_name} {track.id}"
        markers.append(
            style | {"ns": "name", "type": _TEXT, "pose": above, "scale": {"z": 0.25}, "text": text}
        )
    return {"markers": markers}


def encode_avoidance(scene: tuple[int, list[Track], PredictedPath | None]) -> Fields:
    """Draw each mover as its cylinder with two seconds of its way, and the aircraft's path."""
    stamp_ns, tracks, path = scene
    markers = []
    for track in tracks:
        style = _style(stamp_ns, track.id, {"r": 0.9, "g": 0.2, "a": 0.6})
        size = np.minimum(track.size, _TALLEST)
        centre = track.position - (0, 0, (track.size[2] - size[2]) / 2)
        pose = {"position": xyz(centre), "orientation": NO_ROTATION}
        markers.append(style | {"ns": "mover", "type": _CYLINDER, "pose": pose, "scale": xyz(size)})
        markers.append(_line(style, "mover_path", np.array([centre, centre + 2 * track.velocity])))
    if path:
        style = _style(stamp_ns, 0, {"g": 0.4, "b": 1.0, "a": 1.0})
        markers.append(_line(style, "detour", path.positions))
    return {"markers": markers}


def encode_cracks(cracks: list[tuple[int, np.ndarray, np.ndarray]]) -> Fields:
    """Replace all with each crack's number and line, in its red, green and blue."""
    markers: list[Fields] = [{"action": _DELETE_ALL}]
    stride = max(_CRACK_STRIDE, sum(len(points) for _, points, _ in cracks) // _MAX_CRACK_POINTS)
    for number, points, shade in cracks:
        style = _style(0, number, dict(zip("rgba", [*shade.tolist(), 1.0], strict=True)))
        del style["lifetime"]
        line = _line(style, "crack", np.vstack([points[:-1:stride], points[-1]]))
        middle = {"position": xyz(points[len(points) // 2]), "orientation": NO_ROTATION}
        label = {"ns": "number", "type": _TEXT, "pose": middle, "scale": {"z": 0.12}}
        markers += [line | {"scale": {"x": 0.015}}, style | label | {"text": str(number)}]
    return {"markers": markers}


def _style(stamp_ns: int, marker_id: int, colour: Fields) -> Fields:
    return {
        "header": header(stamp_ns, ODOM_FRAME),
        "id": marker_id,
        "pose": {"orientation": NO_ROTATION},
        "color": colour,
        "lifetime": time_fields(_LIFETIME_NS),
    }


def _line(style: Fields, name: str, points: np.ndarray) -> Fields:
    line = {"type": _LINE_STRIP, "scale": {"x": 0.04}, "points": list(map(xyz, points))}
    return style | line | {"ns": name}
