"""Usage: conda.py ENVIRONMENT_YML PREFIX REQUIREMENTS_TXT

Installs the file's conda packages into PREFIX and lists its pip packages in REQUIREMENTS_TXT.
"""

import asyncio
import os
import sys
from datetime import datetime, timezone
from pathlib import Path

import rattler
import yaml

# Ignoring later uploads pins the packages that the listed ones depend on.
NEWEST_UPLOAD = datetime(2027, 1, 2, tzinfo=timezone.utc)


async def install(environment, prefix, requirements):
    entries = environment["dependencies"]
    records = await rattler.solve(
        environment["channels"],
        [entry for entry in entries if isinstance(entry, str)],
        virtual_packages=rattler.VirtualPackage.detect(),
        exclude_newer=NEWEST_UPLOAD,
        timestamp_policy="allow-missing",
    )
    print(f"installing {len(records)} packages", flush=True)
    await rattler.install(records, prefix, show_progress=True)
    [wheels] = [entry["pip"] for entry in entries if isinstance(entry, dict)]
    requirements.write_text("\n".join(wheels) + "\n")


if __name__ == "__main__":
    source, prefix, requirements = map(Path, sys.argv[1:])
    status = 0
    try:
        asyncio.run(install(yaml.safe_load(source.read_text()), prefix, requirements))
    except KeyboardInterrupt:
        status = 130
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
        status = 1
    os._exit(status)  # rattler's threads can crash Python's own shutdown.
