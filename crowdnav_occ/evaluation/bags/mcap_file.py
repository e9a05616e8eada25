"""MCAP files of either ROS profile."""

import struct
from collections.abc import Collection, Iterator
from pathlib import Path

from mcap.exceptions import McapError
from mcap.reader import SeekingReader
from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader
from zstandard import ZstdError

from crowdnav_occ.evaluation.bags.storage import MAX_RECORD_BYTES, Entry, Storage, Topic

# What the library and its decompressors raise on broken bytes.
_DAMAGE = (McapError, ZstdError, struct.error, ValueError, KeyError, RuntimeError, OverflowError, MemoryError, OSError)


class McapFile(Storage):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._channels: dict[int, Topic] = {}
        self._recorded_names: dict[str, str] = {}
        self._indexed = self._read_summary()
        if not self._indexed:
            for message in self._walk():
                self._channels[message.channel_id].count += 1
                self._cover(message.log_time, message.log_time)

    def entries(self, topics: Collection[str], start: int) -> Iterator[Entry]:
        for message in self._seek(topics, start) if self._indexed else self._walk():
            name = self._channels[message.channel_id].name
            if name in topics and message.log_time >= start:
                yield message.log_time, name, message.data

    def _read_summary(self) -> bool:
        """A recorder that was killed leaves no summary."""
        try:
            with self.path.open("rb") as file:
                summary = SeekingReader(file, record_size_limit=MAX_RECORD_BYTES).get_summary()
        except _DAMAGE:
            return False
        if not (summary and summary.chunk_indexes and summary.channels and summary.statistics):
            return False
        for channel in summary.channels.values():
            topic = self._add_channel(channel, summary.schemas)
            topic.count += summary.statistics.channel_message_counts.get(channel.id, 0)
        self._cover(summary.statistics.message_start_time, summary.statistics.message_end_time)
        return True

    def _add_channel(self, channel: Channel, schemas: dict[int, Schema]) -> Topic:
        schema = schemas.get(channel.schema_id)
        definition = schema.data.decode(errors="replace") if schema and schema.encoding.endswith("msg") else ""
        topic = self._declare(channel.topic, schema.name if schema else "", channel.message_encoding, definition)
        self._channels[channel.id], self._recorded_names[channel.topic] = topic, topic.name
        return topic

    def _seek(self, topics: Collection[str], start: int) -> Iterator[Message]:
        wanted = {recorded for recorded, name in self._recorded_names.items() if name in topics}
        with self.path.open("rb") as file:
            try:
                reader = SeekingReader(file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES)
                for _, _, message in reader.iter_messages(wanted, starting_at=start):
                    yield message
            except _DAMAGE:
                self.damaged = True

    def _walk(self) -> Iterator[Message]:
        schemas: dict[int, Schema] = {}
        with self.path.open("rb") as file:
            try:
                for record in StreamReader(file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES).records:
                    if isinstance(record, Message) and record.channel_id in self._channels:
                        yield record
                    elif isinstance(record, Schema):
                        schemas[record.id] = record
                    elif isinstance(record, Channel):
                        self._add_channel(record, schemas)
            except _DAMAGE:
                self.damaged = True
