"""Go and no-go, and calibration, from recordings with one known fault each."""

import re
from dataclasses import replace

import numpy as np
import pytest
from bagging import CAMERA, MOUNT, carried, changed, restamped, write
from scipy.spatial.transform import Rotation

from uav_common import topics
from uav_common.geometry import Pose
from uav_common.messages.status import Check
from uav_common.stamped import to_ns
from uav_landing.cli import main
from uav_sim.sensors import OdometryErrors

IMAGES = (topics.COLOUR, topics.DEPTH, topics.DETECTIONS)


def turned(degrees):
    return Pose(
        MOUNT.position, Rotation.from_rotvec(np.radians(degrees)).as_matrix() @ MOUNT.rotation
    )


@pytest.fixture(scope="module")
def sound():
    colour = [row for row in carried() if row[1] is topics.COLOUR]
    link = (0, topics.AUTOPILOT_CHECKS, (1, [Check("autopilot", "PX4")]))
    return [*carried(true_mount=MOUNT), *colour, link]


def failures_of(rows, tmp_path, capsys, settings=""):
    (tmp_path / "settings.yaml").write_text(settings)
    options = ["--bag", write(tmp_path / "bag", rows), "--settings", tmp_path / "settings.yaml"]
    status = main(["preflight", *map(str, options)])
    text = capsys.readouterr().out
    assert status == ("NO-GO" in text) == ("Fix: " in text)
    return " ".join(line for line in text.splitlines() if not line.startswith("go"))


def test_a_sound_aircraft_is_go(sound, tmp_path, capsys):
    assert failures_of(sound, tmp_path, capsys).strip() == "GO"


@pytest.mark.parametrize(
    ("wanted", "spoil", "advice"),
    [
        ([topics.CAMERA_INFO], lambda _: None, "publish the colour camera's calibration"),
        ([topics.DEPTH], lambda depth: replace(depth, frame="depth"), "align_depth.enable"),
        ([topics.DEPTH], lambda d: replace(d, stamp_ns=d.stamp_ns - to_ns(0.02)), "enable_sync"),
        ([topics.TF_STATIC], lambda _: None, "give real.launch.py its mount"),
        (
            [topics.TF_STATIC],
            lambda _: (1, [("base_link", CAMERA.frame, turned((0, 6, 0)))]),
            "slope by 5.9",
        ),
        (
            [topics.TF_STATIC],
            lambda _: (1, [("base_link", CAMERA.frame, turned((0, 90, 0)))]),
            "point it down",
        ),
        (
            [topics.COLOUR],
            lambda i: i if i.stamp_ns % to_ns(0.08) < to_ns(0.04) else None,
            "needs 20 Hz",
        ),
        (IMAGES, lambda v: replace(v, stamp_ns=v.stamp_ns - to_ns(0.12)), "it may be 130 ms"),
        (IMAGES, lambda v: replace(v, stamp_ns=v.stamp_ns + to_ns(37)), "stamped +36.95 s"),
        (
            [topics.AUTOPILOT_CHECKS],
            lambda _: (1, [Check("X", "it is 1", "set it")]),
            "Fix: set it",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_fault_is_no_go_with_its_fix(sound, tmp_path, capsys, wanted, spoil, advice):
    assert advice in failures_of(changed(sound, wanted, spoil), tmp_path, capsys)


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ("tracker: {pad_side: 1.35}", "1.50 m by depth"),
        ("tracker: {pad_side: 0.8}", "disagrees with depth"),
        ("planner: {view_angles: [1.8, 1.2]}", "view_angles to [1.50, 1.22]"),
        ("detector: {model: cracks}", "it detects crack"),
    ],
)
def test_so_is_a_wrong_setting(sound, tmp_path, capsys, settings, advice):
    assert advice in failures_of(sound, tmp_path, capsys, settings)


@pytest.mark.parametrize(("delay", "error"), [(0.07, (2, -3, 1.5)), (-0.02, (0, 0, 0))])
def test_calibration_finds_the_delay_and_the_mount_despite_drift(tmp_path, capsys, delay, error):
    rows = restamped(carried(25, 0.1, turned(error)), IMAGES, lambda ns: ns + to_ns(delay))
    errors = OdometryErrors(0.02, np.random.default_rng(0))
    bag = write(tmp_path / "bag", changed(rows, [topics.ODOMETRY], errors.step))
    assert main(["calibrate", str(bag)]) == 0
    text = capsys.readouterr().out
    assert float(re.search(r"camera_delay: (\S+)", text)[1]) == pytest.approx(delay, abs=0.004)
    mount = Pose.from_rpy(*map(float, re.search(r'mount:="(.*)"', text)[1].split()))
    assert Rotation.from_matrix(mount.rotation.T @ turned(error).rotation).magnitude() < np.radians(
        1
    )


def test_calibration_gives_no_mount_from_too_little_motion(tmp_path, capsys):
    assert main(["calibrate", str(write(tmp_path / "bag", carried(5.6, 0.1, MOUNT)))]) == 1
    text = capsys.readouterr().out
    assert "turn a full circle" in text
    assert "mount:=" not in text
