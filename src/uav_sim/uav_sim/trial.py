"""One flight's options, as the command line and the launch file both give them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from uav_common.errors import InputError
from uav_common.settings import Settings, setting
from uav_sim.routes import Route, recorded_route
from uav_sim.scenario import MAX_VEHICLE_SPEED, Scenario, load_scenario

SENSORS = ("rendered", "geometric")
SCENARIO_SPEED = -1.0


@dataclass(frozen=True)
class Trial(Settings):
    name: str = setting("demo", "", "A shipped scenario's name, or a YAML file")
    out: str = setting("", "", "A new or empty folder for the results")
    seed: int = setting(0, "", "Sets the route, wind, start and all noise", (0, 2**31))
    speed: float = setting(
        SCENARIO_SPEED, "m/s", "Replaces the scenario's speed", (SCENARIO_SPEED, MAX_VEHICLE_SPEED)
    )
    route: str = setting("", "", "A CSV of t, x and y that replaces the scenario's route")
    sensors: str = setting("rendered", "", "Cameras and the detector, or geometry", choices=SENSORS)
    gui: bool = setting(False, "", "Open Gazebo's window")
    real_time: bool = setting(False, "", "Never run faster than the wall clock")

    @cached_property
    def scenario(self) -> Scenario:
        scenario = load_scenario(self.name)
        return scenario if self.speed == SCENARIO_SPEED else scenario.updated({"speed": self.speed})

    @cached_property
    def recorded_route(self) -> Route | None:
        return recorded_route(Path(self.route)) if self.route else None

    def check(self) -> None:
        """Read its files now, so that a mistake in one is reported before anything starts."""
        if self.scenario and self.recorded_route and self.speed != SCENARIO_SPEED:
            raise InputError("a route is driven as recorded, so leave out the speed")
        if not self.out:
            raise InputError("out must name a folder for the results")
