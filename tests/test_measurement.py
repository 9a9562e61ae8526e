"""From boxes and depth to positions, against scenes that are ray-cast here."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imm_tracker.depth import depth_at
from imm_tracker.frames import Frame
from imm_tracker.measurement import Measurer
from imm_tracker.settings import TrackerSettings
from uav_common.boxes import Boxes
from uav_common.camera import CameraModel
from uav_common.geometry import Pose
from uav_common.stamped import Detections
from uav_sim.bodies import BODY_FROM_CAMERA, CAMERA
from uav_sim.shots import LOOKING_AHEAD, pad_box

PIXELS = np.mgrid[:480, :640][::-1].reshape(2, -1).T
RAYS = np.column_stack([(PIXELS - (319.5, 239.5)) / CAMERA.focal_px, np.ones(len(PIXELS))])


def frame_of(rows, name, depth, pose, camera=CAMERA):
    return Frame(
        Detections(1, "", Boxes.from_rows(rows), (name,)), depth, camera, pose, np.zeros(3), 0
    )


def test_depth_is_the_same_in_either_unit_and_through_holes():
    metres = np.full((480, 640), 2.5, np.float32)
    holes = np.random.default_rng(0).integers(10, size=metres.shape)
    for hole, value in enumerate((0, np.nan, np.inf, 0.4)):  # The last is a ghost.
        metres[holes == hole] = value
    millimetres = np.where(holes < 3, 0, 1000 * np.nan_to_num(metres, posinf=0)).astype(np.uint16)
    for depth in (metres, millimetres):
        assert depth_at(depth, CAMERA, np.array([100.0, 100]), 200)[0] == pytest.approx(2.5)
        assert depth_at(np.zeros_like(depth), CAMERA, np.array([100.0, 100]), 200) is None
        assert depth_at(depth, CAMERA, np.array([-3.0, 100]), 200) is None


@given(st.floats(-0.5, 0.5), st.floats(-0.5, 0.5), st.floats(-3, 3), st.floats(1, 12))
def test_a_pads_size_and_angle_give_its_place_and_heading_under_any_tilt(
    roll, pitch, heading, height
):
    vehicle = Pose.from_rpy(0.1 * height, 0, 0, 0, 0, heading)
    camera = Pose.from_rpy(0, 0, 1 + height, roll, pitch, 0.7) @ BODY_FROM_CAMERA
    rows = [[*pad_box(vehicle.inverse() @ camera), 1, 0, 0.003, 0.2]]
    seen = Measurer(TrackerSettings()).sightings(frame_of(rows, "pad", None, camera))
    assert seen.positions[0] == pytest.approx((0.1 * height, 0, 1), abs=0.005 * height)
    assert np.sin(2 * (seen.axis_angles[0] - heading)) == pytest.approx(0, abs=0.005)


def test_size_takes_over_from_depth_without_a_jump_though_the_pad_is_misprinted():
    measurer = Measurer(TrackerSettings(pad_side=1.4))
    for height in np.r_[np.linspace(5, 12, 80), np.geomspace(5, 0.15, 80)]:
        camera = Pose.from_rpy(0, 0, 1.05 + height, 0, 0, 0) @ BODY_FROM_CAMERA
        depth = np.full((480, 640), height * (0.4 < height < 10), np.float32)
        rows = [[*pad_box(camera), 1, 0, 0.003, 0.2]]
        [position] = measurer.sightings(frame_of(rows, "pad", depth, camera)).positions
        assert position[2] == pytest.approx(1, abs=0.003 * height)


def cast_pillar(camera, centre, turn):
    """Return the depth and silhouette of a pillar 0.3 by 1.6 m, round if `turn` is None."""
    rays = RAYS @ camera.rotation.T
    plan, start = rays[:, 0] + 1j * rays[:, 1], complex(*camera.position[:2]) - centre
    if turn is None:
        a, b = abs(plan) ** 2, (plan * start.conjugate()).real
        reach = b**2 - a * (abs(start) ** 2 - 0.15**2)
        near, hit = (-b - np.sqrt(abs(reach))) / a, reach > 0
    else:
        plan, start = plan * np.exp(-1j * turn), start * np.exp(-1j * turn)
        slabs = np.sort(
            [
                [(side - part(start)) / part(plan) for side in (-0.15, 0.15)]
                for part in (np.real, np.imag)
            ],
            axis=1,
        )
        near = slabs[:, 0].max(axis=0)
        hit = near < slabs[:, 1].min(axis=0)
    hit &= np.abs(camera.position[2] + near * rays[:, 2] - 0.8) < 0.8
    ground = np.where(rays[:, 2] < -0.1, -camera.position[2] / rays[:, 2], 0)
    return np.where(hit, near, ground).reshape(480, 640), PIXELS[hit].astype(np.float32)


@pytest.mark.parametrize("turn", [None, 0.01, 0.3, 0.8])
@pytest.mark.parametrize("upright_box", [False, True])
def test_a_pillar_is_placed_at_its_axis(turn, upright_box):
    rng, camera = np.random.default_rng(0), Pose.from_rpy(0, 0, 1, 0.03, 0.1, 0.2) @ LOOKING_AHEAD
    depth, silhouette = cast_pillar(camera, 2 + 0.1j, turn)
    depth = (
        depth * (1 + 0.003 * depth * rng.normal(size=depth.shape)) * (rng.random(depth.shape) > 0.3)
    )
    (x, y), size, degrees = cv2.minAreaRect(silhouette)
    if upright_box:
        size, degrees = np.ptp(silhouette, axis=0), 0
    rows = [[x + 3, y - 8, *np.multiply(size, 1.06), np.radians(degrees), 1, 0]]
    seen = Measurer(TrackerSettings()).sightings(frame_of(rows, "pillar", depth, camera))
    assert seen.positions[0, :2] == pytest.approx((2, 0.1), abs=0.01)
    assert seen.sizes[0, 0] == pytest.approx(0.3, abs=0.015)


def test_real_kinect_frames_give_sound_positions_holes_included(real_data):
    """Corners are matched between two views. Their 3D places must differ by one rigid motion."""
    matrix = np.array([[520.9, 0, 325.1], [0, 521.0, 249.7], [0, 0, 1]])
    camera, still = CameraModel("", (640, 480), matrix), Pose(np.zeros(3), np.eye(3))
    folder, orb = real_data / "rgbd", cv2.ORB_create(1500)
    found = [orb.detectAndCompute(cv2.imread(str(folder / f"{n}.png"), 0), None) for n in (1, 2)]
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, True).match(found[0][1], found[1][1])
    pixels = np.array([[found[0][0][m.queryIdx].pt, found[1][0][m.trainIdx].pt] for m in matches])
    pixels = pixels[cv2.findEssentialMat(pixels[:, 0], pixels[:, 1], matrix)[1].ravel() > 0]
    depths = [cv2.imread(str(folder / f"{n}_depth.png"), -1) / np.float32(5000) for n in (1, 2)]

    def lift(depth, pixel):
        frame = frame_of([[*pixel, 30, 30, 0, 1, 0]], "cup", depth, still, camera)
        return Measurer(TrackerSettings()).sightings(frame)

    pairs = [[lift(*view) for view in zip(depths, pair, strict=True)] for pair in pixels]
    pairs = [pair for pair in pairs if all(pair)]
    first, second = (
        np.array([[s.positions[0] for s in pair] for pair in pairs]).swapaxes(0, 1).copy()
    )
    motion = cv2.estimateAffine3D(first, second, ransacThreshold=0.03)[1]
    gaps = np.linalg.norm(first @ motion[:, :3].T + motion[:, 3] - second, axis=1)
    assert len(pairs) > 200
    assert np.median(gaps) < 0.02  # The Kinect itself errs by 1 cm at this range.
    assert np.percentile(gaps, 90) < 0.08

    rows, columns = np.nonzero(cv2.dilate(depths[0], np.ones((7, 7))) == 0)
    assert not any(lift(depths[0], pixel) for pixel in np.column_stack([columns, rows])[::500])


def test_boxes_for_another_resolution_than_camera_info_are_refused():
    camera = Pose.from_rpy(0, 0, 5, 0, 0, 0) @ BODY_FROM_CAMERA
    measurer, small = Measurer(TrackerSettings()), CameraModel.pinhole("", (320, 240), 1.5)
    for x, reason in ((250, "disagrees with depth"), (600, "outside camera_info")):
        frame = frame_of([[x, 200, 130, 130, 0, 1, 0]], "pad", np.full((480, 640), 3.95), camera)
        assert len(measurer.sightings(frame)) == 1
        assert len(measurer.sightings(replace(frame, camera=small))) == 0
        assert reason in measurer.problem
