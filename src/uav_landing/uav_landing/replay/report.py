"""A replay's summary, in words and as a page."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from uav_landing.flight_log import PLAN_CELL
from uav_landing.replay.log import ReplayLog
from uav_landing.report import AIRCRAFT, VEHICLE, write_page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COMPARED = ("recorded", "replayed", "paired", "other_count", "median", "p95", "max", "unit")


def describe(summary: dict[str, Any]) -> list[str]:
    counts = ", ".join(f"{n} {name.replace('_', ' ')}" for name, n in summary["counts"].items())
    lines = [f"Replayed {summary['duration_s']:.1f} s: {counts or 'nothing could be run'}"]
    lines += [f"Left out the {part}: {why}" for part, why in summary["left_out"].items()]
    lines += [f"Note: {note}" for note in summary["notes"]]
    lines += [f"{n}x {problem}" for problem, n in list(summary["problems"].items())[:8]]
    for name, row in (summary["comparison"] or {}).items():
        if row["max"] is not None:
            gaps = "median {median:.2g}, at most {max:.2g} {unit}".format(**row)
            lines.append(f"Against {row['paired']} of {row['recorded']} recorded {name}: {gaps}")
    return lines


def write_replay_report(
    path: Path, summary: dict[str, Any], log: ReplayLog, survey: Path | None
) -> None:
    compared = [
        [name, *(f"{v:.2g}" if isinstance(v := row[key], float) else v for key in _COMPARED)]
        for name, row in (summary["comparison"] or {}).items()
    ]
    headings = "Recorded", "Replayed", "Paired", "Counts differ", "Median", "95%", "Most", "Unit"
    write_page(
        path,
        log.phases,
        log.pictures.items,
        survey,
        [("The aircraft's and the target's paths", _plot(log))] if log.aircraft.items else [],
        heading="Replay",
        subject=Path(summary["bag"]).name,
        lead=f"{summary['duration_s']:.1f} s of {summary['bag']}. The plan flew nothing.",
        caption="The camera with its detections, or else its depth.",
        figures=[(name.replace("_", " ").capitalize(), n) for name, n in summary["counts"].items()],
        tables=[
            ("Left out", ("Part", "Why"), list(summary["left_out"].items())),
            ("Notes", (), [[note] for note in summary["notes"]]),
            ("Problems", ("Times", "What"), [(n, p) for p, n in summary["problems"].items()]),
            ("Against the recording", ("Topic", *headings), compared),
            ("Inputs", ("The stack's topic", "The bag's"), list(summary["inputs"].items())),
        ],
    )


def _plot(log: ReplayLog) -> "Figure":
    from matplotlib.figure import Figure

    figure = Figure((11, 5.2), layout="constrained")
    above, heights = figure.subplots(1, 2)
    if cells := list(log.obstacles.undersides):
        above.scatter(
            *PLAN_CELL * np.transpose(cells), s=2, color="#999", rasterized=True, label="map"
        )
    for sample, colour, name in (
        (log.target, VEHICLE, "target"),
        (log.aircraft, AIRCRAFT, "aircraft"),
    ):
        time, x, y, z = np.reshape(sample.items, (-1, 4)).T
        dots = {"color": colour, "markersize": 2, "rasterized": True}
        above.plot(x, y, ".", label=name, **dots)
        heights.plot(time, z, ".", **dots)
    above.set(xlabel="x (m)", ylabel="y (m)", title="From above")
    above.set_aspect("equal", "datalim")
    above.legend(markerscale=4)
    heights.set(xlabel="time (s)", ylabel="z (m)", title="Height")
    return figure
