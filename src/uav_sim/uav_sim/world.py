"""Filling in the SDF templates under worlds/."""

from pathlib import Path

import jinja2
import numpy as np

from uav_common.geometry import GRAVITY, Pose, quaternion_of
from uav_common.share import shared_folder
from uav_sim import bodies
from uav_sim.timing import FORWARD_FRAME_NS, FRAME_NS, PHOTO_NS, STEP, VIEW_NS

# Gazebo's cameras look along x with z up; optical frames look along z with y down.
OPTICAL_FROM_GAZEBO = Pose(np.zeros(3), np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]]))


def write_world(folder: Path, name: str, **values: object) -> Path:
    """Write a world with the vehicle at the origin. `scenery` needs `write_scenery`'s files."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(shared_folder("uav_sim", "worlds")),
        undefined=jinja2.StrictUndefined,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["numbers"] = lambda values: " ".join(f"{value:.12g}" for value in values)
    templates.filters["pose"] = lambda pose: [
        *pose.position,
        *quaternion_of(pose.rotation),
    ]
    templates.filters["as_gazebo_camera"] = lambda camera: (
        camera.body_from_camera @ OPTICAL_FROM_GAZEBO
    )
    path = folder / "world.sdf"
    path.write_text(
        templates.get_template(f"{name}.sdf.jinja").render(
            bodies=bodies,
            gravity=GRAVITY,
            step=STEP,
            forward_rate=1e9 / FORWARD_FRAME_NS,
            photo_rate=1e9 / PHOTO_NS,
            camera_rate=1e9 / FRAME_NS,
            view_rate=1e9 / VIEW_NS,
            **values,
        )
    )
    return path
