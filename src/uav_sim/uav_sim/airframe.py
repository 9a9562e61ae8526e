"""Rotors, drag and wind: the forces that Gazebo is given."""

import numpy as np
from numpy.random import Generator

from uav_common.geometry import GRAVITY, norm
from uav_common.stamped import BodyState
from uav_sim.bodies import MASS, ROTOR_SPINS, ROTORS, YAW_TORQUE_PER_THRUST
from uav_sim.noise import GaussMarkov

ROTOR_LAG = 0.025
ROTOR_DRAG_AT_HOVER = 0.24  # N per m/s across the rotors. It grows with their speed.
BODY_DRAG = 0.5 * 1.225 * 0.04  # rho CdA / 2.
GUST_TIME_CONSTANT = 2.0
HOVER_THRUST = MASS * GRAVITY / 4

# From four thrusts to their sum and the torques about x, y and z.
EFFECT_OF_THRUSTS = np.array(
    [np.ones(4), ROTORS[:, 1], -ROTORS[:, 0], YAW_TORQUE_PER_THRUST * ROTOR_SPINS]
)


class Wind:
    def __init__(self, speed: float, gust_speed: float, dt: float, rng: Generator) -> None:
        direction = rng.uniform(0, 2 * np.pi)
        self._mean = speed * np.array([np.cos(direction), np.sin(direction), 0])
        self._gusts = GaussMarkov(gust_speed, GUST_TIME_CONSTANT, dt, rng)

    def step(self) -> np.ndarray:
        return self._mean + self._gusts.step()


class Airframe:
    def __init__(self, flying: bool, dt: float) -> None:
        self._thrusts = np.full(4, HOVER_THRUST if flying else 0.0)
        self._lag_share = -np.expm1(-dt / ROTOR_LAG)

    def step(
        self, wanted_thrusts: np.ndarray, state: BodyState, wind: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the force and torque on the centre of mass, in the world frame."""
        self._thrusts += self._lag_share * (wanted_thrusts - self._thrusts)
        effect = EFFECT_OF_THRUSTS @ self._thrusts
        up, airflow = state.pose.rotation[:, 2], wind - state.velocity
        rotor_speed_share = (effect[0] / (4 * HOVER_THRUST)) ** 0.5
        rotor_drag = ROTOR_DRAG_AT_HOVER * rotor_speed_share * (airflow - (airflow @ up) * up)
        force = effect[0] * up + rotor_drag + BODY_DRAG * norm(airflow) * airflow
        return force, state.pose.rotation @ effect[1:]
