"""An MCAP file that lost its end, presented as a whole one that has no index."""

import io
import os
import struct
from pathlib import Path
from typing import Any

_MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")
_CHUNK, _MESSAGE, _DATA_END = 0x06, 0x05, 0x0F
_EMPTY_FOOTER = _RECORD.pack(0x02, 20) + bytes(20) + _MAGIC


def is_cut_off(path: Path) -> bool:
    with path.open("rb") as file:
        starts_well = file.read(len(_MAGIC)) == _MAGIC
        file.seek(max(0, path.stat().st_size - len(_MAGIC)))
        return starts_well and file.read() != _MAGIC


def record_ends(path: Path) -> list[int]:
    """Where its last few whole chunks or messages end, from the last back."""
    ends, at, size = [], len(_MAGIC), path.stat().st_size
    with path.open("rb") as file:
        while at + _RECORD.size <= size:
            kind, length = _RECORD.unpack(os.pread(file.fileno(), _RECORD.size, at))
            at += _RECORD.size + length
            if not 0 < kind < _DATA_END or at > size:
                break
            ends += [at] * (kind in (_CHUNK, _MESSAGE))
    return ends[:-5:-1]


class Mended:
    """Has the methods of a path that the reader uses. The file itself is left as it is."""

    def __init__(self, path: Path, end: int) -> None:
        self._path, self._end = path, end

    def __getattr__(self, name: str) -> Any:
        return getattr(self._path, name)

    def open(self, _mode: str) -> io.BufferedReader:
        return io.BufferedReader(_WithFooter(self._path, self._end))


class _WithFooter(io.FileIO):
    def __init__(self, path: Path, end: int) -> None:
        super().__init__(path)
        self._end = end

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            return super().seek(self._end + len(_EMPTY_FOOTER) + offset)
        return super().seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        if (left := self._end - self.tell()) > 0:
            return super().readinto(memoryview(buffer)[:left]) or 0
        rest = _EMPTY_FOOTER[-left:][: len(buffer)]
        buffer[: len(rest)] = rest
        self.seek(len(rest), os.SEEK_CUR)
        return len(rest)

    def readall(self) -> bytes:
        return io.RawIOBase.readall(self)

    def read(self, size: int | None = -1) -> bytes:
        return io.RawIOBase.read(self, -1 if size is None else size) or b""
