"""The report's picture of what the avoider saw and planned."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree

from uav_landing.flight_log import PLAN_CELL, FlightLog

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OVERHEAD_WITHIN = 1.0


def plot_obstacles(figure: "Figure", log: FlightLog, aircraft: str, vehicle: str) -> None:
    """From above and from the side, turned so that the flight runs from left to right."""
    feet, pad, seen = log.positions.feet, log.positions.pad, log.obstacles
    turn = np.exp(-1j * np.angle(complex(*(pad[-1] - pad[0])[:2])))

    def turned(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        plan = (points[:, :2] - pad[0, :2]) @ np.array([1, 1j]) * turn
        return plan.real, plan.imag

    above, side = figure.subplots(2, sharex=True, gridspec_kw={"height_ratios": (2, 1)})
    cells = PLAN_CELL * np.array(list(seen.undersides)).reshape(-1, 2)
    undersides = np.array(list(seen.undersides.values()))
    dots = {"s": 3, "marker": "s", "linewidths": 0, "rasterized": True}
    shades = above.scatter(*turned(cells), c=undersides, cmap="gray", vmin=0, vmax=8, **dots)
    figure.colorbar(shades, ax=[above, side], label="map: height of the lowest point (m)", pad=0.01)
    near = KDTree(feet[:, :2]).query(cells)[0] < _OVERHEAD_WITHIN
    side.scatter(turned(cells[near])[0], undersides[near], color="#555", **dots)

    gap = np.full((1, 3), np.nan)  # Breaks a line.
    tracks = [np.vstack([places, gap[:, :2]]) for places in seen.tracks.values()]
    detours = np.vstack([gap, *(np.vstack([path, gap]) for path in seen.detours[::4])])
    above.plot(*turned(np.vstack([gap[:, :2], *tracks])), color="#c62828", label="moving objects")
    for points, colour, width, label in (
        (pad, vehicle, 2.5, "vehicle"),
        (detours, "#2ba84a", 0.6, "planned, each to a stop"),
        (feet, aircraft, 1.0, "flown"),
    ):
        along, left = turned(points)
        above.plot(along, left, color=colour, linewidth=width, label=label)
        side.plot(along, points[:, 2], color=colour, linewidth=width)
    above.set(ylabel="left (m)", title="Obstacles, as the aircraft mapped them")
    above.set_aspect("equal", "datalim")
    side.set(xlabel="along (m)", ylabel="height (m)", ylim=(0, 8))
    above.legend(loc="upper left", ncol=4, fontsize="small")
