"""Merging photos into a survey, and everything that is made from one."""

import csv
import json
import shutil
import sys
from base64 import b64decode
from contextlib import closing
from copy import deepcopy
from dataclasses import replace

import cv2
import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from surveying import STEP, Road, survey, view
from test_survey import wander

from crackdet_ros.cli import main
from crackdet_ros.survey.files import read_survey
from crackdet_ros.survey.page import write_page
from crackdet_ros.survey.settings import SurveyorSettings
from crackdet_ros.survey.viewer import Viewer
from uav_common import topics
from uav_common.bags.writer import BagWriter
from uav_common.geodesy import longitudes_and_latitudes
from uav_common.geometry import Pose
from uav_common.stamped import PredictedPath, to_ns
from uav_sim.solids import Solid
from uav_sim.survey.score import score_survey

ORIGIN = (45.0, 7.0)


def with_ghost(picture):
    line = np.rint(wander((150, 300), 1.2, 450)).astype(np.int32)
    return cv2.polylines(picture, [line], False, (25,), 4, cv2.LINE_AA)


@pytest.fixture(scope="module")
def road():
    """Two passes. The odometry drifts by 10 cm and a degree, and one photo holds a false crack."""
    road = Road()
    for index, x in enumerate(np.arange(-0.75, 0.8, STEP)):
        road.photograph(x, 0.2, **{"retouch": with_ghost} if index == 3 else {})
    for x in np.arange(0.75, -0.8, -STEP):
        road.photograph(x, -0.2, Pose.from_rpy(0.08, -0.06, 0.03, 0, 0, 0.017), wait=20 * (x > 0.7))
    return road


@pytest.fixture(scope="module")
def surveyed(road, tmp_path_factory):
    return survey(road.messages, tmp_path_factory.mktemp("survey"), origin=ORIGIN).folder


def lengths_in(folder):
    return sorted(crack["length_m"] for crack in read_survey(folder)["cracks"])


def test_each_crack_comes_once_despite_drift_a_shadow_and_a_ghost(road, surveyed):
    score = road.score(surveyed)
    assert (score["crack_duplicates"], score["area_covered"]) == (0, 1)
    assert score["crack_length_found"] > 0.95
    assert score["crack_length_false"] < 0.03
    assert score["crack_width_error_mm"] < 0.5
    assert score["crack_length_error"] < 0.1
    assert max(crack["sightings"] for crack in read_survey(surveyed)["cracks"]) > 6


def test_the_ghost_would_count_if_no_other_photo_denied_it(tmp_path):
    road = Road()
    road.photograph(0.15, 0.2, retouch=with_ghost)
    assert road.score(survey(road.messages, tmp_path).folder)["crack_length_false"] > 0.1


def test_the_score_sees_a_duplicate_a_loss_and_a_wrong_width(road, surveyed):
    def score_with(change):
        changed = deepcopy(read_survey(surveyed))
        change(changed["cracks"])
        return score_survey(changed, road.site, np.zeros(3))

    def widen(cracks):
        for crack in cracks:
            crack["width_mm"] = {"median": 15}

    def drop_the_wide(cracks):
        cracks[:] = [c for c in cracks if (c["width_mm"] or {"median": 0})["median"] < 2]

    assert score_with(lambda c: c.append(c[0] | {"id": 99}))["crack_duplicates"] > 0.2
    assert score_with(widen)["crack_width_error_mm"] > 4
    assert score_with(drop_the_wide)["crack_length_found"] < 0.1


def test_the_table_and_the_geojson_hold_the_same_cracks(surveyed):
    cracks = read_survey(surveyed)["cracks"]
    rows = list(csv.DictReader((surveyed / "survey.csv").read_text().splitlines()))
    assert [float(row["length_m"]) for row in rows] == [crack["length_m"] for crack in cracks]
    assert all((surveyed / row["photo"]).exists() for row in rows)
    feature = json.loads((surveyed / "survey.geojson").read_text())["features"][0]
    # At 45 degrees, a degree of WGS 84 is 78,847 m east and 111,132 m north.
    metres = (np.array(feature["geometry"]["coordinates"]) - ORIGIN[::-1]) * (78_847, 111_132)
    assert metres == pytest.approx(np.array(cracks[0]["points_m"])[:, :2], abs=2e-4)


def test_longitudes_wrap_at_the_date_line():
    [place] = longitudes_and_latitudes((0, 179.9999), np.array([[111.319, 0]]))
    assert place == pytest.approx((-179.9991, 0), abs=1e-7)


def test_a_survey_is_remade_from_what_a_power_cut_left(surveyed, tmp_path, capsys):
    shutil.copytree(surveyed / "survey", tmp_path / "cut" / "survey")
    (tmp_path / "cut" / "survey" / "000013.npz").write_bytes(b"PK\x03\x04")
    assert main(["survey", str(tmp_path / "cut"), "--out", str(tmp_path / "out")]) == 0
    assert "000013.npz is not a usable shot" in capsys.readouterr().err
    assert sum(lengths_in(tmp_path / "out")) == pytest.approx(sum(lengths_in(surveyed)), rel=0.02)


def test_a_bag_with_its_own_topic_names_gives_the_same_survey(road, surveyed, tmp_path):
    names = {topics.INSPECTION: "zoom/image", topics.ODOMETRY: "vio/odom"}
    with closing(BagWriter(tmp_path / "bag")) as bag:
        for number, (topic, value) in enumerate(road.messages):
            bag.write(replace(topic, name=names.get(topic, topic.name)), number, value)
    command = ["survey", str(tmp_path / "bag"), "--out", str(tmp_path / "out")]
    assert main(command) == 0
    assert lengths_in(tmp_path / "out") == pytest.approx(lengths_in(surveyed), abs=0.005)


def test_a_jump_of_the_odometry_leaves_the_photos_in_their_first_frame():
    road = Road()
    road.photograph(0)
    road.photograph(0, frame=(jumped := Pose.from_rpy(9, 4, 1, 0, 0, 0.5)))
    road.photograph(0.3, frame=jumped)
    places = [photo.framing.pose.position for photo in view(road.messages)]
    assert places[-1] - places[0] == pytest.approx((0.3, 0, 0), abs=0.01)


def test_neither_a_vehicle_on_the_road_nor_its_tracked_deck_is_surveyed():
    road = Road()
    road.photograph(0, solids=[Solid("box", np.array([0, 0.6, 0.2]), np.array([2, 0.6, 0.4]))])
    [photo] = view(road.messages)
    cells, mask = photo.framing.cell_centres(), photo.framing.mask.ravel()
    assert mask[np.abs(cells[:, 1]) < 0.15].all()
    assert not mask[cells[:, 1] > 0.3].any()

    viewer = Viewer(SurveyorSettings())
    viewer.pad = PredictedPath(to_ns(road.time), np.zeros(1), *np.zeros((3, 1, 3)))
    assert not view(road.messages, viewer)


@pytest.mark.parametrize(
    ("spoilt", "spoil", "reason"),
    [
        (topics.INSPECTION, lambda v: replace(v, pixels=0 * v.pixels), "blank"),
        (topics.INSPECTION, lambda v: replace(v, pixels=v.pixels[:800]), "not the shape"),
        (topics.DEPTH, lambda v: replace(v, pixels=0 * v.pixels), "depth shows no surface"),
        (topics.DEPTH, lambda v: replace(v, pixels=7 * v.pixels), "coarsest_mm_per_px"),
        (topics.ODOMETRY, lambda v: replace(v, velocity=np.array([4.0, 0, 0])), "blurred"),
    ],
)
def test_a_photo_that_cannot_be_used_says_why(road, spoilt, spoil, reason):
    viewer = Viewer(SurveyorSettings())
    first = [(t, v) for t, v in road.messages[:8] if t is not topics.SURVEY_AREA]
    assert not view([(t, spoil(v) if t is spoilt else v) for t, v in first], viewer)
    assert reason in viewer.problem


@pytest.fixture(scope="module")
def browser():
    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.binary_location = f"{sys.prefix}/bin/FirefoxApp/firefox"
    with webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver"))) as fox:
        fox.set_window_size(1200, 900)
        yield fox


def test_the_report_works_alone_in_a_browser_and_prints(surveyed, browser, tmp_path):
    page = shutil.copy(write_page(surveyed), tmp_path)
    browser.get(f"file://{page}")
    find, count = browser.find_elements, len(lengths_in(surveyed))
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    photos = find(By.CSS_SELECTOR, "td img")
    assert len(photos) == len(find(By.TAG_NAME, "polyline")) == count > 1
    assert all(p.get_property("naturalWidth") > 100 and p.size["width"] > 100 for p in photos)

    for descending in (True, False):
        find(By.XPATH, "//button[.='Length (m)']")[0].click()
        shown = [float(cell.text) for cell in find(By.CSS_SELECTOR, "td:nth-child(3)")]
        assert shown == pytest.approx(sorted(lengths_in(surveyed), reverse=descending), abs=0.006)
    browser.find_element(By.CSS_SELECTOR, "#crack-2 td").click()
    [chosen] = find(By.CSS_SELECTOR, "polyline.chosen")
    assert chosen.get_attribute("data-id") == "2"
    photos[0].click()
    assert browser.find_element(By.CSS_SELECTOR, "dialog img").is_displayed()
    browser.refresh()
    printed = b64decode(browser.print_page())
    assert printed.count(b"/Subtype /Image") > count
