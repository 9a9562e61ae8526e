"""Markers for RViz."""

import numpy as np

from uav_common.messages.motion import NO_ROTATION, Fields, xyz
from uav_common.stamped import ODOM_FRAME, PredictedPath, Track, to_ns
from uav_common.wire import header, time_fields

_LINE_STRIP, _TEXT = 4, 9
_LIFETIME_NS = to_ns(0.5)
_CIRCLE = np.exp(2j * np.pi * np.arange(25) / 24)
_SIGMAS_FOR_95 = 2.448  # In two dimensions.


def encode_tracks(tracks: list[tuple[Track, PredictedPath]]) -> Fields:
    """Draw each track's name, its predicted path, and the 95% ellipse at that path's end."""
    markers = []
    for track, path in tracks:
        style = {
            "header": header(path.stamp_ns, ODOM_FRAME),
            "id": track.id,
            "pose": {"orientation": NO_ROTATION},
            "color": {"g": 0.85, "b": 0.25, "a": 1.0},
            "lifetime": time_fields(_LIFETIME_NS),
        }
        line = style | {"type": _LINE_STRIP, "scale": {"x": 0.04}}
        markers.append(line | {"ns": "predicted_path", "points": list(map(xyz, path.positions))})
        if path.covariances is not None:
            shape = _SIGMAS_FOR_95 * np.linalg.cholesky(path.covariances[-1])
            shape[2] = 0
            rim = path.positions[-1] + (shape[:, :2] @ [_CIRCLE.real, _CIRCLE.imag]).T
            markers.append(line | {"ns": "uncertainty", "points": list(map(xyz, rim))})
        above = {
            "position": xyz(track.position + np.array([0, 0, 0.4])),
            "orientation": NO_ROTATION,
        }
        text = f"{track.class_name} {track.id}"
        markers.append(
            style | {"ns": "name", "type": _TEXT, "pose": above, "scale": {"z": 0.25}, "text": text}
        )
    return {"markers": markers}
