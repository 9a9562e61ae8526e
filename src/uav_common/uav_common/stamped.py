"""The stamped data that passes between the parts. Vectors are in `odom` unless they say not."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from uav_common.boxes import Boxes
from uav_common.geometry import Pose

NS_PER_S = 1_000_000_000
ODOM_FRAME = "odom"
BODY_FRAME = "base_link"


def to_ns(seconds: float) -> int:
    return round(seconds * NS_PER_S)


def to_seconds(nanoseconds: int) -> float:
    return nanoseconds / NS_PER_S


@dataclass(frozen=True)
class BodyState:
    stamp_ns: int
    pose: Pose
    velocity: np.ndarray
    body_rates: np.ndarray  # About the body's own axes.
    frame: str = BODY_FRAME

    def is_finite(self) -> bool:
        parts = (self.pose.position, self.pose.rotation, self.velocity, self.body_rates)
        return all(np.isfinite(part).all() for part in parts)


@dataclass(frozen=True)
class Image:
    """8-bit BGR colour, or depth as float metres or uint16 millimetres (REP 118)."""

    stamp_ns: int
    frame: str
    pixels: np.ndarray


@dataclass(frozen=True)
class Detections:
    stamp_ns: int
    frame: str
    boxes: Boxes
    classes: tuple[str, ...]

    def of_class(self, name: str) -> Boxes:
        return self.boxes.select(np.array(self.classes, str)[self.boxes.class_ids] == name)


class Track(NamedTuple):
    id: int
    class_name: str
    seen_ns: int  # Its last sighting; it has coasted since.
    position: np.ndarray
    velocity: np.ndarray
    position_covariance: np.ndarray
    velocity_covariance: np.ndarray
    mode_probabilities: np.ndarray
    heading: float  # From east. NaN for something that stands and shows no direction.
    size: np.ndarray
    score: float


@dataclass(frozen=True)
class PredictedPath:
    """Where a target will be, at `times` in seconds after `stamp_ns`."""

    stamp_ns: int
    times: np.ndarray
    positions: np.ndarray
    velocities: np.ndarray
    accelerations: np.ndarray
    covariances: np.ndarray | None = None  # Of the positions.

    def at(self, stamp_ns: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return position, velocity and acceleration. Past its end the path runs straight on."""
        time = to_seconds(stamp_ns - self.stamp_ns)
        if time >= self.times[-1]:
            velocity = self.velocities[-1]
            return self.positions[-1] + velocity * (time - self.times[-1]), velocity, np.zeros(3)
        row = max(0, int(np.searchsorted(self.times, time, "right")) - 1)
        dt, acceleration = time - self.times[row], self.accelerations[row]
        position = self.positions[row] + self.velocities[row] * dt + acceleration * dt**2 / 2
        return position, self.velocities[row] + acceleration * dt, acceleration

    def levelled(self, height: float) -> "PredictedPath":
        plan = np.array([1, 1, 0])
        motion = {"velocities": self.velocities * plan, "accelerations": self.accelerations * plan}
        return replace(self, positions=self.positions * plan + (0, 0, height), **motion)


@dataclass(frozen=True)
class Setpoint:
    stamp_ns: int
    position: np.ndarray
    velocity: np.ndarray
    acceleration: np.ndarray
    yaw: float
    escape: PredictedPath | None = None  # Starts here, and is flown if no newer setpoint comes.


@dataclass(frozen=True)
class AutopilotStatus:
    stamp_ns: int
    firmware: str
    mode: str
    armed: bool
    in_control: bool  # Otherwise the stack is in shadow mode.
    reason: str  # Why its control ended.
    detail: str
    take_off_problem: str
    landing_speed: float  # The fastest deck on which it can finish a landing.
    limits_jerk: bool  # It smooths the setpoints, so fast corrections come late.
    odometry_ns: int  # The newest odometry's stamp.

    def describe(self) -> str:
        aircraft = [self.firmware or "no autopilot", self.mode, "armed" * self.armed]
        stack = ["in control" if self.in_control else "in shadow mode", self.reason, self.detail]
        return "; ".join(", ".join(filter(None, words)) for words in (aircraft, stack))


@dataclass(frozen=True)
class VehicleReport:
    stamp_ns: int
    position: np.ndarray


@dataclass(frozen=True)
class Wish:
    """Where the planner would fly if nothing were in the way."""

    goal: PredictedPath
    pad: PredictedPath | None  # To keep in view and to land on. It may be the safe site.
    pillar: PredictedPath | None = None  # Or else, one that it follows from a distance.


@dataclass(frozen=True)
class Outlook:
    stamp_ns: int
    is_blocked: bool  # It has looked toward the goal, and found no way that leads nearer.
    can_land: bool


@dataclass(frozen=True)
class Cloud:
    stamp_ns: int
    points: np.ndarray
    frame: str = ODOM_FRAME


@dataclass(frozen=True)
class Viewfinder:
    """What the planner must know of the inspection camera, and of the surface in one photo."""

    stamp_ns: int
    looks_down: bool
    bearing: float  # From the nose, of a camera that looks level.
    reach: float  # From the body frame to the camera, along its axis.
    focal_px: float
    across_px: float  # The photo's side across the lanes.
    pace_px: float  # Per second. Any faster, photos would blur or overlap too little.
    surface: np.ndarray | None = None  # A point on it, then its normal.
    rise: float = 0.0  # Of the tallest thing on it.
    backlog: float = 0  # Photos that wait to be surveyed.
