"""Checks before a flight, and calibration, on what the running stack or a bag shows."""
