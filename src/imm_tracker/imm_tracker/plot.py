"""A picture of a tracked series: its path, its speed and which model held."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from imm_tracker.series import Series

_MAX_POINTS = 20_000


def write_plot(
    path: Path, times: np.ndarray, positions: np.ndarray, series: Series, names: Sequence[str]
) -> None:
    figure = Figure((12, 6), layout="constrained")
    axes = figure.subplot_mosaic([["path", "speed"], ["path", "modes"]])
    rows = np.argsort(times, kind="stable")[:: 1 + len(times) // _MAX_POINTS]
    states = series.states[rows]
    axes["path"].plot(*positions[rows, :2].T, ".", color="0.75", markersize=3, label="measured")
    axes["path"].plot(*states[:, :2].T, linewidth=1, label="tracked")
    axes["path"].plot(*positions[~series.fused, :2].T, "rx", markersize=4, label="not used")
    axes["path"].set(xlabel="x (m)", ylabel="y (m)")
    axes["path"].set_aspect("equal", "datalim")
    axes["path"].legend(loc="upper right")
    axes["speed"].plot(times[rows], np.linalg.norm(states[:, 3:6], axis=1), linewidth=1)
    axes["speed"].set(ylabel="speed (m/s)")
    labels = [name.replace("_", " ") for name in names]
    axes["modes"].stackplot(times[rows], series.probabilities[rows].T, labels=labels)
    axes["modes"].set(xlabel="t (s)", ylabel="probability", ylim=(0, 1))
    axes["modes"].sharex(axes["speed"])
    axes["modes"].legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncol=3, frameon=False)
    figure.savefig(path)
