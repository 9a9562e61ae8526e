"""Go or no-go for each thing that a landing depends on, with its fix."""

import cv2
import numpy as np

from crackdet_ros.model_info import PAD
from crackdet_ros.pad_pictures import default_pictures, from_text, to_text
from uav_common import topics
from uav_common.errors import InputError
from uav_common.messages.status import Check
from uav_common.stamped import BODY_FRAME
from uav_landing.preflight.evidence import Evidence
from uav_landing.settings import StackSettings

MIN_RATES_HZ = {topics.COLOUR: 20, topics.DEPTH: 15, topics.DETECTIONS: 15, topics.ODOMETRY: 25}
# What the gates of the last half metre allow.
MAX_DELAYS = {topics.DETECTIONS: 0.13, topics.ODOMETRY: 0.06}
SAME_CLOCK = (-0.02, 1.0)
MAX_GROUND_TILT, MAX_MOUNT_TILT = np.radians(3), np.radians(20)
SIDE_TOLERANCE, ANGLE_TOLERANCE = 0.05, 0.05
_HOLD_IT = "hold the aircraft 1.5 to 3 m over the pad, on level ground"


def all_checks(evidence: Evidence) -> list[Check]:
    no_link = Check("autopilot", "the mavlink node is silent", "start real.launch.py")
    return [
        _calibration(evidence),
        _depth_alignment(evidence),
        *_mount(evidence),
        _pad_size(evidence),
        *(_rate(evidence, role) for role in MIN_RATES_HZ),
        *(_latency(evidence, role) for role in MAX_DELAYS),
        _clocks(evidence),
        _model(evidence.settings),
        *(evidence.autopilot or [no_link]),
    ]


def _calibration(evidence: Evidence) -> Check:
    camera, colour, name = evidence.pairer.camera, evidence.colour, "calibration"
    if not camera:
        finding = evidence.errors.get(topics.CAMERA_INFO, "no camera_info")
        return Check(name, finding, "publish the colour camera's calibration")
    size = "{}x{}".format(*camera.size_px)
    if colour and colour.pixels.shape[1::-1] != camera.size_px:
        finding = "it is for {}, and the image is {}x{}".format(size, *colour.pixels.shape[1::-1])
        return Check(name, finding, "calibrate at the image's resolution")
    return Check(name, f"{size}, focal length {camera.focal_px:.0f} px")


def _depth_alignment(evidence: Evidence) -> Check:
    depth, camera, name = evidence.depth, evidence.pairer.camera, "depth alignment"
    if not (depth and camera):
        finding = evidence.errors.get(topics.DEPTH, "no depth, or no calibration to hold it to")
        return Check(name, finding, "publish both")
    if (
        depth.frame != camera.frame or not camera.fits(depth.pixels)
    ) and not evidence.frames_with_depth:
        finding = f"depth is in {depth.frame} and colour in {camera.frame}, or their shapes differ"
        return Check(name, finding, "on a RealSense, set align_depth.enable and use that topic")
    if evidence.frames_with_depth < 0.8 * evidence.frames:
        finding = "many frames have no depth within 15 ms of their stamp"
        return Check(name, finding, "mend any low rate first; on a RealSense, set enable_sync")
    return Check(name, "aligned" if depth.frame == camera.frame else "registered by its transform")


def _mount(evidence: Evidence) -> list[Check]:
    camera, name = evidence.pairer.camera, "camera mount"
    body = evidence.states[-1].frame if evidence.states else BODY_FRAME
    if not camera:
        return [Check(name, "its frame is unknown without camera_info", "publish that first")]
    try:
        rotation = evidence.pairer.mount(body, camera.frame).rotation
    except InputError as error:
        return [Check(name, str(error), "give real.launch.py its mount")]
    if -rotation[2, 2] < np.cos(MAX_MOUNT_TILT):
        finding = (
            f"it looks {np.degrees(np.arccos(-rotation[2, 2])):.0f} degrees from straight down"
        )
        return [Check(name, finding, "point it down, or correct the mount")]
    mount = Check(name, "depth shows no ground to hold it to", _HOLD_IT)
    if evidence.ground_tilts:
        tilt = np.median(evidence.ground_tilts)
        fix = "on level ground that is the mount's error; see `uav-landing calibrate`"
        finding = f"the ground seems to slope by {np.degrees(tilt):.1f} degrees"
        mount = Check(name, finding, fix * bool(tilt > MAX_GROUND_TILT))
    angles = 2 * np.arctan(np.array(camera.size_px) / 2 / camera.matrix.diagonal()[:2])
    angles = angles if abs(rotation[0, 0]) > abs(rotation[0, 1]) else angles[::-1]
    overrated = (angles + ANGLE_TOLERANCE < evidence.settings.planner.view_angles).any()
    fix = "set the planner's view_angles to [{:.2f}, {:.2f}]".format(*angles)
    finding = "{:.0f} degrees fore and aft, {:.0f} across".format(*np.degrees(angles))
    return [mount, Check("field of view", finding, fix * bool(overrated))]


def _pad_size(evidence: Evidence) -> Check:
    side, given = evidence.measurer.side_by_depth, evidence.settings.tracker.pad_side
    if not given and evidence.sightings:
        return Check("pad size", "it is not set, so depth alone gives the range")
    if side is None and evidence.size_problem:
        return Check("pad size", evidence.size_problem, "measure the pad, and set pad_side")
    if side is None:
        return Check("pad size", "the pad was not seen with depth", _HOLD_IT)
    fix = "measure the pad, and set pad_side" * (abs(side / given - 1) > SIDE_TOLERANCE)
    return Check("pad size", f"{side:.2f} m by depth, and pad_side is {given:g}", fix)


def _rate(evidence: Evidence, role: topics.Topic) -> Check:
    arrivals, least = [arrival for arrival, _ in evidence.timings[role]], MIN_RATES_HZ[role]
    if len(set(arrivals)) < 2:
        fix = "start its publisher, or give the topic's name"
        return Check(f"{role.name} rate", evidence.errors.get(role, "nothing arrives"), fix)
    rate = (len(arrivals) - 1) / np.ptp(arrivals)
    fix = f"it needs {least} Hz: raise the rate, or lower the resolution and the load"
    if role in (topics.COLOUR, topics.DEPTH):
        fix += "; on Fast DDS, give the driver more shared memory (docs/aircraft.md)"
    return Check(f"{role.name} rate", f"{rate:.0f} Hz", fix * bool(rate < least))


def _latency(evidence: Evidence, role: topics.Topic) -> Check:
    if not (delays := [delay for _, delay in evidence.timings[role]]):
        return Check(f"{role.name} latency", "nothing arrives", "see its rate")
    delay = np.percentile(delays, 95) + evidence.settings.tracker.camera_delay * (
        role is not topics.ODOMETRY
    )
    fix = f"it may be {1000 * MAX_DELAYS[role]:.0f} ms: lower the resolution or the load"
    finding = f"95% within {1000 * delay:.0f} ms"
    return Check(f"{role.name} latency", finding, fix * bool(delay > MAX_DELAYS[role]))


def _clocks(evidence: Evidence) -> Check:
    timings = {role: evidence.timings[role] for role in MIN_RATES_HZ if evidence.timings[role]}
    for role, rows in timings.items():
        if not SAME_CLOCK[0] < (delay := np.median([delay for _, delay in rows])) < SAME_CLOCK[1]:
            fix = (
                "stamp it on this computer's clock (RealSense: global time), and check use_sim_time"
            )
            return Check("clocks", f"{role.name} is stamped {-delay:+.2f} s from its arrival", fix)
    if len(timings) < 2:
        return Check("clocks", "too little arrives to compare", "see the rates")
    return Check("clocks", "all stamps are on this computer's")


def _model(settings: StackSettings) -> Check:
    """It must find its own pad, drawn at a known place."""
    fix, wanted = "use the `targets` model, or export yours again", settings.tracker.target_class
    try:
        detector = settings.detector.make_detector(settings.detector.model)
    except InputError as error:
        return Check("model", str(error), fix)
    if wanted not in detector.info.classes or PAD not in detector.info.classes:
        return Check("model", f"it detects {', '.join(detector.info.classes)}", fix)
    pictures = detector.info.pad_pictures or [to_text(default_pictures()[0])]
    pad = cv2.resize(from_text(pictures[0])[..., 0], (160, 160), interpolation=cv2.INTER_AREA)
    image = np.pad(30 + 0.8 * pad, ((100, 160), (260, 140)), constant_values=110).astype(np.uint8)
    centre = (260, 100) + (np.array(pad.shape[::-1]) - 1) / 2
    misses = np.linalg.norm(detector(image).centres_px - centre, axis=1)
    if not len(misses) or misses.min() > 3:
        return Check("model", "it does not find a drawn pad", fix)
    return Check("model", f"it finds a drawn pad within {misses.min():.1f} px")
