<?xml version="1.0"?>
<package format="3">
  <name>uav_sim</name>
  <version>0.1.0</version>
  <description>Gazebo in lockstep with the drone inspection stack</description>
  <maintainer email="maintainers@example.org">The uav-inspection maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>uav_landing</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
