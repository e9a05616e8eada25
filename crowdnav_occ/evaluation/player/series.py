"""The values that the player's charts draw: every scan's, or in a very long run the least and greatest of every few."""

from array import array
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

MAX_ROWS = 40_000
_CHUNK = 4096  # rows


class Series:
    """Columns of numbers with a row for each scan. NaN is a value that is not known."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names, self._stride = names, 1
        self._kept, self._fresh = np.zeros((0, len(names)), np.float32), array("f")

    def add(self, *row: float) -> None:
        self._fresh.extend(row)
        if len(self._fresh) >= _CHUNK * len(self._names):
            self._keep()

    def columns(self) -> dict[str, bytes]:
        """Those with any known value, as float32."""
        self._keep()
        columns = zip(self._names, self._kept.T, strict=True)
        return {name: column.tobytes() for name, column in columns if not np.isnan(column).all()}

    def _keep(self) -> None:
        fresh, self._fresh = np.array(self._fresh, np.float32).reshape(-1, len(self._names)), array("f")
        self._kept = np.vstack([self._kept, _extremes(fresh, self._stride)])
        while len(self._kept) > MAX_ROWS:
            self._kept, self._stride = _extremes(self._kept, 2), 2 * self._stride


def _extremes(rows: NDArray[np.float32], stride: int) -> NDArray[np.float32]:
    """`stride` times fewer rows, among which every peak survives."""
    if stride == 1 or not len(rows):
        return rows
    starts = np.arange(0, len(rows), 2 * stride)
    return np.stack([np.fmin.reduceat(rows, starts), np.fmax.reduceat(rows, starts)], axis=1).reshape(-1, rows.shape[1])
