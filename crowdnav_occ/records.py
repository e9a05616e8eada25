"""Helpers for the structured arrays that kernels work on."""

from typing import Any

import numpy as np

from crowdnav_occ.jit import inline_kernel


def floats(*names: str) -> list[tuple]:
    """Fields of a record that each hold one float64."""
    return [(name, "f8") for name in names]


@inline_kernel
def unsigned_range(first: int, end: int) -> range:
    """The part of a range that is not negative. An index that might count from the end stops a loop vectorising."""
    return range(np.uint64(max(first, 0)), np.uint64(max(end, 0)))


def clear(records: np.ndarray, rows: Any) -> None:
    """Zero whole records. NumPy's own assignment goes field by field, which is slow."""
    records.view(np.uint8).reshape(len(records), -1)[rows] = 0
