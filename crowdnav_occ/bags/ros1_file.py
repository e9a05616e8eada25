"""ROS 1 bags, format 2.0, read by `rosbags`."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from rosbags.interfaces import Connection
from rosbags.rosbag1.reader import ChunkInfo, Reader

from crowdnav_occ.bags.storage import Entry, Storage, in_time_order, topic_name

MAGIC = b"#ROSBAG V2.0\n"


class _ChunkReader(Reader):
    """Indexes a chunk when it is wanted. `Reader` indexes all on opening, in memory that grows with the bag."""

    def read_chunk(self) -> Any:
        return None

    def read_index_data(self, pos: int, indexes: Any) -> None:
        return None

    def entries(self, chunk: ChunkInfo, connections: list[Connection], start: int) -> list[Entry]:
        assert self.bio
        self.bio.seek(chunk.pos)
        self.chunks, self.indexes = {chunk.pos: super().read_chunk()}, defaultdict(list)
        for _ in chunk.connection_counts:
            super().read_index_data(chunk.pos, self.indexes)
        for index in self.indexes.values():
            index.sort()
        names = {connection.id: topic_name(connection.topic) for connection in connections}
        return [(time, names[connection.id], data) for connection, time, data in self.messages(connections, start)]


class Ros1File(Storage):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._reader = self._kept_open(_ChunkReader(path))
        topics = {
            each.id: self._declare(each.topic, each.msgtype, "ros1", each.msgdef.data)
            for each in self._reader.connections
        }
        for chunk in self._reader.chunk_infos:
            self._cover(chunk.start_time, chunk.end_time - 1)
            for key, count in chunk.connection_counts.items():
                topics[key].count += count

    def entries(self, topics: Collection[str], start: int) -> Iterator[Entry]:
        wanted = [connection for connection in self._reader.connections if topic_name(connection.topic) in topics]
        return in_time_order(
            (chunk.start_time, partial(self._unless_damaged, self._reader.entries, chunk, wanted, start))
            for chunk in self._reader.chunk_infos
            if chunk.end_time > start and any(connection.id in chunk.connection_counts for connection in wanted)
        )
