"""`crackdet survey`: a survey from a bag, or remade from the journal of one that was cut off."""

import sys
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
from tqdm import tqdm

from crackdet_ros.sources import read_image
from crackdet_ros.survey.files import SURVEY_FILE, read_survey
from crackdet_ros.survey.page import write_page
from crackdet_ros.survey.settings import SurveyorSettings
from crackdet_ros.survey.shots import JOURNAL, load_shot, shot_files
from crackdet_ros.survey.surveyor import Surveyor
from crackdet_ros.survey.viewer import Viewer
from uav_common import topics
from uav_common.bags import BagReader
from uav_common.errors import InputError, claim_output_folder


def survey(source: Path, out: Path, settings: SurveyorSettings, names: dict[str, str]) -> None:
    """`names` may give the bag's topic for `photos`, `depth` or `odometry`."""
    if (source / JOURNAL).is_dir():
        surveyor = _from_journal(source, out, settings)
    else:
        with closing(BagReader(source)) as bag:
            surveyor = _from_bag(bag, out, settings, names)
    surveyor.save(with_mosaics=True)
    count, length = len(surveyor.cracks), sum(crack.length_m for crack in surveyor.cracks)
    print(f"{count} cracks and branches, {length:.2f} m in all, in {surveyor.photos} photos")
    print(f"Report: {write_page(out)}")


def _from_journal(source: Path, out: Path, settings: SurveyorSettings) -> Surveyor:
    if (source / SURVEY_FILE).exists():
        saved = read_survey(source)
        limits = settings.width_classes_mm or saved["class_limits_mm"]
        origin = settings.origin or saved["origin"] or ()
        settings = replace(settings, width_classes_mm=limits, origin=origin)
    surveyor = Surveyor(settings, out)
    claim_output_folder(out)
    for path in tqdm(shot_files(source), unit="photo", disable=None):
        photo = path.with_suffix(".jpg")
        try:
            shot, grey = load_shot(path), read_image(photo, cv2.IMREAD_GRAYSCALE)
        except InputError as error:
            tqdm.write(f"skipped: {error}", sys.stderr)
        else:
            surveyor.add_shot(shot, grey, photo.read_bytes())
    return surveyor


def _from_bag(
    bag: BagReader, out: Path, settings: SurveyorSettings, names: dict[str, str]
) -> Surveyor:
    viewer, surveyor, problems = Viewer(settings), Surveyor(settings, out), Counter[str]()
    photos = topics.INSPECTION, topics.compressed(topics.INSPECTION)
    handlers: dict[topics.Topic, Callable[[Any], None]] = {
        **dict.fromkeys(bag.find("photos", photos, names)[:1], viewer.add_photo),
        **dict.fromkeys(
            bag.find("depth", (topics.DEPTH, topics.FORWARD_DEPTH), names), viewer.add_depth
        ),
        **dict.fromkeys(bag.find("odometry", (topics.ODOMETRY,), names), viewer.add_odometry),
        **dict.fromkeys(bag.of_type(topics.CAMERA_INFO), viewer.add_camera),
        topics.TF_STATIC: viewer.mounts.add_all,
        topics.ORIGIN: surveyor.offer_origin,
        topics.SURVEY_AREA: viewer.set_area,
        topics.PAD_PATH: partial(setattr, viewer, "pad"),
    }
    claim_output_folder(out)
    for topic, data in bag.messages(handlers):
        try:
            handlers[topic](topic.from_bytes(data))
        except InputError as error:
            problems[f"{topic.name}: {error}"] += 1
        viewer.problem = ""
        for _, photo in viewer.update():
            if photo:
                surveyor.add(photo)
        problems[viewer.problem] += 1
    reasons = [f"{count} times, {problem}" for problem, count in problems.most_common(6) if problem]
    if not surveyor.photos:
        raise InputError("; ".join(["no photo could be surveyed", *reasons]))
    for reason in reasons:
        print(f"left out: {reason}", file=sys.stderr)
    return surveyor
