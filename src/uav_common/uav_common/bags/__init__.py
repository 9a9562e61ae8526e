"""Rosbags, with or without ROS."""
