"""Score `crackdet predict`, at its defaults, on every data set in a folder.

Each data set holds images/ and masks/. The scorer takes a data set and a folder of labels, and
prints JSON with precision, recall, f1 and moe_rad.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path)
    parser.add_argument("scorer", type=Path)
    parser.add_argument("--model", default="cracks")
    arguments = parser.parse_args()
    print("| Data set | Photos | Precision | Recall | F1 | Angle error |\n" + "|---" * 6 + "|")
    for dataset in sorted(path.parent for path in arguments.datasets.glob("*/masks")):
        with tempfile.TemporaryDirectory() as out:
            predict = ["crackdet", "predict", dataset / "images", "--model", arguments.model]
            subprocess.run([*predict, "--out", out], check=True, stdout=subprocess.DEVNULL)
            scoring = [sys.executable, arguments.scorer, dataset, Path(out) / "labels"]
            score = json.loads(subprocess.check_output(scoring))
        shares = " | ".join(f"{score[key]:.2f}" for key in ("precision", "recall", "f1"))
        print(f"| {dataset.name} | {score['images']} | {shares} | {score['moe_rad']:.3f} rad |")


if __name__ == "__main__":
    main()
