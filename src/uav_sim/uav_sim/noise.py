"""Correlated noise and transport delay."""

from collections import deque
from typing import Generic, TypeVar

import numpy as np
from numpy.random import Generator

T = TypeVar("T")


class GaussMarkov:
    """Three independent axes of noise that forgets itself with a time constant."""

    def __init__(self, sigma: float, time_constant: float, dt: float, rng: Generator) -> None:
        self._rng = rng
        self._kept = np.exp(-dt / time_constant)
        self._kick = sigma * np.sqrt(1 - self._kept**2)
        self._value = sigma * rng.standard_normal(3)

    def step(self) -> np.ndarray:
        self._value = self._kept * self._value + self._kick * self._rng.standard_normal(3)
        return self._value


class DelayLine(Generic[T]):
    """Hands items over in order, each no sooner than it is due."""

    def __init__(self) -> None:
        self._queue: deque[tuple[int, T]] = deque()

    def put(self, due_ns: int, item: T) -> None:
        self._queue.append((due_ns, item))

    def take(self, now_ns: int) -> list[T]:
        items = []
        while self._queue and self._queue[0][0] <= now_ns:
            items.append(self._queue.popleft()[1])
        return items
