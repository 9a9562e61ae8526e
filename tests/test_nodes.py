"""Each node in its own process, driven by plain rclpy as another package would drive it."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2DArray

from uav_common.pad import draw_pad
from uav_sim.processes import children


def command_for(package, *arguments):
    options = ["--ros-args", "--disable-external-lib-logs", "-r", "__ns:=/drone", *arguments]
    return [sys.executable, "-m", f"{package}.node", *options]


class Probe(Node):
    def __init__(self):
        super().__init__("probe", namespace="/drone")
        self.said = {}
        self.create_subscription(DiagnosticArray, "/diagnostics", self.hear, 10)

    def hear(self, message):
        self.said |= {status.name: status.message for status in message.status}

    def until(self, condition, repeat=lambda: None):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, f"gave up; the nodes say {self.said}"
            repeat()
            rclpy.spin_once(self, timeout_sec=0.05)

    def call(self, kind, name, **request):
        client = self.create_client(kind, name)
        self.until(client.service_is_ready)
        reply = client.call_async(kind.Request(**request))
        self.until(reply.done)
        return reply.result()


@pytest.fixture(scope="module")
def probe():
    with children({p: command_for(p) for p in ("crackdet_ros", "imm_tracker", "uav_landing")}):
        rclpy.init(args=["--ros-args", "--disable-external-lib-logs"])
        yield Probe()
        rclpy.shutdown()


def test_a_silent_node_says_what_it_is_missing(probe):
    probe.until(lambda: "no messages on /drone/odometry" in probe.said.get("tracker", ""))
    assert "/drone/camera/depth/image_raw" in probe.said["tracker"]


def test_the_detector_outlives_a_bad_image_and_takes_a_best_effort_camera(probe):
    camera = probe.create_publisher(Image, "camera/color/image_raw", qos_profile_sensor_data)
    broken = Image(height=9, width=9, encoding="bgr8", data=b"short")
    probe.until(
        lambda: "cannot read" in probe.said.get("detector", ""), lambda: camera.publish(broken)
    )

    pixels = np.full((240, 320), 90, np.uint8)
    pixels[60:160, 150:250] = 30 + 200 * draw_pad(100)
    image = Image(height=240, width=320, step=320, encoding="mono8", data=pixels.tobytes())
    image.header.frame_id, image.header.stamp.sec = "down", 42
    found, overlays = [], []
    probe.create_subscription(Detection2DArray, "detections", found.append, 10)
    probe.create_subscription(Image, "detections/overlay", overlays.append, 10)
    probe.until(lambda: found and overlays, lambda: camera.publish(image))
    [pad] = found[0].detections
    assert (found[0].header, pad.results[0].hypothesis.class_id) == (image.header, "pad")
    assert (pad.bbox.center.position.x, pad.bbox.center.position.y) == pytest.approx(
        (199.5, 109.5), abs=2
    )


def test_the_planner_outlives_nan_and_explains_a_refusal(probe):
    publisher, odometry = probe.create_publisher(Odometry, "odometry", 10), Odometry()
    odometry.pose.pose.position.x = float("nan")
    probe.until(lambda: "NaN" in probe.said.get("planner", ""), lambda: publisher.publish(odometry))
    probe.destroy_publisher(publisher)
    reply = probe.call(Trigger, "land")
    assert (reply.success, reply.message) == (False, "no odometry has arrived yet")


@pytest.mark.parametrize(
    ("name", "value", "refusal"),
    [
        ("follow_height", 5, ""),
        ("follow_height", 0.1, "between 2 and 9"),
        ("max_speed", 3.0, "read-only"),
    ],
)
def test_only_live_parameters_change_and_only_to_safe_values(probe, name, value, refusal):
    parameters = [Parameter(name, value=value).to_parameter_msg()]
    [result] = probe.call(SetParameters, "planner/set_parameters", parameters=parameters).results
    assert result.successful == (not refusal)
    assert refusal in result.reason


def test_a_misspelt_parameter_stops_a_node_at_the_start():
    command = command_for("uav_landing", "-p", "max_sped:=3")
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    assert result.stderr == "error: unknown parameter 'max_sped'; did you mean max_speed?\n"


def test_the_simulator_refuses_to_start_unless_confined_to_loopback():
    variables = os.environ | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF"}
    result = subprocess.run(command_for("uav_sim"), env=variables, capture_output=True, timeout=60)
    assert result.returncode == 1
    assert b"only on loopback" in result.stderr
