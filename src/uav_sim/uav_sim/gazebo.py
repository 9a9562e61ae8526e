"""Stepping a Gazebo server inside this process."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from gz import common, math, sim, transport
from gz.msgs.image_pb2 import Image as ImageMessage

from uav_common.errors import InputError
from uav_common.geometry import Pose
from uav_common.interrupts import stop_requested
from uav_common.stamped import NS_PER_S, BodyState
from uav_sim.timing import STEP_NS

COLOUR, DEPTH, CHASE = "/down/image", "/down/depth_image", "/chase"
RENDER_TIMEOUT = 60.0  # The first frame compiles shaders, on a machine that may be busy.


class Gazebo:
    """Calls `before_step` ahead of each physics step. That may call `push`, `launch`, `drive`."""

    aircraft: BodyState
    vehicle: BodyState

    def __init__(self, world: Path, cameras: bool, before_step: Callable[[], None]) -> None:
        self.stamp_ns = 0
        self._before_step = before_step
        self._ecm: Any = None
        self._links: list[Any] = []
        self._failure: Exception | None = None
        self._images: dict[str, tuple[int, Any]] = {}
        self._image_arrived = threading.Condition()
        common.set_verbosity(1)
        self._node = transport.Node()
        for topic in (COLOUR, DEPTH, CHASE) if cameras else ():
            self._node.subscribe(ImageMessage, topic, partial(self._receive, topic))
        self._fixture = sim.TestFixture(str(world))
        self._fixture.on_pre_update(partial(self._guarded, self._pre_update))
        self._fixture.on_post_update(partial(self._guarded, self._post_update))
        self._fixture.finalize()
        self._server = self._fixture.server()
        stop_requested.listen()  # The server has just taken the signals for itself.

    def step(self, steps: int) -> None:
        target_ns = self.stamp_ns + steps * STEP_NS
        # The server counts iterations, which fall short if the user pauses the GUI.
        while self.stamp_ns < target_ns:
            stop_requested.raise_if_set()
            ran = self._server.run(True, (target_ns - self.stamp_ns) // STEP_NS, False)
            if self._failure:
                raise self._failure
            if not ran or not self._links:
                raise InputError("Gazebo could not run the world; its messages are above")

    def push(self, force: np.ndarray, torque: np.ndarray) -> None:
        self._links[0].add_world_wrench(self._ecm, math.Vector3d(*force), math.Vector3d(*torque))

    def launch(self, velocity: np.ndarray) -> None:
        in_body = velocity @ self.aircraft.pose.rotation
        self._links[0].set_linear_velocity(self._ecm, math.Vector3d(*in_body))

    def drive(self, rates: np.ndarray) -> None:
        """Set the vehicle's speeds east and north, and its rate of turn."""
        for joint, rate in zip(self._joints, rates.tolist(), strict=True):
            joint.set_velocity(self._ecm, [rate])

    def image(self, topic: str) -> np.ndarray:
        """Wait for the present instant's image: BGR, or depth in metres."""
        with self._image_arrived:
            if not self._image_arrived.wait_for(
                lambda: self._images.get(topic, (0,))[0] == self.stamp_ns, RENDER_TIMEOUT
            ):
                raise InputError("Gazebo renders no images; it needs Mesa with EGL, or a GPU")
            message = self._images[topic][1]
        shape = (message.height, message.width)
        if topic == DEPTH:
            return np.frombuffer(message.data, np.float32).reshape(shape)
        rgb = np.frombuffer(message.data, np.uint8).reshape(*shape, 3)
        return cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)

    def _receive(self, topic: str, message: Any) -> None:
        stamp = message.header.stamp
        with self._image_arrived:
            self._images[topic] = stamp.sec * NS_PER_S + stamp.nsec, message
            self._image_arrived.notify_all()

    def _guarded(self, callback: Callable[[Any], None], info: Any, ecm: Any) -> None:
        # An exception that crossed Gazebo's C++ would abort the process.
        try:
            if not info.paused:
                callback(ecm)
        except Exception as error:
            self._failure = error

    def _pre_update(self, ecm: Any) -> None:
        self._ecm = ecm
        if not self._links:
            world = sim.World(sim.world_entity(ecm))
            aircraft, vehicle = (
                sim.Model(world.model_by_name(ecm, n)) for n in ("quadrotor", "vehicle")
            )
            self._joints = [
                sim.Joint(vehicle.joint_by_name(ecm, n)) for n in ("east", "north", "heading")
            ]
            self._links = [
                sim.Link(aircraft.link_by_name(ecm, "base_link")),
                sim.Link(vehicle.link_by_name(ecm, "body")),
            ]
            for link in self._links:
                link.enable_velocity_checks(ecm, True)
        self._before_step()

    def _post_update(self, ecm: Any) -> None:
        self.stamp_ns += STEP_NS
        self.aircraft, self.vehicle = (self._state_of(link, ecm) for link in self._links)

    def _state_of(self, link: Any, ecm: Any) -> BodyState:
        pose = link.world_pose(ecm)
        turn = math.Matrix3d(pose.rot())
        rotation = np.array([[turn(row, column) for column in range(3)] for row in range(3)])
        rates = _array(link.world_angular_velocity(ecm)) @ rotation
        velocity = _array(link.world_linear_velocity(ecm))
        return BodyState(self.stamp_ns, Pose(_array(pose.pos()), rotation), velocity, rates)


def _array(vector: Any) -> np.ndarray:
    return np.array([vector.x(), vector.y(), vector.z()])
