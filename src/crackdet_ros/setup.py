from setuptools import find_packages, setup

setup(
    name="crackdet_ros",
    version="0.1.0",
    license="Apache-2.0",
    packages=find_packages(),
    package_data={"crackdet_ros": ["py.typed", "weights/*", "survey/*.jinja"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/crackdet_ros"]),
        ("share/crackdet_ros", ["package.xml"]),
    ],
    entry_points={
        "console_scripts": [
            "crackdet = crackdet_ros.cli:main",
            "detector = crackdet_ros.node:main",
            "surveyor = crackdet_ros.survey.node:main",
        ]
    },
)
