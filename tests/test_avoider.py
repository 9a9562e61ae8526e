"""The avoider alone, on depth cast from known shapes and on real Kinect frames."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from uav_common import topics
from uav_common.camera import CameraModel
from uav_common.errors import InputError
from uav_common.geometry import Pose
from uav_common.stamped import BodyState, Image, PredictedPath, Wish, to_ns
from uav_landing.obstacles.avoider import Avoider
from uav_landing.obstacles.ground import fit_ground
from uav_landing.obstacles.settings import AvoiderSettings
from uav_landing.obstacles.view import Lens, View
from uav_sim.bodies import FORWARD
from uav_sim.geometric_depth import DepthCaster
from uav_sim.sensors import CameraErrors
from uav_sim.solids import Solid, Solids

PERIOD, FRAME = 0.08, FORWARD.model.frame
STILL = np.zeros(3)


def pillar(x, y, width=0.5):
    return Solid("cylinder", np.array([x, y, 3.5]), np.array([width, width, 7]))


class Rig:
    """An aircraft that is where the test puts it, 3 m up and facing east."""

    def __init__(self, encode=lambda millimetres: millimetres):
        self.avoider, self.time, self._encode = Avoider(AvoiderSettings()), 1.0, encode
        self.avoider.add_camera(FORWARD.model)
        self.avoider.mounts.add("base_link", FRAME, FORWARD.body_from_camera)
        self._caster = DepthCaster(FORWARD.model, FORWARD.model.size_px)
        self._errors = CameraErrors(np.random.default_rng(0))

    def look(self, solids, x=0.0, velocity=STILL, goal=None):
        self.time += PERIOD
        stamp_ns, body = to_ns(self.time), Pose.from_rpy(x, 0, 3, 0, 0, 0)
        self.avoider.add_odometry(BodyState(stamp_ns, body, np.array(velocity), STILL))
        if goal is not None:
            rows = np.array([goal, velocity, STILL], float)[:, None]
            self.avoider.wish = Wish(PredictedPath(stamp_ns, np.zeros(1), *rows), None)
        self.depth = self._errors.depth(self._caster.cast(body @ FORWARD.body_from_camera, solids))
        self.avoider.add_depth(Image(stamp_ns, FRAME, self._encode(self.depth)))
        return self.avoider.update()


def test_the_map_holds_what_stands_and_not_the_ground():
    rig, solids = Rig(), [pillar(5, 2), pillar(4, -1, 0.05)]
    for _ in range(6):
        advice = rig.look(solids)
    distances = Solids(solids).distances(rig.avoider.map().points)
    assert distances.min(axis=1).max() < 0.3
    assert np.bincount(distances.argmin(axis=1)).min() > 15
    assert advice.tracks == []


def test_a_moving_thing_becomes_a_track_leaves_no_trail_and_is_cut_from_the_cloud():
    rig, standing = Rig(), pillar(7, 3)
    for step in range(40):
        mover = pillar(5, -2.5 + PERIOD * step)
        advice = rig.look([standing, mover])
    [track] = advice.tracks
    assert track.position[:2] == pytest.approx(mover.centre[:2], abs=0.35)
    assert track.velocity[:2] == pytest.approx((0, 1), abs=0.15)
    assert Solids([standing]).distances(rig.avoider.map().points).max() < 0.6

    markers = topics.OBSTACLE_MARKERS.to_bytes((1, advice.tracks, None))
    cylinder, way = topics.OBSTACLE_MARKERS.from_bytes(markers).markers
    assert (cylinder.pose.position.z, cylinder.scale.z) == pytest.approx((4, 8), abs=0.2)
    assert way.points[1].y - way.points[0].y == pytest.approx(2, abs=0.3)

    [view] = rig.avoider.sorted_views
    cloud = topics.STATIC_CLOUD.from_bytes(topics.STATIC_CLOUD.to_bytes(view.static_cloud()))
    points = view.view.pose.apply(cloud.points)
    assert (Solids([mover]).distances(points[points[:, 2] > 0.4]) < 0.3).sum() < 20
    assert (Solids([standing]).distances(points) < 0.3).sum() > 1500
    assert (cloud.frame, len(points)) == (FRAME, pytest.approx((rig.depth > 0).sum(), rel=0.2))


def test_what_comes_to_rest_joins_the_map_before_its_track_ends():
    rig = Rig()
    for step in range(130):
        mover = pillar(5, min(0, -2 + PERIOD * step))
        advice = rig.look([mover])
        mapped = (Solids([mover]).distances(rig.avoider.map().points) < 0.2).sum()
        assert step < 15 or advice.tracks or mapped > 30
    assert (advice.tracks, mapped > 30) == ([], True)


def test_depth_as_floats_with_any_kind_of_hole_gives_the_same_map():
    def as_floats(millimetres):
        holes = np.resize(np.array([0, np.nan, np.inf]), millimetres.shape)
        return np.where(millimetres > 0, millimetres / 1000, holes).astype(np.float32)

    rigs = Rig(), Rig(as_floats)
    for rig in rigs * 4:
        rig.look([pillar(5, 1)])
    first, second = (rig.avoider.map().points for rig in rigs)
    assert len(first) > 30
    assert first == pytest.approx(second)


def test_the_map_does_not_grow_along_an_endless_street():
    rig, sizes = Rig(), []
    for step in range(300):
        x = 5 * PERIOD * step
        rig.look([Solid("box", np.array([x, 4, 4]), np.array([40, 1, 8]))], x, (5, 0, 0))
        sizes.append(len(rig.avoider.map().points))
    assert 1000 < max(sizes[200:]) < 1.1 * max(sizes[:100])


@pytest.mark.parametrize("goal", [(-9, 0, 3), (0, 9, 3)])
def test_it_turns_to_look_before_it_moves_into_unknown_space(goal):
    rig = Rig()
    for _ in range(4):
        detour = rig.look([], goal=goal).detour
    assert np.linalg.norm(detour.escape.positions - (0, 0, 3), axis=1).max() < 1
    assert np.cos(detour.yaw - np.arctan2(goal[1], goal[0])) > 0.7


@pytest.mark.parametrize("seed", range(6))
def test_every_detour_ends_in_a_hover_and_keeps_clear(seed):
    rng, rig = np.random.default_rng(seed), Rig()
    solids = [pillar(*rng.uniform((4.5, -3), (9, 3))) for _ in range(8)]
    for step in range(6):
        x = 3 * PERIOD * step
        path = rig.look(solids, x, (3, 0, 0), (x + 2, 0, 3)).detour.escape
    places = np.array([path.at(path.stamp_ns + to_ns(t))[0] for t in np.arange(0, 4, 0.05)])
    assert Solids(solids).distances(places).min() > 0.67
    assert not path.velocities[-1].any()
    assert np.linalg.norm(np.diff(places, axis=0), axis=1).max() < 0.05 * 6


def test_images_that_cannot_be_used_say_why():
    rig = Rig()
    rig.look([])
    good = Image(to_ns(rig.time), FRAME, rig.depth)
    for wrong, reason in (
        (replace(good, frame="other"), "no camera_info"),
        (replace(good, stamp_ns=0), "same clock"),
        (replace(good, pixels=np.zeros((2, 2), np.uint16)), "pixels a side"),
    ):
        with pytest.raises(InputError, match=reason):
            rig.avoider.add_depth(wrong)
    for encode, reason in ((np.zeros_like, "no depth"), (np.transpose, "not the shape")):
        rig._encode = encode
        assert rig.look([]) is None
        assert reason in rig.avoider.problems[FRAME]


def test_the_floor_is_found_in_a_real_kinect_frame_and_the_desk_is_not_ground(real_data):
    raw = cv2.imread(str(real_data / "rgbd" / "1_depth.png"), cv2.IMREAD_UNCHANGED)
    matrix = np.array([[520.9, 0, 325.1], [0, 521.0, 249.7], [0, 0, 1]])
    # The camera looks 30 degrees down, from about 1.6 m.
    pose = Pose.from_rpy(0, 0, 1.6, 0, np.radians(30), 0) @ FORWARD.body_from_camera
    lens = Lens(CameraModel("kinect", (640, 480), matrix), raw.shape)
    view = View(Image(1, "kinect", raw // 5), lens, pose, 10)
    ground = fit_ground(view)
    heights = ground.height_of(view.points[view.valid & ~ground.holds(view)])
    assert ground.height_of(pose.position) == pytest.approx(1.6, abs=0.2)
    assert np.median(heights) == pytest.approx(0.78, abs=0.12)  # A desk's height.


def test_a_car_is_one_track_that_can_be_flown_over():
    rig = Rig()
    for step in range(22):
        y = -3.5 + 3 * PERIOD * step
        body = Solid("box", np.array([6, y, 0.5]), np.array([1.8, 4, 0.8]))
        advice = rig.look([body, Solid("box", np.array([6.3, y, 1.2]), np.array([1.2, 2, 0.6]))])
    [track] = advice.tracks
    assert track.velocity[:2] == pytest.approx((0, 3), abs=0.6)
    assert track.size == pytest.approx((4.2, 4.2, 1.5), abs=0.5)


def test_sloping_ground_is_ground_and_a_box_on_it_is_not():
    level = Pose.from_rpy(0, 0, 3, 0, 0.3, 0) @ FORWARD.body_from_camera
    box = Solid("box", np.array([5, 0, 0.3]), np.full(3, 0.6))
    depth = DepthCaster(FORWARD.model, FORWARD.model.size_px).cast(level, [box])
    hill = Pose.from_rpy(0, 0, 0, 0.05, -0.15, 0)
    view = View(Image(1, FRAME, depth), Lens(FORWARD.model, depth.shape), hill @ level, 10)
    standing = hill.inverse().apply(view.points[view.valid & ~fit_ground(view).holds(view)])
    assert len(standing) > 15
    assert Solids([box]).distances(standing).max() < 0.15
