"""Oriented detection of cracks and landing targets."""

from crackdet_ros.detector import Detector

__all__ = ["Detector"]
