"""Child processes that never outlive the block that started them."""

import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

_GRACE = 5.0  # s


@contextmanager
def running(command: Sequence[Any], farewell: int = signal.SIGKILL, **options: Any) -> Iterator[subprocess.Popen]:
    """In a session of its own, so that Ctrl-C reaches only this process, which then ends its children in order.

    `farewell` is for a program that has something to tidy up.
    """
    tied = ["setpriv", "--pdeathsig", signal.Signals(farewell).name, *command]  # also if this process is killed
    process = subprocess.Popen(tied, stdin=subprocess.DEVNULL, start_new_session=True, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, farewell)
            process.wait(_GRACE)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def interruption(is_interrupted: Callable[[], bool]) -> Callable[[], None]:
    """A check for the places that wait, which unwinds every `running` block once a signal has come."""

    def check() -> None:
        if is_interrupted():
            raise KeyboardInterrupt

    return check
