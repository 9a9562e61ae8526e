"""Gazebo in lockstep with the stack: airframe, autopilot, sensors, vehicle and judge."""
