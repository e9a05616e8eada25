"""MCAP files of either ROS profile, read by `mcap` a chunk at a time, so that a damaged one costs only itself."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO

from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, ChunkIndex, McapRecord, Message, Schema
from mcap.stream_reader import StreamReader, breakup_chunk

from crowdnav_occ.bags.salvage.mcap import records_before_cut
from crowdnav_occ.bags.storage import MAX_RECORD_BYTES, Entry, Storage, Topic, in_time_order

MAGIC = b"\x89MCAP0\r\n"


class McapFile(Storage):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._schemas: dict[int, Schema] = {}
        self._channels: dict[int, Topic] = {}
        self._index: list[ChunkIndex] = []
        with path.open("rb") as file:
            with suppress(Exception):  # a recorder that was killed leaves no summary
                self._read_summary(file)
            for record in () if self._index else self._records(file):
                if isinstance(record, Schema):
                    self._schemas[record.id] = record
                elif isinstance(record, Channel):
                    self._add_channel(record)
                elif isinstance(record, Message) and record.channel_id in self._channels:
                    self._channels[record.channel_id].count += 1
                    self._cover(record.log_time, record.log_time)

    def entries(self, topics: Collection[str], start: int) -> Iterator[Entry]:
        names = {key: topic.name for key, topic in self._channels.items() if topic.name in topics}

        def wanted(records: Iterable[McapRecord]) -> Iterator[Entry]:
            for record in records:
                if isinstance(record, Message) and record.channel_id in names and record.log_time >= start:
                    yield record.log_time, names[record.channel_id], record.data

        def load(chunk: ChunkIndex) -> list[Entry]:
            file.seek(chunk.chunk_start_offset)
            return sorted(wanted(_unpacked(next(_stream(file)))), key=itemgetter(0))

        with self.path.open("rb") as file:
            if not self._index:
                yield from wanted(self._records(file))
            yield from in_time_order(
                (chunk.message_start_time, partial(self._unless_damaged, load, chunk))
                for chunk in self._index
                if chunk.message_end_time >= start and not names.keys().isdisjoint(chunk.message_index_offsets or names)
            )

    def _read_summary(self, file: BinaryIO) -> None:
        summary = SeekingReader(file, record_size_limit=MAX_RECORD_BYTES).get_summary()
        if summary and summary.chunk_indexes and summary.channels and summary.statistics:
            self._schemas, self._index = summary.schemas, summary.chunk_indexes
            for channel in summary.channels.values():
                self._add_channel(channel).count += summary.statistics.channel_message_counts.get(channel.id, 0)
            self._cover(summary.statistics.message_start_time, summary.statistics.message_end_time)

    def _add_channel(self, channel: Channel) -> Topic:
        schema = self._schemas.get(channel.schema_id)
        definition = schema.data.decode(errors="replace") if schema and schema.encoding.endswith("msg") else ""
        topic = self._declare(channel.topic, schema.name if schema else "", channel.message_encoding, definition)
        return self._channels.setdefault(channel.id, topic)

    def _records(self, file: BinaryIO) -> Iterator[McapRecord]:
        """From the start, without an index."""
        position = file.seek(len(MAGIC))
        try:
            for record in _stream(file):
                yield from self._unless_damaged(_unpacked, record) if isinstance(record, Chunk) else [record]
                position = file.tell()
        except Exception:  # see `Storage._noting_damage`
            self.damaged = True
            with self._noting_damage():
                file.seek(position)
                yield from records_before_cut(file)


def _stream(file: BinaryIO) -> Iterator[McapRecord]:
    return StreamReader(file, skip_magic=True, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES).records


def _unpacked(chunk: McapRecord) -> list[McapRecord]:
    if not isinstance(chunk, Chunk) or chunk.uncompressed_size > MAX_RECORD_BYTES:
        raise ValueError("not a chunk of a possible size")
    return breakup_chunk(chunk, validate_crc=True)
