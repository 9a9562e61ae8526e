"""What a flight is asked to do, and under which conditions."""

from dataclasses import dataclass
from pathlib import Path

from uav_common.pad import PAD_SIDE
from uav_common.settings import Settings, setting, unknown_name
from uav_common.share import shared_folder

MAX_VEHICLE_SPEED = 40.0


@dataclass(frozen=True)
class Scenario(Settings):
    route: str = setting(
        "straight",
        "",
        "`straight`, `figure_eight`, `erratic`, or `manual` through `cmd_vel`",
        choices=("straight", "figure_eight", "erratic", "manual"),
    )
    speed: float = setting(4.2, "m/s", "The vehicle's speed", (0, MAX_VEHICLE_SPEED))
    start: str = setting(
        "air",
        "",
        "`air` 4 m over the deck, parked on the `deck`, in a `hover` at 8 m, or on the `ground`",
        choices=("air", "deck", "hover", "ground"),
    )
    start_distance: float = setting(
        0.0, "m", "For `hover` and `ground`: further to the side of the route", (0, 300)
    )
    vehicle: str = setting(
        "flatbed", "", "`flatbed`, or a `truck` with a cab and rails", choices=("flatbed", "truck")
    )
    pad_side: float = setting(PAD_SIDE, "m", "Of the pad on the 1.5 m deck", (0.1, PAD_SIDE))
    vehicle_reports: bool = setting(False, "", "Whether the vehicle sends its position")
    camera_delay: float = setting(0.0, "s", "On top of the standard 40 to 80 ms", (0, 1))
    battery_life: float = setting(0.0, "s", "From full to empty; 0 never drains", (0, 3600))
    follow_time: float = setting(0.0, "s", "From the first order until the one to land", (0, 300))
    land: bool = setting(True, "", "If false, the flight is complete after `follow_time`")
    time_limit: float = setting(30.0, "s", "From the order to land until a timeout", (1, 300))
    wind_speed: float = setting(4.0, "m/s", "Mean wind, from a seeded direction", (0, 30))
    gust_speed: float = setting(1.5, "m/s", "Gusts' standard deviation on each axis", (0, 10))

    @property
    def starts_flying(self) -> bool:
        return self.start in ("air", "hover")


def load_scenario(name: str) -> Scenario:
    """Load a shipped scenario by name, or any YAML file."""
    shipped = {
        path.stem: path for path in shared_folder("uav_landing", "config").glob("scenarios/*")
    }
    if name not in shipped and not Path(name).is_file():
        raise unknown_name("scenario", name, sorted(shipped))
    return Scenario().updated_from(shipped.get(name, Path(name)))
