"""One target's filter, with gating and a predicted path."""

import numpy as np
from scipy.linalg import block_diag

from imm_tracker import motion
from imm_tracker.imm import Imm
from imm_tracker.measurement import Sighting
from imm_tracker.motion import ACCELERATION, POSITION, VELOCITY
from imm_tracker.settings import TrackerSettings
from uav_common.stamped import PredictedPath, Track, to_seconds

GATE = 30.0  # Chi-squared with 3 degrees of freedom passes this once in 700,000 frames.
SIGHTINGS_TO_CONFIRM = 5  # By then the velocity is known well enough to fly toward.
PATH_TIMES = np.arange(11) / 10
# The vehicle may move quite unlike the aircraft, but along the ground.
_START_VARIANCES = np.diag(np.square([5.0, 5.0, 0.1, 2.0, 2.0]))


class Target:
    def __init__(
        self,
        id: int,
        stamp_ns: int,
        first: Sighting,
        velocity: np.ndarray,
        settings: TrackerSettings,
    ) -> None:
        self.id = id
        self.seen_ns = stamp_ns
        self._settings = settings
        self._sightings = 1
        self._score = first.score
        state = np.concatenate([first.position, velocity[:2], np.zeros(3)])
        covariance = block_diag(first.covariance, _START_VARIANCES)
        self._filter = Imm.start(state, covariance, len(motion.MODELS))

    @property
    def confirmed(self) -> bool:
        return self._sightings >= SIGHTINGS_TO_CONFIRM

    def update(self, stamp_ns: int, sightings: list[Sighting]) -> Sighting | None:
        """Fuse and return the sighting that fits best, unless none passes the gate."""
        predicted = self._predicted(stamp_ns)
        options = [(*predicted.update(s.position, s.covariance), s) for s in sightings]
        options = [option for option in options if option[1] < GATE]
        if not options:
            return None
        self._filter, _, sighting = min(options, key=lambda option: option[1])
        self.seen_ns, self._score = stamp_ns, sighting.score
        self._sightings += 1
        return sighting

    def track(self, stamp_ns: int) -> Track:
        state, covariance = self._predicted(stamp_ns).combined()
        spreads = covariance[POSITION, POSITION], covariance[VELOCITY, VELOCITY]
        side = self._settings.pad_side
        return Track(self.id, state[POSITION], state[VELOCITY], *spreads, side, self._score)

    def path(self) -> PredictedPath:
        """Average each model's own prediction by its probability."""
        imm = self._filter
        transitions = motion.transitions(imm.probabilities @ imm.states, PATH_TIMES)
        states = np.einsum("m,tmij,mj->ti", imm.probabilities, transitions, imm.states)
        accelerations = np.column_stack([states[:, ACCELERATION], np.zeros(len(states))])
        columns = states[:, POSITION], states[:, VELOCITY], accelerations
        return PredictedPath(self.seen_ns, PATH_TIMES, *columns)

    def _predicted(self, stamp_ns: int) -> Imm:
        imm, dt = self._filter, to_seconds(stamp_ns - self.seen_ns)
        if dt == 0:
            return imm
        [transitions] = motion.transitions(imm.probabilities @ imm.states, np.array([dt]))
        noises = motion.process_noises(dt, self._settings.odometry_drift**2)
        return imm.predict(transitions, noises, motion.switching(dt))
