import numpy as np
import pytest

from uav_common.geometry import Pose
from uav_common.stamped import BodyState, to_ns
from uav_sim.judge import Judge, Outcome
from uav_sim.solids import Solid, Solids

PARKED = 1.17


def judge_of(*stages, gave_up=False, ordered=True):
    """Each stage is seconds, a pose relative to a vehicle at 5 m/s, a velocity, and armed."""
    judge, step = Judge(time_limit=10), 0
    judge.gave_up, judge.land_ordered_ns = gave_up, 0 if ordered else None
    for seconds, pose, velocity, armed in stages:
        for _ in range(round(seconds * 50)):
            step += 1
            vehicle, stamp_ns = Pose.from_rpy(step / 10, 0, 0, 0, 0, 0), to_ns(step / 50)
            aircraft = BodyState(
                stamp_ns, vehicle @ Pose.from_rpy(*pose), np.array(velocity), np.zeros(3)
            )
            judge.watch(
                aircraft, BodyState(stamp_ns, vehicle, np.array([5, 0, 0]), np.zeros(3)), armed
            )
    return judge


FLYING = (1, (0, 0, 3, 0, 0, 0), (5, 0, 0), True)
SINKING = (0.1, (0.3, 0.4, PARKED + 0.01, 0, 0, 0), (5, 0.3, -0.4), True)


def on_deck(seconds, x=0.3, armed=False):
    return seconds, (x, 0.4, PARKED, 0, 0, 0), (5, 0, 0), armed


def test_a_landing_and_its_figures():
    judge = judge_of(FLYING, SINKING, on_deck(0.2, armed=True), on_deck(3.1))
    assert judge.outcome is Outcome.LANDED
    expected = {"touchdown_error_m": 0.5, "contact_speed_mps": 0.5, "deck_speed_mps": 5}
    assert {key: judge.figures()[key] for key in expected} == pytest.approx(expected)
    assert judge.figures()["time_to_land_s"] == pytest.approx(1.12)


@pytest.mark.parametrize(
    ("stages", "outcome"),
    [
        ([FLYING, on_deck(2.9)], None),
        ([on_deck(11)], Outcome.TIMEOUT),
        ([FLYING, on_deck(11, armed=True)], Outcome.TIMEOUT),
        ([FLYING, on_deck(11, x=0.7)], Outcome.TIMEOUT),
        ([FLYING, on_deck(2), (1, (-3, 0, 0.17, 0, 0, 0), (0, 0, 0), False)], Outcome.MISSED),
        ([FLYING, (1, (1.1, 0, 0.83, 0, 0, 0), (5, 0, 0), True)], Outcome.MISSED),
        ([FLYING, (1, (0, 0, 1.24, 1.2, 0, 0), (5, 0, 0), True)], Outcome.COLLIDED),
        ([FLYING, (1, (0, 1.0, 0.93, 0, 0, 0), (5, 0, 0), True)], Outcome.COLLIDED),
    ],
    ids=["too brief", "never flew", "motors on", "overhang", "fell", "bonnet", "tipped", "edge"],
)
def test_what_is_not_a_landing(stages, outcome):
    assert judge_of(*stages).outcome is outcome


def test_giving_up_counts_only_with_a_real_hover():
    hovering = (2, (0, 0, 3, 0, 0, 0), (0, 0, 0), True)
    assert judge_of(hovering, gave_up=True).outcome is Outcome.ABORTED
    assert judge_of(hovering).outcome is None
    assert judge_of(FLYING, FLYING, gave_up=True).outcome is None


def test_a_hard_touch_and_go_counts_in_the_contact_speed():
    skidding = (0.1, (0.3, 0.4, PARKED + 0.01, 0, 0, 0), (5, 2, 0), True)
    touch = on_deck(0.02, armed=True)
    judge = judge_of(FLYING, skidding, touch, FLYING, SINKING, on_deck(3.2))
    assert (judge.outcome, judge.figures()["contact_speed_mps"]) == (Outcome.LANDED, 2)


@pytest.mark.parametrize(("x", "outcome"), [(1.0, None), (0.3, Outcome.COLLIDED)])
def test_clearance_is_from_the_rotors_tip_to_the_obstacles_face(x, outcome):
    pole = Solid("cylinder", np.array([x + 0.06, 0, 3]), np.array([0.05, 0.05, 6]))
    judge = Judge(time_limit=10)
    judge.watch_obstacles(Pose.from_rpy(0, 0, 3, 0, 0, np.pi / 4), Solids([pole]))
    assert judge.outcome is outcome
    assert judge.figures()["min_clearance_m"] == pytest.approx(max(0, x - 0.33), abs=0.006)
