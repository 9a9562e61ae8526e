"""Flights through MAVLink: the firmware as the guide sets it up, and the stack behind its link."""

from contextlib import suppress
from dataclasses import dataclass

from numpy.random import Generator

from uav_common.camera import MountedCamera
from uav_common.errors import InputError
from uav_common.messages.status import Check
from uav_common.stamped import NS_PER_S, AutopilotStatus, BodyState
from uav_landing.mavlink.firmware import ARDUCOPTER, DETECTOR_MARGIN, PX4
from uav_landing.mavlink.link import Link
from uav_landing.pipeline import Pipeline
from uav_landing.planner import Command
from uav_landing.settings import StackSettings
from uav_sim.firmware.arducopter import ArduCopter
from uav_sim.firmware.base import Firmware
from uav_sim.firmware.cable import Cable
from uav_sim.firmware.px4 import Px4
from uav_sim.trial import Trial


@dataclass(frozen=True)
class Heard:
    """What the link made of one tick's messages."""

    status: AutopilotStatus
    states: list[BodyState]
    battery: float | None
    origin: tuple[float, ...]
    checks: list[Check]  # Now and then.


def firmware_of(trial: Trial, state: BodyState, rng: Generator) -> Firmware:
    model, known = {"px4": (Px4, PX4), "arducopter": (ArduCopter, ARDUCOPTER)}[trial.autopilot]
    advised = {p.name: p.advised for need in known.needs(trial.deck_speed) for p in need.parameters}
    advised[known.land_detector] = trial.deck_speed + DETECTOR_MARGIN
    cable = Cable(trial.port, trial.scenario.packet_loss, rng)
    return model(state, cable, {} if trial.scenario.stock_autopilot else advised)


class LinkedPipeline(Pipeline):
    def __init__(self, settings: StackSettings, *cameras: MountedCamera) -> None:
        super().__init__(settings, *cameras)
        self.link, self._now_ns = Link(settings.mavlink), 0

    def listen(self, now_ns: int) -> Heard:
        self._now_ns, link = now_ns, self.link
        states = link.update(now_ns)
        checks = link.checks() if now_ns % NS_PER_S == 0 else []
        heard = Heard(link.status(), states, link.telemetry.battery, link.telemetry.origin, checks)
        self.planner.autopilot, self.planner.origin = heard.status, heard.origin
        if heard.battery is not None:
            self.set_battery(heard.battery)
        return heard

    def engage(self) -> None:
        self.link.engage()

    def plan(self, odometry: BodyState, armed: bool) -> Command | None:  # type: ignore[override]
        with suppress(InputError):  # As the nodes do, it drops what is refused and carries on.
            command = super().plan(odometry, armed)
            if command.setpoint:
                self.link.set_setpoint(command.setpoint, self._now_ns)
            if command.arm_request is not None:
                self.link.request_arming(command.arm_request, self._now_ns)
            return command
        return None


def stack_of(trial: Trial, settings: StackSettings) -> Pipeline:
    return (LinkedPipeline if trial.autopilot else Pipeline)(settings, *trial.scenario.cameras)
