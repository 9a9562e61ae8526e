"""The tracker and the planner in closed loop with Gazebo, under the standard conditions."""

import numpy as np
import pytest
from flying import Fault, fly


def assert_landed_well(flight):
    assert flight.outcome == "landed"
    assert flight.figures["touchdown_error_m"] < 0.25
    assert flight.figures["contact_speed_mps"] < 1.0
    assert flight.figures["motors_off_height_m"] < 0.02


@pytest.mark.parametrize(
    ("name", "speed"), [("straight", 0), ("straight", 8), ("figure_eight", 4.2), ("erratic", 4.2)]
)
def test_lands_at_the_vehicles_speed(name, speed):
    flight = fly(name, speed=speed, seed=11)
    assert_landed_well(flight)
    assert speed / 2 - 0.01 <= flight.figures["deck_speed_mps"] <= speed + 0.01


def test_lands_on_a_real_drive(real_data, tmp_path):
    header, *rows = (real_data / "routes" / "car_drive.csv").read_text().splitlines()
    route = tmp_path / "drive.csv"
    route.write_text("\n".join([header, *(r for r in rows if 12 <= float(r.split(",")[0]) <= 72)]))
    assert_landed_well(fly("straight", route=str(route)))


def test_follows_at_the_set_place_and_completes(tmp_path):
    scenario, route = tmp_path / "follow.yaml", tmp_path / "north.csv"
    scenario.write_text("start: deck\nland: false\nfollow_time: 9\n")
    route.write_text("t,x,y\n" + "".join(f"{t},0,{4 * t}\n" for t in range(30)))
    planner = {"follow_height": 5, "follow_offset": [-1.5, 0.5]}
    flight = fly(scenario, settings={"planner": planner}, route=str(route))
    assert flight.outcome == "completed"
    assert flight.from_pad[-50:].mean(axis=0) == pytest.approx([-0.5, -1.5, 5], abs=0.25)


@pytest.mark.parametrize("kind", ["no_depth", "moved_origin"])
def test_lands_without_depth_and_wherever_odom_begins(kind):
    assert_landed_well(fly("figure_eight", Fault(kind), seed=12))


def test_goes_around_when_blinded_near_the_deck_then_lands():
    flight = fly("straight", Fault("blind", below=0.8, duration=1.2), seed=13)
    assert ("climb", "pad_lost") in flight.phases
    assert_landed_well(flight)


def test_finishes_when_the_camera_dies_just_before_contact():
    assert_landed_well(fly("figure_eight", Fault("blind", below=0.12), seed=14))


def test_never_lands_blind():
    flight = fly("figure_eight", Fault("blind", below=0.55), seed=15)
    assert (flight.outcome, flight.phases[-1]) == ("aborted", ("hold", "pad_not_found"))
    assert flight.from_pad[:, 2].min() > 0.05


def test_abort_climbs_clear_before_it_brakes():
    flight = fly("straight", Fault("abort", below=0.4), speed=8, seed=16)
    assert (flight.outcome, flight.phases[-1]) == ("aborted", ("hold", "operator_abort"))
    afterwards = flight.from_pad[flight.times > flight.fault_time]
    assert np.linalg.norm(afterwards[afterwards[:, 2] < 1.8, :2], axis=1).max() < 0.5
    assert afterwards[:, 2].min() > 0.1


def test_refuses_a_pad_whose_size_disagrees_with_depth():
    flight = fly("straight", settings={"tracker": {"pad_side": 0.5}})
    assert flight.outcome == "aborted"
    assert "descend" not in dict(flight.phases)
