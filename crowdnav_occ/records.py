"""Records: the elements of the structured arrays that kernels work on.

A record is declared once, as a class. `dtype_of` lays it out for NumPy, and mypy checks the fields that kernels name:

    class Post(Record):
        x: float                               # float, int and bool are f8, i8 and ?
        radius: Annotated[float, "f4"]
        gaps: Annotated[np.ndarray, "f4", 8]   # the element's type, which may be a record, and the shape

The classes have no instances. Kernels read fields as attributes, and Python reads them by name: `posts["x"]`.
"""

from functools import cache
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numpy as np

from crowdnav_occ.jit import inline_kernel, kernel


class Record:
    def __getitem__(self, field: str) -> Any:
        raise NotImplementedError

    def __setitem__(self, field: str, value: Any) -> None:
        raise NotImplementedError


@cache
def dtype_of(record: type[Record]) -> np.dtype:
    fields = []
    for name, hint in get_type_hints(record, include_extras=True).items():
        element, *shape = get_args(hint)[1:] if get_origin(hint) is Annotated else (hint,)
        nested = isinstance(element, type) and issubclass(element, Record)
        fields.append((name, dtype_of(element) if nested else element, tuple(shape)))
    return np.dtype(fields, align=True)


@inline_kernel
def unsigned_range(first: int, end: int) -> range:
    """The part of a range that is not negative. An index that might count from the end stops a loop vectorising."""
    return range(np.uint64(max(first, 0)), np.uint64(max(end, 0)))


def clear(records: np.ndarray, rows: Any) -> None:
    """Zero whole records. NumPy's own assignment goes field by field, which is slow."""
    records.view(np.uint8).reshape(len(records), -1)[rows] = 0


@kernel
def copy_rows(target: np.ndarray, source: np.ndarray, rows: np.ndarray) -> None:
    """Copy whole records, for the same reason."""
    for row in rows:
        target[row] = source[row]
