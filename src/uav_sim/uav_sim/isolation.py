"""Keeping Gazebo's transport on this machine, and apart from other simulations."""

import os
import uuid


def isolate_gazebo() -> None:
    os.environ.update(GZ_IP="127.0.0.1", GZ_PARTITION=f"uav-sim-{uuid.uuid4().hex}")
    os.environ.pop("GZ_RELAY", None)
