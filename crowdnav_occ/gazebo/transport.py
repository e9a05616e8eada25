"""Gazebo's topics and services from this Python, through `relay.py`.

Listening and calling each get a relay: a process that has subscriptions never hears the answer to a request.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from time import monotonic
from typing import Any

from crowdnav_occ.errors import InputError
from crowdnav_occ.gazebo.install import RELAY, Install
from crowdnav_occ.gazebo.processes import running

PATIENCE = 120.0  # s; a busy computer is slow, but a Gazebo that takes this long has hung
_GLANCE = 0.2  # s between looks at whether waiting is still worth while


class Transport:
    """Messages come as namespaces with protobuf's field names, and go as dictionaries of them.

    `check` is called while waiting, and may raise to end the wait.
    """

    def __init__(self, heard: Connection, caller: Connection, check: Callable[[], None]) -> None:
        self._heard, self._caller, self._check = heard, caller, check

    def receive(self, seconds: float) -> tuple[str, Any] | None:
        """The next topic and message, if one comes in time."""
        return self._take(self._heard, seconds)

    def publish(self, topic: str, kind: str, **fields: Any) -> None:
        self._caller.send((topic, kind, fields, None))

    def call(self, service: str, kind: str, **fields: Any) -> None:
        """Gazebo answers once it has queued the request, and carries requests out in order."""
        self._caller.send((service, kind, fields, round(1000 * PATIENCE)))
        if not self._take(self._caller, PATIENCE):
            raise InputError(f"Gazebo did not accept {service}")

    def _take(self, relay: Connection, seconds: float) -> Any:
        deadline = monotonic() + seconds
        self._check()
        try:
            while not relay.poll(min(_GLANCE, max(deadline - monotonic(), 0.0))):
                self._check()
                if monotonic() >= deadline:
                    return None
            return relay.recv()
        except EOFError:
            raise InputError("the link to Gazebo has broken") from None


@contextmanager
def connected(
    install: Install, partition: str, topics: Mapping[str, str], check: Callable[[], None]
) -> Iterator[Transport]:
    """Listens to `topics`, which maps each to its type."""
    with ExitStack() as stack:
        relays = []
        for wanted in (topics, {}):
            ours, theirs = Pipe()
            with theirs:
                command = [install.python, RELAY, str(theirs.fileno())]
                stack.enter_context(running(command, env=install.environment(partition), pass_fds=[theirs.fileno()]))
            stack.enter_context(ours).send(dict(wanted))
            relays.append(ours)
        yield Transport(relays[0], relays[1], check)


def stamp_of(message: Any) -> float:
    """A list of poses has its stamps on the poses."""
    stamp = (message.pose[0] if isinstance(getattr(message, "pose", None), list) else message).header.stamp
    return stamp.sec + stamp.nsec / 1e9


def header_entry(message: Any, key: str) -> str:
    return next(entry.value[0] for entry in message.header.data if entry.key == key)
