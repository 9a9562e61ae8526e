"""The filter and its models, against filterpy and SciPy."""

import numpy as np
import pytest
from filterpy.common import kinematic_kf
from filterpy.kalman import IMMEstimator, KalmanFilter
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad_vec
from scipy.linalg import expm

from imm_tracker import IMM, KALMAN, Model, MultiTracker
from imm_tracker.imm import Imm
from imm_tracker.motion import CRAWL_SPEED, STATE_SIZE, Motion
from uav_common.stamped import to_ns

DT = 0.04


def state_of(velocity, acceleration=(0, 0)):
    return np.array([[0, 0, 1, *velocity, 0, *acceleration, 0, 0, 0]], float)


def test_equals_filterpy():
    rng, motion = np.random.default_rng(0), Motion()
    start, noise = state_of((0.2, 0), (0, 1)), np.diag([0.03, 0.02, 0.05]) ** 2
    parts = motion.transitions(start, DT), motion.noises(start, DT), motion.switching(start, DT)
    filters = [KalmanFilter(STATE_SIZE, 3) for _ in IMM]
    for kalman, transition, process_noise in zip(filters, parts[0][0], parts[1][0], strict=True):
        kalman.x, kalman.F, kalman.Q = start[0].copy(), transition, process_noise
        kalman.H, kalman.R = np.eye(3, STATE_SIZE), noise
    reference = IMMEstimator(filters, motion.first_shares.copy(), parts[2][0])
    ours = Imm.start(start, np.eye(STATE_SIZE)[None], motion.first_shares)

    for time in np.arange(1, 150) * DT:
        measurement = np.array([0.3 * time**2, np.sin(time), 1]) + rng.normal(0, 0.03, 3)
        reference.predict()
        reference.update(measurement)
        ours = ours.predict(*parts)
        observation = np.eye(3, STATE_SIZE)[None] if time > 3 else None
        ours = ours.update(measurement - ours.states[..., :3], noise[None], observation)
        [state], [covariance] = ours.combined()
        np.testing.assert_allclose(state, reference.x, rtol=0, atol=1e-9)
        np.testing.assert_allclose(covariance, reference.P, rtol=0, atol=1e-9)
        np.testing.assert_allclose(ours.probabilities[0], reference.mu, rtol=0, atol=1e-9)


def test_the_papers_filter_is_the_textbook_one_at_uneven_steps():
    rng, ours = np.random.default_rng(0), MultiTracker(KALMAN)
    reference = kinematic_kf(1, 1)
    reference.R, reference.P = np.array([[0.03**2]]), np.diag([0.03**2, 36])
    ours.update(0, [[0, 0]])
    time = 0
    for dt in rng.integers(5, 200, 60) / 1000:
        time += dt
        x = 2 * time + rng.normal(0, 0.03)
        noise = 0.3 * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
        reference.predict(F=np.array([[1, dt], [0, 1]]), Q=noise)
        reference.update(x)
        tracks = ours.update(to_ns(time), [[x, 0]])
    assert [tracks[0].position[0], tracks[0].velocity[0]] == pytest.approx(reference.x.ravel())


def dynamics_of(turn_rate=0.0, fading=0.0, jerk_fading=0.0):
    dynamics, turn = np.zeros((STATE_SIZE, STATE_SIZE)), turn_rate * np.array([[0, -1], [1, 0]])
    dynamics[:5, 3:8], dynamics[6:8, 8:10] = np.eye(5), np.eye(2)
    dynamics[6:8, 6:8] = turn - fading * np.eye(2)
    dynamics[8:10, 8:10] = turn - jerk_fading * np.eye(2)
    return dynamics


@given(st.floats(0, 20), st.floats(-4, 4), st.floats(0, 1.5))
def test_the_turn_model_solves_its_differential_equation(speed, sideways, time):
    model = Model("turn", 1, 1, fading=0.1, jerk_fading=0.8)
    [[transition]] = Motion([model]).transitions(state_of((speed, 0), (0, sideways)), time)
    rate = speed * sideways / (speed**2 + CRAWL_SPEED**2)
    np.testing.assert_allclose(transition, expm(dynamics_of(rate, 0.1, 0.8) * time), atol=3e-3)


@given(st.floats(0, 2 * np.pi), st.floats(0.01, 1.5))
def test_process_noise_is_the_integral_of_its_densities_along_and_across(heading, time):
    model = Model("any", 1, 1, (0.1, 0.2), (3, 0.4), (0.5, 6), climb_noise=0.7, skew_noise=0.8)
    along = np.array([np.cos(heading), np.sin(heading)])
    axes, density = np.array([along, [-along[1], along[0]]]), np.zeros((STATE_SIZE, STATE_SIZE))
    for first, pair in ((3, (0.1, 0.2)), (6, (3, 0.4)), (8, (0.5, 6))):
        density[first : first + 2, first : first + 2] = axes.T @ np.diag(pair) @ axes
    density[5, 5], density[10, 10] = 0.7, 0.8
    expected, _ = quad_vec(lambda t: (f := expm(dynamics_of() * t)) @ density @ f.T, 0, time)
    [[noise]] = Motion([model]).noises(state_of(1e4 * along), time)
    np.testing.assert_allclose(noise, expected, atol=1e-6)


def test_a_wild_measurement_leaves_it_finite():
    imm = Imm.start(np.zeros((1, 3)), np.eye(3)[None], np.array([0.5, 0.5]))
    imm = imm._replace(covariances=imm.covariances * np.array([1, 2])[:, None, None])
    assert imm.update(np.full((1, 2, 3), 1e6), np.eye(3)[None]).probabilities[0] == pytest.approx(
        [0, 1]
    )
