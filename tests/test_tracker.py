from dataclasses import replace

import cv2
import numpy as np
import pytest

from imm_tracker.measurement import depth_at
from imm_tracker.settings import TrackerSettings
from imm_tracker.tracker import PadTracker
from uav_common.boxes import Boxes
from uav_common.camera import CameraModel
from uav_common.errors import InputError
from uav_common.geometry import Pose
from uav_common.stamped import BodyState, Detections, Image, to_ns

CAMERA = replace(
    CameraModel.pinhole("optical", (640, 480), np.radians(86)),
    distortion=np.array([-0.05, 0.01, 0.001, 0, 0]),
)
MOUNT = (0.1, 0, -0.05, np.pi, 0, 0.3)


def rocking(time):
    return Pose.from_rpy(0, 0, 5, np.radians(15) * np.sin(4 * time), 0, 0.2 * time)


def make_tracker():
    tracker = PadTracker(TrackerSettings(mount_from_tf=False, camera_mount=MOUNT))
    tracker.inputs.camera = CAMERA
    return tracker


def observe(time, aircraft, pad):
    point = (aircraft @ Pose.from_rpy(*MOUNT)).inverse().apply(np.array(pad, float))
    pixel = cv2.projectPoints(point, np.zeros(3), np.zeros(3), CAMERA.matrix, CAMERA.distortion)[0]
    side = 1.5 * CAMERA.focal_px / point[2]
    boxes = Boxes.from_rows([[*pixel.ravel(), side, side, 0, 0.9, 0]])
    depth = np.full((120, 160), point[2], np.float32)
    return Detections(to_ns(time), "optical", boxes, ("pad",)), Image(to_ns(time), "optical", depth)


def run(tracker, aircraft, pad, seconds=3.0, delay=0.06, spoil=lambda d, z: (d, z)):
    """Odometry at 50 Hz, and late frames at 25 Hz whose stamps fall between its samples."""
    estimates = []
    for tick in range(50, 50 + round(seconds * 50)):
        now = tick / 50
        tracker.add_odometry(BodyState(to_ns(now), aircraft(now), np.zeros(3), np.zeros(3)))
        if tick % 2 and (taken := now - delay - 0.007) > 1:
            detections, depth = spoil(*observe(taken, aircraft(taken), pad(taken)))
            tracker.inputs.add_detections(detections)
            tracker.inputs.add_depth(depth)
        estimates += tracker.update()
    return estimates


def still(_):
    return (0.4, -0.3, 1)


@pytest.mark.parametrize("delay", [0.05, 0.25])
def test_a_still_pad_stays_still_under_a_rocking_late_camera(delay):
    estimates = run(make_tracker(), rocking, still, delay=delay)
    for estimate in estimates[5:]:
        assert estimate.tracks[0].position == pytest.approx(still(0), abs=0.005)
    assert np.abs(estimates[-1].tracks[0].velocity).max() < 0.01


def test_predicts_a_turn_far_better_than_a_straight_line_would():
    def circling(time):
        return np.array([17 * np.cos(time * 8 / 17), 17 * np.sin(time * 8 / 17), 1])

    last = run(make_tracker(), lambda t: Pose.from_rpy(*circling(t)[:2], 5, 0, 0, 0), circling)[-1]
    ahead_ns = last.stamp_ns + to_ns(0.75)  # A straight line is 1.06 m off by then.
    assert last.path.at(ahead_ns)[0] == pytest.approx(circling(ahead_ns / 1e9), abs=0.06)


def test_an_outlier_is_ignored_but_a_lasting_change_is_followed():
    def glitch(time):
        return (2.5, 0, 1) if 2.0 < time < 2.08 else still(time)

    for estimate in run(make_tracker(), rocking, glitch)[5:]:
        assert estimate.tracks[0].position == pytest.approx(still(0), abs=0.01)
    moved = run(make_tracker(), rocking, lambda t: still(t) if t < 2 else (2.5, 0, 1), seconds=1.5)
    assert moved[-1].tracks[0].position == pytest.approx((2.5, 0, 1), abs=0.02)


def test_a_track_ends_when_the_pad_is_gone():
    def vanish(detections, depth):
        gone = detections.stamp_ns > to_ns(2)
        return replace(detections, classes=("pillar",)) if gone else detections, depth

    estimates = run(make_tracker(), rocking, still, spoil=vanish)
    assert estimates[50].tracks
    assert estimates[50].path.stamp_ns <= to_ns(2) < estimates[50].stamp_ns
    assert estimates[-1].tracks == []


def test_depth_is_the_same_in_either_unit_and_through_holes():
    metres = np.full((480, 640), 2.5, np.float32)
    holes = np.random.default_rng(0).integers(8, size=metres.shape)
    metres[holes == 0], metres[holes == 1], metres[holes == 2] = 0, np.nan, np.inf
    millimetres = np.where(holes < 3, 0, 2500).astype(np.uint16)
    for depth in (metres, millimetres):
        assert depth_at(depth, CAMERA, np.array([100.0, 100]), 200) == pytest.approx(2.5)
        assert depth_at(np.zeros_like(depth), CAMERA, np.array([100.0, 100]), 200) is None
        assert depth_at(depth, CAMERA, np.array([-3.0, 100]), 200) is None


def test_unaligned_depth_is_left_out_and_named():
    tracker = make_tracker()
    last = run(
        tracker, rocking, still, spoil=lambda d, z: (d, Image(z.stamp_ns, "ir", z.pixels * 1.2))
    )[-1]
    assert "align_depth" in tracker.problem
    assert last.tracks[0].position == pytest.approx(still(0), abs=0.02)


def test_the_mount_is_found_through_a_chain_of_static_transforms():
    tracker = PadTracker(TrackerSettings())
    tracker.inputs.camera = CAMERA
    bracket = Pose.from_rpy(0.3, 0.1, 0, 0.2, 1, 0)
    tracker.inputs.add_transform(
        "camera_link", "optical", bracket.inverse() @ Pose.from_rpy(*MOUNT)
    )
    assert run(tracker, rocking, still) == []
    assert "no path from base_link to optical" in tracker.problem
    tracker.inputs.add_transform("base_link", "camera_link", bracket)
    # The clock starts again here, as when a bag loops.
    assert run(tracker, rocking, still)[-1].tracks[0].position == pytest.approx(still(0), abs=0.005)


def test_bad_stamps_are_refused_with_the_reason():
    tracker = make_tracker()
    run(tracker, rocking, still)
    for time, reason in ((0, "zero stamp"), (1e9, "same clock")):
        with pytest.raises(InputError, match=reason):
            tracker.inputs.add_detections(observe(time, rocking(0), still(0))[0])
    tracker.inputs.add_detections(observe(3.5, rocking(3.5), still(0))[0])
    assert tracker.update() == []
    assert "backwards" in tracker.problem
