"""Fit the motion models to a real drive after its first 300 s, and to generated manoeuvres.

It prints the table for imm_tracker/motion.py, starting from the one that is there.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.signal import lfilter

from imm_tracker import filters
from imm_tracker.motion import IMM, Motion
from imm_tracker.sightings import Sightings
from uav_sim.routes import generated_route, recorded_route
from uav_sim.scenario import Scenario
from uav_sim.sensors import ATTITUDE_SIGMA, POSITION_DRIFT

DT, HORIZON, SETTLING = 1 / 30, 0.5, 2.0
TIMES = np.arange(0, 16, DT)
SCORED_UNTIL = 300  # What comes before is for benchmarks/tracker.py.
FLIGHT_BIAS = 2.5 * ATTITUDE_SIGMA  # From 2.5 m up.
VEHICLE = ["duration", "acceleration_noise", "jerk_noise", "snap_noise", "fading", "jerk_fading"]
FITTED = {
    "standing": ["duration", "share"],
    "constant_velocity": [],  # A car seldom holds one, so a fit would do away with it.
    "constant_acceleration": VEHICLE,
    "turn": ["share", *VEHICLE],
    "manoeuvre": ["duration", "share", "jerk_noise"],
}


def wandering(rng, sigma, shape):
    keep = np.exp(-DT / filters.BIAS_TIME)
    return lfilter([sigma * np.sqrt(1 - keep**2)], [1, -keep], rng.normal(size=shape), axis=0)


def make_runs(drive, end, rng):
    """Return a weight, a route, its start, and whether it is seen from a flying camera."""
    runs = [(0, drive, start, False) for start in np.arange(SCORED_UNTIL, end - 17, 14)]
    runs += [(1, drive, start, True) for start in np.arange(SCORED_UNTIL, end - 17, 100)]
    for group, name in ((2, "erratic"), (3, "figure_eight")):
        routes = (generated_route(Scenario(name, 8), 18, rng) for _ in range(8))
        runs += [(group, route, 0, True) for route in routes]
    groups, routes, starts, flown = map(np.array, zip(*runs, strict=True))
    now, soon, ahead = (
        np.stack(
            [route(start + TIMES + lead) for route, start in zip(routes, starts, strict=True)], 1
        )
        for lead in (0, 0.02, HORIZON)
    )
    drift = rng.normal(0, POSITION_DRIFT * DT**0.5, now.shape).cumsum(axis=0) * flown[:, None]
    errors = np.where(flown[:, None], wandering(rng, FLIGHT_BIAS, now.shape), 0)
    sigmas = np.where(flown, 0.004, 0.03)
    seen = now + drift + errors + sigmas[:, None] * rng.normal(size=now.shape)
    angles = np.angle((soon - now) @ [1, 1j]) + wandering(rng, ATTITUDE_SIGMA, now.shape[:2])
    lasting = {
        "biases": (flown * FLIGHT_BIAS**2)[:, None, None] * np.eye(3),
        "axis_sigmas": np.where(flown, 0.004, np.inf),
    }
    frames = [
        replace(Sightings.of(positions, sigmas), axis_angles=axes, **lasting)
        for positions, axes in zip(seen, angles, strict=True)
    ]
    wander = filters.wander_of(lasting["biases"], POSITION_DRIFT) * flown[:, None, None]
    return groups, frames, wander, ahead + drift


def errors_ahead(models, groups, frames, wander, truth):
    motion, squares = Motion(models), np.zeros(len(groups))
    imm = filters.started(motion, frames[0], np.zeros(3))
    for time, sightings, ahead in zip(TIMES[1:], frames[1:], truth[1:], strict=True):
        imm = filters.corrected(filters.predicted(motion, imm, DT, wander), sightings)
        if time > SETTLING:
            squares += ((filters.states_ahead(motion, imm, HORIZON)[:, :2] - ahead) ** 2).sum(
                axis=1
            )
    return np.sqrt(np.bincount(groups, squares) / np.bincount(groups) / np.sum(TIMES > SETTLING))


def scaled(logs):
    factors, models = iter(np.exp(logs)), []
    for model in IMM:
        changes = {}
        for name in FITTED[model.name]:
            values = [float(value * next(factors)) for value in np.ravel(getattr(model, name))]
            changes[name] = tuple(values) if len(values) > 1 else values[0]
        models.append(replace(model, **changes))
    return models


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drive", type=Path, help="a CSV of t, x and y")
    parser.add_argument("--iterations", type=int, default=12)
    arguments = parser.parse_args()
    end = np.loadtxt(arguments.drive, delimiter=",", skiprows=1)[-1, 0]
    runs = make_runs(recorded_route(arguments.drive), end, np.random.default_rng(0))

    def cost(logs):
        # The last term keeps a value that hardly matters near where it was.
        errors = errors_ahead(scaled(logs), *runs)
        return 100 * np.log(errors) @ (1, 0.1, 0.1, 0.1) + 0.02 * logs @ logs

    def show(logs):
        print("RMS: drive, flown drive, erratic, figure eight", errors_ahead(scaled(logs), *runs))
        print(*scaled(logs), sep="\n", flush=True)

    start = np.zeros(sum(np.size(getattr(m, name)) for m in IMM for name in FITTED[m.name]))
    show(start)
    options = {"maxiter": arguments.iterations, "eps": 0.01}
    minimize(cost, start, method="L-BFGS-B", callback=show, options=options)
