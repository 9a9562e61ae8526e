"""The flights through MAVLink behind docs/aircraft.md. They resume."""

import argparse
from pathlib import Path

from landings import Campaigns, print_landing_header, print_landings

from uav_sim.campaign import default_jobs
from uav_sim.trial import AUTOPILOTS

FIRST_SEED = 9000  # The link was tuned on lower ones.

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--scenarios", nargs="+", default=["ride"])
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=default_jobs())
    arguments = parser.parse_args()
    campaigns = Campaigns(arguments.out, arguments.jobs)
    print_landing_header("Scenario, autopilot")
    for name in arguments.scenarios:
        for autopilot in AUTOPILOTS:
            options = {"first": FIRST_SEED, "name": name, "autopilot": autopilot}
            summary = campaigns.fly(f"{name}-{autopilot}", arguments.trials, **options)
            print_landings(f"`{name}`, `{autopilot}`", summary)
