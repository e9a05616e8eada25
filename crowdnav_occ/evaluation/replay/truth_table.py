"""True positions as a CSV file."""

import csv
import math
from array import array
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from crowdnav_occ.errors import InputError

MAX_BYTES = 500_000_000
HEADER_WITHIN = 20  # lines; a title may come first

Row = tuple[float, int, float, float]  # when, the person's number, x, y


def read_truth_table(path: Path) -> tuple[str, Iterator[Row]]:
    """The clock that it uses, `stamp` or `time`, and its rows in the order of that clock. Ids may be any text."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 10**6} MB")
    values, numbers = array("d"), dict[str, int]()
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header_line, delimiter, names = _find_header(path, file)
            clock = "stamp" if "stamp" in names else "time"
            reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
            for cells in reader:
                if not "".join(cells).strip():
                    continue
                place = f"{path}, line {header_line + reader.line_num}"
                row = dict(zip(names, map(str.strip, cells), strict=False))
                if "".join(cells[len(names) :]).strip():
                    raise InputError(f"{place}: more values than the header has columns")
                if not row.get("id"):
                    raise InputError(f"{place}: id is empty")
                when, x, y = (_number(place, name, row.get(name, ""), delimiter) for name in (clock, "x", "y"))
                values.extend((when, numbers.setdefault(row["id"], len(numbers)), x, y))
    except (UnicodeDecodeError, csv.Error):
        raise InputError(f"{path}: not a CSV file in UTF-8") from None
    if not values:
        raise InputError(f"{path}: no rows under the header")
    table = np.frombuffer(values).reshape(-1, 4)
    rows = (table[index].tolist() for index in np.argsort(table[:, 0], kind="stable"))
    return clock, ((when, int(person), x, y) for when, person, x, y in rows)


def _find_header(path: Path, lines: Iterator[str]) -> tuple[int, str, list[str]]:
    for number, line in zip(range(1, HEADER_WITHIN + 1), lines, strict=False):
        for delimiter in ",;\t":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            names = [cell.strip().lower() for cell in cells]
            if all(names.count(name) == 1 for name in ("id", "x", "y")) and {"time", "stamp"} & set(names):
                return number, delimiter, names
    raise InputError(f"{path}: expected a header with the columns time (or stamp), id, x and y")


def _number(place: str, name: str, text: str, delimiter: str) -> float:
    try:
        value = float(text.replace(",", ".") if delimiter == ";" else text)  # where commas are decimal points
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{place}: {name} should be a number such as 1.25, not {text!r:.40}")
    return value
