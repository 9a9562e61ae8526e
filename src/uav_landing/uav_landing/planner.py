"""Odometry and the pad's predicted path in, commands for the autopilot out."""

from dataclasses import dataclass

import numpy as np

from uav_common.errors import InputError
from uav_common.geometry import yaw_rotation
from uav_common.messages.status import Level, Status
from uav_common.pose_history import clock_jumped_back
from uav_common.stamped import BodyState, PredictedPath, Setpoint, to_ns, to_seconds
from uav_landing.deck import Deck
from uav_landing.descent import Approach
from uav_landing.guidance import Guidance
from uav_landing.mission import Mission, Order, Phase
from uav_landing.reference import Goal
from uav_landing.settings import PlannerSettings

MAX_STEP = 0.1  # A gap in the odometry counts as no more evidence, of contact say, than this.
FREE_FLIGHT_HEIGHT = 0.1  # Lower down, the deck's push could pass for wind.
ARM_REQUESTS = {Phase.ARM: True, Phase.DISARM: False}


@dataclass(frozen=True)
class Command:
    """The answer to the odometry at `stamp_ns`. While idle it has no setpoint."""

    stamp_ns: int
    phase: Phase
    reason: str
    setpoint: Setpoint | None

    @property
    def arm_request(self) -> bool | None:
        return ARM_REQUESTS.get(self.phase)

    def describe(self) -> str:
        return f"{self.phase.value} ({self.reason})" if self.reason else self.phase.value

    def status(self) -> Status:
        level = Level.WARN if self.reason not in ("", "landed") else Level.OK
        return Status(self.stamp_ns, "mission", level, self.phase.value, {"reason": self.reason})


class Planner:
    """Set `armed`, `path` and `settings` whenever they change, and call `step` on each odometry."""

    def __init__(self, settings: PlannerSettings) -> None:
        self.settings = settings
        self.armed = False
        self.reset()

    def reset(self, reason: str = "") -> None:
        self.path: PredictedPath | None = None
        self._mission = Mission(reason)
        self._state: BodyState | None = None

    def obey(self, order: Order) -> None:
        if self._state is None:
            raise InputError("no odometry has arrived yet")
        self._mission.obey(order, self.armed)

    def step(self, state: BodyState) -> Command:
        if clock_jumped_back(state, self._state):
            self.reset("clock_jumped_back")
        settings, mission = self.settings, self._mission
        dt = to_seconds(state.stamp_ns - (self._state or state).stamp_ns)
        self._state = state

        # Everything below is for the moment at which the autopilot will act.
        stamp_ns = state.stamp_ns + to_ns(settings.control_delay)
        position = state.pose.position + state.velocity * settings.control_delay
        feet = position[2] - settings.leg_height
        if mission.phase is Phase.IDLE or not self.armed:
            # Motors off means it is standing on the deck, and moving with it.
            start = position - state.velocity * dt
            self._deck = Deck(start, state.velocity, None if self.armed else feet)
            self._guidance = Guidance(state)
        deck = self._deck
        path = self.path if mission.watches_pad and self.armed else None
        deck.advance(stamp_ns, dt, path, position, mission.may_brake)

        approach = Approach(
            offset=position[:2] - deck.position,
            slip=state.velocity[:2] - deck.velocity,
            height=np.inf if deck.height is None else feet - deck.height,
            sink_rate=deck.climb_rate - state.velocity[2],
        )
        self._guidance.observe(state, dt, approach.height > FREE_FLIGHT_HEIGHT)
        climb_rate = mission.step(min(dt, MAX_STEP), self.armed, deck, approach, settings)
        if mission.phase is Phase.IDLE:
            return Command(state.stamp_ns, mission.phase, mission.reason, None)

        place = deck.position
        if mission.phase is Phase.FOLLOW:
            place = place + yaw_rotation(self._guidance.yaw)[:2, :2] @ settings.follow_offset
        goal = Goal(place, deck.velocity, deck.acceleration, deck.climb_rate + climb_rate)
        setpoint = self._guidance.setpoint(stamp_ns, position, goal, min(dt, MAX_STEP), settings)
        return Command(state.stamp_ns, mission.phase, mission.reason, setpoint)
