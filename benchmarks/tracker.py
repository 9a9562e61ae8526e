"""The tracker against filterpy: on a real drive, in speed, and with many crossing targets."""

import argparse
import subprocess
import tempfile
import time
from itertools import combinations, product
from pathlib import Path

import numpy as np
from filterpy.common import Q_continuous_white_noise, kinematic_kf
from filterpy.kalman import IMMEstimator, KalmanFilter
from scipy.interpolate import CubicSpline
from scipy.linalg import block_diag
from scipy.spatial.distance import cdist
from tables import print_header, print_row

from imm_tracker import MultiTracker, Sightings
from imm_tracker.imm import Imm
from imm_tracker.motion import STATE_SIZE, Motion
from uav_common.stamped import to_ns

DT, SIGMA, HORIZON, SETTLING = 1 / 30, 0.03, 0.5, 2.0
CHI_SQUARED_95 = 5.991


def kalman(order, density, start):
    peer = kinematic_kf(2, order, DT, dim_z=2)
    peer.H = np.eye(2 * order + 2)[:: order + 1]
    peer.Q = block_diag(*[Q_continuous_white_noise(order + 1, DT, density)] * 2)
    peer.R, peer.P = SIGMA**2 * np.eye(2), 25 * peer.P
    peer.x[:: order + 1, 0] = start
    return peer


def two_model_imm(calm, lively, stay, start):
    switching = np.array([[stay, 1 - stay], [1 - stay, stay]])
    return IMMEstimator([kalman(2, calm, start), kalman(2, lively, start)], [0.5, 0.5], switching)


PEERS = {
    "Constant velocity": (lambda q, start: kalman(1, q, start), product([0.1, 0.2, 0.3, 0.5, 1])),
    "Constant acceleration": (lambda q, start: kalman(2, q, start), product([0.1, 0.3, 1])),
    "filterpy's IMM": (two_model_imm, product([3e-4, 0.003, 0.01], [0.25, 0.5, 1], [0.99, 0.997])),
}


def peer_estimates(peer, seen):
    """Return each row's position, velocity and position ahead."""
    rows = []
    for position in seen:
        peer.predict()
        peer.update(position)
        axes = peer.x.reshape(2, -1)
        ahead = axes @ np.array([1, HORIZON, HORIZON**2 / 2])[: axes.shape[1]]
        rows.append([*axes[:, 0], *axes[:, 1], *ahead])
    return np.array(rows)


def our_table(times, seen):
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder) / "in.csv", Path(folder) / "out.csv"
        np.savetxt(source, np.column_stack([times, seen]), "%.9f", ",", header="t,x,y", comments="")
        subprocess.run(["imm-track", source, "--out", out], check=True, stdout=subprocess.DEVNULL)
        return np.genfromtxt(out, delimiter=",", names=True)


def compare_on_drive(drive, start, end):
    recorded = np.loadtxt(drive, delimiter=",", skiprows=1)
    route, times = CubicSpline(recorded[:, 0], recorded[:, 1:3]), np.arange(start, end, DT)
    seen = route(times) + np.random.default_rng(1000).normal(0, SIGMA, (len(times), 2))
    truth, scored = (
        np.hstack([route(times), route(times, 1), route(times + HORIZON)]),
        times > start + SETTLING,
    )

    def errors(estimates):
        return np.sqrt(((estimates - truth)[scored] ** 2).mean(axis=0).reshape(3, 2).sum(axis=1))

    table = our_table(times, seen)
    ours = np.column_stack([table[name] for name in ("x", "y", "vx", "vy", "x_ahead", "y_ahead")])
    rows = {"`imm-track`, at its defaults": errors(ours)}
    for name, (make, grid) in PEERS.items():
        tried = {values: errors(peer_estimates(make(*values, seen[0]), seen)) for values in grid}
        best = min(tried, key=lambda values: tried[values][2])
        rows[f"{name}, tuned: {', '.join(map(str, best))}"] = tried[best]
    print_header("Filter", "Position (cm)", "Velocity (m/s)", "0.5 s ahead (cm)", "Ours over this")
    for name, (position, velocity, ahead) in rows.items():
        cells = f"{100 * position:.2f}", f"{velocity:.3f}", f"{100 * ahead:.2f}"
        print_row(name, *cells, f"{errors(ours)[2] / ahead:.3f}")
    spreads = np.array([[table["var_x"], table["cov_xy"]], [table["cov_xy"], table["var_y"]]]).T
    print(
        f"\nInside the 95% ellipse: {share_inside((ours - truth)[scored, :2], spreads[scored]):.1%}"
    )


def share_inside(errors, covariances):
    distances = (errors * np.linalg.solve(covariances, errors[..., None])[..., 0]).sum(axis=1)
    return np.mean(distances < CHI_SQUARED_95)


def compare_with_the_same_models():
    motion, rng = Motion(), np.random.default_rng(0)
    start, noise = np.array([[0, 0, 1, 4, 0, 0, 0, 1.0, 0, 0, 0]]), SIGMA**2 * np.eye(3)
    parts = motion.transitions(start, DT), motion.noises(start, DT), motion.switching(start, DT)
    filters = [KalmanFilter(STATE_SIZE, 3) for _ in motion.names]
    for peer, transition, process_noise in zip(filters, parts[0][0], parts[1][0], strict=True):
        peer.x, peer.F, peer.Q = start[0].copy(), transition, process_noise
        peer.H, peer.R = np.eye(3, STATE_SIZE), noise
    peer = IMMEstimator(filters, motion.first_shares.copy(), parts[2][0])
    ours = Imm.start(start, np.eye(STATE_SIZE)[None], motion.first_shares)
    times, difference = [], 0
    for moment in np.arange(1, 2000) * DT:
        seen = np.array([4 * moment, np.sin(moment), 1]) + rng.normal(0, SIGMA, 3)
        clock = [time.perf_counter()]
        peer.predict()
        peer.update(seen)
        clock.append(time.perf_counter())
        ours = ours.predict(*parts)
        ours = ours.update(seen - ours.states[..., :3], noise[None])
        [state], [covariance] = ours.combined()
        times.append(np.diff([*clock, time.perf_counter()]))
        gaps = state - peer.x, covariance - peer.P, ours.probabilities - peer.mu
        difference = max(difference, *(np.abs(gap).max() for gap in gaps))
    theirs, mine = 1e6 * np.median(times, axis=0)
    print(f"\nSame models: {mine:.0f} us a step against filterpy's {theirs:.0f}, ", end="")
    print(f"{theirs / mine:.1f} times as fast, and at most {difference:.0e} apart")


def crossing_scene(rng, targets, reach, seconds=10.0):
    """Targets at 0.5 to 3 m/s on gentle curves, all near the middle at half time."""
    times = np.arange(0, seconds, DT)
    speeds, turns = rng.uniform(0.5, 3, targets), rng.normal(0, 0.15, targets)
    headings = rng.uniform(0, 2 * np.pi, targets) + turns * times[:, None]
    places = np.cumsum(speeds * DT * np.exp(1j * headings), axis=0)
    places += rng.uniform(-reach, reach, (targets, 2)) @ [1, 1j] - places[len(times) // 2]
    return times, np.stack([places.real, places.imag], axis=-1)


def frame_of(rng, truth, clutter, extent, missed=0.1):
    seen = (truth + rng.normal(0, SIGMA, truth.shape))[rng.random(len(truth)) >= missed]
    false = rng.uniform(-extent, extent, (rng.poisson(clutter), 2))
    return Sightings.of(rng.permutation(np.vstack([seen, false])), SIGMA)


def crossings_kept(seed):
    """A crossing is two targets within 30 cm. Both must have the same id 1 s before and after."""
    rng, tracker, ids = np.random.default_rng(seed), MultiTracker(), []
    times, truths = crossing_scene(rng, 10, 0.5)
    for moment, truth in zip(times, truths, strict=True):
        tracks = tracker.update(to_ns(moment), frame_of(rng, truth, 3, 4))
        distances = cdist(truth, [[1e3, 0], *(track.position[:2] for track in tracks)])
        nearest = np.array([0, *(track.id for track in tracks)])[distances.argmin(axis=1)]
        ids.append(nearest * (distances.min(axis=1) < 0.2))
    for pair in map(list, combinations(range(10), 2)):
        gaps = np.linalg.norm(truths[:, pair[0]] - truths[:, pair[1]], axis=1)
        if gaps.min() < 0.3:
            at = np.clip(gaps.argmin() + np.array([-30, 30]), 10, len(times) - 1)
            before, after = np.array(ids)[at][:, pair]
            yield before.all() and (before == after).all()


def time_fifty_targets(clutter, missed):
    rng, tracker, spent = np.random.default_rng(0), MultiTracker(), []
    for moment, truth in zip(*crossing_scene(rng, 50, 10, 30), strict=True):
        sightings, started = frame_of(rng, truth, clutter, 20, missed), time.perf_counter()
        tracks = tracker.update(to_ns(moment), sightings)
        spent.append(1000 * (time.perf_counter() - started))
    median, worst = np.percentile(spent, [50, 99])
    print(f"{len(tracks)} tracks, {clutter} false a frame, {missed:.0%} missed: ", end="")
    print(f"{median:.2f} ms a frame, {worst:.2f} ms at the 99th percentile")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drive", type=Path, help="a CSV of t, x and y")
    parser.add_argument("--start", type=float, default=0)
    parser.add_argument("--end", type=float, default=300)
    parts = ("drive", "speed", "crossings")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    if "drive" in arguments.parts:
        compare_on_drive(arguments.drive, arguments.start, arguments.end)
    if "speed" in arguments.parts:
        compare_with_the_same_models()
        time_fifty_targets(0, 0)
        time_fifty_targets(3, 0.1)
    if "crossings" in arguments.parts:
        kept = [outcome for seed in range(1000, 1030) for outcome in crossings_kept(seed)]
        print(f"Both ids were kept in {sum(kept)} of {len(kept)} crossings: {np.mean(kept):.1%}")
