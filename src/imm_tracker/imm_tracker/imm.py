"""The interacting multiple model filter (Blom and Bar-Shalom), for models that share one state.

The models are stacked along the first axis of every array. The measurement is the first entries
of the state.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Imm:
    states: np.ndarray
    covariances: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def start(cls, state: np.ndarray, covariance: np.ndarray, models: int) -> "Imm":
        states, covariances = np.tile(state, (models, 1)), np.tile(covariance, (models, 1, 1))
        return cls(states, covariances, np.full(models, 1 / models))

    def combined(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the mixture's mean and covariance."""
        states, covariances = self._blend(self.probabilities[None])
        return states[0], covariances[0]

    def predict(self, transitions: np.ndarray, noises: np.ndarray, switching: np.ndarray) -> "Imm":
        """Mix, then x = F x and P = F P F' + Q. `switching[i, j]` is the chance of i turning j."""
        probabilities = self.probabilities @ switching
        states, covariances = self._blend(switching.T * self.probabilities / probabilities[:, None])
        states = np.einsum("mij,mj->mi", transitions, states)
        return Imm(
            states, transitions @ covariances @ transitions.swapaxes(1, 2) + noises, probabilities
        )

    def update(self, measurement: np.ndarray, noise: np.ndarray) -> tuple["Imm", float]:
        """Return the corrected filter, and the best model's squared Mahalanobis distance."""
        size = len(measurement)
        innovations = measurement - self.states[:, :size]
        spreads = self.covariances[:, :size, :size] + noise
        inverses = np.linalg.inv(spreads)
        gains = self.covariances[:, :, :size] @ inverses
        states = self.states + np.einsum("mij,mj->mi", gains, innovations)
        covariances = self.covariances - gains @ spreads @ gains.swapaxes(1, 2)
        covariances = (covariances + covariances.swapaxes(1, 2)) / 2

        # In logs, because every likelihood of a far measurement underflows to zero.
        distances = np.einsum("mi,mij,mj->m", innovations, inverses, innovations)
        log_likelihoods = -(distances + np.linalg.slogdet(spreads)[1]) / 2
        weights = self.probabilities * np.exp(log_likelihoods - log_likelihoods.max())
        return Imm(states, covariances, weights / weights.sum()), float(distances.min())

    def _blend(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return one Gaussian for each row of weights over the models."""
        means = weights @ self.states
        offsets = self.states - means[:, None]
        scatter = self.covariances + offsets[..., :, None] * offsets[..., None, :]
        return means, np.einsum("km,kmij->kij", weights, scatter)
