"""Data types, geometry, settings and ROS plumbing that the other packages share."""
