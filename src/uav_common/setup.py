from setuptools import find_packages, setup

setup(
    name="uav_common",
    version="0.1.0",
    license="Apache-2.0",
    packages=find_packages(),
    package_data={"uav_common": ["py.typed", "interfaces/*/msg/*.msg"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/uav_common"]),
        ("share/uav_common", ["package.xml"]),
    ],
)
