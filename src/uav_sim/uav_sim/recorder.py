"""Keeping a flight: the stack's inputs and outputs in a bag, and a log for the report."""

from pathlib import Path

import numpy as np

from uav_common import topics
from uav_common.bags import BagWriter
from uav_common.stamped import BODY_FRAME, ODOM_FRAME, BodyState, Detections, Image, VehicleReport
from uav_landing.flight_log import FlightLog
from uav_landing.pipeline import Perception
from uav_landing.planner import Command
from uav_sim.bodies import BODY_FROM_CAMERA, CAMERA, DECK_HEIGHT, LEG_HEIGHT
from uav_sim.timing import START_NS

CAMERA_MOUNT = (START_NS, (BODY_FRAME, CAMERA.frame, BODY_FROM_CAMERA))


class Recorder:
    """Truth goes to the log alone, so that nothing which replays the bag can read it."""

    def __init__(self, bag: Path | None, road: np.ndarray) -> None:
        self.log = FlightLog(START_NS, road)
        self._bag = BagWriter(bag) if bag else None
        self._write(topics.TF_STATIC, START_NS, CAMERA_MOUNT)

    def add_truth(self, aircraft: BodyState, vehicle: BodyState, drift: np.ndarray) -> None:
        feet = aircraft.pose.position - (0, 0, LEG_HEIGHT)
        pad = vehicle.pose.position + np.array([0, 0, DECK_HEIGHT])
        self.log.add_positions(aircraft.stamp_ns, feet, pad, pad + drift)

    def add_step(self, now_ns: int, odometry: BodyState, armed: bool, command: Command) -> None:
        write = self._write
        write(topics.ARMED, now_ns, armed)
        write(topics.ODOMETRY, now_ns, odometry)
        write(topics.TF, now_ns, (odometry.stamp_ns, (ODOM_FRAME, BODY_FRAME, odometry.pose)))
        write(topics.MISSION, now_ns, command.status())
        if command.setpoint:
            write(topics.SETPOINT, now_ns, command.setpoint)
        if command.arm_request is not None:
            write(topics.ARM_REQUEST, now_ns, command.arm_request)
        self.log.add_command(command)

    def add_report(self, now_ns: int, report: VehicleReport) -> None:
        self._write(topics.VEHICLE_ODOMETRY, now_ns, report)

    def add_battery(self, now_ns: int, share: float) -> None:
        self._write(topics.BATTERY, now_ns, (now_ns, share))

    def add_frame(
        self,
        now_ns: int,
        view: Image | Detections,
        depth: Image,
        outside: np.ndarray | None,
        perception: Perception,
    ) -> None:
        write = self._write
        write(topics.CAMERA_INFO, now_ns, (depth.stamp_ns, CAMERA))
        write(topics.DEPTH, now_ns, depth)
        if isinstance(view, Image):
            write(topics.COLOUR_COMPRESSED, now_ns, view)
            if outside is not None and self._bag:
                self.log.add_picture(view, perception.detections.boxes, outside)
        write(topics.DETECTIONS, now_ns, perception.detections)
        if perception.tracks is not None:
            write(topics.TRACKS, now_ns, (depth.stamp_ns, perception.tracks))
        if perception.path:
            write(topics.PAD_PATH, now_ns, perception.path)
            self.log.add_estimate(perception.path)

    def close(self) -> None:
        if self._bag:
            self._bag.close()

    def _write(self, topic: topics.Topic, now_ns: int, value: object) -> None:
        if self._bag:
            self._bag.write(topic, now_ns, value)
