"""The sizes and masses that the world's SDF, the physics and the judge share."""

import numpy as np

from uav_common.camera import CameraModel, MountedCamera
from uav_common.geometry import GRAVITY, Pose
from uav_common.pad import PAD_SIDE

# The aircraft, in its own frame, whose origin is its centre of mass.
MASS = 2.0
INERTIA = np.array([0.022, 0.022, 0.04])
MAX_ROTOR_THRUST = 2 * MASS * GRAVITY / 4
YAW_TORQUE_PER_THRUST = 0.016
FRICTION = 0.8
LEG_HEIGHT = 0.17
FOOT_RADIUS = 0.012
ROTOR_RADIUS = 0.125
HULL_SIZE = np.array([0.18, 0.12, 0.07])
_CORNERS = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
FEET = np.column_stack([_CORNERS * 0.35 / 2, np.full(4, FOOT_RADIUS - LEG_HEIGHT)])
ROTORS = np.column_stack([_CORNERS * 0.24 / 2**0.5, np.full(4, 0.2 - LEG_HEIGHT)])
ROTOR_SPINS = np.array([1, -1, 1, -1])

# The camera looks down, with the right of its image toward the nose.
CAMERA = CameraModel.pinhole("camera_optical_frame", (640, 480), np.radians(86))
BODY_FROM_CAMERA = Pose(np.array([0, 0, 0.12 - LEG_HEIGHT]), np.diag([1.0, -1.0, -1.0]))
DOWN = MountedCamera(CAMERA, BODY_FROM_CAMERA)
# Worlds with obstacles add one on the nose, far enough out that the rotors are not in view.
FORWARD = MountedCamera(
    CameraModel.pinhole("forward_optical_frame", (320, 240), np.radians(86)),
    Pose(np.array([0.25, 0, -0.02]), np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])),
)
# Surveys add one 5 cm beside the down camera for a road, or beside the forward one for a wall.
_INSPECTION = CameraModel.pinhole(
    "inspection_optical_frame", (1920, 1080), 2 * np.arctan(960 / 1400)
)
INSPECTION = {
    "road": MountedCamera(
        _INSPECTION, BODY_FROM_CAMERA @ Pose.from_rpy(0.05, 0, 0, 0, 0, np.pi / 2)
    ),
    "wall": MountedCamera(
        _INSPECTION, FORWARD.body_from_camera @ Pose.from_rpy(0.05, 0, 0, 0, 0, 0)
    ),
}

# The vehicle, in its own frame on the ground under the pad's centre. Boxes are centre and size.
DECK_HEIGHT = 1.0
DECK = np.array([[0, 0, DECK_HEIGHT - 0.04], [PAD_SIDE, PAD_SIDE, 0.08]])
CHASSIS = np.array([[0.1, 0, 0.33], [2.3, 1.4, 0.66]])  # Wheels included.
# What else stands on each vehicle. The truck's cab is 0.45 m ahead of the deck and 1 m over it.
BODYWORK: dict[str, dict[str, np.ndarray]] = {
    "flatbed": {},
    "pillar": {"pillar": np.array([[0, 0, DECK_HEIGHT + 1.5], [0.4, 0.4, 3]])},
    "truck": {
        "cab": np.array([[1.9, 0, 1.1], [1.4, 1.9, 1.8]]),
        "left_rail": np.array([[0.1, 0.95, 1.08], [2.2, 0.05, 0.34]]),
        "right_rail": np.array([[0.1, -0.95, 1.08], [2.2, 0.05, 0.34]]),
        "tail_rail": np.array([[-1.0, 0, 1.08], [0.05, 1.9, 0.34]]),
    },
}
