"""Starting, advancing and correcting targets' filters, and looking ahead with them."""

import numpy as np

from imm_tracker.imm import Imm
from imm_tracker.motion import ACCELERATION, POSITION, SKEW, STATE_SIZE, Motion
from imm_tracker.sightings import Sightings

BIAS_TIME = 1.0  # How long an attitude error lasts.
# A new target may move quite unlike the aircraft, but along the ground.
_START_SIGMAS = np.array([0, 0, 0, 6.0, 6.0, 0.3, 2.5, 2.5, 0.5, 0.5, 0.5])
_QUARTER_TURN = np.pi / 2
_MIN_HEADING_SPEED = 1.0
_MAX_COURSE_SIGMA = 0.15  # Until the course is known this well, the quarter turn is a guess.
_HEADING_GATE, _HEADING_SLACK = 4.0, 0.1
_UNKNOWN_VARIANCE = 1e20
_IDENTITY = np.eye(3)


def started(motion: Motion, sightings: Sightings, velocity: np.ndarray) -> Imm:
    states = np.zeros((len(sightings), STATE_SIZE))
    states[:, POSITION], states[:, 3:5] = sightings.positions, velocity[:2]
    covariances = np.diag(_START_SIGMAS**2)[None].repeat(len(sightings), 0)
    covariances[:, POSITION, POSITION] = sightings.covariances
    return Imm.start(states, covariances, motion.first_shares)


def wander_of(biases: np.ndarray, drift: float) -> np.ndarray:
    """Drifting odometry and a changing bias both look like a random walk of the target, in m2/s."""
    return 2 / BIAS_TIME * biases + drift**2 * _IDENTITY


def predicted(motion: Motion, imm: Imm, dt: float, wander: np.ndarray) -> Imm:
    states = imm.means()
    noises = motion.noises(states, dt)
    noises[..., POSITION, POSITION] += wander[:, None] * dt
    return imm.predict(motion.transitions(states, dt), noises, motion.switching(states, dt))


def corrected(imm: Imm, sightings: Sightings, seen: np.ndarray | bool = True) -> Imm:
    """Fuse each target's row of the sightings, for the targets that were `seen`."""
    # A measurement this vague changes nothing, and costs less than picking those targets out.
    ignored = _UNKNOWN_VARIANCE * np.logical_not(seen).reshape(-1, 1, 1) * _IDENTITY
    innovations = sightings.positions[:, None] - imm.states[..., POSITION]
    imm = imm.update(innovations, sightings.covariances + ignored)
    shows_axis = np.isfinite(sightings.axis_sigmas) & seen
    return _steered(imm, sightings, shows_axis) if shows_axis.any() else imm


def _steered(imm: Imm, sightings: Sightings, shows_axis: np.ndarray) -> Imm:
    """A vehicle moves along its heading, so a turning pad shows a turn before its position does.

    The measurement is course - skew, to within a quarter turn. Skew is learnt, so the pad may be
    mounted at any angle.
    """
    states, covariances = imm.combined()
    vx, vy = states[:, 3:5].T
    speed_squared = np.maximum(vx * vx + vy * vy, 1e-9)
    observation = np.zeros((len(states), 1, STATE_SIZE))
    observation[:, 0, 3], observation[:, 0, 4] = -vy / speed_squared, vx / speed_squared
    course_variance = (observation @ covariances @ observation.swapaxes(1, 2))[:, 0, 0]
    observation[:, 0, SKEW] = -1
    variance = (observation @ covariances @ observation.swapaxes(1, 2))[:, 0, 0]

    surprise = sightings.axis_angles - np.arctan2(vy, vx) + states[:, SKEW]
    surprise = (surprise + _QUARTER_TURN / 2) % _QUARTER_TURN - _QUARTER_TURN / 2
    noise = sightings.axis_sigmas**2
    moving = (speed_squared > _MIN_HEADING_SPEED**2) & (course_variance < _MAX_COURSE_SIGMA**2)
    fits = np.abs(surprise) < _HEADING_SLACK + _HEADING_GATE * np.sqrt(variance + noise)
    used, offsets = shows_axis & moving & fits, imm.states - states[:, None]
    innovations = surprise[:, None, None] - offsets @ observation.swapaxes(1, 2)
    noises = np.where(used, noise, _UNKNOWN_VARIANCE)[:, None, None]
    imm = imm.update(innovations, noises, observation)
    # A target that pivots or slides has a new skew, which must be learnt again.
    doubted = shows_axis & ~used & (covariances[:, SKEW, SKEW] < _START_SIGMAS[SKEW] ** 2)
    imm.covariances[doubted, :, SKEW, SKEW] += _HEADING_SLACK**2
    return imm


def states_ahead(motion: Motion, imm: Imm, seconds: float | np.ndarray) -> np.ndarray:
    """Average each model's own prediction by its probability. `seconds` may be a column.

    What brakes to a halt stays there, and does not back away.
    """
    means = imm.means()
    velocity = means[:, 3:5]
    braking = -(velocity * means[:, ACCELERATION]).sum(axis=1, keepdims=True)
    halt = (velocity**2).sum(axis=1, keepdims=True) / np.maximum(braking, 1e-9)
    halt = np.where(braking > 0, halt, np.inf)
    transitions = motion.transitions(means, np.minimum(seconds, halt))
    states = imm._replace(states=(transitions @ imm.states[..., None])[..., 0]).means()
    states[:, 2:3] = means[:, 2:3] + means[:, 5:6] * seconds
    states[:, [3, 4, 6, 7]] *= halt >= seconds
    return states


def covariances_ahead(
    motion: Motion, imm: Imm, seconds: np.ndarray, wander: np.ndarray
) -> np.ndarray:
    """Return each target's position covariance, allowing for a change of model on the way."""
    states = imm.means()
    transitions = motion.transitions(states, seconds)[..., POSITION, :]
    known = Imm(
        (transitions @ imm.states[..., None])[..., 0],
        transitions @ imm.covariances @ transitions.swapaxes(-1, -2),
        imm.probabilities,
    ).combined()[1]
    # Early noise has the most time to grow, so the models count as they are a quarter of the way.
    shares = (imm.probabilities[:, None] @ motion.switching(states, seconds / 4))[:, 0]
    noises = motion.noises(states, seconds)[..., POSITION, POSITION]
    return known + (shares[..., None, None] * noises).sum(axis=1) + wander * seconds[..., None]
