from dataclasses import replace

import cv2
import numpy as np
import pytest

from imm_tracker.settings import TrackerSettings
from imm_tracker.tracker import CameraTracker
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
    tracker = CameraTracker(TrackerSettings(mount_from_tf=False, camera_mount=MOUNT))
    tracker.inputs.camera = CAMERA
    return tracker


def observe(time, aircraft, pad):
    point = (aircraft @ Pose.from_rpy(*MOUNT)).inverse().apply(np.array(pad, float))
    pixel = cv2.projectPoints(point, np.zeros(3), np.zeros(3), CAMERA.matrix, CAMERA.distortion)[0]
    step = (aircraft @ Pose.from_rpy(*MOUNT)).rotation[:2] * 1e-3
    zero = np.zeros(3)
    moved = cv2.projectPoints(point + step, zero, zero, CAMERA.matrix, CAMERA.distortion)[0]
    side = 1500 * abs(np.linalg.det((moved - pixel)[:, 0])) ** 0.5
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
    assert last.path.at(ahead_ns)[0] == pytest.approx(circling(ahead_ns / 1e9), abs=0.15)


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
        return replace(detections, boxes=Boxes.from_rows([])) if gone else detections, depth

    estimates = run(make_tracker(), rocking, still, spoil=vanish)
    assert estimates[50].tracks
    assert estimates[50].path.stamp_ns <= to_ns(2) < estimates[50].stamp_ns
    assert estimates[-1].tracks == []


def test_unaligned_depth_is_left_out_and_named():
    tracker = make_tracker()
    last = run(
        tracker, rocking, still, spoil=lambda d, z: (d, Image(z.stamp_ns, "ir", z.pixels * 1.2))
    )[-1]
    assert "align_depth" in tracker.problem
    assert last.tracks[0].position == pytest.approx(still(0), abs=0.02)


def test_the_mount_is_found_through_a_chain_of_static_transforms():
    tracker = CameraTracker(TrackerSettings())
    tracker.inputs.camera = CAMERA
    bracket = Pose.from_rpy(0.3, 0.1, 0, 0.2, 1, 0)
    tracker.inputs.mounts.add("camera_link", "optical", bracket.inverse() @ Pose.from_rpy(*MOUNT))
    assert run(tracker, rocking, still) == []
    assert "no path from base_link to optical" in tracker.problem
    tracker.inputs.mounts.add("base_link", "camera_link", bracket)
    # The clock starts again here, as when a bag loops. The first such stamp is doubted.
    with pytest.raises(InputError, match="leaps"):
        tracker.add_odometry(BodyState(to_ns(0.98), rocking(0.98), np.zeros(3), np.zeros(3)))
    assert run(tracker, rocking, still)[-1].tracks[0].position == pytest.approx(still(0), abs=0.005)


def test_bad_stamps_are_refused_with_the_reason():
    tracker = make_tracker()
    run(tracker, rocking, still)
    for time, reason in ((0, "zero stamp"), (1e9, "same clock")):
        with pytest.raises(InputError, match=reason):
            tracker.inputs.add_detections(observe(time, rocking(0), still(0))[0])
    for time, reason in ((tracker.latest.stamp_ns / 1e9, "repeats"), (3.0, "late")):
        tracker.inputs.add_detections(observe(time, rocking(time), still(0))[0])
        assert tracker.update() == []
        assert reason in tracker.problem


def test_nan_never_reaches_the_filter():
    tracker = make_tracker()
    run(tracker, rocking, still)
    detections, _ = observe(4, rocking(4), still(0))
    detections.boxes.sizes_px[0] = np.nan
    with pytest.raises(InputError, match="NaN"):
        tracker.inputs.add_detections(detections)
    with pytest.raises(InputError, match="NaN"):
        tracker.add_odometry(BodyState(to_ns(4), rocking(np.nan), np.zeros(3), np.zeros(3)))
    assert tracker.targets.tracks()[0].position == pytest.approx(still(0), abs=0.005)


def test_jittered_bursty_and_swapped_frames_are_all_fused_without_darting():
    rng, tracker = np.random.default_rng(0), make_tracker()
    taken = 1 + np.cumsum(rng.uniform(0.02, 0.06, 80))
    arrivals, estimates = np.ceil((taken + rng.uniform(0.02, 0.2, 80)) * 10) * 5, []
    for tick in range(50, 250):
        tracker.add_odometry(BodyState(to_ns(tick / 50), rocking(tick / 50), *np.zeros((2, 3))))
        for time in rng.permutation(taken[arrivals == tick]):
            detections, depth = observe(time, rocking(time), (0.5 * time - 1, 0, 1))
            tracker.inputs.add_depth(depth)
            tracker.inputs.add_detections(detections)
            estimates += tracker.update()
    assert len(estimates) == len(taken)
    assert np.all(np.diff([estimate.stamp_ns for estimate in estimates]) >= 0)
    for estimate in estimates[25:]:
        assert estimate.followed.velocity == pytest.approx((0.5, 0, 0), abs=0.15)


def test_a_paused_clock_changes_nothing_and_a_seek_forgets_the_pad():
    tracker = make_tracker()
    last = run(tracker, rocking, still)[-1]
    with pytest.raises(InputError, match="repeat"):
        tracker.add_odometry(tracker.inputs.poses.newest)
    assert tracker.latest is last
    with pytest.raises(InputError, match="leaps"):
        tracker.add_odometry(BodyState(to_ns(59.9), rocking(59.9), np.zeros(3), np.zeros(3)))
    for time in (60.0, 60.1, 60.2):
        tracker.add_odometry(BodyState(to_ns(time), rocking(time), np.zeros(3), np.zeros(3)))
    tracker.inputs.add_detections(observe(60, rocking(60), still(0))[0])
    assert [(e.tracks, e.path) for e in tracker.update()] == [([], None)]


@pytest.mark.parametrize("frozen", ["detections", "depth"])
def test_a_frozen_picture_with_fresh_stamps_is_a_dead_camera(frozen):
    stuck = observe(2, rocking(2), still(0))

    def sinking(time):
        return replace(rocking(time), position=np.array([0, 0, 6 - time / 2]))

    def freeze(detections, depth):
        if depth.stamp_ns < to_ns(2):
            return detections, depth
        if frozen == "depth":
            return detections, replace(depth, pixels=stuck[1].pixels)
        return replace(detections, boxes=stuck[0].boxes), depth

    tracker = make_tracker()
    estimates = run(tracker, sinking, still, spoil=freeze)
    assert "frozen" in tracker.problem
    if frozen == "depth":
        assert estimates[-1].followed.position == pytest.approx(still(0), abs=0.05)
    else:
        assert estimates[-1].followed is None


def test_follows_the_chosen_one_of_two_pads():
    def add_neighbour(detections, depth):
        time = detections.stamp_ns / 1e9
        other = observe(time, rocking(time), (-1.5, 0.5, 1))[0].boxes
        return replace(detections, boxes=Boxes.joined([detections.boxes, other])), replace(
            depth, frame=""
        )

    tracker = make_tracker()
    last = run(tracker, rocking, still, spoil=add_neighbour)[-1]
    assert (last.followed.id, len(last.tracks)) == (1, 2)
    tracker = make_tracker()
    tracker.settings = replace(tracker.settings, target_id=2)
    last = run(tracker, rocking, still, spoil=add_neighbour)[-1]
    assert [track.id for track in last.tracks] == [2, 1]
    assert last.path.positions[0] == pytest.approx((-1.5, 0.5, 1), abs=0.03)
