"""The planner's settings, and those of the whole stack."""

import math
from dataclasses import dataclass

from crackdet_ros.settings import DetectorSettings
from imm_tracker.settings import TrackerSettings
from uav_common.errors import InputError
from uav_common.pad import PAD_SIDE
from uav_common.settings import Settings, setting


@dataclass(frozen=True)
class PlannerSettings(Settings):
    follow_height: float = setting(3.5, "m", "Height over the deck while following", (2, 9))
    follow_offset: tuple[float, ...] = setting(
        (0.0, 0.0), "m", "Place while following, ahead of and left of the pad", (-5, 5)
    )
    search_height: float = setting(7.0, "m", "Height over the deck to look for a lost pad", (2, 15))
    max_speed: float = setting(18.0, "m/s", "Fastest horizontal speed requested", (1, 30))
    max_acceleration: float = setting(9.0, "m/s²", "Largest horizontal one requested", (1, 15))
    max_attempts: int = setting(4, "", "Descents before it gives up and holds", (1, 20))
    deck_side: float = setting(PAD_SIDE, "m", "Side of the flat square round the pad", (1.2, 10))
    leg_height: float = setting(0.17, "m", "From the feet up to the body frame", (0, 1))
    control_delay: float = setting(
        0.04, "s", "From an odometry stamp until the autopilot acts on its setpoint", (0, 0.2)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if math.hypot(*self.follow_offset) > self.follow_height / 2:
            raise InputError(
                "follow_offset over half of follow_height would put the pad out of view"
            )


@dataclass(frozen=True)
class StackSettings(Settings):
    detector: DetectorSettings = DetectorSettings()  # noqa: RUF009
    tracker: TrackerSettings = TrackerSettings()  # noqa: RUF009
    planner: PlannerSettings = PlannerSettings()
