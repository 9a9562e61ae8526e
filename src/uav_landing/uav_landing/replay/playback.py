"""What `replay.launch.py` starts for a bag."""

from contextlib import closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from uav_common.bags.reader import BagReader
from uav_common.settings import Settings, setting
from uav_landing import composition
from uav_landing.composition import NodeSpec
from uav_landing.phases import Order
from uav_landing.replay.inputs import Inputs, time_range
from uav_landing.replay.scope import scope_of

_PARTS = (
    *(composition.DETECTOR, composition.TRACKER, composition.PLANNER),
    *(composition.AVOIDER, composition.SURVEYOR),
)
STANDING_ORDERS = (Order.FOLLOW.value, Order.LAND.value)


@dataclass(frozen=True)
class PlayerSettings(Settings):
    bag: str = setting("", "", "What to play")
    rate: float = setting(1.0, "", "The most, as a multiple of real time", (0.01, 1000))
    start: float = setting(0.0, "s", "Into the bag. Setting it while it plays seeks", (0, 1e7))
    end: float = setting(0.0, "s", "Into the bag; 0 is its end", (0, 1e7))
    loop: bool = setting(False, "", "Go back to `start` at the end")
    paused: bool = setting(False, "", "While true, the clock stands still")
    order: str = setting("", "", "In place of the recorded ones", choices=("", *STANDING_ORDERS))
    colour: str = setting("", "", "The bag's topic, if there is a choice")
    depth: str = setting("", "", "Likewise")
    camera_info: str = setting("", "", "Likewise")
    odometry: str = setting("", "", "Likewise")
    nodes: str = setting("", "", "The names of those that it waits for")

    @property
    def given(self) -> dict[str, str]:
        roles = ("colour", "depth", "camera_info", "odometry")
        return {role.replace("_", "-"): getattr(self, role) for role in roles}


def prepare(
    player: PlayerSettings, changes: Path | None, out: Path, compression: str | None
) -> tuple[list[NodeSpec], Path]:
    """Return the nodes and their parameter file. With a `compression`, one of them records."""
    with closing(BagReader(Path(player.bag))) as bag:
        time_range(bag, player.start, player.end or None)
        inputs = Inputs(bag, player.given)
        settings = inputs.settings(changes, out)
        scope = scope_of(inputs, settings)
    for part, why in scope.left_out.items():
        print(f"Left out the {part}: {why}")
    specs = [spec for spec in _PARTS if scope.runs(spec.name)] + [composition.RECORDER] * bool(
        compression
    )
    sections = asdict(settings)
    sections["recorder"] = {
        "folder": str(out.absolute() / "bag"),
        "compression": compression or "zstd",
    }
    sections = {name: values | composition.LOCKSTEP for name, values in sections.items()}
    player = replace(player, nodes=" ".join(spec.name for spec in specs))
    sections["player"] = asdict(player) | {"reliable_sensors": True}
    return [*specs, composition.PLAYER], composition.write_parameters(out, sections)
