"""Obstacle avoidance in closed loop with Gazebo, under the standard conditions."""

import numpy as np
import pytest
from flying import Fault, assert_landed_well, fly

HANGING_POLE = [16, 0, 6, 0.05, 0.05, 8]
WALL = [22, 0, 6, 0.5, 80, 9]  # The vehicle passes under it.
OFF = {"planner": {"avoid_obstacles": False}}


@pytest.fixture
def lane(scenario):
    """A vehicle at 3 m/s that is followed for a while, among boxes."""

    def write(*boxes, **values):
        return scenario(**{"speed": 3, "boxes": boxes, "follow_time": 7, "land": False} | values)

    return write


def assert_kept_clear(flight):
    assert flight.figures["min_clearance_m"] > 0.3
    assert flight.figures["max_height_m"] < 6


@pytest.mark.parametrize(
    "course",
    [
        {"world": "road", "route": "winding", "speed": 3, "follow_time": 9},
        {"world": "pillars", "route": "slalom", "speed": 1.5, "follow_time": 14, "trail": 2},
    ],
    ids=lambda course: course["world"],
)
def test_follows_through_a_course_that_it_would_hit_unaided_and_lands(scenario, course):
    flight = fly(scenario(**course), seed=21)
    assert_landed_well(flight)
    assert_kept_clear(flight)
    assert flight.figures["target_in_view"] > 0.85
    assert fly(scenario(**course), settings=OFF, seed=21).outcome == "collided"


def test_ghosts_and_holes_are_ignored_while_a_5_cm_pole_is_avoided(lane):
    flight = fly(lane(HANGING_POLE), Fault("ghosts"), seed=22)
    assert flight.outcome == "completed"
    assert_kept_clear(flight)
    gone = np.linalg.norm(flight.feet[:, :2], axis=1)
    assert np.linalg.norm(flight.from_pad[(gone > 5) & (gone < 9), :2], axis=1).max() < 0.4
    assert fly(lane(HANGING_POLE), settings=OFF, seed=22).outcome == "collided"


def test_a_blocked_way_ends_in_a_hold_with_its_reason(lane):
    flight = fly(lane(WALL, follow_time=20), seed=23)
    assert (flight.outcome, flight.phases[-1]) == ("aborted", ("hold", "way_blocked"))
    assert_kept_clear(flight)


def test_it_goes_under_a_roof_and_lands_only_beyond_it(lane):
    roof = [22, 0, 6.3, 12, 30, 5]
    flight = fly(lane(roof, follow_time=5, land=True), seed=24)
    assert_landed_well(flight)
    assert_kept_clear(flight)
    assert ("align", "way_down_blocked") in flight.phases
    assert flight.from_pad[np.linalg.norm(flight.feet[:, :2], axis=1) < 28, 2].min() > 1


def test_it_finds_the_vehicle_again_after_a_tunnel_that_it_must_fly_over(lane):
    flight = fly(lane([18, 0, 1.8, 14, 12, 0.2], follow_time=11, land=True), seed=25)
    assert ("search", "pad_lost") in flight.phases
    assert_landed_well(flight)
    assert_kept_clear(flight)


@pytest.mark.parametrize("kind", ["no_forward_camera", "forward_camera_covered", "no_odometry"])
def test_blind_or_with_a_dead_planner_it_stops_in_what_it_has_seen(lane, kind):
    flight = fly(lane(WALL, follow_time=20), Fault(kind, after=3), seed=26)
    assert flight.outcome == "aborted"
    assert kind == "no_odometry" or flight.phases[-1] == ("hold", "obstacles_unseen")
    after = flight.feet[flight.times > 3]
    assert np.linalg.norm(after - after[0], axis=1).max() < 4.5


def test_it_lets_a_vehicle_go_that_is_too_fast_to_follow_within_its_sight(lane):
    flight = fly(lane([900, 0, 1, 1, 1, 1], speed=9, follow_time=5), seed=27)
    speeds = np.linalg.norm(np.diff(flight.feet, axis=0), axis=1) / 0.02
    assert speeds[flight.times[1:] > 2.5].max() < 6.5


@pytest.mark.parametrize("speed", [0, 3])
def test_a_trucks_own_cab_stops_neither_take_off_nor_landing(lane, speed):
    far_off = [0, 9, 2, 1, 1, 4]
    truck = lane(far_off, vehicle="truck", start="deck", speed=speed, follow_time=4, land=True)
    flight = fly(truck, seed=28)
    assert_landed_well(flight)
    assert flight.from_pad[:, 2].max() > 3


def test_it_follows_a_pillar_and_keeps_facing_it(scenario):
    values = {"vehicle": "pillar", "route": "erratic", "speed": 1.5, "trail": 3, "land": False}
    flight = fly(scenario(follow_time=12, **values), seed=29)
    assert flight.outcome == "completed"
    assert flight.figures["target_in_view"] > 0.98
    assert np.linalg.norm(flight.from_pad[:, :2], axis=1) == pytest.approx(3, abs=0.6)
