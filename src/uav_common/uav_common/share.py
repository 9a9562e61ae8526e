"""Finding a package's config/ and worlds/ in a checkout, a colcon install or a wheel."""

from importlib import import_module
from pathlib import Path


def shared_folder(package: str, name: str) -> Path:
    code = Path(str(import_module(package).__file__)).resolve().parent
    places = [code.parent / name, *(parent / "share" / package / name for parent in code.parents)]
    for place in places:
        if place.is_dir():
            return place
    raise FileNotFoundError(f"share/{package}/{name} is missing; reinstall {package}")
