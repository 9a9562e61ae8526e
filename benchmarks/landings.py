"""The landing campaigns behind docs/landing.md. Each part resumes, so it can be run in pieces."""

import argparse
import json
from dataclasses import replace
from pathlib import Path

from precision_landing import DEFAULT_DENSITY, Flier
from tables import outcomes_of, print_header, print_row

from uav_sim import composition
from uav_sim.campaign import default_jobs, fly_in_process, run_campaign
from uav_sim.trial import Trial

FIRST_SEED = 7000  # The planner was tuned on lower ones.
DENSITIES = (DEFAULT_DENSITY, 0.3, 3.0, 30.0)
TUNED_WAIT = 0.2
ENVELOPE = (
    *({"route": "straight", "speed": speed} for speed in (16, 18)),
    *({"route": "figure_eight", "speed": speed} for speed in (10, 12)),
    *({"wind_speed": wind, "gust_speed": 0.375 * wind} for wind in (8, 12, 16)),
    *({"camera_delay": delay} for delay in (0.05, 0.08, 0.1, 0.3)),
    *({"pad_side": side} for side in (0.75, 0.5, 0.3)),
)


class Campaigns:
    def __init__(self, out, jobs, drive="", trials=0):
        self.out, self.jobs, self.drive, self.trials = out, jobs, drive, trials

    def fly(self, folder, count, flier=fly_in_process, first=FIRST_SEED, **options):
        trial = Trial(out=str(self.out / folder), sensors="geometric").updated(options)
        trial, settings = composition.prepare(trial, "")
        trials = [replace(trial, seed=seed) for seed in range(first, first + count)]
        return run_campaign(trials, settings, Path(trial.out), self.jobs, flier)

    def four_routes(self, count, sensors):
        print_landing_header(f"Route, {sensors}")
        for label, options in {
            "`straight`, 14 m/s": {"name": "straight", "speed": 14},
            "`figure_eight`, 8 m/s": {"name": "figure_eight", "speed": 8},
            "`erratic`, 8 m/s": {"name": "erratic", "speed": 8},
            "Real drive": {"name": "straight", "route": self.drive, "route_start": (12, 65)},
        }.items():
            folder = f"{sensors}-{options['name']}-{options.get('speed', 'drive')}"
            print_landings(label, self.fly(folder, count, sensors=sensors, **options))

    def standard(self):
        self.four_routes(self.trials, "geometric")

    def rendered(self):
        self.four_routes(5, "rendered")

    def passing(self):
        print_landing_header("Scenario")
        print_landings("`passing`, 4.2 m/s", self.fly("passing", 20, name="passing"))
        print_landings("`meet`, 4.2 m/s", self.fly("meet", 6, name="meet"))

    def baseline(self):
        """The baseline's filter is tuned on seeds of its own, and then spared its 2 s of waiting.

        A turning vehicle can leave the view in that wait, which would say little about its landing.
        """

        def eight(name, count, speed, *rest):
            return self.fly(f"{name}-{speed:g}", count, *rest, name="figure_eight", speed=speed)

        def merit(density):
            name, flier = f"tuning-{density:g}", Flier(density, TUNED_WAIT)
            runs = [eight(name, 4, speed, flier, 0) for speed in (2, 3, 4.2)]
            errors = [run["touchdown_error_m"]["median"] or 1 for run in runs]
            return sum(run["outcomes"]["landed"] for run in runs), -sum(errors)

        best = max(DENSITIES, key=merit)
        print_landing_header("Figure eight")
        print_landings("Baseline as shipped, 2 m/s", eight("default", 20, 2, Flier()))
        print_landings("Baseline as shipped, 4.2 m/s", eight("default", 10, 4.2, Flier()))
        for speed in (2, 3, 4.2):
            summary = eight(f"baseline-{best:g}", 20, speed, Flier(best, TUNED_WAIT))
            print_landings(f"Baseline at density {best:g}, {speed} m/s", summary)
        for speed in (4.2, 9):
            print_landings(f"This stack, {speed} m/s", eight("geometric-figure_eight", 20, speed))

    def envelope(self):
        print_landing_header("Change from `erratic` at 8 m/s")
        for changes in ENVELOPE:
            name = "-".join(f"{key}-{value}" for key, value in changes.items())
            scenario = self.out / f"{name}.yaml"
            scenario.write_text(json.dumps({"route": "erratic", "speed": 8} | changes))
            label = ", ".join(f"{key} {value}" for key, value in changes.items())
            print_landings(label, self.fly(name, 6, name=str(scenario)))


def print_landing_header(first):
    errors = "Error (cm): median, 95%, worst"
    print_header(first, "Outcomes", errors, "Fastest contact (m/s)", "From first sight (s)")


def print_landings(label, summary):
    figures = "", "", ""
    if summary["outcomes"]["landed"]:
        errors = ", ".join(f"{100 * error:.1f}" for error in summary["touchdown_error_m"].values())
        seconds = summary["sight_to_land_s"]["median"]
        figures = errors, f"{summary['contact_speed_mps']['max']:.2f}", f"{seconds:.1f}"
    print_row(label, outcomes_of(summary), *figures)


if __name__ == "__main__":
    parts = ("standard", "rendered", "passing", "baseline", "envelope")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drive", help="a real drive's CSV, which keeps moving from 12 to 95 s")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--trials", type=int, default=100, help="of each standard route")
    parser.add_argument("--jobs", type=int, default=default_jobs())
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    campaigns = Campaigns(arguments.out, arguments.jobs, arguments.drive, arguments.trials)
    for part in arguments.parts:
        getattr(campaigns, part)()
