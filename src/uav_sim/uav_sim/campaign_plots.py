"""A campaign's pictures: where it touched down, and how often it landed at each speed."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from uav_common.pad import PAD_SIDE, draw_pad
from uav_sim.fly import Result
from uav_sim.success import wilson_interval

_LANDED, _FAILED = "#1f62c4", "#c62828"


def write_plots(out: Path, results: list[Result]) -> None:
    for name, draw in (("touchdowns", _touchdowns), ("success", _success)):
        figure = Figure((5.5, 5), layout="constrained")
        draw(figure, results)
        figure.savefig(out / f"{name}.png", dpi=130)


def _touchdowns(figure: Figure, results: list[Result]) -> None:
    axes, half = figure.subplots(), 100 * PAD_SIDE / 2
    axes.imshow(draw_pad(400), "gray", vmin=-5, extent=(-half, half, -half, half))
    touched = [result for result in results if result["touchdown_ahead_m"] is not None]
    for landed, style, colour, label in (
        (True, ".", _LANDED, "landed"),
        (False, "x", _FAILED, "other"),
    ):
        group = [result for result in touched if (result["outcome"] == "landed") == landed]
        right = [-100 * result["touchdown_left_m"] for result in group]
        ahead = [100 * result["touchdown_ahead_m"] for result in group]
        axes.plot(right, ahead, style, color=colour, label=f"{label} ({len(group)})")
    axes.set(xlabel="right of the centre (cm)", ylabel="ahead of the centre (cm)")
    axes.set_title(f"First contact in {len(results)} simulated flights")
    axes.legend(loc="upper right")


def _success(figure: Figure, results: list[Result]) -> None:
    groups = defaultdict(list)
    for result in results:
        # A recorded route has no one speed, so its flights are grouped by the deck's at the end.
        speed = result["speed"] if result["speed"] is not None else round(result["final_speed_mps"])
        groups[speed].append(result["outcome"] in ("landed", "completed"))
    speeds = sorted(groups)
    shares = np.array([np.mean(groups[speed]) for speed in speeds])
    ends = np.array([wilson_interval(sum(groups[s]), len(groups[s])) for s in speeds]).T
    axes = figure.subplots()
    axes.errorbar(
        speeds, 100 * shares, 100 * np.abs(ends - shares), fmt="o-", color=_LANDED, capsize=4
    )
    axes.set(
        xlabel="vehicle speed (m/s)",
        ylabel="success (%)",
        ylim=(-3, 103),
        xlim=(-0.5, 1 + 1.1 * speeds[-1]),
    )
    axes.set_title("Success, with its 95% interval")
    axes.grid(alpha=0.3)
