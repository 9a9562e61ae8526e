"""Fly `uav-sim fly` on a run of seeds, and print one row of outcomes and errors for each case."""

import argparse
import json
import shlex
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

FIRST_SEED = 1000  # The planner was tuned on seeds under 100.
COLUMNS = ("Flight", "Outcomes", "Median error", "Worst error", "Fastest contact", "Median time")


def fly(case, seed):
    with tempfile.TemporaryDirectory() as out:
        command = ["uav-sim", "fly", *shlex.split(case), "--seed", str(seed), "--out", out]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        result = Path(out) / "result.json"
        if not result.exists():
            raise SystemExit(f"{shlex.join(command)} failed:\n{run.stderr}")
        return json.loads(result.read_text())


def row(case, results):
    outcomes = Counter(result["outcome"] for result in results)
    cells = [f"`{case}`", ", ".join(f"{count} {name}" for name, count in outcomes.most_common())]
    if landed := [result for result in results if result["outcome"] == "landed"]:
        keys = ("touchdown_error_m", "contact_speed_mps", "time_to_land_s")
        errors, speeds, times = np.array([[result[key] for key in keys] for result in landed]).T
        cells += [f"{100 * np.median(errors):.0f} cm", f"{100 * errors.max():.0f} cm"]
        cells += [f"{speeds.max():.2f} m/s", f"{np.median(times):.1f} s"]
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", help="arguments of `uav-sim fly`, in quotes")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    print(f"| {' | '.join(COLUMNS)} |\n" + "|---" * len(COLUMNS) + "|")
    seeds = range(FIRST_SEED, FIRST_SEED + arguments.trials)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for case in arguments.cases:
            print(row(case, list(pool.map(partial(fly, case), seeds))), flush=True)


if __name__ == "__main__":
    main()
