"""What a flight is asked to do, and under which conditions."""

from dataclasses import dataclass
from pathlib import Path

from uav_common.settings import Settings, setting, unknown_name
from uav_common.share import shared_folder

MAX_VEHICLE_SPEED = 40.0


@dataclass(frozen=True)
class Scenario(Settings):
    route: str = setting(
        "straight", "", "How the vehicle drives", choices=("straight", "figure_eight", "erratic")
    )
    speed: float = setting(4.2, "m/s", "The vehicle's speed", (0, MAX_VEHICLE_SPEED))
    start: str = setting(
        "air", "", "4 m over the deck, or parked on it until take-off", choices=("air", "deck")
    )
    follow_time: float = setting(0.0, "s", "From the first order until the one to land", (0, 300))
    land: bool = setting(True, "", "If false, the flight is complete after `follow_time`")
    time_limit: float = setting(30.0, "s", "From the order to land until a timeout", (1, 300))
    wind_speed: float = setting(4.0, "m/s", "Mean wind, from a seeded direction", (0, 30))
    gust_speed: float = setting(1.5, "m/s", "Gusts' standard deviation on each axis", (0, 10))


def load_scenario(name: str) -> Scenario:
    """Load a shipped scenario by name, or any YAML file."""
    shipped = {
        path.stem: path for path in shared_folder("uav_landing", "config").glob("scenarios/*")
    }
    if name not in shipped and not Path(name).is_file():
        raise unknown_name("scenario", name, sorted(shipped))
    return Scenario().updated_from(shipped.get(name, Path(name)))
