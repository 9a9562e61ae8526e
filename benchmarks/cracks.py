"""Score `crackdet predict`, at its defaults, on every data set in a folder.

Each data set holds images/ and masks/. The scorer is a script that takes a data set and a folder
of labels, and prints the columns below as JSON.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from tables import print_header, print_row

COLUMNS = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "moe_rad": "Angle error (rad)",
    "drawn_per_found": "Drawn per found",
}


def score(model, datasets, scorer, options=()):
    """Return each data set's figures, and their mean."""
    rows = {}
    for dataset in sorted(path.parent for path in datasets.glob("*/masks")):
        with tempfile.TemporaryDirectory() as out:
            predict = ["crackdet", "predict", dataset / "images", "--model", model, "--out", out]
            subprocess.run([*predict, *options], check=True, stdout=subprocess.DEVNULL)
            scoring = [sys.executable, scorer, dataset, Path(out) / "labels"]
            figures = json.loads(subprocess.check_output(scoring))
        rows[dataset.name] = [figures[key] for key in COLUMNS]
    return rows | {"Mean": np.mean(list(rows.values()), axis=0)}


def print_scores(name, figures):
    print_row(name, *(f"{value:.3f}" for value in figures))


def argument_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("datasets", type=Path)
    parser.add_argument("scorer", type=Path)
    return parser


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("--model", default="cracks")
    arguments = parser.parse_args()
    print_header("Data set", *COLUMNS.values())
    for name, figures in score(arguments.model, arguments.datasets, arguments.scorer).items():
        print_scores(name, figures)
