"""Writing files so that a crash never leaves half of one, and reading them only once."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, wraps
from pathlib import Path
from typing import TypeVar

Value = TypeVar("Value")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has finished without error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def cached_until_edited(read: Callable[[Path], Value]) -> Callable[[Path], Value]:
    """Keep what `read` makes of the last few files, but never of an earlier version of one."""

    @lru_cache(maxsize=8)
    def cached(path: Path, version: tuple[int, ...]) -> Value:
        return read(path)

    @wraps(read)
    def current(path: Path) -> Value:
        status = path.stat() if path.exists() else None
        return cached(path, (status.st_ino, status.st_mtime_ns, status.st_size) if status else ())

    return current
