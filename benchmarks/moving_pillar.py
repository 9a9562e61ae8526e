"""The tracking paper's moving-pillar experiment, rendered in Gazebo, with exact odometry.

The camera hovers 2 m from a pillar that starts, stops and turns at up to 0.5 m/s and 0.5 m/s2.
The error is the horizontal one of the pillar's axis, in every frame from the track's first.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from tables import print_header, print_row

from crackdet_ros import Detector
from imm_tracker import CameraTracker, TrackerSettings
from uav_common.geometry import Pose
from uav_common.stamped import BODY_FRAME, BodyState, Image, to_ns
from uav_sim.bodies import CAMERA
from uav_sim.isolation import isolate_gazebo
from uav_sim.shots import LOOKING_AHEAD, Pillar, Shot

DT, HORIZON_FRAMES = 0.04, 12
STANDPOINT = np.array([20, 1.0, 0])
PILLARS = {
    "Round, 30 cm": Pillar(0.3, 1.6, True, (0.85, 0.85, 0.8)),
    "Square, 35 cm": Pillar(0.35, 1.2, False, (0.7, 0.3, 0.1)),
}
EXACT = {"attitude_sigma": 0, "odometry_drift": 0}
FILTERS = {
    "IMM, at its defaults": {},
    "Kalman": {"filter": "kalman"},
    "IMM, told that odometry is exact": EXACT,
    "Kalman, told the same": EXACT | {"filter": "kalman"},
}


def pillar_route():
    """Legs of seconds, acceleration and turn rate: across, a U-turn, a stop, and back again."""
    legs = [
        (1, 0, 0),
        (1, 0.5, 0),
        (1.2, 0, 0),
        (np.pi, 0, 1),
        (1.2, 0, 0),
        (1, -0.5, 0),
        (1, 0, 0),
    ]
    legs += [(1, -0.5, 0), (1.5, 0, -0.6), (1, 0.5, 0), (0.6, 0, 0)]
    rates = np.vstack([np.tile(leg[1:], (round(leg[0] / DT), 1)) for leg in legs])
    speeds, headings = rates.cumsum(axis=0).T * DT
    places = (speeds * DT * np.exp(1j * (headings - np.pi / 2))).cumsum() + 1.5 + 0.5j
    return np.column_stack([places.real, places.imag, 0 * speeds]) + STANDPOINT, headings


def hover(time):
    sway = 0.03 * np.sin(time * np.array([1.1, 0.7, 1.7, 2.3, 1.9, 0.9]))
    return Pose.from_rpy(*sway + np.r_[STANDPOINT[:2], 1, 0, 0.1, 0])


def run(studio, detector, pillar):
    trackers = {}
    for name, changes in FILTERS.items():
        trackers[name] = CameraTracker(TrackerSettings(target_class="pillar", **changes))
        trackers[name].inputs.camera = CAMERA
        trackers[name].inputs.mounts.add(BODY_FRAME, CAMERA.frame, LOOKING_AHEAD)
    (places, headings), errors = pillar_route(), {name: [] for name in trackers}
    for frame, (place, heading) in enumerate(zip(places, headings, strict=True)):
        stamp_ns, body = to_ns(1 + frame * DT), hover(frame * DT)
        shot = Shot(body @ LOOKING_AHEAD, {pillar: Pose.from_rpy(*place, 0, 0, heading)})
        colour, depth = (Image(stamp_ns, CAMERA.frame, pixels) for pixels in studio.take(shot))
        detections, later = (
            detector.detect(colour),
            places[min(frame + HORIZON_FRAMES, len(places) - 1)],
        )
        for name, tracker in trackers.items():
            tracker.add_odometry(BodyState(stamp_ns, body, np.zeros(3), np.zeros(3)))
            tracker.inputs.add_depth(depth)
            tracker.inputs.add_detections(detections)
            [estimate] = tracker.update()
            if estimate.followed:
                ahead = estimate.path.at(stamp_ns + to_ns(HORIZON_FRAMES * DT))[0]
                gaps = np.array([estimate.followed.position - place, ahead - later])
                errors[name].append(100 * np.hypot(*gaps[:, :2].T))
    return errors, len(places)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="targets")
    parser.add_argument("--seed", type=int, default=1000)
    arguments = parser.parse_args()
    isolate_gazebo()
    from uav_sim.studio import Studio

    detector = Detector(arguments.model, threads=1)
    headings = "Maximum error (cm)", "RMS error (cm)", "RMS 0.5 s ahead (cm)"
    print_header("Pillar", "Filter", "Frames tracked", *headings)
    with tempfile.TemporaryDirectory() as folder:
        studio = Studio(Path(folder), list(PILLARS.values()), np.random.default_rng(arguments.seed))
        for shape, pillar in PILLARS.items():
            errors, frames = run(studio, detector, pillar)
            for name, rows in errors.items():
                figures = np.max(rows, axis=0)[0], *np.sqrt(np.mean(np.square(rows), axis=0))
                print_row(shape, name, f"{len(rows)} of {frames}", *(f"{x:.2f}" for x in figures))
