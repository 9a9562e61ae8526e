"""What one photo adds to a survey, and the journal of them from which a survey can be remade."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from crackdet_ros.survey.framing import Framing
from crackdet_ros.survey.planes import Plane
from uav_common.camera import CameraModel
from uav_common.errors import InputError
from uav_common.geometry import Pose

SHOT_VERSION = 1
JOURNAL = "survey"  # The folder of photos and shots, beside survey.json.


@dataclass(frozen=True)
class Shot:
    framing: Framing
    marks: np.ndarray  # Along every crack, rows of x, y, width and softness in pixels, and a score.
    area: np.ndarray


def photo_name(number: int) -> str:
    return f"{JOURNAL}/{number:06d}.jpg"


def shot_files(folder: Path) -> list[Path]:
    return sorted((folder / JOURNAL).glob("[0-9]*.npz"))


def write_whole(path: Path, data: bytes) -> None:
    """After a power cut the file is as it was before, or as it is after."""
    draft = path.with_name(f".{path.name}")
    with draft.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def save_shot(path: Path, shot: Shot) -> None:
    framing, camera, data = shot.framing, shot.framing.camera, io.BytesIO()
    np.savez(
        data,
        version=SHOT_VERSION,
        stamp_ns=framing.stamp_ns,
        size_px=camera.size_px,
        matrix=camera.matrix,
        distortion=camera.distortion,
        position=framing.pose.position,
        rotation=framing.pose.rotation,
        plane=framing.plane.vector,
        mask=framing.mask,
        smear_px=framing.smear_px,
        marks=shot.marks,
        area=shot.area,
    )
    write_whole(path, data.getvalue())


def load_shot(path: Path) -> Shot:
    try:
        with np.load(path) as saved:
            if saved["version"] > SHOT_VERSION:
                raise InputError("it is from a later release")
            size = tuple(saved["size_px"].tolist())
            framing = Framing(
                int(saved["stamp_ns"]),
                CameraModel("", size, saved["matrix"], saved["distortion"]),
                Pose(saved["position"], saved["rotation"]),
                Plane(saved["plane"]),
                saved["mask"],
                saved["smear_px"],
            )
            return Shot(framing, saved["marks"], saved["area"])
    except (ValueError, KeyError, EOFError, BadZipFile) as error:
        raise InputError(f"{path} is not a usable shot: {error}") from None
