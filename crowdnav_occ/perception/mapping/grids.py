"""The partial occupancy grid of a robot's sweeps.

A grid is a square centred on the base and turns with it: `grid[i, j]` lies at x = `centres[i]`, y = `centres[j]`.
"""

import math
from typing import Any

import numpy as np

from crowdnav_occ.geometry import length
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.sensing.sweep import MAX_BEAMS, Sweep, beam_towards, clear_ranges, hit_point
from crowdnav_occ.records import Record

CELLS = 48  # along each side
RESOLUTION = 0.2  # m
FREE, UNSEEN, OCCUPIED = 0, 1, 2  # stored as bytes; half of each is the grid's value: 0, 0.5, 1
PATCH = 4  # cells along the side of a patch
BLOCK = 2  # patches along the side of a block

Placement = tuple[float, float, float, float]  # of one frame in a grid: its origin in cells, and its axis' cos and sin


class _BeamTable(Record):
    """The fields that kernels name. Their sizes depend on the grid's, so `PartialGrids` lays them out."""

    layout: np.ndarray
    beam: np.ndarray
    distance: np.ndarray


def cell_centres(cells: int = CELLS, resolution: float = RESOLUTION) -> np.ndarray:
    """Where the cells lie along either axis of the base frame, m."""
    return (np.arange(cells) - (cells - 1) / 2) * resolution


def patch_order(cells: int = CELLS, block: int = BLOCK) -> np.ndarray:
    """Flat cell indices, block by block and patch by patch. In this order a strided convolution is a matrix product."""
    blocks = cells // (block * PATCH)
    nested = np.arange(cells * cells).reshape(blocks, block, PATCH, blocks, block, PATCH)
    return nested.transpose(0, 3, 1, 4, 2, 5).ravel()


def as_squares(ordered: np.ndarray, block: int = BLOCK) -> np.ndarray:
    """(..., cells in `patch_order`) to (..., cells, cells)."""
    cells = math.isqrt(ordered.shape[-1])
    squares = np.empty_like(ordered)
    squares[..., patch_order(cells, block)] = ordered
    return squares.reshape(*ordered.shape[:-1], cells, cells)


def offsets_of(order: np.ndarray) -> np.ndarray:
    """float32[2, cells]: how many cells from the grid's centre each of these flat indices lies."""
    cells = math.isqrt(len(order))
    return (np.stack(np.divmod(order, cells)) - (cells - 1) / 2).astype(np.float32)


class PartialGrids:
    """Draws each robot's grid from its latest sweeps alone."""

    def __init__(self, robots: int = 1, cells: int = CELLS, resolution: float = RESOLUTION) -> None:
        self.cells, self.resolution = cells, resolution
        table: list[Any] = [
            ("layout", "f8", 5),  # of the beams for which the next two fields were worked out
            ("beam", "u2", cells**2),  # that passes over each cell
            ("distance", "f4", cells**2),  # of each cell from the lidar
        ]
        self._tables = np.zeros(robots, np.dtype(table, align=True))
        self.flat = np.full((robots, cells**2 + 1), UNSEEN, np.uint8)  # the extra cell stands for everywhere outside

    def draw(self, sweeps: np.ndarray) -> np.ndarray:
        """Renews `flat`, and returns the sweeps as (robots, lidars)."""
        if len(sweeps) % len(self.flat):
            raise ValueError(f"{len(sweeps)} sweeps for {len(self.flat)} robots")
        sweeps = sweeps.reshape(len(self.flat), -1)
        _draw_all(self._tables, sweeps, self.cells, self.resolution, self.flat)
        return sweeps

    @property
    def grids(self) -> np.ndarray:
        """float32[robots, cells, cells]: 0 free, 0.5 unseen, 1 occupied."""
        return self.flat[:, :-1].reshape(-1, self.cells, self.cells) * np.float32(0.5)


@kernel
def _draw_all(tables: np.ndarray, sweeps: np.ndarray, cells: int, resolution: float, grids: np.ndarray) -> None:
    clear = np.zeros(MAX_BEAMS + 1, np.float32)  # the extra beam is the one for cells out of view
    lender, centred = 0, (cells / 2, cells / 2, 1.0, 0.0)
    for robot in range(len(sweeps)):
        sweep = sweeps[robot, 0]
        if not _is_matched(tables[lender], sweep):  # robots with one lidar share a table, which then stays in cache
            lender = robot
            _match_cells_to_beams(tables[robot], sweep, cells, resolution)
        _draw_free_space(tables[lender], sweep, clear, grids[robot])
        for lidar in range(1, sweeps.shape[1]):
            _add_free_space(sweeps[robot, lidar], cells, resolution, clear, grids[robot])
        for lidar in range(sweeps.shape[1]):
            draw_returns(sweeps[robot, lidar], centred, cells, resolution, clear.view(np.int32), grids[robot])


@kernel
def _layout(sweep: Sweep) -> tuple[float, float, float, float, float]:
    return sweep.origin_x, sweep.origin_y, sweep.angle_min, sweep.angle_step, float(sweep.count)


@kernel
def _is_matched(table: _BeamTable, sweep: Sweep) -> bool:
    known = table.layout
    return (known[0], known[1], known[2], known[3], known[4]) == _layout(sweep)


@kernel
def _match_cells_to_beams(table: _BeamTable, sweep: Sweep, cells: int, resolution: float) -> None:
    if _is_matched(table, sweep):
        return
    for index, value in enumerate(_layout(sweep)):
        table.layout[index] = value
    for i in range(cells):
        for j in range(cells):
            x, y = (i - (cells - 1) / 2) * resolution, (j - (cells - 1) / 2) * resolution
            beam = beam_towards(sweep, x, y) if sweep.count else -1
            table.beam[i * cells + j] = beam if beam >= 0 else MAX_BEAMS
            table.distance[i * cells + j] = length(x - sweep.origin_x, y - sweep.origin_y)


@kernel
def _draw_free_space(table: _BeamTable, sweep: Sweep, clear: np.ndarray, grid: np.ndarray) -> None:
    """A cell is free if a beam passes beyond its centre, and otherwise unseen."""
    clear_ranges(sweep, clear)
    beams, distances = table.beam, table.distance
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
def draw_returns(
    sweep: Sweep, base: Placement, cells: int, resolution: float, struck: np.ndarray, grid: np.ndarray
) -> None:
    """Finding the cells, in the scratch space `struck`, apart from marking them lets that loop vectorise."""
    i0, j0, cos, sin = base
    for beam in range(sweep.count):
        x, y = hit_point(sweep, beam)
        i, j = np.floor((cos * x - sin * y) / resolution + i0), np.floor((sin * x + cos * y) / resolution + j0)
        struck[beam] = np.int32(i * cells + j if (i >= 0) & (i < cells) & (j >= 0) & (j < cells) else cells * cells)
    for beam in range(sweep.count):
        grid[np.uint32(struck[beam])] = OCCUPIED
    grid[cells * cells] = UNSEEN


@kernel
def find_sources(placement: Placement, offsets: np.ndarray, cells: int, sources: np.ndarray) -> None:
    """For each of the `offsets` in one frame, the cell of a grid in which that frame has this `placement`."""
    # 32-bit throughout, which doubles the width of the vectors.
    i0, j0 = np.float32(placement[0]), np.float32(placement[1])
    cos, sin = np.float32(placement[2]), np.float32(placement[3])
    side, zero = np.float32(cells), np.float32(0)
    along, across = offsets[0], offsets[1]
    for cell in range(len(sources)):
        i = np.floor(i0 + cos * along[cell] - sin * across[cell])
        j = np.floor(j0 + sin * along[cell] + cos * across[cell])
        inside = (i >= zero) & (i < side) & (j >= zero) & (j < side)
        sources[cell] = np.int32(i * side + j if inside else side * side)
