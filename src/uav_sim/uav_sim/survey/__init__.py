"""A surface with known cracks, the camera that inspects it, and the score of a survey."""
