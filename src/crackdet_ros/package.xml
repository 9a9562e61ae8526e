<?xml version="1.0"?>
<package format="3">
  <name>crackdet_ros</name>
  <version>0.1.0</version>
  <description>Oriented detection of cracks and landing targets</description>
  <maintainer email="maintainers@example.org">The uav-inspection maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>uav_common</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
