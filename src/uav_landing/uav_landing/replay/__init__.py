"""Running the stack on a bag. Start reading at `inputs.py`, then `replayer.py`."""
