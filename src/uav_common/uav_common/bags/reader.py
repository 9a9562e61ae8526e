"""Reading a bag of ROS 2 or ROS 1, whole, split or cut off, as one stream of CDR messages."""

import heapq
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from rosbags import rosbag1, rosbag2

from uav_common import wire
from uav_common.bags.cut_off import Mended, is_cut_off, record_ends
from uav_common.errors import InputError

_STORAGE = (".mcap", ".db3", ".bag")
_OLD_TYPES = {"tf/msg/tfMessage": "tf2_msgs/msg/TFMessage"}


class Entry(NamedTuple):
    name: str
    received_ns: int
    data: bytes


class BagReader:
    """Take a bag's folder or any of its files. Names have no leading slash.

    `notes` says what could not be read, as soon as that is known.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.notes = path, list[str]()
        self._resources, self._firsts = ExitStack(), dict[str, Any]()
        readers = [self._open(part) for part in _parts(path)]
        self._readers = [reader for reader in readers if reader and reader.message_count]
        self.types: dict[str, str] = {}
        self.counts = Counter[str]()
        for connection in (c for reader in self._readers for c in reader.connections if c.msgcount):
            self.types[name := connection.topic.lstrip("/")] = _type_of(connection)
            self.counts[name] += connection.msgcount
        if not self.types:
            self.close()
            raise InputError("; ".join([f"{path} holds no messages", *self.notes]))
        self.start_ns: int = min(reader.start_time for reader in self._readers)
        self.end_ns: int = max(reader.end_time for reader in self._readers)

    def messages(
        self, names: Collection[str], start_ns: int | None = None, end_ns: int | None = None
    ) -> Iterator[Entry]:
        """In the order of their arrival."""
        streams = (self._read(reader, names, start_ns, end_ns) for reader in self._readers)
        return heapq.merge(*streams, key=lambda entry: entry.received_ns)

    def first(self, name: str) -> wire.Message | None:
        """The topic's first message that can be read."""
        if name not in self._firsts:
            self._firsts[name] = None
            for entry, _ in zip(self.messages([name]), range(5), strict=False):
                with suppress(InputError):
                    self._firsts[name] = wire.deserialise(self.types[name], entry.data)
                    break
        return self._firsts[name]

    def close(self) -> None:
        self._resources.close()

    def _open(self, path: Path) -> Any:
        if path.suffix == ".mcap" and is_cut_off(path):
            # After a power cut, the last chunks can have their length and not their content.
            for end in record_ends(path):
                with suppress(InputError):
                    reader = self._enter(rosbag2.Reader, Mended(path, end))
                    reader.messages = reader.storage.messages_scan
                    lost = (path.stat().st_size - end) / 1e6
                    self.notes.append(f"{path.name} was cut off; its last {lost:.1f} MB are lost")
                    return reader
            self.notes.append(f"{path.name} was cut off before its first chunk")
            return None
        is_ros1 = path.is_file() and path.name.endswith((".bag", ".bag.active"))
        return self._enter(rosbag1.Reader if is_ros1 else rosbag2.Reader, path)

    def _enter(self, kind: Any, path: Any) -> Any:
        try:
            return self._resources.enter_context(kind(path))
        except Exception as error:  # Each storage and each codec has errors of its own.
            advice = "; try `rosbag reindex`" * (kind is rosbag1.Reader and "index" in str(error))
            raise InputError(f"{path} is not a readable bag: {error}{advice}") from None

    def _read(
        self, reader: Any, names: Collection[str], start_ns: int | None, end_ns: int | None
    ) -> Iterator[Entry]:
        wanted = [c for c in reader.connections if c.topic.lstrip("/") in names and c.msgcount]
        is_ros1, last_ns = isinstance(reader, rosbag1.Reader), reader.start_time
        try:
            for connection, last_ns, data in (
                reader.messages(wanted, start_ns, end_ns) if wanted else ()
            ):
                data = wire.from_ros1(_type_of(connection), data) if is_ros1 else data
                yield Entry(connection.topic.lstrip("/"), last_ns, data)
        except Exception as error:  # What came before the damage is still of use.
            seconds = (last_ns - self.start_ns) / 1e9
            if (note := f"it is damaged after {seconds:.0f} s: {error}") not in self.notes:
                self.notes.append(note)


def _parts(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.name == "metadata.yaml" or path.suffix == ".zstd":
        path = path.parent
    if path.is_file():
        return [path]
    files = [file for file in path.iterdir() if file.suffix in _STORAGE and file.stat().st_size]
    is_whole = not any(file.suffix == ".mcap" and is_cut_off(file) for file in files)
    if is_whole and (metadata := path / "metadata.yaml").exists() and metadata.stat().st_size:
        return [path]
    if not files and (path / "bag").is_dir():  # The folder of a flight's results.
        return _parts(path / "bag")
    if len(stems := {re.sub(r"[-_\d]+$", "", file.stem) for file in files}) != 1:
        found = f"several bags; give one of {', '.join(sorted(f.name for f in files))}"
        raise InputError(f"{path} holds {found if stems else 'no .mcap, .db3 or .bag file'}")
    return sorted(files, key=lambda file: (len(file.name), file.name))


def _type_of(connection: Any) -> str:
    return _OLD_TYPES.get(connection.msgtype, connection.msgtype)
