import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation, Slerp

from crackdet_ros.neighbours import groups, pairs_within
from uav_common.geometry import Pose, quaternion_of, rotation_of
from uav_common.pose_history import PoseHistory
from uav_common.stamped import BodyState, to_ns

angles = st.tuples(*[st.floats(-np.pi, np.pi)] * 3)


@given(angles)
def test_quaternions_agree_with_scipy(rpy):
    rotation = Rotation.from_euler("xyz", rpy)
    assert abs(quaternion_of(rotation.as_matrix()) @ rotation.as_quat()) == pytest.approx(1)
    np.testing.assert_allclose(
        rotation_of(1.05 * rotation.as_quat()), rotation.as_matrix(), 0, 1e-12
    )
    np.testing.assert_allclose(
        Pose.from_rpy(0, 0, 0, *rpy).rotation, rotation.as_matrix(), 0, 1e-12
    )


@given(st.integers(0, 999), st.integers(1, 200), st.floats(0.1, 60))
def test_neighbours_and_their_groups_agree_with_scipy(seed, count, reach):
    rng = np.random.default_rng(seed)
    centres, points = rng.uniform(-20, 200, (2, count, 2))
    radii = rng.uniform(0, reach, count)
    expected = np.argwhere(cdist(centres, points) <= radii[:, None]).tolist()
    assert sorted(np.transpose(pairs_within(centres, radii, points)).tolist()) == expected
    ours = groups(count, *pairs_within(points, np.full(count, reach), points))
    theirs = connected_components(cdist(points, points) <= reach)[1]
    assert np.array_equal(ours[:, None] == ours, theirs[:, None] == theirs)


@given(angles, st.floats(0.01, 0.99))
def test_poses_interpolate_like_slerp_and_never_extrapolate(rpy, share):
    poses = [Pose.from_rpy(0, 0, 0, *rpy), Pose.from_rpy(1, 2, 3, *np.add(rpy, 0.3))]
    history = PoseHistory()
    for time, pose in zip((1.0, 1.1, 1.9), [*poses, poses[0]], strict=True):
        history.add(BodyState(to_ns(time), pose, np.zeros(3), np.zeros(3)))
    between = history.pose_at(to_ns(1 + 0.1 * share))
    expected = Slerp([0, 1], Rotation.from_matrix([pose.rotation for pose in poses]))(share)
    np.testing.assert_allclose(between.rotation, expected.as_matrix(), atol=1e-6)
    np.testing.assert_allclose(between.position, share * poses[1].position, atol=1e-6)
    assert [history.pose_at(to_ns(time)) for time in (0.9, 1.5, 2.0)] == [None] * 3
