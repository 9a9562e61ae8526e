from setuptools import find_packages, setup

setup(
    name="imm_tracker",
    version="0.1.0",
    license="Apache-2.0",
    packages=find_packages(),
    package_data={"imm_tracker": ["py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/imm_tracker"]),
        ("share/imm_tracker", ["package.xml"]),
    ],
    entry_points={
        "console_scripts": ["imm-track = imm_tracker.cli:main", "tracker = imm_tracker.node:main"]
    },
)
