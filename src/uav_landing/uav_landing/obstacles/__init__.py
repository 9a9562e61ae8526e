"""Obstacles from depth cameras, and the way round them. Start reading at `avoider.py`."""
