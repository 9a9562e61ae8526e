"""The simulated aircraft and sensors against the figures that docs/simulation.md states."""

import numpy as np
import pytest

from uav_common.geometry import Pose
from uav_common.stamped import BodyState
from uav_sim.airframe import HOVER_THRUST, Airframe, Wind
from uav_sim.bodies import CAMERA, MAX_ROTOR_THRUST
from uav_sim.sensors import CameraErrors, OdometryErrors

HOVERING = BodyState(1, Pose(np.zeros(3), np.eye(3)), np.zeros(3), np.zeros(3))


def test_weight_drag_and_rotor_lag():
    force, torque = Airframe(True, 0.004).step(
        np.full(4, HOVER_THRUST), HOVERING, np.array([10.0, 0, 0])
    )
    assert force == pytest.approx([0.24 * 10 + 0.5 * 1.225 * 0.04 * 100, 0, 2 * 9.80665])
    assert torque == pytest.approx(0)
    force, _ = Airframe(False, 0.025).step(np.full(4, MAX_ROTOR_THRUST), HOVERING, np.zeros(3))
    assert force[2] == pytest.approx(4 * 9.80665 * (1 - 1 / np.e))


def test_wind_and_gusts():
    wind = Wind(4, 1.5, 0.5, np.random.default_rng(0))
    samples = np.array([wind.step() for _ in range(20_000)])
    assert np.linalg.norm(samples.mean(axis=0)) == pytest.approx(4, abs=0.1)
    assert samples.std(axis=0) == pytest.approx(1.5, rel=0.05)
    assert np.corrcoef(samples[4:, 0], samples[:-4, 0])[0, 1] == pytest.approx(1 / np.e, abs=0.04)


def test_odometry_errors():
    errors = OdometryErrors(1.0, np.random.default_rng(0))
    states = [errors.step(HOVERING) for _ in range(3000)]
    assert np.diff([s.pose.position for s in states], axis=0).std() == pytest.approx(0.02, rel=0.05)
    assert np.std([s.velocity for s in states]) == pytest.approx(0.05, rel=0.05)
    assert np.degrees(np.std([s.pose.yaw for s in states])) == pytest.approx(0.5, rel=0.06)


def test_the_cameras_view_and_depth_errors():
    assert np.degrees(2 * np.arctan(240 / CAMERA.focal_px)) == pytest.approx(70, abs=0.1)
    errors = CameraErrors(np.random.default_rng(0))
    depth = errors.depth(np.full((480, 640), 4, np.float32))
    assert (depth == 0).mean() == pytest.approx(0.05, abs=0.003)
    assert (depth[depth > 0].mean(), depth[depth > 0].std()) == pytest.approx((4000, 49), rel=0.02)
    assert not errors.depth(np.array([[0.19, 10.1, np.inf, -np.inf]], np.float32)).any()
