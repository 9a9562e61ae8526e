from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="uav_sim",
    version="0.1.0",
    license="Apache-2.0",
    packages=find_packages(),
    package_data={"uav_sim": ["py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/uav_sim"]),
        ("share/uav_sim", ["package.xml"]),
        ("share/uav_sim/worlds", [str(path) for path in Path().glob("worlds/*.jinja")]),
    ],
    entry_points={
        "console_scripts": ["uav-sim = uav_sim.cli:main", "simulator = uav_sim.node:main"]
    },
)
