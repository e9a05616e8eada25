"""The partial occupancy grid of a sweep, and its history aligned for the robot's motion.

A grid is a square centred on the base and turns with it: `grid[i, j]` lies at x = `centres[i]`, y = `centres[j]`.
"""

import math
from typing import Any

import numpy as np

from crowdnav_occ.geometry import length, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.sensing.sweep import MAX_BEAMS, Sweep, beam_towards, clear_ranges, hit_point
from crowdnav_occ.perception.timeline import SLOTS, TIMELINE, Timeline, advance, slots_around
from crowdnav_occ.perception.tracking.tracks import SAMPLE_PERIOD
from crowdnav_occ.records import Record, dtype_of

CELLS = 48  # along each side
RESOLUTION = 0.2  # m
FRAMES = 4  # the current grid, then 1, 2 and 3 sample periods ago
FREE, UNSEEN, OCCUPIED = 0, 1, 2  # stored as bytes; half of each is the grid's value: 0, 0.5, 1
PATCH = 4  # cells along the side of a patch
BLOCK = 2  # patches along the side of a block
MAX_TIME_ERROR = 0.6 * SAMPLE_PERIOD  # a frame with no reading this near to its time is all unseen


class _Pose(Record):
    x: float
    y: float
    yaw: float


class _Memory(Record):
    """The fields that kernels name. Their sizes depend on the grid's, so `GridHistory` lays them out."""

    layout: np.ndarray
    beam: np.ndarray
    distance: np.ndarray


def cell_centres(cells: int = CELLS, resolution: float = RESOLUTION) -> np.ndarray:
    """Where the cells lie along either axis of the base frame, m."""
    return (np.arange(cells) - (cells - 1) / 2) * resolution


def patch_order(cells: int = CELLS) -> np.ndarray:
    """Flat cell indices, block by block and patch by patch. In this order a strided convolution is a matrix product."""
    blocks = cells // (BLOCK * PATCH)
    nested = np.arange(cells * cells).reshape(blocks, BLOCK, PATCH, blocks, BLOCK, PATCH)
    return nested.transpose(0, 3, 1, 4, 2, 5).ravel()


class GridHistory:
    """Keeps each robot's recent grids and gives them in its present frame."""

    def __init__(self, robots: int = 1, cells: int = CELLS, resolution: float = RESOLUTION) -> None:
        self.cells, self.resolution = cells, resolution
        self._order = patch_order(cells)
        self._offsets = (np.stack(np.divmod(self._order, cells)) - (cells - 1) / 2).astype(np.float32)
        size = cells * cells
        memory: list[Any] = [
            ("timeline", TIMELINE),
            ("poses", dtype_of(_Pose), SLOTS),
            ("grids", "u1", (SLOTS, size + 1)),  # the extra cell stands for everywhere outside
            ("layout", "f8", 5),  # of the beams for which the next two fields were worked out
            ("beam", "u2", size),  # that passes over each cell
            ("distance", "f4", size),  # of each cell from the lidar
        ]
        self._memory = np.zeros(robots, np.dtype(memory, align=True))
        self._memory["grids"] = UNSEEN
        self._frames = np.full((robots, size, FRAMES), UNSEEN, np.uint8)

    def update(self, sweeps: np.ndarray) -> np.ndarray:
        """Returns a reused uint8[robots, cells in `patch_order`, FRAMES], newest frame first."""
        if len(sweeps) % len(self._memory):
            raise ValueError(f"{len(sweeps)} sweeps for {len(self._memory)} robots")
        sweeps = sweeps.reshape(len(self._memory), -1)
        _update(self._memory, sweeps, self._order, self._offsets, self.resolution, self._frames)
        return self._frames

    def frame(self, age: int = 0) -> np.ndarray:
        """float32[robots, cells, cells] of `age` sample periods ago: 0 free, 0.5 unseen, 1 occupied."""
        return as_squares(self._frames[:, :, age]) * np.float32(0.5)

    def reset(self, rows: Any = slice(None)) -> None:
        self._memory["timeline"]["count"][rows] = 0
        self._frames[rows] = UNSEEN


def as_squares(ordered: np.ndarray) -> np.ndarray:
    """(..., cells in `patch_order`) to (..., cells, cells)."""
    cells = math.isqrt(ordered.shape[-1])
    squares = np.empty_like(ordered)
    squares[..., patch_order(cells)] = ordered
    return squares.reshape(*ordered.shape[:-1], cells, cells)


@kernel
def _update(
    memories: np.ndarray,
    sweeps: np.ndarray,
    order: np.ndarray,
    offsets: np.ndarray,
    resolution: float,
    frames: np.ndarray,
) -> None:
    cells = round(math.sqrt(len(order)))
    clear = np.zeros(MAX_BEAMS + 1, np.float32)  # the extra beam is the one for cells out of view
    sources = np.empty((FRAMES, cells * cells), np.uint32)
    for cell in range(len(order)):  # the current frame has not moved
        sources[0, cell] = order[cell]
    slots, lender = np.empty(FRAMES, np.int64), 0
    for robot in range(len(sweeps)):
        memory, sweep = memories[robot], sweeps[robot, 0]
        slot = advance(memory.timeline, sweep.stamp)
        pose = memory.poses[slot]
        pose.x, pose.y, pose.yaw = sweep.x, sweep.y, sweep.yaw
        if not _is_matched(memories[lender], sweep):  # robots with one lidar share a table, which then stays in cache
            lender = robot
            _match_cells_to_beams(memory, sweep, cells, resolution)
        _draw_free_space(memories[lender], sweep, clear, memory.grids[slot])
        for lidar in range(1, sweeps.shape[1]):
            _add_free_space(sweeps[robot, lidar], cells, resolution, clear, memory.grids[slot])
        for lidar in range(sweeps.shape[1]):
            _draw_returns(sweeps[robot, lidar], cells, resolution, clear.view(np.int32), memory.grids[slot])
        slots[0] = slot
        for frame in range(1, FRAMES):
            slots[frame] = _nearest_slot(memory.timeline, sweep.stamp - frame * SAMPLE_PERIOD)
            if slots[frame] < 0:
                slots[frame], sources[frame] = slot, cells * cells
            else:
                _find_sources(pose, memory.poses[slots[frame]], offsets, cells, resolution, sources[frame])
        _gather(memory.grids, slots, sources, frames[robot])


@kernel
def _layout(sweep: Sweep) -> tuple[float, float, float, float, float]:
    return sweep.origin_x, sweep.origin_y, sweep.angle_min, sweep.angle_step, float(sweep.count)


@kernel
def _is_matched(memory: _Memory, sweep: Sweep) -> bool:
    known = memory.layout
    return (known[0], known[1], known[2], known[3], known[4]) == _layout(sweep)


@kernel
def _match_cells_to_beams(memory: _Memory, sweep: Sweep, cells: int, resolution: float) -> None:
    if _is_matched(memory, sweep):
        return
    for index, value in enumerate(_layout(sweep)):
        memory.layout[index] = value
    for i in range(cells):
        for j in range(cells):
            x, y = (i - (cells - 1) / 2) * resolution, (j - (cells - 1) / 2) * resolution
            beam = beam_towards(sweep, x, y) if sweep.count else -1
            memory.beam[i * cells + j] = beam if beam >= 0 else MAX_BEAMS
            memory.distance[i * cells + j] = length(x - sweep.origin_x, y - sweep.origin_y)


@kernel
def _draw_free_space(memory: _Memory, sweep: Sweep, clear: np.ndarray, grid: np.ndarray) -> None:
    """A cell is free if a beam passes beyond its centre, and otherwise unseen."""
    clear_ranges(sweep, clear)
    beams, distances = memory.beam, memory.distance
    for cell in range(len(beams)):
        grid[cell] = FREE if clear[beams[cell]] > distances[cell] else UNSEEN


@kernel
def _add_free_space(sweep: Sweep, cells: int, resolution: float, clear: np.ndarray, grid: np.ndarray) -> None:
    """The same for a further lidar, which has no table of beams."""
    clear_ranges(sweep, clear)
    for cell in range(cells * cells if sweep.count else 0):
        x, y = (cell // cells - (cells - 1) / 2) * resolution, (cell % cells - (cells - 1) / 2) * resolution
        beam = beam_towards(sweep, x, y)
        if beam >= 0 and clear[beam] > length(x - sweep.origin_x, y - sweep.origin_y):
            grid[cell] = FREE


@kernel
def _draw_returns(sweep: Sweep, cells: int, resolution: float, struck: np.ndarray, grid: np.ndarray) -> None:
    """Finding the cells, in the scratch space `struck`, apart from marking them lets that loop vectorise."""
    for beam in range(sweep.count):
        x, y = hit_point(sweep, beam)
        i, j = np.floor(x / resolution + cells / 2), np.floor(y / resolution + cells / 2)
        struck[beam] = np.int32(i * cells + j if (i >= 0) & (i < cells) & (j >= 0) & (j < cells) else cells * cells)
    for beam in range(sweep.count):
        grid[np.uint32(struck[beam])] = OCCUPIED
    grid[cells * cells] = UNSEEN


@kernel
def _nearest_slot(timeline: Timeline, stamp: float) -> int:
    before, after = slots_around(timeline, stamp)
    # The margin settles a tie, as at 10 Hz, the same way whatever the rounding of the stamps.
    slot = before if stamp - timeline.stamps[before] < timeline.stamps[after] - stamp + 1e-3 else after
    return slot if abs(timeline.stamps[slot] - stamp) <= MAX_TIME_ERROR else -1


@kernel
def _find_sources(
    now: _Pose, then: _Pose, offsets: np.ndarray, cells: int, resolution: float, sources: np.ndarray
) -> None:
    """For each cell of the present grid, the cell of an earlier grid at the same place."""
    x, y = rotate(now.x - then.x, now.y - then.y, math.cos(then.yaw), -math.sin(then.yaw))
    # 32-bit throughout, which doubles the width of the vectors.
    i0, j0 = np.float32(x / resolution + cells / 2), np.float32(y / resolution + cells / 2)
    cos, sin = np.float32(math.cos(now.yaw - then.yaw)), np.float32(math.sin(now.yaw - then.yaw))
    side, zero = np.float32(cells), np.float32(0)
    along, across = offsets[0], offsets[1]
    for cell in range(len(sources)):
        i = np.floor(i0 + cos * along[cell] - sin * across[cell])
        j = np.floor(j0 + sin * along[cell] + cos * across[cell])
        inside = (i >= zero) & (i < side) & (j >= zero) & (j < side)
        sources[cell] = np.int32(i * side + j if inside else side * side)


@kernel
def _gather(grids: np.ndarray, slots: np.ndarray, sources: np.ndarray, frames: np.ndarray) -> None:
    first, second, third, fourth = grids[slots[0]], grids[slots[1]], grids[slots[2]], grids[slots[3]]
    packed = frames.reshape(-1).view(np.uint32)  # one store for a cell's four frames, lowest byte first
    for cell in range(len(packed)):
        newer = first[sources[0, cell]] | second[sources[1, cell]] << 8
        packed[cell] = newer | third[sources[2, cell]] << 16 | fourth[sources[3, cell]] << 24
