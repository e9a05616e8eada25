"""MCAP files of either ROS profile.

The `mcap` library parses the records. Its own iteration ends at the first damage, and drops a chunk that was cut off.
"""

import struct
import zlib
from collections.abc import Callable, Collection, Iterator
from functools import partial
from io import BytesIO
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, ChunkIndex, Schema

from crowdnav_occ.bags.storage import MAX_RECORD_BYTES, Entry, Storage, Topic, in_time_order

MAGIC = b"\x89MCAP0\r\n"

# What the library and the decompressors raise on broken bytes.
_DAMAGE = (McapError, zstandard.ZstdError, struct.error, EOFError, ValueError, KeyError, RuntimeError, OverflowError)
_DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    "": bytes,
    "zstd": lambda data: zstandard.ZstdDecompressor().decompressobj().decompress(data),
    "lz4": lambda data: lz4.frame.LZ4FrameDecompressor().decompress(data),
}
_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE = struct.Struct("<H4xQ8x")  # channel, time of recording


class McapFile(Storage):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._schemas: dict[int, Schema] = {}
        self._channels: dict[int, Topic] = {}
        with path.open("rb") as file:
            self._index = self._read_summary(file)
            if not self._index:
                file.seek(len(MAGIC))
                for time, channel, _ in self._messages(file, until_footer=True):
                    self._channels[channel].count += 1
                    self._cover(time, time)

    def entries(self, topics: Collection[str], start: int) -> Iterator[Entry]:
        names = {key: topic.name for key, topic in self._channels.items() if topic.name in topics}

        def wanted(messages: Iterator[tuple[int, int, bytes]]) -> Iterator[Entry]:
            return ((time, names[key], data) for time, key, data in messages if key in names and time >= start)

        def load(chunk: ChunkIndex) -> list[Entry]:
            file.seek(min(chunk.chunk_start_offset, size))
            record = BytesIO(file.read(min(chunk.chunk_length, size)))
            return sorted(wanted(self._messages(record)), key=itemgetter(0))

        size = self.path.stat().st_size
        with self.path.open("rb") as file:
            if not self._index:
                file.seek(len(MAGIC))
                yield from wanted(self._messages(file))
            yield from in_time_order(
                (chunk.message_start_time, partial(load, chunk))
                for chunk in self._index
                if chunk.message_end_time >= start and not names.keys().isdisjoint(chunk.message_index_offsets or names)
            )

    def _read_summary(self, file: BinaryIO) -> list[ChunkIndex]:
        """Empty without a full summary, which a recorder that was killed does not leave."""
        try:
            summary = SeekingReader(file, record_size_limit=MAX_RECORD_BYTES).get_summary()
        except (*_DAMAGE, OSError, MemoryError):
            return []
        if not (summary and summary.chunk_indexes and summary.channels and summary.statistics):
            return []
        self._schemas = summary.schemas
        for channel in summary.channels.values():
            self._add_channel(channel).count += summary.statistics.channel_message_counts.get(channel.id, 0)
        self._cover(summary.statistics.message_start_time, summary.statistics.message_end_time)
        return summary.chunk_indexes

    def _add_channel(self, channel: Channel) -> Topic:
        schema = self._schemas.get(channel.schema_id)
        definition = schema.data.decode(errors="replace") if schema and schema.encoding.endswith("msg") else ""
        topic = self._declare(channel.topic, schema.name if schema else "", channel.message_encoding, definition)
        return self._channels.setdefault(channel.id, topic)

    def _messages(self, stream: BinaryIO, until_footer: bool = False) -> Iterator[tuple[int, int, bytes]]:
        """The (time, channel, data) in a run of records, as far as they are whole."""
        try:
            while (head := stream.read(_RECORD.size)) or until_footer:
                opcode, length = _RECORD.unpack(head)
                if opcode == Opcode.FOOTER:
                    return
                body = stream.read(length) if length <= MAX_RECORD_BYTES else b""
                if opcode == Opcode.CHUNK:
                    yield from self._messages(self._unpacked(body, whole=len(body) == length))
                if len(body) < length:
                    raise EOFError
                if opcode == Opcode.MESSAGE:
                    channel, time = _MESSAGE.unpack_from(body)
                    if channel in self._channels:
                        yield time, channel, body[_MESSAGE.size :]
                elif opcode == Opcode.SCHEMA:
                    schema = Schema.read(ReadDataStream(BytesIO(body)))
                    self._schemas[schema.id] = schema
                elif opcode == Opcode.CHANNEL:
                    self._add_channel(Channel.read(ReadDataStream(BytesIO(body))))
        except _DAMAGE:
            self.damaged = True

    def _unpacked(self, body: bytes, whole: bool) -> BinaryIO:
        """A chunk's records; none if they fail its checksum."""
        chunk = Chunk.read(ReadDataStream(BytesIO(body)))
        records = _DECOMPRESSORS[chunk.compression](chunk.data)
        if whole and (
            len(records) != chunk.uncompressed_size or chunk.uncompressed_crc not in (0, zlib.crc32(records))
        ):
            self.damaged, records = True, b""
        return BytesIO(records)
