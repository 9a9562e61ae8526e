"""Bags as they come: each storage, split, compressed or cut off, and ours in another reader."""

import shutil
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest
from bagging import carried, write
from mcap.reader import make_reader
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from uav_common import topics, wire
from uav_common.bags.reader import BagReader
from uav_common.bags.writer import BagWriter
from uav_common.boxes import Boxes
from uav_common.errors import InputError
from uav_common.stamped import Detections


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    return write(tmp_path_factory.mktemp("ours") / "bag", carried())


def contents(path):
    """Through the values, since padding bytes may differ."""
    with closing(BagReader(path)) as bag:
        entries = bag.messages(bag.types)
        values = [(n, ns, wire.deserialise(bag.types[n], data)) for n, ns, data in entries]
        return [
            (n, ns, bytes(wire.typestore().serialize_cdr(m, bag.types[n]))) for n, ns, m in values
        ]


def copy(source, writer, part=slice(None)):
    with rosbag2.Reader(source) as reader, writer:
        made = {
            c.id: writer.add_connection(c.topic, c.msgtype, typestore=wire.typestore())
            for c in reader.connections
        }
        for connection, ns, data in list(reader.messages())[part]:
            writer.write(made[connection.id], ns, data)


@pytest.mark.parametrize("plugin", rosbag2.StoragePlugin)
@pytest.mark.parametrize("mode", ["NONE", "FILE", "MESSAGE"])
def test_each_storage_and_compression_holds_the_same(ours, tmp_path, plugin, mode):
    writer = rosbag2.Writer(tmp_path / "bag", version=9, storage_plugin=plugin)
    writer.set_compression(rosbag2.CompressionMode[mode], rosbag2.CompressionFormat.ZSTD)
    copy(ours, writer)
    assert contents(tmp_path / "bag") == contents(ours)


def test_so_do_the_parts_of_a_split_bag_without_its_metadata(ours, tmp_path):
    for number, part in ((9, slice(100)), (10, slice(100, None))):
        copy(ours, rosbag2.Writer(tmp_path / f"flight_{number}", version=8), part)
        shutil.move(tmp_path / f"flight_{number}" / f"flight_{number}.db3", tmp_path)
    assert contents(tmp_path) == contents(ours)


def test_so_does_ros_1(ours, tmp_path):
    convert = [sys.executable, "-m", "rosbags.convert", "--src", ours, "--dst", tmp_path / "a.bag"]
    subprocess.run([*convert, "--compress", "lz4"], check=True)
    assert sorted(contents(tmp_path / "a.bag")) == sorted(contents(ours))


@pytest.mark.parametrize("tail", [b"", bytes(3_000_000)], ids=["cut", "zeroed"])
def test_a_bag_that_lost_its_power_opens_to_its_last_whole_chunk(ours, tmp_path, tail):
    [path] = ours.glob("*.mcap")
    with path.open("rb") as file:
        chunks = make_reader(file).get_summary().chunk_indexes
    (tmp_path / path.name).write_bytes(
        path.read_bytes()[: chunks[4].chunk_start_offset + 999] + tail
    )
    saved = contents(tmp_path)
    assert saved == contents(ours)[: len(saved)]
    assert saved[-1][1] == chunks[3].message_end_time
    assert "was cut off" in BagReader(tmp_path).notes[0]


def test_so_does_one_of_another_writer(ours, tmp_path):
    with (tmp_path / "whole").open("wb") as file, rosbag2.Reader(ours) as reader:
        (writer := McapWriter(file, compression=CompressionType.LZ4)).start("ros2")
        channels = {
            c.id: writer.register_channel(
                c.topic, "cdr", writer.register_schema(c.msgtype, "ros2msg", b"")
            )
            for c in reader.connections
        }
        for connection, ns, data in reader.messages():
            writer.add_message(channels[connection.id], ns, data, ns)
        writer.finish()
    whole = (tmp_path / "whole").read_bytes()
    (tmp_path / "cut.mcap").write_bytes(whole[: len(whole) // 2])
    assert 60 < len(saved := contents(tmp_path / "cut.mcap")) < 120
    assert saved == contents(ours)[: len(saved)]


def test_ours_opens_in_the_mcap_package_with_upstreams_type_hashes(tmp_path):
    nothing = Detections(1, "", Boxes.from_rows([]), ())
    rows = [*carried(0.2), (0, topics.DETECTIONS, nothing), (0, topics.TRACKS, (1, []))]
    [path] = write(tmp_path / "bag", rows, compression="jpeg").glob("*.mcap")
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        entries, profile = list(reader.iter_messages()), reader.get_header().profile
    assert (len(entries), profile) == (len(rows), "ros2")
    assert "/camera/color/image_raw/compressed" in {channel.topic for _, channel, _ in entries}
    store = get_typestore(Stores.EMPTY)
    for schema, _, _ in entries:
        store.register(get_types_from_msg(schema.data.decode(), schema.name))
    for name, digest in (
        (
            "vision_msgs/msg/Detection2DArray",
            "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968",
        ),
        (
            "vision_msgs/msg/Detection3DArray",
            "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018",
        ),
        (
            "tf2_msgs/msg/TFMessage",
            "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087",
        ),
    ):
        assert store.hash_rihs01(name) == f"RIHS01_{digest}"
        assert digest in (path.parent / "metadata.yaml").read_text()


def test_a_disk_that_fills_stops_the_recording_and_keeps_what_it_has(tmp_path, monkeypatch):
    free = iter([10**9, 10**6])
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=next(free)))
    bag, rows = BagWriter(tmp_path / "bag"), carried()
    for number, (_, topic, value) in enumerate(rows):
        bag.write(topic, number, value)
    assert "the recording has stopped" in bag.problem
    assert 100 < len(contents(tmp_path / "bag")) < len(rows)


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"notes.txt": b"x"}, "no .mcap, .db3 or .bag file"),
        ({"a.db3": b"x" * 200}, "not a readable bag"),
        ({"a.mcap": b"\x89MCAP0\r\n\x01"}, "cut off before its first chunk"),
        ({"monday.bag": b"x", "tuesday.bag": b"x"}, "several bags; give one of monday.bag"),
    ],
)
def test_what_is_no_bag_says_why(tmp_path, files, reason):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=reason):
        BagReader(tmp_path)
