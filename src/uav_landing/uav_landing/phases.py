"""The mission's orders and phases, and how long each phase may take."""

from enum import Enum

CLEAR_HEIGHT = 2.0  # Over the deck, from where braking cannot hit the vehicle.
CLIMB_RATE = 2.2  # Over a cab before a vehicle that brakes at 2.5 m/s2 brings it to the rotors.
HEIGHT_GAIN = 1.5  # Climb rate for each metre from the height that it wants.


class Order(Enum):
    TAKE_OFF = "take_off"
    FOLLOW = "follow"
    SURVEY = "survey"
    LAND = "land"
    ABORT = "abort"


class Phase(Enum):
    IDLE = "idle"
    ARM = "arm"
    TAKE_OFF = "take_off"
    SEARCH = "search"
    INTERCEPT = "intercept"
    FOLLOW = "follow"
    TO_SURVEY = "to_survey"
    SURVEY = "survey"
    ALIGN = "align"
    DESCEND = "descend"
    COMMIT = "commit"
    DISARM = "disarm"
    CLIMB = "climb"
    HOLD = "hold"
    DIVERT = "divert"
    LAND_AT_SITE = "land_at_site"


# Idle, follow and hold last as long as the operator wants, or the battery allows. A survey
# gets twice the time that its lanes should take.
TIMEOUTS = {
    Phase.ARM: 5.0,
    Phase.TAKE_OFF: 8.0,
    Phase.SEARCH: 10.0,
    Phase.INTERCEPT: 120.0,
    Phase.TO_SURVEY: 120.0,
    Phase.ALIGN: 15.0,
    Phase.DESCEND: 12.0,
    Phase.COMMIT: 2.5,
    Phase.DISARM: 3.0,
    Phase.CLIMB: 6.0,
    Phase.DIVERT: 180.0,
    Phase.LAND_AT_SITE: 40.0,
}
