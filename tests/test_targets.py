"""Tracking positions: many targets, disorder in time, and what is known of vehicles."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imm_tracker import IMM, MultiTracker, Sightings
from imm_tracker.following import Follower
from uav_common.errors import InputError
from uav_common.stamped import to_ns

TIMES = np.arange(1, 241) / 30


def noisy(rng, *points):
    return np.array(points) + rng.normal(0, 0.03, np.shape(points))


def follow(places, tracker=None):
    tracker, rng = tracker or MultiTracker(), np.random.default_rng(0)
    return tracker, [tracker.update(to_ns(t), noisy(rng, *places(t))) for t in TIMES]


@pytest.mark.parametrize(
    ("mode", "place"),
    [
        ("standing", lambda t: (1, 2)),
        ("constant_acceleration", lambda t: (t**2, 0)),
        ("turn", lambda t: (6 * t, np.sin(1.6 * t))),
    ],
)
def test_the_likeliest_model_names_the_motion(mode, place):
    _, frames = follow(lambda t: [place(t)])
    chances = np.mean([tracks[0].mode_probabilities for tracks in frames[60:]], axis=0)
    assert IMM[chances.argmax()].name == mode


def test_a_braking_vehicle_is_predicted_to_stop_and_not_to_reverse():
    tracker, _ = follow(lambda t: [(-((8.3 - t) ** 2), 0)])
    [path] = tracker.paths([1])
    assert path.positions[-1, 0] == pytest.approx(0, abs=0.15)
    assert path.velocities[-1, :2].tolist() == [0, 0]
    assert np.all(np.diff(path.covariances.trace(0, 1, 2)) > 0)


def test_targets_that_cross_at_one_point_keep_their_ids_among_clutter():
    rng, tracker, ids = np.random.default_rng(1), MultiTracker(), {}
    velocities = np.array([[2, 0], [-2, 0.2], [0, 1], [1.5, 1.5]])
    for time in TIMES:
        truth = velocities * (time - 4)
        seen = np.vstack([noisy(rng, *truth)[rng.random(4) > 0.1], rng.uniform(-5, 5, (3, 2))])
        tracks = tracker.update(to_ns(time), rng.permutation(seen))
        ids[time] = [[t.id for t in tracks if np.hypot(*t.position[:2] - p) < 0.2] for p in truth]
    assert ids[2] == ids[8]
    assert sorted(ids[8]) == [[1], [2], [3], [4]]


def test_a_track_coasts_through_an_occlusion_and_ends_after_a_long_one():
    _, frames = follow(lambda t: [] if 3 < t < 4.2 or t > 6 else [(3 * t, 0)])
    [before], [hidden], [after] = frames[88], frames[120], frames[130]
    assert before.id == hidden.id == after.id
    assert hidden.seen_ns == to_ns(3)
    assert hidden.position[0] == pytest.approx(3 * TIMES[120], abs=0.3)
    assert hidden.position_covariance[0, 0] > 20 * after.position_covariance[0, 0]
    assert frames[-1] == []


def test_outliers_are_ignored_and_a_jump_keeps_the_id():
    _, frames = follow(lambda t: [(t, 2 * (2 < t < 2.12 or t > 5))])
    assert {track.id for tracks in frames for track in tracks} == {1}
    assert max(abs(tracks[0].position[1]) for tracks in frames[10:150]) < 0.1
    assert frames[158][0].position[1] == pytest.approx(2, abs=0.1)


def test_classes_are_never_mixed():
    tracker = MultiTracker()
    for time in TIMES[:20]:
        tracks = tracker.update(
            to_ns(time), Sightings.of([[0, 0]], name="pad" if time < 0.3 else "cow")
        )
    assert [(track.id, track.class_name) for track in tracks] == [(1, "pad"), (2, "cow")]


@given(st.lists(st.floats(0, 0.4), min_size=25, max_size=25))
def test_the_order_of_arrival_does_not_change_the_result(delays):
    rng, times = np.random.default_rng(0), TIMES[:25]
    frames = [(to_ns(t), noisy(rng, (4 * t, t**2), (0, 5))) for t in times]
    ordered, shuffled = MultiTracker(), MultiTracker()
    for frame, late in zip(frames, np.argsort(times + delays), strict=True):
        expected, tracks = ordered.update(*frame), shuffled.update(*frames[late])
    assert [track.id for track in tracks] == [1, 2]
    np.testing.assert_array_equal([t.velocity for t in tracks], [t.velocity for t in expected])


def test_unusable_frames_are_refused_and_change_nothing():
    tracker, frames = follow(lambda t: [(t, 0)])
    for time, positions, reason in (
        (8, [[8, 0]], "repeats"),
        (7.01, [[7, 0]], "late"),
        (9, [[np.nan, 0]], "finite"),
        (9, [[1, 2, 3, 4]], "rows of x, y"),
        (9, np.zeros((501, 2)), "500 sightings"),
    ):
        with pytest.raises(InputError, match=reason):
            tracker.update(to_ns(time), positions)
    np.testing.assert_array_equal(tracker.tracks()[0].position, frames[-1][0].position)


def swerve_error(mounted_at, sigma=0.004, spin=0.0):
    """At 8 m/s, straight and then into a 17 m turn: the RMS velocity error."""
    rng, tracker, errors = np.random.default_rng(0), MultiTracker(), []
    for time in TIMES[:150]:
        turned = max(0, time - 4) * 8 / 17
        place = 8 * min(time, 4) + 17j * (1 - np.exp(1j * turned))
        seen = Sightings.of(noisy(rng, (place.real, place.imag)))
        axis = (turned + mounted_at + spin * time + rng.normal(0, 0.004)) % (np.pi / 2)
        seen = replace(seen, axis_angles=np.array([axis]), axis_sigmas=np.array([sigma]))
        tracks = tracker.update(to_ns(time), seen)
        if time > 4:
            errors.append(abs(complex(*tracks[0].velocity[:2]) - 8 * np.exp(1j * turned)))
    return np.sqrt(np.mean(np.square(errors)))


@pytest.mark.parametrize("mounted_at", [0, 0.4, np.pi / 4])
def test_the_pads_angle_shows_a_turn_early_however_it_is_mounted(mounted_at):
    assert swerve_error(mounted_at) < 0.6 * swerve_error(0, sigma=np.inf)


def test_a_pad_that_turns_without_its_vehicle_does_not_lose_the_track():
    assert swerve_error(0, spin=-0.5) < 2  # A quarter of its speed, in a swerve.


def test_the_follower_never_drifts_to_a_neighbour_but_takes_an_order():
    _, frames = follow(lambda t: [(0, 0), (5, 0), (9, 0)])
    first, second, newcomer = frames[-1]
    follower = Follower()
    assert follower.choose([first._replace(score=0.5), second], 0) is second
    assert follower.choose([first], 0) is None
    assert follower.choose([first, newcomer], 0) is newcomer
    assert follower.choose([first, newcomer], first.id) is first
    assert follower.choose([newcomer], first.id) is None
