"""A survey as JSON, CSV and GeoJSON."""

import csv
import io
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from crackdet_ros.survey.cracks import Crack
from crackdet_ros.survey.shots import write_whole
from uav_common.errors import InputError
from uav_common.geodesy import longitudes_and_latitudes

SURVEY_VERSION = 1
SURVEY_FILE = "survey.json"
_COLUMNS = ["id", "branch_of", "length_m", "median_width_mm", "max_width_mm", "sigma_width_mm"]
_COLUMNS += ["width_class", "orientation_deg", "confidence", "mm_per_px"]
_PLACED_COLUMNS = ["sightings", "surface", "x_m", "y_m", "z_m", "photo"]


def write_survey(path: Path, facts: dict[str, Any], cracks: list[Crack]) -> None:
    """Write the JSON, a table without the centre lines, and GeoJSON if `facts` has an origin."""
    entries = [_entry(crack) for crack in cracks]
    _write_json(path, {"version": SURVEY_VERSION, **facts, "cracks": entries})
    rows, table = list(map(_row, entries)), io.StringIO()
    columns = _COLUMNS + _PLACED_COLUMNS * ("surfaces" in facts)
    writer = csv.DictWriter(table, columns, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)
    write_whole(path.with_suffix(".csv"), table.getvalue().encode())
    if origin := facts.get("origin"):
        features = [
            {
                "type": "Feature",
                "id": crack.id,
                "properties": {column: row.get(column) for column in columns},
                "geometry": {
                    "type": "LineString",
                    "coordinates": longitudes_and_latitudes(origin, crack.points_m).round(9),
                },
            }
            for crack, row in zip(cracks, rows, strict=True)
        ]
        collection = {"type": "FeatureCollection", "version": SURVEY_VERSION, "features": features}
        _write_json(path.with_suffix(".geojson"), collection)


def read_survey(folder: Path) -> dict[str, Any]:
    path = folder / SURVEY_FILE
    try:
        survey = json.loads(path.read_bytes())
        if survey["version"] > SURVEY_VERSION:
            raise InputError("it is from a later release")
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a usable survey: {error}") from None
    return survey


def _entry(crack: Crack) -> dict[str, Any]:
    decimals = 4 - int(np.floor(np.log10(crack.mm_per_px)))  # To a tenth of a pixel.
    return asdict(replace(crack, points_m=crack.points_m.round(decimals)))


def _row(entry: dict[str, Any]) -> dict[str, Any]:
    widths = {f"{key}_width_mm": mm for key, mm in (entry["width_mm"] or {}).items()}
    middle = entry["points_m"][len(entry["points_m"]) // 2].tolist()
    place = dict(zip(("x_m", "y_m", "z_m"), middle, strict=False))
    return entry | widths | place | {"photo": entry["photo"] and entry["photo"]["file"]}


def _write_json(path: Path, document: dict[str, Any]) -> None:
    write_whole(path, (json.dumps(document, default=np.ndarray.tolist) + "\n").encode())
