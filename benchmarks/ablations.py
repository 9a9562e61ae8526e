"""Rerun the CrackDet paper's ablations at the onboard size, on an equal budget. It resumes."""

import subprocess
from pathlib import Path

from cracks import COLUMNS, argument_parser, print_scores, score
from tables import print_header

THRESHOLD = "0.5"  # A short run is less sure of itself than the shipped model.
VARIANTS = {
    "As shipped: C4, 4 ranges, overlap loss": "",
    "MAR loss": "--angle-loss mar",
    "KL loss": "--angle-loss kl",
    "Plain convolutions": "--rotations 1",
    "C8": "--rotations 8",
    "1 range": "--ranges 1",
    "2 ranges": "--ranges 2",
    "3 ranges": "--ranges 3",
    "5 ranges": "--ranges 5",
}

if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("--data", nargs="+", required=True, help="the training folders")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--steps", default="1000")
    arguments = parser.parse_args()
    print_header("Variant", *COLUMNS.values())
    for name, options in VARIANTS.items():
        out = arguments.out / ("-".join(options.strip("-").split()) or "shipped")
        train = ["crackdet", "train", "--recipe", "cracks", "--data", *arguments.data, "--out", out]
        budget = ["--steps", arguments.steps, *options.split()]
        subprocess.run([*train, *budget], check=True, stdout=subprocess.DEVNULL)
        scoring = arguments.datasets, arguments.scorer, ["--threshold", THRESHOLD]
        print_scores(name, score(out / "model.onnx", *scoring)["Mean"])
