"""An IMM tracker for vehicles and obstacles, fed by positions or by RGB-D detections."""

from imm_tracker.motion import IMM, KALMAN, Model
from imm_tracker.multi import MultiTracker
from imm_tracker.settings import TrackerSettings
from imm_tracker.sightings import Sightings
from imm_tracker.tracker import CameraTracker

__all__ = [
    "IMM",
    "KALMAN",
    "CameraTracker",
    "Model",
    "MultiTracker",
    "Sightings",
    "TrackerSettings",
]
