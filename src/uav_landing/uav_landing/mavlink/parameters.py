"""Reading the autopilot's parameters, and holding them to what a flight needs."""

import struct
from math import isfinite

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from uav_common.messages.status import Check
from uav_landing.mavlink.firmware import DETECTOR_MARGIN, Firmware, Need
from uav_landing.mavlink.port import Message
from uav_landing.mavlink.settings import MavlinkSettings


class Parameters:
    def __init__(self, firmware: Firmware, settings: MavlinkSettings) -> None:
        self._firmware, self._settings = firmware, settings
        self._needs = firmware.needs(settings.deck_speed)
        self._groups = [[p.name for p in need.parameters] for need in self._needs]
        self._groups += [[firmware.land_detector]] * bool(firmware.land_detector)
        self._values: dict[str, float] = {}

    def names(self, only_missing: bool) -> list[str]:
        """Those to ask for. An autopilot is silent about a name that it does not have."""
        known = self._values.keys() if only_missing else set()
        return [name for group in self._groups if known.isdisjoint(group) for name in group]

    def add(self, message: Message) -> None:
        value = message.param_value
        if self._firmware.packs_integers and message.param_type == mavlink.MAV_PARAM_TYPE_INT32:
            [value] = struct.unpack("<i", struct.pack("<f", value))
        if isfinite(value) and any(message.param_id in group for group in self._groups):
            self._values[message.param_id] = value

    @property
    def landing_speed(self) -> float:
        limit = self._values.get(self._firmware.land_detector)
        speed = self._firmware.landing_speed(limit, self._settings.force_disarm)
        return min(speed, self._settings.deck_speed + DETECTOR_MARGIN / 2)

    def flight_checks(self) -> list[Check]:
        return list(map(self._check, self._needs))

    def landing_check(self) -> Check:
        wanted, name = self._settings.deck_speed, self._firmware.land_detector
        finding = f"the motors can be stopped on a deck at up to {self.landing_speed:g} m/s"
        fix = "its land detector needs a deck that does not accelerate: set force_disarm"
        if name:
            fix = f"set {name} to {wanted + DETECTOR_MARGIN:g}, for a deck_speed of {wanted:g}"
        return Check("land detector", finding, fix * (self.landing_speed < wanted))

    def _check(self, need: Need) -> Check:
        for parameter in need.parameters:
            if (value := self._values.get(parameter.name)) is not None:
                fix = f"set it to {parameter.advised:g}: {need.why}"
                return Check(
                    parameter.name, f"it is {value:g}", fix * (not parameter.accepts(value))
                )
        fix = "wait a moment; PX4 1.14 and ArduCopter 4.3 are the oldest that have them all"
        return Check(need.parameters[0].name, "the autopilot has not sent it", fix)
