"""Faults in closed loop, over a truck whose cab and rails punish a careless way out."""

import numpy as np
import pytest
from flying import Fault, assert_landed_well, fly

PHASES = ("take_off", "search", "follow", "align", "descend", "commit")
# The table in docs/landing.md. A loss lasts for good, from the start of the phase.
OUTCOMES = {
    "no_pad": "aborted",
    "no_camera": "aborted",
    "no_depth": "landed",
    "no_odometry": "aborted",
}


@pytest.fixture(scope="module")
def scenarios(tmp_path_factory):
    folder, truck = tmp_path_factory.mktemp("scenarios"), "vehicle: truck\nroute: figure_eight\n"
    (folder / "air.yaml").write_text(truck)
    (folder / "deck.yaml").write_text(truck + "start: deck\nspeed: 3\nfollow_time: 3\n")
    return folder


@pytest.mark.parametrize("phase", PHASES)
@pytest.mark.parametrize("kind", OUTCOMES)
def test_each_loss_in_each_phase(scenarios, kind, phase):
    name = "deck.yaml" if phase in ("take_off", "follow") else "air.yaml"
    fault = Fault(kind, below=1.2 if phase == "descend" else np.inf, phase=phase)
    flight = fly(scenarios / name, fault, seed=PHASES.index(phase))
    assert flight.fault_time is not None
    assert flight.outcome == OUTCOMES[kind], flight.phases
    if flight.outcome == "landed":
        assert_landed_well(flight)
    else:
        assert flight.from_pad[-1, 2] > 1.9
        assert phase == "take_off" or flight.after_fault[:, 2].min() > 0.05


@pytest.mark.parametrize("kind", ["no_pad", "no_odometry"])
def test_after_a_passing_loss_near_the_deck_it_goes_around_and_lands(scenarios, kind):
    flight = fly(scenarios / "air.yaml", Fault(kind, below=0.8, duration=1.2), seed=13)
    assert ("pad_lost" if kind == "no_pad" else "odometry_gap") in [why for _, why in flight.phases]
    assert flight.after_fault[:, 2].max() > 2
    assert_landed_well(flight)


def test_it_finishes_when_the_camera_dies_just_before_contact(scenarios):
    assert_landed_well(fly(scenarios / "air.yaml", Fault("no_camera", below=0.12), seed=14))


@pytest.mark.parametrize("kind", ["abort", "no_odometry"])
def test_an_abort_or_a_dead_planner_climbs_clear_before_it_brakes(tmp_path, kind):
    (tmp_path / "truck.yaml").write_text("vehicle: truck\nspeed: 10\n")
    flight = fly(tmp_path / "truck.yaml", Fault(kind, below=0.35), seed=16)
    assert flight.outcome == "aborted"
    afterwards = flight.after_fault
    assert np.linalg.norm(afterwards[afterwards[:, 2] < 1.5, :2], axis=1).max() < 0.5
    assert afterwards[:, 2].min() > 0.1


def test_a_jump_of_the_odometry_is_noticed_and_causes_no_lunge(scenarios):
    flight = fly(scenarios / "air.yaml", Fault("odometry_jump", below=0.8), seed=17)
    assert ("climb", "odometry_jumped") in flight.phases
    assert np.linalg.norm(flight.after_fault[:, :2], axis=1).max() < 0.5
    assert_landed_well(flight)


def test_one_wild_stamp_does_not_end_the_flight(scenarios):
    flight = fly(scenarios / "air.yaml", Fault("wild_stamp", below=1, duration=0.01), seed=18)
    assert "climb" not in dict(flight.phases)
    assert_landed_well(flight)
