"""The obstacles along a route, laid out from the seed."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.random import Generator

from uav_common.errors import InputError
from uav_common.geometry import Pose, yaw_rotation
from uav_common.stamped import to_seconds
from uav_sim.bodies import CHASSIS, DECK
from uav_sim.scenario import Scenario
from uav_sim.solids import Kind, Solid, Solids
from uav_sim.timing import START_NS, STEP

RUN_UP = 8.0  # Of open road, for an aircraft that starts with an empty map.
MIN_LENGTH, MAX_LENGTH = 20.0, 2000.0
PILLAR_HEIGHT = 7.0
PILLAR_STRETCH, STANDING_PILLARS, MOVING_PILLARS = 45.0, 20, 6
MOVER_SPEEDS = (0.9, 1.5)
VEHICLE_GAP = 0.15  # Nothing comes closer to the vehicle, which would not notice.
_FOOTPRINT = Solids([Solid("box", CHASSIS[0] * (1, 1, 0), np.maximum(CHASSIS[1], DECK[1]))])
_ATTEMPTS = 400


@dataclass(frozen=True)
class Shuttle:
    """A pillar on a sprung rail along its own x, let go from its place when the world starts."""

    pillar: Solid
    amplitude: float
    frequency: float  # rad/s.

    def centres(self, times: np.ndarray) -> np.ndarray:
        travel = self.amplitude * (1 - np.cos(self.frequency * (times + to_seconds(START_NS))))
        return self.pillar.centre + np.outer(travel, self.pillar.pose.rotation[:, 0])


@dataclass
class Course:
    standing: list[Solid] = field(default_factory=list)
    shuttles: list[Shuttle] = field(default_factory=list)

    def solids(self) -> Solids:
        """The shuttles come first."""
        return Solids([*(shuttle.pillar for shuttle in self.shuttles), *self.standing])


def lay_out(scenario: Scenario, route_poses: np.ndarray, duration: float, rng: Generator) -> Course:
    """Fill the stretch that the vehicle drives before the order to land."""
    builder = _Builder(route_poses, duration, rng)
    if scenario.world != "open" and not MIN_LENGTH <= builder.length <= MAX_LENGTH:
        raise InputError(
            f"the vehicle must drive {MIN_LENGTH:g} to {MAX_LENGTH:g} m in follow_time"
        )
    if scenario.world == "road":
        builder.street()
    elif scenario.world == "pillars":
        builder.pillars()
    start = builder.place(0, 0)
    for centre, size in np.reshape(scenario.boxes, (-1, 2, 3)):
        builder.course.standing.append(Solid("box", start.apply(centre), size, start.yaw))
    return builder.course


class _Builder:
    def __init__(self, route_poses: np.ndarray, duration: float, rng: Generator) -> None:
        self.course, self._rng, self._poses = Course(), rng, route_poses[::10]
        self._times = 10 * STEP * np.arange(len(self._poses))
        steps = np.linalg.norm(np.diff(self._poses[:, :2], axis=0), axis=1)
        self._travelled = np.append(0, steps.cumsum())
        self.length = float(np.interp(duration, self._times, self._travelled))

    def place(self, along: float, left: float) -> Pose:
        x, y, heading = (np.interp(along, self._travelled, column) for column in self._poses.T)
        turn = yaw_rotation(heading)
        return Pose(np.array([x, y, 0]) + left * turn[:, 1], turn)

    def street(self) -> None:
        uniform = self._rng.uniform
        underpass = max(uniform(0.3, 0.75) * self.length, 2 * RUN_UP)
        roof, concrete = uniform(3.6, 4.0), (0.55, 0.54, 0.5)
        self._add(self._solid("box", underpass, 0, (10, 24, 8 - roof), concrete, roof))
        for side in (-1, 1):
            self._add(self._solid("box", underpass, 7.9 * side, (10, 8, roof), concrete))
            for along in np.arange(RUN_UP, self.length - 5, 12):
                size, paint = (uniform(8, 12), 3.0, uniform(7, 12)), uniform(0.35, 0.8, 3)
                self._add(self._solid("box", along, side * uniform(8, 9.5), size, paint))
            for along in np.arange(RUN_UP + uniform(0, 10), self.length - 4, 15):
                size = (4.4, 1.8, 1.5) if uniform() < 0.7 else (5.6, 2.0, 2.6)
                self._add(self._solid("box", along, 2.8 * side, size, uniform(0.05, 0.9, 3)))
        along = RUN_UP + uniform(4, 8)
        while along < self.length - 4:
            if abs(along - underpass) > 9:
                (self._tree if uniform() < 0.6 else self._pole)(along, self._rng.choice([-1, 1]))
            along += uniform(6, 12)

    def _tree(self, along: float, side: int) -> None:
        """Its crown hangs over the lane."""
        crown, base = self._rng.uniform(7, 9), self._rng.uniform(2.0, 2.6)
        self._add(self._solid("cylinder", along, 4 * side, (0.5, 0.5, 5), (0.3, 0.2, 0.1)))
        self._add(self._solid("sphere", along, 4 * side, (crown,) * 3, (0.1, 0.35, 0.1), base))

    def _pole(self, along: float, side: int) -> None:
        """A thin mast at the lane's edge, or a signal whose arm reaches across the lane."""
        steel, uniform = (0.3, 0.32, 0.35), self._rng.uniform
        if uniform() < 0.5:
            self._add(
                self._solid("cylinder", along, side * uniform(1, 1.6), (0.05, 0.05, 7), steel)
            )
        else:
            self._add(self._solid("cylinder", along, 4 * side, (0.2, 0.2, 7), steel))
            self._add(
                self._solid("box", along, 1.5 * side, (0.12, 5, 0.12), steel, uniform(4.2, 5))
            )

    def pillars(self) -> None:
        """Pillars that line the route, and shuttles that cut across it close to the vehicle."""
        rng, share = self._rng, self.length / PILLAR_STRETCH
        stations = np.linspace(RUN_UP, self.length, round(MOVING_PILLARS * share) + 1)
        for first, last in pairwise(stations):
            tries = (self._shuttle(rng.uniform(first, last)) for _ in range(_ATTEMPTS))
            self.course.shuttles += next(([s] for s in tries if self._runs_free(s)), [])
        rails = [shuttle.centres(self._times[::5]) for shuttle in self.course.shuttles]
        taken = np.vstack([np.zeros((0, 3)), *rails])
        stations = np.linspace(RUN_UP / 2, self.length, round(STANDING_PILLARS * share))
        for along in stations:
            for attempt in range(_ATTEMPTS):
                left = rng.choice([-1, 1]) * rng.uniform(1.0, 2.2 + attempt / 100)
                pillar = self._pillar(min(along + rng.uniform(-1.5, 1.5), self.length), left)
                if Solids([pillar]).distances(taken).min(initial=1) > 0.7 and self._add(pillar):
                    taken = np.vstack([taken, pillar.centre])
                    break

    def _shuttle(self, along: float) -> Shuttle:
        """It crosses the route at its fastest, just behind the vehicle or else just ahead of it."""
        rng = self._rng
        lead = rng.uniform(2.2, 3.0) * (1 if rng.random() < 0.8 else -1.15)
        crossing = np.interp(along + lead, self._travelled, self._times) + to_seconds(START_NS)
        speed, side = rng.uniform(*MOVER_SPEEDS), rng.choice([-1, 1])
        swings = max(0, round(crossing * speed / rng.uniform(4, 6) / np.pi - 0.5))
        frequency = (swings + 0.5) * np.pi / crossing
        pillar = self._pillar(along, side * speed / frequency, -side * np.pi / 2, moves=True)
        return Shuttle(pillar, speed / frequency, frequency)

    def _runs_free(self, shuttle: Shuttle) -> bool:
        centres = shuttle.centres(self._times)
        others = (other.centres(self._times) - centres for other in self.course.shuttles)
        apart = all(np.linalg.norm(gaps, axis=1).min() > 1 for gaps in others)
        return apart and self._spares_vehicle(centres, shuttle.pillar)

    def _pillar(self, along: float, left: float, turn: float = 0.0, moves: bool = False) -> Solid:
        width, colour = self._rng.uniform(0.3, 0.6), tuple(self._rng.uniform(0.1, 0.95, 3))
        place, size = self.place(along, left), np.array([width, width, PILLAR_HEIGHT])
        centre = place.apply(np.array([0, 0, PILLAR_HEIGHT / 2]))
        return Solid("cylinder", centre, size, place.yaw + turn, colour, moves)

    def _solid(
        self, kind: Kind, along: float, left: float, size: Any, colour: Any, base: float = 0.0
    ) -> Solid:
        place = self.place(along, left)
        centre = place.apply(np.array([0, 0, base + size[2] / 2]))
        return Solid(kind, centre, np.array(size, float), place.yaw, tuple(colour))

    def _add(self, solid: Solid) -> bool:
        """Put it up, unless a bend takes the vehicle through it."""
        if solid.kind == "cylinder":
            fits = self._spares_vehicle(solid.centre, solid)
        else:
            axis = np.column_stack([self._poses[:, :2], np.full(len(self._poses), DECK[0, 2])])
            fits = Solids([solid]).distances(axis).min() > DECK[1, 1] / 2 + 2 * VEHICLE_GAP
        self.course.standing += [solid] * bool(fits)
        return fits

    def _spares_vehicle(self, centres: np.ndarray, cylinder: Solid) -> bool:
        x, y, heading = self._poses.T
        seen = (centres @ np.array([1, 1j, 0]) - x - 1j * y) * np.exp(-1j * heading)
        gaps = _FOOTPRINT.distances(np.column_stack([seen.real, seen.imag, 0 * x]))
        return gaps.min() > cylinder.size[0] / 2 + VEHICLE_GAP
