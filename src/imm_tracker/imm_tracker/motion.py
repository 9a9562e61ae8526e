"""How a ground vehicle moves. The state is x, y, z, vx, vy, vz, ax, ay.

Three models share it: `cruise` has no acceleration, `turn` has one that rotates with the velocity,
and `manoeuvre` has one that changes quickly. Horizontal vectors are complex numbers here, so that
a rotation is a product.
"""

import numpy as np

MODELS = ("cruise", "turn", "manoeuvre")
STATE_SIZE = 8
POSITION, VELOCITY, ACCELERATION = slice(0, 3), slice(3, 6), slice(6, 8)

_ACCELERATES = np.array([0.0, 1.0, 1.0])
_TURNS = np.array([0.0, 1.0, 0.0])
_ACCELERATION_DENSITY = 0.01  # m2/s3 on each axis: what a smooth road does to any model.
_JERK_DENSITIES = np.array([0.01, 0.4, 8.0])  # m2/s5. The last follows a sudden swerve.
_MEAN_DURATIONS = np.array([6.0, 6.0, 1.0])
_CRAWL_SPEED = 1.0  # Below this the velocity's direction is mostly noise.


def _turn_rate(state: np.ndarray) -> float:
    """w = (v x a) / |v|^2."""
    _, _, _, vx, vy, _, ax, ay = state
    return (vx * ay - vy * ax) / (vx**2 + vy**2 + _CRAWL_SPEED**2)


def _acceleration_effects(state: np.ndarray, times: np.ndarray) -> np.ndarray:
    """What a unit acceleration, turning as e^(iwt), adds to position, velocity and acceleration.

    The result is complex, with axes for time, model and those three.
    """
    time = times[:, None]
    turned = 1j * _turn_rate(state) * _TURNS * time
    small = np.abs(turned) < 1e-3
    safe = np.where(small, 1, turned)
    second = np.where(small, 1 / 2 + turned / 6, (np.exp(safe) - 1 - safe) / safe**2)
    effects = [second * time**2, (1 + turned * second) * time, np.exp(turned)]
    return np.stack(effects, axis=-1) * _ACCELERATES[:, None]


def transitions(state: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return F for each time and model, with the turn rate fixed at that of `state`."""
    matrices = np.zeros((len(times), len(MODELS), STATE_SIZE, STATE_SIZE))
    matrices[..., :6, :6] = np.eye(6) + np.eye(6, k=3) * times[:, None, None, None]
    effects = _acceleration_effects(state, times)
    matrices[..., 0::3, 6] = matrices[..., 1::3, 7] = effects.real
    matrices[..., 1::3, 6], matrices[..., 0::3, 7] = effects.imag, -effects.imag
    return matrices


def process_noises(dt: float, drift_density: float) -> np.ndarray:
    """Return Q for each model. Odometry drift looks like a random walk of the target."""
    jerk = np.array(
        [
            [dt**5 / 20, dt**4 / 8, dt**3 / 6],
            [dt**4 / 8, dt**3 / 3, dt**2 / 2],
            [dt**3 / 6, dt**2 / 2, dt],
        ]
    )
    shared = _ACCELERATION_DENSITY * jerk[1:, 1:] + np.diag([drift_density * dt, 0])
    noises = np.zeros((len(MODELS), STATE_SIZE, STATE_SIZE))
    for axis in range(3):
        noises[:, axis:6:3, axis:6:3] = shared
    for axis in range(2):
        noises[:, axis::3, axis::3] += _JERK_DENSITIES[:, None, None] * jerk
    return noises


def switching(dt: float) -> np.ndarray:
    """Return the chance of going from each model to each other within dt."""
    leaving = -np.expm1(-dt / _MEAN_DURATIONS)
    others = (1 - np.eye(len(MODELS))) / (len(MODELS) - 1)
    return np.diag(1 - leaving) + leaving[:, None] * others
