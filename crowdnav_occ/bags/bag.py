"""A bag of any format as one stream of messages."""

import re
import shutil
import sqlite3
import struct
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import zstandard
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from crowdnav_occ.bags import mcap_file, ros1_file, sqlite_file
from crowdnav_occ.bags.salvage.ros1 import SalvagedRos1
from crowdnav_occ.bags.salvage.sqlite import SalvagedSqlite
from crowdnav_occ.bags.storage import MAX_RECORD_BYTES, Entry, Storage, Topic, in_time_order
from crowdnav_occ.errors import InputError, UnusableReading

_Opener = Callable[[Path], Storage]
_FORMATS: dict[bytes, tuple[_Opener, _Opener]] = {  # the library's reader, and what to do if that refuses the file
    sqlite_file.MAGIC: (sqlite_file.SqliteFile, SalvagedSqlite),
    ros1_file.MAGIC: (ros1_file.Ros1File, SalvagedRos1),
}
_ZSTD = b"\x28\xb5\x2f\xfd"
_SUFFIX = r"\.(db3|mcap|bag)(\.zstd|\.active)?"
# rosbag2 now names its splits 0_name_DATE; before, and in ROS 1, they were name_0 and name_DATE_0.
_NUMBER_FIRST = re.compile(rf"(?P<part>\d+)_(?P<name>.*)_[\d_-]{{19}}{_SUFFIX}")
_NUMBER_LAST = re.compile(rf"(?P<name>[^.].*?)(_?[\d-]{{19}})?(_(?P<part>\d+))?{_SUFFIX}")
_TOPICS_LISTED = 30


class Bag:
    """A ROS 2 or ROS 1 recording: one file, or a folder of split files. It never writes to them.

    The files say everything that `metadata.yaml` does, so that is not read.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._scratch: TemporaryDirectory[str] | None = None  # removed with this object
        self._lost: list[str] = []
        self._files = {file.name: self._open(file) for file in self._find_files()}
        self._decoders: dict[str, Callable[[bytes], Any]] = {}
        self.topics: dict[str, Topic] = {}
        for file in self._files.values():
            for name, topic in file.topics.items():
                self.topics.setdefault(name, replace(topic, count=0)).count += topic.count
        self.end = max((file.end for file in self._files.values()), default=0)  # ns
        self.start = min([self.end, *(file.start for file in self._files.values())])

    @property
    def damage(self) -> list[str]:
        """What has been found unreadable so far."""
        broken = [name for name, file in self._files.items() if file.damaged]
        return self._lost + [f"{name} is cut off or damaged; what could be read was used" for name in broken]

    def entries(self, topics: Collection[str], start: int = 0) -> Iterator[Entry]:
        """The messages on `topics` that were recorded from `start` (ns) on, in that order, not yet decoded."""
        topics = frozenset(topics)
        files = (file for file in self._files.values() if file.end >= start and not topics.isdisjoint(file.topics))
        for time, name, data in in_time_order((file.start, partial(file.entries, topics, start)) for file in files):
            if data[:4] == _ZSTD and self.topics[name].encoding == "cdr":  # rosbag2 can compress each message
                with suppress(zstandard.ZstdError):  # then it fails to decode, and is reported there
                    data = zstandard.decompress(data, MAX_RECORD_BYTES)
            yield time, name, data

    def decode(self, topic: str, data: bytes) -> Any:
        """One message. Only the types of the topics that are decoded need to be known."""
        if topic not in self._decoders:
            self._decoders[topic] = self._decoder(self.topics[topic])
        try:
            return self._decoders[topic](data)
        except (SerdeError, struct.error, ValueError, IndexError, AssertionError, OverflowError):
            raise UnusableReading(f"a message on {topic} cannot be decoded as {self.topics[topic].type}") from None

    def refusal(self, cause: str) -> InputError:
        """An error that also lists the topics."""
        listed = [f"{topic.name} ({topic.kind}, {topic.count})" for topic in self.topics.values()]
        more = f" and {len(listed) - _TOPICS_LISTED} more" if len(listed) > _TOPICS_LISTED else ""
        topics = f"its topics: {', '.join(sorted(listed)[:_TOPICS_LISTED])}{more}" if listed else "it has no topics"
        return InputError(f"{self.path}: {'; '.join([cause, *self.damage, topics])}")

    def _find_files(self) -> list[Path]:
        if not self.path.exists():
            raise InputError(f"{self.path}: no such file or folder")
        if self.path.is_file() and self.path.name != "metadata.yaml":
            return [self.path]
        folder = self.path if self.path.is_dir() else self.path.parent
        matches = {
            file: _NUMBER_FIRST.fullmatch(file.name) or _NUMBER_LAST.fullmatch(file.name) for file in folder.iterdir()
        }
        found = {file: match for file, match in sorted(matches.items()) if match}
        if not found:
            raise InputError(f"{folder}: no .db3, .mcap or .bag file in this folder")
        # Playing a compressed bag leaves the unpacked files beside the packed ones.
        files = [file for file in found if not (file.suffix == ".zstd" and file.with_suffix("") in found)]
        parts = {int(found[file]["part"] or 0) for file in files}
        if len({match["name"] for match in found.values()}) > 1 or len(parts) < len(files):
            names = ", ".join(file.name for file in files[:_TOPICS_LISTED])
            raise InputError(f"{folder}: holds several recordings; name one of {names}")
        if missing := max(parts) - min(parts) + 1 - len(parts):
            self._lost.append(f"{missing} of the split files between the first and the last are missing")
        return files

    def _open(self, path: Path) -> Storage:
        with path.open("rb") as file:
            magic = file.read(16)
        if magic.startswith(_ZSTD) or Path(f"{path}-wal").exists():
            return self._open(self._unpack(path, compressed=magic.startswith(_ZSTD)))
        for start, (intact, salvaged) in _FORMATS.items():
            if magic.startswith(start):
                with suppress(Exception):
                    return intact(path)
                return salvaged(path)
        if path == self.path and not magic.startswith(mcap_file.MAGIC):
            raise InputError(f"{path}: {'not a sqlite3, MCAP or ROS 1 bag' if magic else 'the file is empty'}")
        return mcap_file.McapFile(path)  # a killed recorder's empty last file also ends here, and counts as damaged

    def _unpack(self, path: Path, compressed: bool) -> Path:
        """A plain copy of a compressed file, or of a database whose last messages are still in its write-ahead log."""
        self._scratch = self._scratch or TemporaryDirectory(prefix="crowdnav_occ_")
        copy = Path(self._scratch.name, f"{path.name}.plain")
        if compressed:
            with path.open("rb") as packed, copy.open("wb") as plain, suppress(zstandard.ZstdError):
                zstandard.ZstdDecompressor().copy_stream(packed, plain)  # if it stops short, the copy reads as cut off
        else:
            shutil.copyfile(path, copy)
            shutil.copyfile(f"{path}-wal", f"{copy}-wal")
            with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(copy)) as database:
                database.execute("PRAGMA journal_mode = DELETE")
            Path(f"{copy}-wal").unlink(missing_ok=True)
        return copy

    def _decoder(self, topic: Topic) -> Callable[[bytes], Any]:
        if topic.encoding not in ("cdr", "ros1"):
            raise self.refusal(f"{topic.name} is encoded as {topic.encoding!r}, not as a ROS message")
        try:
            store = _store_for(topic.type, topic.encoding, topic.definition)
        except (TypesysError, KeyError):
            raise self.refusal(f"the type of {topic.name}, {topic.type}, is unknown") from None
        decode = store.deserialize_cdr if topic.encoding == "cdr" else store.deserialize_ros1
        return partial(decode, typename=topic.type)


_standard_types = cache(partial(get_typestore, Stores.ROS2_JAZZY))


@cache
def _store_for(type: str, encoding: str, definition: str) -> Typestore:
    """Older ROS 2 bags carry no definitions, but the standard types have not changed."""
    if encoding == "cdr" and type in _standard_types().fielddefs:
        return _standard_types()
    store = get_typestore(Stores.EMPTY)
    definition = definition.replace("roslib/Header", "std_msgs/Header")  # its home until 2011
    store.register(get_types_from_msg(definition, type) if definition else {})
    store.get_msgdef(type)  # fails now if a part of it is missing
    return store
