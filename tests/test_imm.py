import numpy as np
import pytest
from filterpy.kalman import IMMEstimator, KalmanFilter
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm

from imm_tracker import motion
from imm_tracker.imm import Imm

DT = 0.04


def test_equals_filterpy():
    rng = np.random.default_rng(0)
    start, noise = np.array([0, 0, 1, 4, 0, 0, 0, 1.0]), np.diag([0.03, 0.02, 0.05]) ** 2
    [transitions] = motion.transitions(start, np.array([DT]))
    noises, switching = motion.process_noises(DT, 4e-4), motion.switching(DT)
    filters = [KalmanFilter(motion.STATE_SIZE, 3) for _ in motion.MODELS]
    for kalman, transition, process_noise in zip(filters, transitions, noises, strict=True):
        kalman.x, kalman.F, kalman.Q = start.copy(), transition, process_noise
        kalman.H, kalman.R = np.eye(3, motion.STATE_SIZE), noise
    reference = IMMEstimator(filters, np.full(3, 1 / 3), switching)
    ours = Imm.start(start, np.eye(motion.STATE_SIZE), 3)

    for time in np.arange(1, 150) * DT:
        measurement = np.array([4 * time, np.sin(time), 1]) + rng.normal(0, 0.03, 3)
        reference.predict()
        reference.update(measurement)
        ours, _ = ours.predict(transitions, noises, switching).update(measurement, noise)
        state, covariance = ours.combined()
        np.testing.assert_allclose(state, reference.x, atol=1e-9)
        np.testing.assert_allclose(covariance, reference.P, atol=1e-9)
        np.testing.assert_allclose(ours.probabilities, reference.mu, atol=1e-9)


@given(st.floats(2, 20), st.floats(-4, 4), st.floats(0, 1.5))
def test_the_turn_model_solves_its_differential_equation(speed, sideways, time):
    rate = speed * sideways / (speed**2 + 1)
    dynamics = np.zeros((8, 8))
    dynamics[:5, 3:] = np.eye(5)
    dynamics[6:, 6:] = [[0, -rate], [rate, 0]]
    [transitions] = motion.transitions(
        np.array([0, 0, 0, speed, 0, 0, 0, sideways]), np.array([time])
    )
    np.testing.assert_allclose(
        transitions[motion.MODELS.index("turn")], expm(dynamics * time), atol=1e-6
    )


def test_a_wild_measurement_leaves_it_finite():
    imm, distance = Imm.start(np.zeros(8), np.eye(8), 3).update(np.full(3, 1e6), np.eye(3))
    assert distance == pytest.approx(1.5e12)
    assert imm.probabilities.sum() == pytest.approx(1)
