"""The camera's delay and the error of its mount, from how a still pad seems to move."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation, Slerp

from uav_common.errors import InputError
from uav_common.geometry import Pose
from uav_common.stamped import to_seconds
from uav_landing.preflight.evidence import Evidence

MIN_SIGHTINGS, MAX_SIGHTINGS = 100, 1200
MAX_DELAY = 0.3
ATTITUDE_MEMORY, MOUNT_SIGMA = 1.0, 0.2
# Far more than the camera's. With less, the fit favours delays that average the odometry's noise.
SIGHTING_SIGMA = 0.02
MAX_MISFIT = 2.5  # In sigmas.
USEFUL_DELAY_SIGMA, USEFUL_MOUNT_SIGMA = 0.005, np.radians(0.6)
MOTION = "rock it by 15 degrees each way while you turn a full circle, for half a minute"


@dataclass(frozen=True)
class Calibration:
    delay: float
    delay_sigma: float
    turn: np.ndarray  # A rotation vector in the body frame, which corrects the mount.
    turn_sigmas: np.ndarray


def calibrate(evidence: Evidence) -> Calibration:
    """Generalised least squares, since the odometry's errors last for seconds."""
    settings, states, camera = evidence.settings.tracker, evidence.states, evidence.pairer.camera
    start_ns = states[0].stamp_ns if states else 0
    known = np.array([to_seconds(state.stamp_ns - start_ns) for state in states])
    times = np.array([to_seconds(seen.stamp_ns - start_ns) for seen in evidence.sightings])
    rows = np.flatnonzero((times > 2 * MAX_DELAY) & (times < known.max(initial=0) - 2 * MAX_DELAY))
    if len(rows) < MIN_SIGHTINGS or not camera:
        why = evidence.size_problem or evidence.pairer.problem or "keep exactly one pad in view"
        raise InputError(
            f"the pad was placed in {len(rows)} frames, of {MIN_SIGHTINGS} needed; {why}"
        )
    if (np.diff(known) <= 0).any():
        raise InputError("the odometry's clock jumps back; use one unbroken recording")
    rows = rows[:: 1 + len(rows) // MAX_SIGHTINGS]
    times, mount = times[rows], evidence.pairer.mount(states[-1].frame, camera.frame)
    rays = np.array([evidence.sightings[row].in_camera for row in rows]) @ mount.rotation.T
    attitude = Slerp(known, Rotation.from_matrix([state.pose.rotation for state in states]))
    positions = np.array([state.pose.position for state in states])

    sway = settings.attitude_sigma * np.linalg.norm(rays, axis=1)
    covariance = np.outer(sway, sway) * np.exp(-np.abs(times - times[:, None]) / ATTITUDE_MEMORY)
    covariance += settings.odometry_drift**2 * np.minimum.outer(times, times)
    covariance += 1.0 + SIGHTING_SIGMA**2 * np.eye(len(times))  # The pad may lie anywhere.
    whitening = cholesky(covariance, lower=True)

    def misfits(unknowns: np.ndarray) -> np.ndarray:
        then, offsets = times - unknowns[0], Rotation.from_rotvec(unknowns[1:]).apply(rays)
        pads = np.column_stack([np.interp(then, known, axis) for axis in positions.T])
        pads += attitude(then).apply(offsets + mount.position)
        whitened = solve_triangular(whitening, pads - pads.mean(axis=0), lower=True)
        return np.append(whitened, unknowns[1:] / MOUNT_SIGMA)

    # Rocking repeats itself, so a delay of one swing more fits nearly as well.
    starts = [np.array([delay, 0, 0, 0]) for delay in np.linspace(-MAX_DELAY, MAX_DELAY, 13)]
    start = min(starts, key=lambda unknowns: float(np.abs(misfits(unknowns)).sum()))
    limits = np.array([2 * MAX_DELAY, 1, 1, 1])
    fit = least_squares(misfits, start, bounds=(-limits, limits), loss="soft_l1", x_scale=0.01)
    if np.sqrt(np.mean(fit.fun**2)) > MAX_MISFIT:
        raise InputError("no delay and mount explain it; did the pad move, or the odometry jump?")
    sigmas = np.sqrt(np.linalg.inv(fit.jac.T @ fit.jac + 1e-6 * np.eye(4)).diagonal())
    return Calibration(settings.camera_delay + fit.x[0], sigmas[0], fit.x[1:], sigmas[1:])


def advice(evidence: Evidence, found: Calibration) -> tuple[list[str], bool]:
    """Return what to set, and whether the recording settled both."""
    assert evidence.pairer.camera
    body, frame = evidence.states[-1].frame, evidence.pairer.camera.frame
    knows_delay = found.delay_sigma < USEFUL_DELAY_SIGMA
    knows_mount = found.turn_sigmas.max() < USEFUL_MOUNT_SIGMA
    turns = (f"{a:+.1f} ± {b:.1f}" for a, b in np.degrees([found.turn, found.turn_sigmas]).T)
    lines = [f"Camera delay: {1000 * found.delay:.0f} ± {1000 * found.delay_sigma:.0f} ms"]
    lines += [f"  Set the tracker's camera_delay: {found.delay:.3f}"] * bool(knows_delay)
    lines += ["Mount error in roll, pitch and yaw: {}, {}, {} degrees".format(*turns)]
    link = evidence.settings.tracker.mount_from_tf and evidence.pairer.mounts.first_link(
        body, frame
    )
    if knows_mount and link:
        numbers = _corrected(evidence.pairer.mounts.find(body, link), found.turn)
        lines += [f'  From {body} to {link}, set mount:="{" ".join(numbers)}"']
    elif knows_mount:
        numbers = _corrected(evidence.pairer.mount(body, frame), found.turn)
        lines += [
            f"  Set the tracker's mount_from_tf: false, and camera_mount: [{', '.join(numbers)}]"
        ]
    if not (is_settled := bool(knows_delay and knows_mount)):
        lines += [f"The aircraft moved too little to settle both: {MOTION}."]
    return lines, is_settled


def _corrected(mount: Pose, turn: np.ndarray) -> list[str]:
    rotation = Rotation.from_rotvec(turn) * Rotation.from_matrix(mount.rotation)
    return [f"{number:.4f}" for number in (*mount.position, *rotation.as_euler("xyz"))]
