"""A camera that is carried over a pad, written to bags as other people's software would."""

from contextlib import closing
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from uav_common import topics
from uav_common.bags.writer import BagWriter
from uav_common.boxes import Boxes
from uav_common.geometry import Pose
from uav_common.pad import PAD_SIDE, draw_pad
from uav_common.stamped import BodyState, Detections, Image, to_ns
from uav_sim.bodies import DOWN
from uav_sim.geometric_depth import DepthCaster

EPOCH = 1.7e9
PAD = np.array([0.3, -0.2, 0.0])
CAMERA, MOUNT = DOWN.model.resized((320, 240)), DOWN.body_from_camera
_PAD_PX = 300


def rocking(t):
    """By 15 degrees, 3 m up, as it turns."""
    return Pose.from_rpy(0.1 * np.sin(t), 0, 3, 0.26 * np.sin(4 * t), 0.2 * np.sin(3 * t), 0.3 * t)


def state_at(t):
    before, pose = rocking(t - 1e-3), rocking(t)
    rates = cv2.Rodrigues(before.rotation.T @ pose.rotation)[0].ravel() / 1e-3
    return BodyState(to_ns(EPOCH) + to_ns(t), pose, (pose.position - before.position) / 1e-3, rates)


@cache
def picture_at(t):
    view, step = (rocking(t) @ MOUNT).inverse(), PAD_SIDE / _PAD_PX
    corner = view.apply(PAD + (PAD_SIDE - step) / 2 * np.array([-1, 1, 0]))
    warp = CAMERA.matrix @ np.column_stack([view.rotation[:, :2] * (step, -step), corner])
    grey = cv2.warpPerspective(30 + 200 * draw_pad(_PAD_PX), warp, CAMERA.size_px, borderValue=110)
    grey += np.random.default_rng(0).normal(0, 2, grey.shape)
    return cv2.cvtColor(grey.astype(np.uint8), cv2.COLOR_GRAY2BGR)


def depth_at(t, mount=MOUNT, camera=CAMERA):
    return np.rint(1000 * DepthCaster(camera, (160, 120)).cast(rocking(t) @ mount, [])).astype("u2")


def boxes_at(t, mount):
    """What a perfect detector would find."""
    corners = PAD + 0.01 * np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]])
    centre, *ends = CAMERA.project((rocking(t) @ mount).inverse().apply(corners))
    side = PAD_SIDE * abs(np.linalg.det((ends - centre) / 0.01)) ** 0.5
    return Boxes.from_rows([[*centre, side, side, 0, 0.9, 0, 0.01, 0.1]])


def carried(seconds=2.0, delay=0.05, true_mount=None):
    """Return rows of arrival time, topic and value. With a `true_mount`, boxes replace images."""
    start_ns = to_ns(EPOCH)
    rows = [
        (0, topics.TF_STATIC, (start_ns, [("base_link", CAMERA.frame, MOUNT)])),
        (0, topics.CAMERA_INFO, (start_ns, CAMERA)),
    ]
    rows += [(t + 0.01, topics.ODOMETRY, state_at(t)) for t in np.arange(0, seconds + delay, 0.02)]
    for t in np.arange(0.01, seconds, 0.04).round(2):
        stamped = start_ns + to_ns(t), CAMERA.frame
        rows.append((t + delay, topics.DEPTH, Image(*stamped, depth_at(t, true_mount or MOUNT))))
        if true_mount:
            found = Detections(*stamped, boxes_at(t, true_mount), ("pad",))
            rows.append((t + delay, topics.DETECTIONS, found))
        else:
            rows.append((t + delay, topics.COLOUR, Image(*stamped, picture_at(t))))
    return rows


def changed(rows, wanted, change):
    """Give each value of these topics to `change`, which may return None to drop it."""
    rows = ((t, topic, change(value) if topic in wanted else value) for t, topic, value in rows)
    return [row for row in rows if row[2] is not None]


def restamped(rows, wanted, change):
    return changed(rows, wanted, lambda value: replace(value, stamp_ns=change(value.stamp_ns)))


def write(folder, rows, names=None, compression="zstd"):
    with closing(BagWriter(folder, compression)) as bag:
        for time, topic, value in sorted(rows, key=lambda row: row[0]):
            name = (names or {}).get(topic, topic.name)
            bag.write(replace(topic, name=name), to_ns(EPOCH) + to_ns(time), value)
    return folder
