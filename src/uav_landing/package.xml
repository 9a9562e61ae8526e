<?xml version="1.0"?>
<package format="3">
  <name>uav_landing</name>
  <version>0.1.0</version>
  <description>Take off from a moving vehicle, follow it and land on it</description>
  <maintainer email="maintainers@example.org">The uav-inspection maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>uav_common</exec_depend>
  <exec_depend>crackdet_ros</exec_depend>
  <exec_depend>imm_tracker</exec_depend>
  <exec_depend>tf2_ros</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-serial</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
