"""Eight seconds of partial grids, folded into a map that scrolls with the robot and keeps the axes of its first pose.

Earlier grids are never resampled again, so what is remembered does not blur, and the cost does not grow with the span.
"""

import math
from typing import Any

import numpy as np

from crowdnav_occ.geometry import rotate
from crowdnav_occ.jit import inline_kernel, kernel
from crowdnav_occ.perception.mapping.grids import (
    CELLS,
    OCCUPIED,
    RESOLUTION,
    UNSEEN,
    PartialGrids,
    Placement,
    draw_returns,
    find_sources,
    offsets_of,
    patch_order,
)
from crowdnav_occ.perception.sensing.sweep import MAX_BEAMS, Sweep
from crowdnav_occ.perception.timeline import MAX_GAP
from crowdnav_occ.records import Record, dtype_of

# What the encoder reads of a cell, a byte each, in this order.
LAYERS = (
    "hit",  # a beam ends here now
    "shadow",  # 0 while it is in view; otherwise from a quarter up to full, with the root of the time since it was
    "trail",  # full when it is hit, then fading: a walker's trail shows which way they went, and how fast
    "solid",  # the share of its last second or so in view for which it was hit: high for walls, low for passers-by
)
SPAN = 8.0  # s, after which a cell is as good as never seen
_OLDEST = 255  # ticks, in which a byte counts ages
_TICK = SPAN / _OLDEST
_TRAIL = 4.0  # s
_SETTLING = 1.0  # s, the time constant of `solid`
_NEVER_SEEN = _OLDEST | _OLDEST << 8  # a cell of the map, from its lowest byte: since seen, since hit, solid


class _Window(Record):
    started: bool
    stamp: float
    owed: float  # the part of a tick that has not been counted yet
    x: float  # that first pose, in the odometry frame
    y: float
    yaw: float
    i: float  # the map's first cell from there, in whole cells
    j: float


class GridMemory:
    """Keeps what each robot has seen, and gives it in its present frame."""

    def __init__(self, robots: int = 1, cells: int = CELLS, resolution: float = RESOLUTION) -> None:
        self.now, order = PartialGrids(robots, cells, resolution), patch_order(cells, block=1)
        side = cells * 4 // 3  # room for the grid at any heading, but for the tips of its corners
        self._tables = order.astype(np.uint32), offsets_of(order), offsets_of(np.arange(side**2))
        self._windows = np.zeros(robots, dtype_of(_Window))
        self._maps = np.full((robots, side**2 + 1), _NEVER_SEEN, np.uint32)  # the extra cell is everywhere outside
        self.layers = np.zeros((robots, cells**2, len(LAYERS)), np.uint8)

    def update(self, sweeps: np.ndarray) -> np.ndarray:
        """Renews and returns `layers`: uint8[robots, cells in `patch_order(block=1)`, LAYERS]."""
        sweeps, packed = self.now.draw(sweeps), self.layers.view(np.uint32).reshape(len(self._maps), -1)
        _update(self._windows, self._maps, sweeps, self.now.flat, *self._tables, self.now.resolution, packed)
        return self.layers

    def reset(self, rows: Any = slice(None)) -> None:
        self._windows["started"][rows] = False
        self.now.flat[rows] = UNSEEN


@kernel
def _update(
    windows: np.ndarray,
    maps: np.ndarray,
    sweeps: np.ndarray,
    grids: np.ndarray,
    order: np.ndarray,
    grid_offsets: np.ndarray,
    map_offsets: np.ndarray,
    resolution: float,
    layers: np.ndarray,
) -> None:
    cells, side = round(math.sqrt(len(order))), round(math.sqrt(maps.shape[1] - 1))
    on_grid, on_map = np.empty(side * side, np.uint32), np.empty(cells * cells, np.uint32)
    view, struck = np.empty(side * side + 1, np.uint8), np.empty(MAX_BEAMS, np.int32)
    scrolled, current = np.empty(side * side, np.uint32), np.empty(cells * cells, np.uint8)
    for robot in range(len(sweeps)):
        window, kept, grid, sweep = windows[robot], maps[robot], grids[robot], sweeps[robot, 0]
        elapsed = _scroll(window, kept, sweep, side, resolution, scrolled)
        ticks = int(window.owed + elapsed / _TICK)
        window.owed += elapsed / _TICK - ticks
        base, middle = _placements(window, sweep, cells, side, resolution)

        find_sources(middle, map_offsets, cells, on_grid)
        for cell in range(len(on_grid)):  # returns are drawn afresh, since resampling would leave holes in walls
            view[cell] = min(grid[on_grid[cell]], UNSEEN)
        for lidar in range(sweeps.shape[1]):
            draw_returns(sweeps[robot, lidar], base, side, resolution, struck, view)
        _fold_in(scrolled, view, ticks, 1 - math.exp(-elapsed / _SETTLING), kept)

        find_sources(base, grid_offsets, side, on_map)
        out = layers[robot]
        for cell in range(len(order)):
            out[cell], current[cell] = kept[on_map[cell]], grid[order[cell]]
        for cell in range(len(order)):
            out[cell] = _layers_of(out[cell], current[cell])


@kernel
def _in_cells(window: _Window, sweep: Sweep, resolution: float) -> tuple[float, float]:
    """The base from the first pose, so that where the odometry starts does not matter."""
    x, y = (sweep.x - window.x) / resolution, (sweep.y - window.y) / resolution
    return rotate(x, y, math.cos(window.yaw), -math.sin(window.yaw))


@kernel
def _scroll(window: _Window, kept: np.ndarray, sweep: Sweep, side: int, resolution: float, out: np.ndarray) -> float:
    """Centre the map on the robot, into `out`, and return the seconds since the last time. A jump empties it."""
    if not window.started:
        window.x, window.y, window.yaw = sweep.x, sweep.y, sweep.yaw
    i, j = _in_cells(window, sweep, resolution)
    i, j = np.floor(i + 0.5) - side // 2, np.floor(j + 0.5) - side // 2
    elapsed, di, dj = sweep.stamp - window.stamp, i - window.i, j - window.j
    continues = window.started and 0 <= elapsed <= MAX_GAP and abs(di) < side and abs(dj) < side
    window.started, window.stamp, window.i, window.j = True, sweep.stamp, i, j
    out[:] = _NEVER_SEEN
    if not continues:
        window.owed = 0.5
        return 0.0
    first, width = max(-int(dj), 0), side - abs(int(dj))
    for row in range(max(-int(di), 0), min(side - int(di), side)):
        source, target = kept[(row + int(di)) * side + first + int(dj) :], out[row * side + first :]
        for cell in range(width):
            target[cell] = source[cell]
    return elapsed


@kernel
def _placements(window: _Window, sweep: Sweep, cells: int, side: int, resolution: float) -> tuple[Placement, Placement]:
    """The base in the map, and the map's middle in the grid."""
    i, j = _in_cells(window, sweep, resolution)
    i, j, cos, sin = i - window.i, j - window.j, math.cos(sweep.yaw - window.yaw), math.sin(sweep.yaw - window.yaw)
    x, y = rotate(side / 2 - i, side / 2 - j, cos, -sin)
    return (i, j, cos, sin), (x + cells / 2, y + cells / 2, cos, -sin)


@kernel
def _fold_in(before: np.ndarray, view: np.ndarray, ticks: int, share: float, after: np.ndarray) -> None:
    """Age every cell, and renew those in view. The arithmetic is kept to 32 bits, for wider vectors."""
    aged, weight, oldest, zero = np.float32(ticks), np.float32(share), np.float32(_OLDEST), np.float32(0)
    for cell in range(len(before)):
        since_seen, since_hit, solid = _bytes_of(before[cell])
        hit, seen = view[cell] == OCCUPIED, view[cell] != UNSEEN
        now = oldest if hit else zero
        # With nothing to go by, what is hit is as likely to be a wall as not.
        renewed = now * np.float32(0.5) if (since_seen == oldest) & (solid == zero) else solid + weight * (now - solid)
        after[cell] = _packed(
            zero if seen else min(since_seen + aged, oldest),
            zero if hit else min(since_hit + aged, oldest),
            renewed if seen else solid,
            zero,
        )


@inline_kernel
def _layers_of(kept: np.uint32, now: np.uint8) -> np.uint32:
    since_seen, since_hit, solid = _bytes_of(kept)
    zero, full = np.float32(0), np.float32(255)
    shadow = np.float32(64) + np.float32(191.5 / math.sqrt(_OLDEST)) * np.sqrt(since_seen)
    left = max(np.float32(1) - since_hit * np.float32(_TICK / _TRAIL), zero)
    return _packed(full if now == OCCUPIED else zero, shadow if now == UNSEEN else zero, full * left * left, solid)


@inline_kernel
def _bytes_of(word: np.uint32) -> tuple[np.float32, np.float32, np.float32]:
    return np.float32(np.uint8(word)), np.float32(np.uint8(word >> 8)), np.float32(np.uint8(word >> 16))


@inline_kernel
def _packed(first: np.float32, second: np.float32, third: np.float32, fourth: np.float32) -> np.uint32:
    return np.uint32(np.int32(first) | np.int32(second) << 8 | np.int32(third) << 16 | np.int32(fourth) << 24)
