"""Gazebo's transport over a socket. A script for Gazebo's own Python, so it imports nothing of this package.

The first object received is the topics to listen to, as {topic: type}.
With some, it sends (topic, message) for ever. With none, it carries out requests: see `transport.Transport`.
"""

import os
import pkgutil
import re
import sys
from array import array
from functools import cache, partial
from importlib import import_module
from multiprocessing.connection import Connection
from threading import Lock
from types import ModuleType, SimpleNamespace
from typing import Any

# The modules of the other messages have their names in snake case.
_FILES = {"LaserScan": "laserscan", "PointCloudPacked": "pointcloud_packed", "WorldStatistics": "world_stats"}


@cache
def _library(name: str) -> ModuleType:
    """The name carries a version: transport13 in Harmonic, transport14 in Ionic."""
    found = [each.name for each in pkgutil.iter_modules(import_module("gz").__path__) if each.name.startswith(name)]
    return import_module(f"gz.{max(found, default=name)}")


@cache
def _kind(name: str) -> Any:
    name = name.removeprefix("gz.msgs.")
    file = _FILES.get(name) or re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return getattr(import_module(f"{_library('msgs').__name__}.{file}_pb2"), name)


@cache
def _field_names(descriptor: Any) -> list[str]:
    return [field.name for field in descriptor.fields]


def _plain(value: Any) -> Any:
    """A protobuf message as types that any Python can unpickle."""
    if isinstance(value, int | float | str | bytes):
        return value
    if hasattr(value, "DESCRIPTOR"):
        # Every vector has room for a header, and converting the empty ones would take most of the time.
        names = [name for name in _field_names(value.DESCRIPTOR) if name != "header" or value.HasField(name)]
        return SimpleNamespace(**{name: _plain(getattr(value, name)) for name in names})
    return array("f", value) if value and isinstance(value[0], float) else [_plain(item) for item in value]


def _listen(node: Any, parent: Connection, topics: dict[str, str]) -> None:
    lock = Lock()

    def forward(topic: str, message: Any) -> None:
        with lock:
            try:
                parent.send((topic, _plain(message)))
            except OSError:
                os._exit(0)

    for topic, kind in topics.items():
        node.subscribe(_kind(kind), topic, partial(forward, topic))
    parent.recv()  # until the parent has gone


def _serve(node: Any, parent: Connection) -> None:
    publishers: dict[str, Any] = {}
    while True:
        name, kind, fields, milliseconds = parent.recv()
        message = _kind(kind)(**fields)
        if milliseconds is None:
            if name not in publishers:
                publishers[name] = node.advertise(name, _kind(kind))
            publishers[name].publish(message)
        else:
            answered, reply = node.request(name, message, _kind(kind), _kind("Boolean"), milliseconds)
            parent.send(answered and reply.data)


def main() -> None:
    if len(sys.argv) == 1:  # only asked whether this Python has the libraries
        _library("transport"), _kind("Boolean")
        return
    parent, node = Connection(int(sys.argv[1])), _library("transport").Node()
    try:
        topics = parent.recv()
        _listen(node, parent, topics) if topics else _serve(node, parent)
    except (EOFError, ConnectionError):
        os._exit(0)  # a normal exit would wait for transport's thread, which may be waiting for the interpreter


if __name__ == "__main__":
    main()
