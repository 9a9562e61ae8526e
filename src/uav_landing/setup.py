from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="uav_landing",
    version="0.1.0",
    license="Apache-2.0",
    packages=find_packages(),
    package_data={"uav_landing": ["py.typed", "*.jinja"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/uav_landing"]),
        ("share/uav_landing", ["package.xml"]),
        ("share/uav_landing/launch", [str(path) for path in Path().glob("launch/*.py")]),
        ("share/uav_landing/config", [str(path) for path in Path().glob("config/*.*")]),
        (
            "share/uav_landing/config/scenarios",
            [str(path) for path in Path().glob("config/scenarios/*.yaml")],
        ),
    ],
    entry_points={
        "console_scripts": [
            "uav-landing = uav_landing.cli:main",
            "planner = uav_landing.node:main",
            "mavlink = uav_landing.mavlink.node:main",
            "recorder = uav_landing.recorder:main",
            "player = uav_landing.replay.player:main",
            "slam_correction = uav_landing.slam_node:main",
            "avoider = uav_landing.obstacles.node:main",
        ]
    },
)
