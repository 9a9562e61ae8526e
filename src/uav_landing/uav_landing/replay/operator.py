"""Stands in for whoever gave the orders and changed the settings."""

from typing import Any

from uav_common import topics
from uav_common.errors import InputError
from uav_landing.phases import Order, Phase
from uav_landing.replay.inputs import Inputs, with_recorded
from uav_landing.settings import StackSettings


class Operator:
    """It repeats the recorded orders. With `order`, or none recorded, it keeps to one instead."""

    def __init__(self, inputs: Inputs, settings: StackSettings, order: Order | None) -> None:
        self._settings, self._recorded = settings, dict[str, dict[str, Any]]()
        self._repeats = order is None and topics.ORDERS in inputs.sources
        self._standing = None if self._repeats else order or Order.FOLLOW
        self._is_due, self._has_stepped = not self._repeats, False
        self.armed = topics.ARMED not in inputs.sources  # Then it was flown, or carried, all along.

    def recorded_order(self, name: str) -> Order | None:
        """Return the order if it is to be given now."""
        if name not in {order.value for order in Order}:
            raise InputError(f"{name!r} is not an order")
        if not self._repeats:
            return None
        self._standing = Order.FOLLOW if name == Order.TAKE_OFF.value else Order(name)
        self._is_due = not self._has_stepped  # It dates from before the replay's start.
        return None if self._is_due else Order(name)

    def standing_order(self, phase: Phase, reason: str) -> Order | None:
        """Take each planning step. A planner that has forgotten its order is given it again."""
        self._has_stepped = True
        self._is_due |= reason == "clock_jumped_back" or (not self._repeats and not self.armed)
        if not (self._is_due and self.armed and phase is Phase.IDLE):
            return None
        self._is_due = False
        return None if self._standing is Order.ABORT else self._standing

    def changed_settings(self, sections: dict[str, Any]) -> StackSettings:
        """Only what was changed in flight, so that the user's other settings stay."""
        for name, values in sections.items():
            before, self._recorded[name] = self._recorded.get(name, values), values
            changes = {key: value for key, value in values.items() if before.get(key) != value}
            self._settings = with_recorded(self._settings, {name: changes})
        return self._settings
