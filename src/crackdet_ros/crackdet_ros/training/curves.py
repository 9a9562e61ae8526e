"""The loss over a run, as a table and a picture."""

import csv
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from uav_common.errors import InputError

STEPS_PER_ROW = 25


class Curves:
    def __init__(self, rows: list[dict[str, float]] | None = None) -> None:
        self.rows = rows or []
        self._pending: list[dict[str, float]] = []

    def add(self, step: int, terms: dict[str, float], is_last: bool) -> None:
        if not np.isfinite(list(terms.values())).all():
            raise InputError(f"training diverged at step {step}; lower learning_rate")
        self._pending.append(terms)
        if step % STEPS_PER_ROW == 0 or is_last:
            means = {name: float(np.mean([row[name] for row in self._pending])) for name in terms}
            self.rows.append({"step": step} | means)
            self._pending = []

    def latest(self) -> dict[str, float]:
        return {
            name: value for row in self.rows[-1:] for name, value in row.items() if name != "step"
        }

    def write(self, folder: Path) -> None:
        if not self.rows:
            return
        with (folder / "curves.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list(self.rows[0]))
            writer.writeheader()
            writer.writerows(self.rows)
        figure, names = Figure((12, 3)), list(self.latest())
        for axes, name in zip(figure.subplots(1, len(names)), names, strict=True):
            axes.plot([row["step"] for row in self.rows], [row[name] for row in self.rows])
            axes.set(title=f"{name} loss", xlabel="step")
        figure.subplots_adjust(0.05, 0.16, 0.99, 0.9, 0.25)
        figure.savefig(folder / "curves.png")
