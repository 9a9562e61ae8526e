"""Writing and reading a rosbag2 in MCAP, with or without ROS."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Final

from rosbags import interfaces as ros
from rosbags.rosbag2 import (
    CompressionFormat,
    CompressionMode,
    Reader,
    ReaderError,
    StoragePlugin,
    Writer,
)
from tqdm import tqdm

from uav_common.errors import InputError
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


class BagReader:
    """A rosbag2 folder, or one of its files."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._reader = Reader(path)
            self._reader.open()
        except (ReaderError, FileNotFoundError) as error:
            raise InputError(f"{path} is not a readable ROS 2 bag: {error}") from None
        self._types = {c.topic.lstrip("/"): c.msgtype for c in self._reader.connections}

    def of_type(self, like: Topic) -> list[Topic]:
        return [replace(like, name=name) for name, kind in self._types.items() if kind == like.type]

    def find(self, role: str, usual: Sequence[Topic], chosen: dict[str, str]) -> list[Topic]:
        """The topic chosen for this role, else the usual ones, else the only one that fits."""
        fitting = {topic.name: topic for like in usual for topic in self.of_type(like)}
        names = [chosen[role].lstrip("/")] if chosen.get(role) else [t.name for t in usual]
        if found := [fitting[name] for name in names if name in fitting]:
            return found
        if len(fitting) == 1 and not chosen.get(role):
            return list(fitting.values())
        advice = f"give --{role} one of {', '.join(fitting)}" if fitting else "nor any of its type"
        raise InputError(f"{self._path} has no topic {names[0]}; {advice}")

    def messages(self, wanted: Collection[Topic]) -> Iterator[tuple[Topic, bytes]]:
        """In the order of their arrival, with a progress bar."""
        by_key = {(topic.name.lstrip("/"), topic.type): topic for topic in wanted}
        connections = [c for c in self._reader.connections if _key(c) in by_key]
        total = sum(connection.msgcount for connection in connections)
        try:
            entries = tqdm(self._reader.messages(connections), total=total, disable=None)
            for connection, _, data in entries:
                yield by_key[_key(connection)], data
        except ReaderError as error:
            raise InputError(f"{self._path} is damaged: {error}") from None

    def close(self) -> None:
        self._reader.close()


def _key(connection: ros.Connection) -> tuple[str, str]:
    return connection.topic.lstrip("/"), connection.msgtype
