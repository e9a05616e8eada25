"""ROS 2 sqlite3 files that are cut off or damaged: the rows are read one by one, without an index."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

from crowdnav_occ.bags.storage import Entry, Storage

_DAMAGE = (sqlite3.DatabaseError, ValueError, KeyError, TypeError, AttributeError)  # or cells of a wrong type


class SalvagedSqlite(Storage):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._names: dict[int, str] = {}
        try:
            with self._connect() as database:
                self._read_topics(database)
                self._count_messages(database)
        except _DAMAGE:
            self.damaged = True

    def entries(self, topics: Collection[str], start: int) -> Iterator[Entry]:
        ids = ",".join(str(key) for key, name in self._names.items() if name in topics)
        # Damage may have taken the time index, and rows are written in the order of their arrival anyway.
        table, order = ("messages NOT INDEXED", "id") if self.damaged else ("messages", "timestamp, id")
        query = f"SELECT timestamp, topic_id, data FROM {table} WHERE timestamp >= ? AND topic_id IN ({ids})"
        try:
            with self._connect() as database:
                for time, key, data in database.execute(f"{query} ORDER BY {order}", (start,)):
                    yield int(time), self._names[key], data if isinstance(data, bytes) else b""
        except _DAMAGE:
            self.damaged = True

    def _connect(self) -> "closing[sqlite3.Connection]":
        database = sqlite3.connect(f"{self.path.resolve().as_uri()}?immutable=1", uri=True)
        database.execute("PRAGMA writable_schema = ON")  # otherwise a file shorter than its header says is refused
        return closing(database)

    def _read_topics(self, database: sqlite3.Connection) -> None:
        definitions = {}
        if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'message_definitions'").fetchall():
            query = "SELECT topic_type, encoded_message_definition FROM message_definitions WHERE encoding = 'ros2msg'"
            definitions = dict(database.execute(query))
        for key, name, type, encoding in database.execute("SELECT id, name, type, serialization_format FROM topics"):
            self._names[key] = self._declare(name, type, encoding, definitions.get(type, "")).name

    def _count_messages(self, database: sqlite3.Connection) -> None:
        ((pages,),), ((page_size,),) = database.execute("PRAGMA page_count"), database.execute("PRAGMA page_size")
        with self.path.open("rb") as file:
            promised = int.from_bytes(file.read(32)[28:], "big")  # pages, by the file's header
        self.damaged = max(pages, promised) * page_size > self.path.stat().st_size
        # Row by row, since GROUP BY would give nothing at all from a damaged file.
        for key, time in database.execute("SELECT topic_id, timestamp FROM messages NOT INDEXED"):
            if key in self._names and isinstance(time, int):
                self.topics[self._names[key]].count += 1
                if not self.start <= time <= self.end:
                    self._cover(time, time)
