"""How things move on the ground.

The state is x, y, z, vx, vy, vz, ax, ay, the jerk jx, jy, and skew: the angle from the target's own
axis to its velocity. Horizontal vectors are complex numbers here, so that a rotation is a product.

A vehicle speeds up along its heading and steers across it, each in its own way, so the process
noise is set along and across the velocity. At a standstill it is the same all round.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import factorial

import numpy as np

from uav_common.geometry import turn_rate

STATE_SIZE = 11
POSITION, VELOCITY, ACCELERATION, JERK, SKEW = slice(3), slice(3, 6), slice(6, 8), slice(8, 10), 10

CRAWL_SPEED = 0.7  # Below this the velocity's direction is mostly noise.
_HORIZONTAL = [slice(start, start + 2) for start in (0, 3, 6, 8)]  # Position and its derivatives.
_STOPPING_SPEED = 0.3  # Much faster than this, a target cannot be standing a moment later.


@dataclass(frozen=True)
class Model:
    """Noise densities come in pairs: along the heading, then across it."""

    name: str
    duration: float  # Mean seconds before it gives way to another.
    share: float  # How often it is the one that takes over.
    acceleration_noise: tuple[float, float] = (0, 0)  # m2/s3.
    jerk_noise: tuple[float, float] = (0, 0)  # m2/s5.
    snap_noise: tuple[float, float] = (0, 0)  # m2/s7: a wheel or a pedal that moves smoothly.
    fading: float = np.inf  # Per second, of the acceleration. Infinite where there is none.
    jerk_fading: float = np.inf  # Likewise. It must differ from `fading`.
    moves: bool = True
    climb_noise: float = 0.005  # m2/s3.
    skew_noise: float = 2e-4  # rad2/s: a wandering compass, and a pad far from the rear axle.


# Mostly fitted by benchmarks/tune_tracker.py. Every acceleration turns with the velocity.
IMM = (
    Model("standing", 12, 0.9, (1e-4, 1e-4), moves=False),
    # Its skew is free, for a target that pivots or crabs without changing course.
    Model("constant_velocity", 4, 0.03, (0.002, 0.002), skew_noise=0.02),
    Model("constant_acceleration", 4, 0.3, (0.002, 0.002), (0.06, 0.004), (0.44, 0.014), 0.6, 0.27),
    Model("turn", 1.7, 0.11, (0.002, 0.002), (0.07, 0.04), (0.2, 1.5), 0.05, 1.3),
    # A swerve or a stamp on the brake: over in a moment, and leaving a new acceleration behind.
    Model(
        "manoeuvre",
        0.03,
        0.01,
        (0.01, 0.01),
        (60, 150),
        fading=0.05,
        climb_noise=0.1,
        skew_noise=1e-3,
    ),
)
# The paper's baseline, at the density that suits a car best.
KALMAN = (Model("constant_velocity", 1.0, 1.0, (0.3, 0.3)),)
FILTERS = {"imm": IMM, "kalman": KALMAN}


class Motion:
    """F, Q and the switching chances of a set of models, for each target's present state."""

    def __init__(self, models: Sequence[Model] = IMM) -> None:
        self.names = tuple(model.name for model in models)
        self._durations = np.array([model.duration for model in models])
        self._shares = np.array([model.share for model in models])
        self._moves = np.array([model.moves for model in models], float)
        fadings = np.array([[model.fading, model.jerk_fading] for model in models]).T[:, None]
        self._has_effect = np.isfinite(fadings).repeat([3, 4], axis=0)
        # Never 0 and never equal, since both they and their difference divide.
        self._fadings = np.where(np.isfinite(fadings), fadings + 1e-3, [[[-1]], [[-2]]])
        self._jerk_gains = 1 / (self._fadings[0] - self._fadings[1])
        self._noise_terms = np.stack([_noise_terms(m) for m in models], axis=2).reshape(7, -1)
        self._transition_terms = _transition_terms().reshape(17, -1)
        self.first_shares = self._shares * self._durations / (self._shares @ self._durations)

    def transitions(self, states: np.ndarray, dt: float | np.ndarray) -> np.ndarray:
        """da/dt = (iw - fading) a + j and dj/dt = (iw - jerk_fading) j, with w = (v x a) / |v|^2.

        `dt` is one number, or a column with a row for each target.
        """
        turning = turn_rate(states[:, 3:5].T, states[:, ACCELERATION].T, CRAWL_SPEED)
        times = np.asarray(dt)
        # For a, then j: what e^(rate t) adds to position, velocity and acceleration, and j itself.
        rates = 1j * turning[:, None] - self._fadings
        grown = np.exp(rates * times)
        velocity = (grown - 1) / rates
        of_a, of_j = np.array([(velocity - times) / rates, velocity, grown]).swapaxes(0, 1)
        effects = np.concatenate([of_a, (of_j - of_a) * self._jerk_gains, grown[1:]])
        effects *= self._has_effect
        terms = np.empty((17, *rates.shape[1:]))
        terms[:7], terms[7:14] = effects.real, effects.imag
        terms[14], terms[15], terms[16] = 1, self._moves, self._moves * times
        matrices = terms.reshape(17, -1).T @ self._transition_terms
        return matrices.reshape(*rates.shape[1:], STATE_SIZE, STATE_SIZE)

    def noises(self, states: np.ndarray, dt: float | np.ndarray) -> np.ndarray:
        vx, vy = states[:, 3:5].T
        xx, yy = vx * vx, vy * vy
        speed_squared = xx + yy + CRAWL_SPEED**2
        weights = (np.array([speed_squared, yy, -vx * vy, xx]) / speed_squared).T
        terms = (dt ** np.arange(1, 8) @ self._noise_terms).reshape(
            *np.shape(dt)[:1], 4, self._noise_terms.shape[1] // 4
        )
        noises = weights[:, None] @ terms if np.ndim(dt) else weights @ terms
        return noises.reshape(len(states), len(self.names), STATE_SIZE, STATE_SIZE)

    def switching(self, states: np.ndarray, dt: float | np.ndarray) -> np.ndarray:
        """Return the chance of going from each model to each other within dt."""
        slowness = 1 / (1 + ((states[:, 3:5] ** 2).sum(axis=1) / _STOPPING_SPEED**2) ** 3)
        entering = self._shares * np.maximum(self._moves, slowness[:, None])
        entering /= entering.sum(axis=1, keepdims=True)
        staying = np.exp(-dt / self._durations)[..., None]
        return (1 - staying) * entering[:, None] + staying * np.eye(len(self.names))


def _transition_terms() -> np.ndarray:
    """F is a sum of these: the real and imaginary effects of a and of j, then the rest."""
    terms = np.zeros((17, STATE_SIZE, STATE_SIZE))
    pairs = [*product([ACCELERATION], _HORIZONTAL[:3]), *product([JERK], _HORIZONTAL)]
    for index, (cause, effect) in enumerate(pairs):
        terms[index, effect, cause], terms[7 + index, effect, cause] = np.eye(2), [[0, -1], [1, 0]]
    terms[14, POSITION, POSITION], terms[14, SKEW, SKEW] = np.eye(3), 1
    terms[15, VELOCITY, VELOCITY] = terms[16, POSITION, VELOCITY] = np.eye(3)
    return terms


def _noise_terms(model: Model) -> np.ndarray:
    """Q as a polynomial in dt, and in 1, nx^2, nx ny and ny^2 for the normal n to the heading."""
    planes = np.array([[[1, 0], [0, 1]], [[1, 0], [0, 0]], [[0, 1], [1, 0]], [[0, 0], [0, 1]]])
    terms = np.zeros((7, 4, STATE_SIZE, STATE_SIZE))
    noises = model.acceleration_noise, model.jerk_noise, model.snap_noise
    for order, (along, across) in enumerate(noises, 1):
        densities = planes * np.array([along, *[across - along] * 3])[:, None, None]
        for i, j in np.ndindex(order + 1, order + 1):
            # White noise integrated p and q times: dt^(p + q + 1) / (p! q! (p + q + 1)).
            p, q = order - i, order - j
            share = 1 / (factorial(p) * factorial(q) * (p + q + 1))
            terms[p + q, :, _HORIZONTAL[i], _HORIZONTAL[j]] += share * densities
            if order == 1:
                terms[p + q, 0, 3 * i + 2, 3 * j + 2] = share * model.climb_noise
    terms[0, 0, SKEW, SKEW] = model.skew_noise
    return terms
