"""The link to a PX4 or ArduCopter autopilot. Start reading at `link.py`."""
