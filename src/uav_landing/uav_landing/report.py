"""A flight's report: one HTML file that needs no network."""

import io
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np

from crackdet_ros.survey.page import data_url, survey_section
from crackdet_ros.survey.shots import load_shot, shot_files
from uav_landing.flight_log import FlightLog
from uav_landing.obstacles.plot import plot_obstacles

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AIRCRAFT, VEHICLE = "#1f62c4", "#e08214"
_FIGURES = (
    ("touchdown_error_m", "Touchdown error", 100, "{:.1f} cm"),
    ("deck_speed_mps", "Deck speed", 1, "{:.1f} m/s"),
    ("contact_speed_mps", "Contact speed", 1, "{:.2f} m/s"),
    ("time_to_land_s", "Time to land", 1, "{:.1f} s"),
    ("min_clearance_m", "Least clearance", 1, "{:.2f} m"),
    ("target_in_view", "Target in view", 100, "{:.0f}%"),
    ("crack_length_found", "True crack length found", 100, "{:.0f}%"),
    ("crack_length_false", "Reported length false", 100, "{:.1f}%"),
    ("crack_width_error_mm", "Median width error", 1, "{:.2f} mm"),
    ("real_time_factor", "Real-time factor", 1, "{:.2f}"),
)


def write_report(path: Path, result: dict[str, Any], log: FlightLog, survey: Path | None) -> None:
    """`survey` is the folder of one, if the flight made any."""
    from matplotlib.figure import Figure  # Half a second that only the end of a flight needs.

    paths, errors = (Figure((width, 5.4), layout="constrained") for width in (4.6, 6.4))
    _plot_paths(paths, log)
    _plot_errors(errors, log)
    plots = [
        ("The paths of the aircraft and the vehicle", paths),
        ("Height, distance from the pad's centre and the tracker's error over time", errors),
    ]
    if log.obstacles.detours:
        plot_obstacles(obstacles := Figure((11, 5.5), layout="constrained"), log, AIRCRAFT, VEHICLE)
        plots.insert(0, ("The obstacle map, the moving objects and the planned paths", obstacles))
    for shot in shot_files(survey) if survey and log.pictures else ():
        log.draw_cracks(load_shot(shot))
    lead = "Simulated in Gazebo. Scenario {scenario}, route {route}, seed {seed}, {sensors} sensors"
    lead += ", through a model of {autopilot}." if result["autopilot"] else "."
    lead += " Last setback: {reason}." * bool(result["reason"])
    lead += " Geometric sensors render nothing, so there is no animation." * (not log.pictures)
    caption = (
        "Left: from outside. Right: the aircraft's camera with its detections, nose to the right."
    )
    surveying = " During the survey: the inspection camera with its cracks, several times as fast."
    write_page(
        path,
        log.phases,
        sorted(log.pictures.items()),
        survey,
        plots,
        heading=result["outcome"],
        subject=result["scenario"],
        lead=lead.format(**result),
        caption=caption + surveying * bool(survey),
        figures=[
            (title, form.format(scale * result[key]))
            for key, title, scale, form in _FIGURES
            if result.get(key) is not None
        ],
    )


def write_page(
    path: Path,
    phases: list[tuple[float, str, str]],
    pictures: list[tuple[float, bytes]],
    survey: Path | None,
    plots: list[tuple[str, "Figure"]],
    **texts: object,
) -> None:
    """`texts` are the template's other variables."""
    source = files("uav_landing").joinpath("report.html.jinja").read_text("utf-8")
    page = jinja2.Template(source, autoescape=True).render(
        phases=phases,
        pictures=[(time, data_url("image/jpeg", jpeg)) for time, jpeg in pictures],
        survey=survey and survey_section(survey),
        plots=[(text, figure.get_figwidth() / 11, _svg_url(figure)) for text, figure in plots],
        **texts,
    )
    path.write_text(page, "utf-8")


def _plot_paths(figure: "Figure", log: FlightLog) -> None:
    axes = figure.subplots()
    pad, feet = log.positions.pad, log.positions.feet
    axes.plot(*log.road.T, color="#e2e4e8", linewidth=9, label="route")
    axes.plot(pad[:, 0], pad[:, 1], color=VEHICLE, linewidth=5, alpha=0.6, label="vehicle")
    axes.plot(feet[:, 0], feet[:, 1], color=AIRCRAFT, linewidth=1.2, label="aircraft")
    axes.plot(*feet[0, :2], "o", color=AIRCRAFT, label="start")
    for time in [time for time, phase, _ in log.phases if phase == "disarm"][:1]:
        axes.plot(*feet[np.searchsorted(log.positions.times, time), :2], "kX", label="touchdown")
    axes.set(xlabel="east (m)", ylabel="north (m)", title="Paths from above")
    axes.set_aspect("equal", "datalim")
    axes.legend()


def _plot_errors(figure: "Figure", log: FlightLog) -> None:
    height, offset, tracking = figure.subplots(3, sharex=True)
    apart = log.positions.feet - log.positions.pad
    height.plot(log.positions.times, apart[:, 2], color=AIRCRAFT)
    height.set(ylabel="height over\nthe deck (m)", title="Errors over time")
    offset.plot(log.positions.times, 100 * np.hypot(apart[:, 0], apart[:, 1]), color=AIRCRAFT)
    offset.set(ylabel="off the pad's\ncentre (cm)")
    if log.sightings:
        times = list(log.sightings)
        truth = log.positions.pad_in_odom[np.searchsorted(log.positions.times, times)]
        misses = np.linalg.norm(list(log.sightings.values()) - truth, axis=1)
        tracking.plot(times, 100 * misses, ".", color=VEHICLE, markersize=3)
    tracking.set(ylabel="tracker's\nerror (cm)", xlabel="time (s)")
    for axes in (height, offset, tracking):
        axes.set_ylim(bottom=min(0, axes.get_ylim()[0]))
        axes.grid(axis="y", alpha=0.3)
        for time, _, _ in log.phases:
            axes.axvline(time, color="grey", linewidth=0.6, linestyle=":")


def _svg_url(figure: "Figure") -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=200)
    return data_url("image/svg+xml", svg.getvalue())
