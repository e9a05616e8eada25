"""What every bag file format provides."""

import heapq
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

END_OF_TIME = 2**63 - 1
MAX_RECORD_BYTES = 2**30  # of one message or chunk; the largest lidar frames are a few tens of megabytes

Entry = tuple[int, str, bytes]  # when it was recorded in ns, the topic, the serialised message


@dataclass
class Topic:
    name: str  # with one leading slash, whatever was recorded
    type: str  # such as sensor_msgs/msg/LaserScan
    encoding: str  # cdr or ros1
    definition: str = ""  # in .msg form, where the file has it
    count: int = 0

    @property
    def kind(self) -> str:
        """The type without its package."""
        return self.type.rpartition("/")[2]


def topic_name(name: str) -> str:
    return "/" + name.strip("/")


class Storage(ABC):
    """One file. Whatever comes before damage is still read, and `damaged` is set."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.topics: dict[str, Topic] = {}
        self.start, self.end = END_OF_TIME, 0  # of the first and last message, ns
        self.damaged = False

    @abstractmethod
    def entries(self, topics: Collection[str], start: int) -> Iterator[Entry]:
        """The messages on `topics` from `start` on, in the order of their recording."""

    def _declare(self, name: str, type: str, encoding: str, definition: str = "") -> Topic:
        type = type.replace("/", "/msg/") if type.count("/") == 1 else type
        return self.topics.setdefault(topic_name(name), Topic(topic_name(name), type, encoding, definition))

    def _cover(self, start: int, end: int) -> None:
        self.start, self.end = min(self.start, start), max(self.end, end)

    def _kept_open(self, reader: Any) -> Any:
        """One of `rosbags`' readers, open for as long as this object lives. Raises if the library refuses the file."""
        reader.open()
        weakref.finalize(self, reader.close)
        return reader

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        """On broken bytes the libraries and their decompressors raise anything from AssertionError to MemoryError."""
        try:
            yield
        except Exception:
            self.damaged = True

    def _unless_damaged(self, load: Callable[..., list[Any]], *arguments: Any) -> list[Any]:
        with self._noting_damage():
            return load(*arguments)
        return []


def in_time_order(parts: Iterable[tuple[int, Callable[[], Iterable[Entry]]]]) -> Iterator[Entry]:
    """Merge parts that are each in order, given as (first time, loader). A part is loaded only once it is due."""
    heap: list[tuple[int, int, Entry, Iterator[Entry]]] = []

    def drain(until: int) -> Iterator[Entry]:
        while heap and heap[0][0] <= until:
            _, rank, entry, rest = heapq.heappop(heap)
            limit = min(until, heap[0][0] - 1) if heap else until
            yield entry
            for entry in rest:
                if entry[0] > limit:
                    heapq.heappush(heap, (entry[0], rank, entry, rest))
                    break
                yield entry

    for rank, (start, load) in enumerate(sorted(parts, key=lambda part: part[0])):
        yield from drain(start)
        entries = iter(load())
        if first := next(entries, None):
            heapq.heappush(heap, (first[0], rank, first, entries))
    yield from drain(END_OF_TIME)
