"""`uav-sim frames`: rendered pads and pillars with their true boxes, as a YOLO-OBB data set."""

import tempfile
from pathlib import Path

import numpy as np
from tqdm import trange

from crackdet_ros.datasets.labels import yolo_obb_lines
from crackdet_ros.model_info import TARGET_CLASSES
from crackdet_ros.sources import write_image
from crackdet_ros.synthetic.surfaces import log_uniform
from uav_common.errors import claim_output_folder
from uav_sim.shots import pad_shot, pillar_shot, random_pillars
from uav_sim.studio import Studio

HEIGHTS = (0.13, 16.0)
PILLAR_SHARE = 0.45


def write_frames(out: Path, count: int, seed: int) -> None:
    claim_output_folder(out)
    for name in ("images", "labels"):
        (out / name).mkdir()
    (out / "classes.txt").write_text("\n".join(TARGET_CLASSES) + "\n")
    rng = np.random.default_rng(seed)
    pillars = random_pillars(rng, 40)
    with tempfile.TemporaryDirectory() as folder:
        studio = Studio(Path(folder), pillars, rng)
        for number in trange(count, unit="frame", disable=None):
            if rng.random() < PILLAR_SHARE:
                shot = pillar_shot(rng, pillars)
            else:
                shot = pad_shot(rng, log_uniform(rng, *HEIGHTS), spread=1.15)
            colour, _ = studio.take(shot)
            write_image(out / "images" / f"{number:06d}.jpg", colour)
            labels = yolo_obb_lines(shot.boxes(), colour.shape, scores=False)
            (out / "labels" / f"{number:06d}.txt").write_text(labels)
    print(f"wrote {count} frames to {out}")
