"""The lines of the walls in view, which run on past where the walls stop giving returns."""

from typing import Annotated

import numpy as np

from crowdnav_occ.geometry import length
from crowdnav_occ.jit import finite_kernel
from crowdnav_occ.perception.sensing.outline import Outline, int64
from crowdnav_occ.records import Record

_MOST_LINES = 16
_SHORTEST = 0.7  # m
_CROOKED = 0.04  # m from its chord at which a stretch is not straight
_HALVINGS = 2  # of a crooked run, in search of straight parts
_ON_LINE, _SPREAD = 0.1, 0.02  # m from a line that count as on it, and how that grows a metre from the wall
_REACH = 8.0  # m from a wall at which its line counts for nothing


class _Line(Record):
    x: float  # of its middle, as in `Outline`
    y: float
    cos: float  # of its direction
    sin: float


class WallLines(Record):
    count: int
    lines: Annotated[np.ndarray, _Line, _MOST_LINES]


@finite_kernel
def find_wall_lines(outline: Outline, walls: WallLines) -> None:
    walls.count, first = 0, int64(0)
    for last in range(outline.count):
        if outline.ends[last]:
            start, size, least = first, last - first, max((last - first) >> _HALVINGS, 3)
            while size >= least and start + size <= last and walls.count < _MOST_LINES:
                if _add_line(outline, start, start + size, walls) or size // 2 < least:
                    start += size
                else:
                    size //= 2
            first = last + 1


@finite_kernel
def _add_line(outline: Outline, first: int, last: int, walls: WallLines) -> bool:
    """False if the stretch is long and crooked, so that a part of it may yet be a wall."""
    dx, dy = np.float64(outline.x[last] - outline.x[first]), np.float64(outline.y[last] - outline.y[first])
    chord = length(dx, dy)
    if chord < _SHORTEST:
        return True
    for point in ((2 * first + last) // 3, (first + 2 * last) // 3):
        off = dx * (outline.y[point] - outline.y[first]) - dy * (outline.x[point] - outline.x[first])
        if abs(off) > (_CROOKED + outline.noise) * chord:
            return False
    line: _Line = walls.lines[walls.count]
    line.x, line.y, line.cos, line.sin = outline.x[first] + dx / 2, outline.y[first] + dy / 2, dx / chord, dy / chord
    walls.count += 1
    return True


@finite_kernel
def in_line_with(walls: WallLines, x: float, y: float) -> float:
    """From 0 to 2, for a place that is on the line of a wall near by."""
    best = 0.0
    for index in range(walls.count):
        line: _Line = walls.lines[index]
        along = abs((x - line.x) * line.cos + (y - line.y) * line.sin)
        off = ((y - line.y) * line.cos - (x - line.x) * line.sin) / (_ON_LINE + _SPREAD * along)
        best = max(best, 2 * (1 - along / _REACH) / (1 + off * off))
    return best
