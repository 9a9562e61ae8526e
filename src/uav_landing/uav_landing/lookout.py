"""The planner's end of obstacle avoidance: the avoider's latest word, and how far to trust it."""

import numpy as np

from uav_common.geometry import norm
from uav_common.stamped import Outlook, PredictedPath, Setpoint, to_ns
from uav_landing.deck import BRAKING

FRESH_FOR_NS = to_ns(0.45)
BLIND_AFTER_NS = to_ns(1.5)
MAX_GAP = 1.5  # A path that starts further from the aircraft is from before something went wrong.
LEVELLING = 1.5  # m/s2.


def then_stopping(
    stamp_ns: int, times: np.ndarray, start: np.ndarray, velocities: np.ndarray, braking: float
) -> PredictedPath:
    """The path that has these velocities at these times, and then comes to a hover."""
    last = velocities[-1]
    spans = np.array([norm(last[:2]) / braking] * 2 + [abs(last[2]) / LEVELLING]) + 1e-3
    ends = np.unique(spans)
    times = np.append(times, times[-1] + ends)
    velocities = np.vstack([velocities, last * np.maximum(1 - ends[:, None] / spans, 0)])
    steps, changes = np.diff(times)[:, None], np.diff(velocities, axis=0)
    moves = np.vstack([np.zeros(3), steps * (velocities[1:] - changes / 2)]).cumsum(axis=0)
    accelerations = np.vstack([changes / steps, np.zeros(3)])
    return PredictedPath(stamp_ns, times, start + moves, velocities, accelerations)


class Lookout:
    """Every detour ends in a hover in known space, so the last one serves when no more come."""

    def __init__(self) -> None:
        self.reset()

    def reset(self, since_ns: int = 0) -> None:
        """Trust nothing from before this stamp."""
        self._since_ns = since_ns
        self.detour: Setpoint | None = None
        self.outlook: Outlook | None = None

    def fresh(self, now_ns: int) -> Outlook | None:
        outlook = self.outlook
        is_valid = outlook and outlook.stamp_ns >= self._since_ns
        return (
            outlook if outlook and is_valid and now_ns - outlook.stamp_ns < FRESH_FOR_NS else None
        )

    def is_blind(self, now_ns: int) -> bool:
        self._since_ns = self._since_ns or now_ns
        heard_ns = self.outlook.stamp_ns if self.outlook else 0
        return now_ns - max(heard_ns, self._since_ns) > BLIND_AFTER_NS

    def path(
        self, stamp_ns: int, position: np.ndarray, velocity: np.ndarray, yaw: float
    ) -> PredictedPath:
        """Return the detour, or a stop from here if there is none that fits."""
        path = self.detour.escape if self.detour else None
        is_valid = path and self._since_ns <= path.stamp_ns <= stamp_ns + FRESH_FOR_NS
        if not (path and is_valid and norm(path.at(stamp_ns)[0] - position) < MAX_GAP):
            path = then_stopping(stamp_ns, np.zeros(1), position, velocity[None], BRAKING)
            self.detour = Setpoint(stamp_ns, *path.at(stamp_ns), yaw, path)
        return path
