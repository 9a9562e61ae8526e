"""Usage: messages.py INTERFACES

Builds each package of .msg files under INTERFACES into the running Python's environment.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.20)
project({name} C CXX)
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)
file(GLOB definitions RELATIVE ${{CMAKE_SOURCE_DIR}} msg/*.msg)
rosidl_generate_interfaces({name} ${{definitions}} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
"""
PACKAGE_XML = """<package format="3">
  <name>{name}</name>
  <version>0.0.0</version>
  <description>The part of {name} that this project uses, with upstream's type hashes</description>
  <maintainer email="maintainers@example.org">The maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
"""


def repair_wheel_paths():
    """The ROS wheels' CMake files name the Python of the machine that built them."""
    for path in Path(sys.prefix).glob("share/*/cmake/*.cmake"):
        text = path.read_bytes()
        if b"cp311-cp311" in text:
            path.write_bytes(re.sub(rb'[^\s";]*cp311-cp311', os.fsencode(sys.prefix), text))


def build(package, workspace):
    print(f"building {package.name}", flush=True)
    source, binary = workspace / package.name, workspace / f"{package.name}-build"
    shutil.copytree(package, source)
    (source / "CMakeLists.txt").write_text(CMAKE_LISTS.format(name=package.name))
    (source / "package.xml").write_text(PACKAGE_XML.format(name=package.name))
    options = [f"-DCMAKE_INSTALL_PREFIX={sys.prefix}", f"-DPython3_EXECUTABLE={sys.executable}"]
    for command in (
        ["cmake", "-S", source, "-B", binary, "-DBUILD_TESTING=OFF", *options],
        ["cmake", "--build", binary, "--target", "install", "--parallel", str(os.cpu_count())],
    ):
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode:
            sys.exit(result.stdout + result.stderr)


if __name__ == "__main__":
    repair_wheel_paths()
    with tempfile.TemporaryDirectory() as folder:
        for package in sorted(Path(sys.argv[1]).iterdir()):
            build(package, Path(folder))
