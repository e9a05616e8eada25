"""ROS 1 bags whose index is missing or broken: it is rebuilt from the chunks."""

import bz2
import struct
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame

from crowdnav_occ.bags.ros1_file import MAGIC
from crowdnav_occ.bags.storage import MAX_RECORD_BYTES, Entry, Storage, Topic, in_time_order

_MESSAGE, _CHUNK, _CONNECTION = b"\x02", b"\x05", b"\x07"
_DAMAGE = (struct.error, KeyError, ValueError, EOFError, RuntimeError, OSError)
_DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {
    b"none": bytes,
    b"bz2": lambda data: bz2.BZ2Decompressor().decompress(data, MAX_RECORD_BYTES),
    b"lz4": lambda data: lz4.frame.LZ4FrameDecompressor().decompress(data),
}
_uint32 = struct.Struct("<I").unpack_from
_pair = struct.Struct("<II").unpack

Header = dict[bytes, bytes]


class _Chunk(NamedTuple):
    position: int
    start: int
    end: int
    connections: frozenset[int]


class SalvagedRos1(Storage):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._connections: dict[int, Topic] = {}
        self._chunks: list[_Chunk] = []
        self.damaged = True
        with path.open("rb") as file:
            self._rebuild_index(file)

    def entries(self, topics: Collection[str], start: int) -> Iterator[Entry]:
        names = {key: topic.name for key, topic in self._connections.items() if topic.name in topics}
        with self.path.open("rb") as file:

            def load(chunk: _Chunk) -> list[Entry]:
                messages = self._messages_in(file, chunk.position)
                wanted = [(time, names[key], data) for time, key, data in messages if key in names and time >= start]
                return sorted(wanted, key=itemgetter(0))

            chunks = (chunk for chunk in self._chunks if chunk.end >= start and not chunk.connections.isdisjoint(names))
            yield from in_time_order((chunk.start, partial(load, chunk)) for chunk in chunks)

    def _rebuild_index(self, file: BinaryIO) -> None:
        position = len(MAGIC)
        try:
            while True:
                file.seek(position)
                header, _ = _read_record(file)
                following = file.tell()
                if header[b"op"] == _CHUNK and (messages := list(self._messages_in(file, position))):
                    times, keys, _ = zip(*messages, strict=True)
                    self._add_chunk(position, min(times), max(times), Counter(keys))
                position = following
        except _DAMAGE:
            return  # the end of what was written

    def _add_chunk(self, position: int, start: int, end: int, counts: dict[int, int]) -> None:
        if counts:
            self._chunks.append(_Chunk(position, start, end, frozenset(counts)))
            self._cover(start, end)
        for key in counts.keys() & self._connections.keys():
            self._connections[key].count += counts[key]

    def _connect(self, header: Header, data: bytes) -> None:
        details = _fields(data)
        text = (header[b"topic"], details[b"type"], b"ros1", details[b"message_definition"])
        self._connections[_uint32(header[b"conn"])[0]] = self._declare(*(x.decode(errors="replace") for x in text))

    def _messages_in(self, file: BinaryIO, position: int) -> Iterator[tuple[int, int, bytes]]:
        """A chunk's (time, connection, data), as far as they are whole."""
        try:
            file.seek(position)
            header, packed = _read_record(file)
            # A recorder fills in the size when it finishes a chunk, so one that was killed leaves it at 0.
            chunk = _DECOMPRESSORS[header[b"compression"]](packed or file.read(MAX_RECORD_BYTES // 16))
            at, size = 0, len(chunk)
            while at < size:
                data_start = at + 8 + _uint32(chunk, at)[0]
                fields, at = chunk[at + 4 : data_start - 4], data_start + _uint32(chunk, data_start - 4)[0]
                if at > size:
                    raise EOFError
                if (header := _fields(fields))[b"op"] == _MESSAGE:
                    yield _time(header[b"time"]), _uint32(header[b"conn"])[0], chunk[data_start:at]
                elif header[b"op"] == _CONNECTION:
                    self._connect(header, chunk[data_start:at])
        except _DAMAGE:
            self.damaged = True


def _read_record(file: BinaryIO) -> tuple[Header, bytes]:
    """The next record. Its data falls short at the end of a file that was cut off."""

    def block() -> bytes:
        (size,) = _uint32(file.read(4))
        if size > MAX_RECORD_BYTES:
            raise ValueError
        return file.read(size)

    return _fields(block()), block()


def _fields(data: bytes) -> Header:
    fields, at = {}, 0
    while at < len(data):
        end = at + 4 + _uint32(data, at)[0]
        name, value = data[at + 4 : end].split(b"=", 1)
        fields[name], at = value, end
    return fields


def _time(field: bytes) -> int:
    seconds, nanoseconds = _pair(field)
    return seconds * 10**9 + nanoseconds
