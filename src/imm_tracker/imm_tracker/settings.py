"""The tracker's settings."""

from dataclasses import dataclass

from imm_tracker.motion import FILTERS
from uav_common.pad import PAD_SIDE
from uav_common.settings import Settings, setting


@dataclass(frozen=True)
class TrackerSettings(Settings):
    target_class: str = setting("pad", "", "The `class_id` of the detections to follow")
    target_id: int = setting(0, "", "The track to follow; 0 keeps to the first one", (0, 2**31))
    pad_side: float = setting(PAD_SIDE, "m", "Outer side of the pad; 0 if unknown", (0, 10))
    filter: str = setting("imm", "", "`imm`, or the paper's plain `kalman`", choices=tuple(FILTERS))
    mount_from_tf: bool = setting(True, "", "Take the camera mount from `/tf_static`")
    camera_mount: tuple[float, ...] = setting(
        (0.0,) * 6, "m, rad", "Otherwise, the optical frame in the body: x, y, z, roll, pitch, yaw"
    )
    camera_delay: float = setting(
        0.0, "s", "How long after its exposure an image is stamped", (-0.5, 0.5)
    )
    attitude_sigma: float = setting(0.009, "rad", "Error of the odometry's attitude", (0, 0.2))
    odometry_drift: float = setting(0.02, "m/√s", "Drift of the odometry's position", (0, 1))
    lost_after: float = setting(1.5, "s", "Time without a sighting that ends a track", (0.2, 5))
