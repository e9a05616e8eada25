"""ROS 2 sqlite3 files, read by `rosbags`."""

from collections.abc import Collection, Iterator
from pathlib import Path
from urllib.parse import quote

from rosbags.interfaces import MessageDefinitionFormat
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from crowdnav_occ.bags.storage import Entry, Storage, topic_name

MAGIC = b"SQLite format 3\0"


class SqliteFile(Storage):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._reader = self._kept_open(Sqlite3Reader(Path(quote(bytes(path.resolve())))))  # it goes into a URI
        for each in self._reader.connections:
            definition = each.msgdef.data if each.msgdef.format == MessageDefinitionFormat.MSG else ""
            self._declare(each.topic, each.msgtype, each.ext.serialization_format, definition).count += each.msgcount
        if (metadata := self._reader.metadata).message_count:
            self._cover(metadata.start_time, metadata.end_time - 1)

    def entries(self, topics: Collection[str], start: int) -> Iterator[Entry]:
        names = {each.id: name for each in self._reader.connections if (name := topic_name(each.topic)) in topics}
        wanted = [each for each in self._reader.connections if each.id in names]
        with self._noting_damage():
            for connection, time, data in self._reader.messages(wanted, start):
                yield int(time), names[connection.id], data if isinstance(data, bytes) else b""
