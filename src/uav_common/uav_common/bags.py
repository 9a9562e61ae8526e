"""Writing a rosbag2 in MCAP, with or without ROS."""

from pathlib import Path
from typing import Any, Final

from rosbags import interfaces as ros
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from uav_common.topics import Delivery, Topic
from uav_common.wire import typestore

LAYOUT_KEY, LAYOUT_VERSION = "uav_inspection_bag", 1  # Which topics there are and what they mean.
_METADATA_VERSION: Final = 8  # Humble cannot parse 9.
_FOREVER = ros.QosTime(0, 0)
_LATCHED = ros.Qos(
    ros.QosHistory.KEEP_LAST,
    1,
    ros.QosReliability.RELIABLE,
    ros.QosDurability.TRANSIENT_LOCAL,
    _FOREVER,
    _FOREVER,
    ros.QosLiveliness.AUTOMATIC,
    _FOREVER,
    avoid_ros_namespace_conventions=False,
)


class BagWriter:
    def __init__(self, folder: Path) -> None:
        self._writer = Writer(folder, version=_METADATA_VERSION, storage_plugin=StoragePlugin.MCAP)
        self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._writer.set_custom_data(LAYOUT_KEY, str(LAYOUT_VERSION))
        self._writer.open()
        self._connections: dict[str, ros.Connection] = {}

    def write(self, topic: Topic, received_ns: int, value: Any) -> None:
        if topic.name not in self._connections:
            self._connections[topic.name] = self._writer.add_connection(
                "/" + topic.name.lstrip("/"),
                topic.type,
                typestore=typestore(),
                offered_qos_profiles=[_LATCHED] if topic.delivery is Delivery.LATCHED else [],
            )
        self._writer.write(self._connections[topic.name], received_ns, topic.to_bytes(value))

    def close(self) -> None:
        self._writer.close()
