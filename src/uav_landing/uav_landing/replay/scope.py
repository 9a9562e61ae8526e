"""What a bag allows the stack to do, and why the rest is left out."""

from dataclasses import dataclass

from imm_tracker.frames import FramePairer
from uav_common import topics
from uav_common.errors import InputError
from uav_landing.replay.inputs import Inputs
from uav_landing.settings import StackSettings


@dataclass(frozen=True)
class Scope:
    left_out: dict[str, str]  # Each part's reason.
    takes_detections: bool  # The recorded ones, for want of images.

    def runs(self, part: str) -> bool:
        return part not in self.left_out


def scope_of(inputs: Inputs, settings: StackSettings) -> Scope:
    has = inputs.sources.__contains__
    if not any(map(has, (topics.COLOUR, topics.DEPTH, topics.ODOMETRY, topics.INSPECTION))):
        kinds = ", ".join(sorted({kind.rpartition("/")[2] for kind in inputs.bag.types.values()}))
        raise InputError(f"{inputs.bag.path} has no images, depth or poses, only {kinds}")
    no_poses = "it has no Odometry, no PoseStamped, and nothing on /tf that moves the camera"
    no_poses *= not has(topics.ODOMETRY)
    no_images = "it has no colour or mono images" * (not has(topics.COLOUR))
    takes_detections = bool(no_images) and has(topics.DETECTIONS)
    tracker = no_images * (not takes_detections) or no_poses or _camera_problem(inputs, settings)
    no_depth = "it has no depth" * (not (has(topics.DEPTH) or has(topics.FORWARD_DEPTH)))
    reasons = {
        "detector": no_images + "; the recorded detections are used" * takes_detections,
        "tracker": tracker,
        "planner": no_poses,
        "avoider": "avoid_obstacles is off" * (not settings.planner.avoid_obstacles)
        or no_poses
        or "it has no forward/depth/image_raw" * (not has(topics.FORWARD_DEPTH)),
        "surveyor": "it has no inspection/image_raw; `crackdet survey` takes any camera"
        * (not has(topics.INSPECTION))
        or no_poses
        or no_depth,
    }
    return Scope({part: reason for part, reason in reasons.items() if reason}, takes_detections)


def _camera_problem(inputs: Inputs, settings: StackSettings) -> str:
    if topics.CAMERA_INFO not in inputs.sources:
        return "it has no camera_info in the image's frame or beside it; give --camera-info"
    if not (camera := inputs.first(topics.CAMERA_INFO)):
        return str(next(inputs.events([topics.CAMERA_INFO])).value)
    if not (state := inputs.first(topics.ODOMETRY)):
        return "none of its poses can be read"
    pairer = FramePairer(settings.tracker)
    pairer.mounts = inputs.mounts
    try:
        pairer.mount(state.frame, camera.frame)
    except InputError as error:
        return f"{error}; in --settings, give the tracker mount_from_tf: false and camera_mount"
    return ""
