import numpy as np
import pytest

from uav_common.errors import InputError
from uav_common.geometry import Pose
from uav_common.stamped import BodyState, Setpoint, to_ns
from uav_landing.slam import SlamCorrection, SlamSettings

STILL = np.zeros(3)
LIDAR = Pose.from_rpy(0.2, 0, 0.1, -1.5, 0.1, -1.5)
SLAM_FROM_WORLD = Pose.from_rpy(40, -7, 3, 0.3, -1, 2)
DRIFT = np.array([0.04, -0.03, 0.02])  # Per second.


def true_pose(time):
    return Pose.from_rpy(5 * np.sin(time / 3), 2 * time, 4, 0.1 * np.sin(time), 0.1, time / 5)


def corrected_errors(slam_error, seconds=20):
    """Odometry at 50 Hz that drifts, and a SLAM at 5 Hz, 0.3 s late, with no twist."""
    correction, errors, complaints = SlamCorrection(SlamSettings()), [], 0
    correction.mounts.add("base_link", "lidar", LIDAR)
    for step in range(50 * seconds):
        time, pose = step / 50, true_pose(step / 50)
        drifted = Pose(pose.position + DRIFT * time, pose.rotation)
        state = correction.correct(BodyState(to_ns(1 + time), drifted, STILL, STILL))
        errors.append(state.pose.position - pose.position)
        if step % 10 == 5 and time > 0.29:
            seen = SLAM_FROM_WORLD @ true_pose(time - 0.3) @ LIDAR
            seen = Pose(seen.position + slam_error(time), seen.rotation)
            try:
                correction.add_slam(BodyState(to_ns(0.7 + time), seen, STILL, STILL, "lidar"))
            except InputError:
                complaints += 1
    return correction, np.array(errors), complaints


def test_a_slow_late_slam_in_its_own_frame_takes_out_the_drift():
    correction, errors, complaints = corrected_errors(lambda _: 0)
    assert (np.linalg.norm(errors, axis=1).max() < 0.04, complaints) == (True, 0)
    sent = correction.for_autopilot(Setpoint(1, np.ones(3), STILL, STILL, 0))
    assert sent.position == pytest.approx(1 + 20 * DRIFT, abs=0.04)


def test_a_slam_that_leaps_is_named_and_moves_the_aircraft_nowhere():
    _, errors, complaints = corrected_errors(lambda time: 5 * (time > 8))
    assert complaints == 1
    assert np.linalg.norm(errors, axis=1).max() < 0.06


def test_a_slam_that_runs_away_cannot_slide_it_faster_than_the_limit():
    _, errors, complaints = corrected_errors(lambda time: time, seconds=5)
    assert complaints > 2
    assert np.linalg.norm(np.diff(errors, axis=0) * 50 - DRIFT, axis=1).max() < 0.1001
