"""What differs between PX4 and ArduCopter, and what each must be set to."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, inf

from pymavlink import mavutil
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from uav_common.errors import InputError
from uav_landing.mavlink.port import Message

STANDING_SPEED = 0.5  # A deck that is slower than this counts as stopped.
CATCHING_UP = 4.0  # On top of the deck's speed.
DETECTOR_MARGIN = 1.0
_MULTICOPTERS = ("QUADROTOR", "HEXAROTOR", "OCTOROTOR", "TRICOPTER", "DODECAROTOR", "DECAROTOR")


@dataclass(frozen=True)
class Parameter:
    name: str
    advised: float
    accepts: Callable[[float], bool]


@dataclass(frozen=True)
class Need:
    why: str
    parameters: tuple[Parameter, ...]  # The same one, as successive releases name it.


def _at_least(name: str, least: float, advised: float | None = None) -> Parameter:
    return Parameter(name, least if advised is None else advised, lambda value: value >= least)


def _renamed(why: str, in_hundredths: str, in_units: str, least: float) -> Need:
    return Need(why, (_at_least(in_hundredths, 100 * least), _at_least(in_units, least)))


def _timeout(name: str) -> Need:
    why = "if this computer dies, the last setpoint is flown for so long"
    return Need(why, (Parameter(name, 0.3, lambda seconds: 0.2 <= seconds <= 0.501),))


_BATTERY = "something must bring it down when the stack cannot land"
_RADIO = "the pilot must not be lost unnoticed"
_SPEED, _TILT = "it must catch up with the deck", "it leans into turns and gusts"
_CLIMB, _SINK = "it must climb clear of the vehicle", "it presses down to prove contact"


def _px4_needs(deck_speed: float) -> list[Need]:
    sticks = Parameter("COM_RC_OVERRIDE", 3, lambda bits: bool(int(bits) & 2))
    hold = Parameter("COM_OBL_RC_ACT", 5, lambda action: action in (3, 5))
    return [
        Need("the sticks must take over", (sticks, _at_least("MAN_OVERRIDE_SPD", 0, 1))),
        _timeout("COM_OF_LOSS_T"),
        Need("without setpoints it must hold or return, which both climb", (hold,)),
        Need("holding, it must be clear of the vehicle", (_at_least("NAV_MIN_LTR_ALT", 3),)),
        Need(_RADIO, (_at_least("NAV_RCL_ACT", 1, 2),)),
        Need(_BATTERY, (_at_least("COM_LOW_BAT_ACT", 2, 3),)),
        Need(_SPEED, (_at_least("MPC_XY_VEL_MAX", ceil(deck_speed + CATCHING_UP), 20),)),
        Need(_TILT, (_at_least("MPC_TILTMAX_AIR", 45),)),
        Need(_CLIMB, (_at_least("MPC_Z_VEL_MAX_UP", 2.5, 3),)),
        Need(_SINK, (_at_least("MPC_Z_VEL_MAX_DN", 1.5),)),
    ]


def _arducopter_needs(deck_speed: float) -> list[Need]:
    # With either of these bits it would drift with the wind once setpoints stop.
    stabilised = Parameter("GUID_OPTIONS", 0, lambda bits: not int(bits) & 0b110000)
    shaping = "it smooths every setpoint to this"
    return [
        _timeout("GUID_TIMEOUT"),
        Need("without setpoints it must keep its place", (stabilised,)),
        Need(_RADIO, (_at_least("FS_THR_ENABLE", 1),)),
        Need(_BATTERY, (_at_least("BATT_FS_CRT_ACT", 1),)),
        _renamed(_SPEED, "WPNAV_SPEED", "WP_SPD", ceil(deck_speed + CATCHING_UP)),
        _renamed(_TILT, "ANGLE_MAX", "ATC_ANGLE_MAX", 45),
        _renamed(_CLIMB, "WPNAV_SPEED_UP", "WP_SPD_UP", 2.5),
        _renamed(_SINK, "WPNAV_SPEED_DN", "WP_SPD_DN", 1.5),
        _renamed(shaping, "WPNAV_ACCEL", "WP_ACC", 5),
        _renamed(shaping, "WPNAV_ACCEL_Z", "WP_ACC_Z", 5),
        Need(shaping, (_at_least("PSC_JERK_XY", 20), _at_least("PSC_NE_JERK", 20))),
        Need(shaping, (_at_least("PSC_JERK_Z", 30), _at_least("PSC_D_JERK", 30))),
    ]


@dataclass(frozen=True)
class Firmware:
    name: str
    control_mode: int  # As the heartbeat gives it.
    mode_request: int  # As DO_SET_MODE takes it.
    priming_time: float  # Setpoints must flow for so long before it takes that mode.
    needs_take_off: bool  # On the ground it ignores setpoints, and they cancel a take-off.
    limits_jerk: bool
    packs_integers: bool  # Its whole-number parameters travel as bytes inside a float.
    estimator_report: int
    needs: Callable[[float], list[Need]]
    land_detector: str  # The parameter that limits its ground speed, if there is one.

    def landing_speed(self, limit: float | None, force_disarm: bool) -> float:
        """The fastest deck on which the motors can be stopped."""
        return inf if force_disarm else max(STANDING_SPEED, (limit or 0) - DETECTOR_MARGIN)


PX4 = Firmware(
    name="PX4",
    control_mode=6 << 16,
    mode_request=6,
    priming_time=1.1,
    needs_take_off=False,
    limits_jerk=False,
    packs_integers=True,
    estimator_report=mavlink.MAVLINK_MSG_ID_ESTIMATOR_STATUS,
    needs=_px4_needs,
    land_detector="LNDMC_XY_VEL_MAX",
)
ARDUCOPTER = Firmware(
    name="ArduCopter",
    control_mode=mavlink.COPTER_MODE_GUIDED,
    mode_request=mavlink.COPTER_MODE_GUIDED,
    priming_time=0.0,
    needs_take_off=True,
    limits_jerk=True,
    packs_integers=False,
    estimator_report=mavlink.MAVLINK_MSG_ID_EKF_STATUS_REPORT,
    needs=_arducopter_needs,
    land_detector="",
)


def recognise(heartbeat: Message) -> Firmware:
    kind, maker = (
        enum_name("MAV_TYPE", heartbeat.type),
        enum_name("MAV_AUTOPILOT", heartbeat.autopilot),
    )
    firmware = {"PX4": PX4, "ARDUPILOTMEGA": ARDUCOPTER}.get(maker)
    if kind not in _MULTICOPTERS or not firmware:
        raise InputError(
            f"the vehicle is a {kind.lower()} that runs {maker.lower().removesuffix('mega')}; "
            "only a multicopter with PX4 or ArduCopter can be flown"
        )
    return firmware


def mode_name(heartbeat: Message) -> str:
    return mavutil.mode_string_v10(heartbeat)


def enum_name(enum: str, value: int) -> str:
    entry = mavlink.enums[enum].get(value)
    return entry.name.removeprefix(f"{enum}_") if entry else str(value)
