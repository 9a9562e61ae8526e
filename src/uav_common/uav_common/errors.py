"""The one error that users are meant to read, and how command lines report it."""

import sys
from collections.abc import Callable
from pathlib import Path


class InputError(ValueError):
    """Something the user gave is unusable. The message names the cause and, if it can, the fix."""


def exit_code_of(command: Callable[[], int]) -> int:
    """Run a command line, turning expected failures into one line without a traceback."""
    try:
        return command()
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130


def claim_output_folder(folder: Path) -> None:
    """Create the folder, refusing one that already holds results."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder; choose another --out")
    folder.mkdir(parents=True, exist_ok=True)
