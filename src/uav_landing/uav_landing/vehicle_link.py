"""Where the vehicle says it is: metres off and late, but from beyond the camera's view."""

import numpy as np

from imm_tracker import Model, MultiTracker, Sightings
from uav_common.errors import InputError
from uav_common.stamped import VehicleReport, to_ns, to_seconds
from uav_landing.trajectory import Goal

TRUSTED_FOR = 3.0
_JITTER = 0.5  # From one report to the next. Most of a GNSS error lasts, and no filter removes it.
_MODELS = (Model("cruise", 1, 1, (1.5, 1.5)),)


class VehicleLink:
    def __init__(self) -> None:
        self._filter = MultiTracker(_MODELS, TRUSTED_FOR, takeover_reach=np.inf, lateness=2.0)
        self._latest: tuple[int, np.ndarray, np.ndarray] | None = None

    def add(self, report: VehicleReport, now_ns: int) -> None:
        if not -to_ns(1) < now_ns - report.stamp_ns < to_ns(TRUSTED_FOR):
            raise InputError(
                "the vehicle's report is stamped seconds from the odometry; same clock?"
            )
        tracks = self._filter.update(report.stamp_ns, Sightings.of(report.position[:2], _JITTER))
        if track := max(tracks, key=lambda track: track.seen_ns, default=None):
            self._latest = self._filter.scene.stamp_ns, track.position[:2], track.velocity[:2]

    def at(self, stamp_ns: int) -> Goal | None:
        if self._latest is None or to_seconds(stamp_ns - self._latest[0]) > TRUSTED_FOR:
            return None
        reported_ns, position, velocity = self._latest
        return Goal(position + velocity * to_seconds(stamp_ns - reported_ns), velocity, np.zeros(2))
