"""A saved survey as HTML that needs no other file."""

from base64 import b64encode
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np
from markupsafe import Markup

from crackdet_ros.sources import read_image
from crackdet_ros.survey.cracks import BELOW_RESOLUTION
from crackdet_ros.survey.files import read_survey
from crackdet_ros.survey.scale import WidthClasses
from crackdet_ros.survey.shots import write_whole

MAX_PICTURES = 300  # The longest cracks'. The rest link to their files.
_PICTURE_PX = np.array([360, 220])  # At full resolution, or a hairline would vanish.
_RAMP = np.array([(0, 150, 136), (30, 110, 230), (240, 150, 0), (215, 25, 28)])
_UNMEASURED = "#8e44ad"
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("crackdet_ros.survey", ""), autoescape=True
)


def write_page(folder: Path) -> Path:
    page = _TEMPLATES.get_template("page.html.jinja").render(section=survey_section(folder))
    write_whole(path := folder / "report.html", page.encode())
    return path


def survey_section(folder: Path) -> Markup:
    survey = read_survey(folder)
    cracks, surfaces = survey["cracks"], survey["surfaces"]
    colours = class_colours(WidthClasses(tuple(survey["class_limits_mm"])))
    for surface in surfaces:
        surface["url"] = data_url("image/jpeg", (folder / surface["mosaic"]["file"]).read_bytes())
    for crack in cracks:
        surface, points = surfaces[crack["surface"] - 1], np.array(crack.pop("points_m"))
        flat = (points - surface["origin_m"]) @ np.array(surface["axes"])[:2].T * (1, -1)
        finest = max(surface["mosaic"]["size_m"]) / 4000
        line = cv2.approxPolyDP(flat.astype(np.float32), finest, closed=False).reshape(-1, 2)
        crack["line"] = " ".join(f"{x:.3f},{y:.3f}" for x, y in line.tolist())
        crack["label"], crack["middle"] = flat[-1], points[len(points) // 2]
    for crack in sorted(cracks, key=lambda crack: -crack["length_m"])[:MAX_PICTURES]:
        crack["picture"] = _picture(folder, crack["photo"])
    template = _TEMPLATES.get_template("section.html.jinja")
    return Markup(template.render(survey, colours=colours))


def class_colours(classes: WidthClasses) -> dict[str, str]:
    stops = np.linspace(0, len(_RAMP) - 1, len(classes.names))
    shades = np.column_stack([np.interp(stops, np.arange(len(_RAMP)), c) for c in _RAMP.T])
    codes = ("#" + shade.astype(np.uint8).tobytes().hex() for shade in shades)
    return {BELOW_RESOLUTION: _UNMEASURED} | dict(zip(classes.names, codes, strict=True))


def data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(data).decode()}"


def _picture(folder: Path, photo: dict[str, Any]) -> str | None:
    if not (path := folder / photo["file"]).exists():  # The disk was full.
        return None
    left, top = np.maximum(photo["at_px"] - _PICTURE_PX // 2, 0)
    crop = read_image(path)[top:, left:][: _PICTURE_PX[1], : _PICTURE_PX[0]]
    jpeg = cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, 70])[1]
    return data_url("image/jpeg", jpeg.tobytes())
