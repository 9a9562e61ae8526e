"""The `uav-landing` command."""

import argparse
from pathlib import Path

from uav_common.errors import exit_code_of
from uav_common.pad import PAD_SIDE
from uav_landing.pad_print import PAPERS, write_pad


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("uav-landing", description="Prepare for a landing.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    command = commands.add_parser("pad", help="write the default pad at true scale, to print")
    command.add_argument(
        "--out", type=Path, default=Path("pad.pdf"), help="a PDF, SVG or PNG; default: pad.pdf"
    )
    command.add_argument(
        "--side", type=float, default=PAD_SIDE, metavar="M", help=f"default: {PAD_SIDE} metres"
    )
    command.add_argument(
        "--paper", type=str.lower, choices=PAPERS, help="spread it over sheets of this size"
    )
    command.set_defaults(run=_pad)
    arguments = parser.parse_args(argv)
    return exit_code_of(lambda: arguments.run(arguments))


def _pad(arguments: argparse.Namespace) -> int:
    side, pages = arguments.side, write_pad(arguments.out, arguments.side, arguments.paper)
    print(f"wrote a {side:g} m pad on {pages} page{'s' * (pages > 1)} to {arguments.out}")
    print("Print it at 100% on matt stock, since gloss mirrors the sky.")
    if side != PAD_SIDE:
        print(f"Set the tracker's pad_side to {side:g}.")
    return 0
