"""Examples for the occupancy VAE: histories of partial grids, and the complete grids that the simulator knows."""

import math
from collections.abc import Iterator

import numpy as np

from crowdnav_occ.geometry import length, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.mapping.grids import FRAMES, GridHistory, as_squares, patch_order
from crowdnav_occ.sim.drivers import orca_commands
from crowdnav_occ.sim.state import Base
from crowdnav_occ.sim.world import World

_STEPS_BETWEEN_EXAMPLES = 3  # successive scans are nearly the same


def drive(world: World, history: GridHistory) -> Iterator[np.ndarray]:
    """Drive by ORCA for ever, pausing every few scans to yield the histories."""
    while True:
        for _ in range(_STEPS_BETWEEN_EXAMPLES):
            ended = world.step(orca_commands(world))
            # ORCA is blind to walls and often touches people; carrying on past people keeps the crowded moments.
            ended = ended[world.episodes["person_gap"][ended] > 0]
            world.reset(ended)
            history.reset(ended)
            frames = history.update(world.sweeps)
        yield frames


def complete_grids(world: World, cells: int, resolution: float, shown: np.ndarray | None = None) -> np.ndarray:
    """bool[robots, cells, cells]: walls, posts and whole bodies, seen or not. `shown` picks among `world.people`."""
    grids = np.zeros((len(world.bases), cells, cells), bool)
    shown = world.people["id"] != 0 if shown is None else shown
    _draw_truth(world.episodes, world.bases, world.people, shown, world.walls, world.posts, resolution, grids)
    return grids


@kernel
def _to_cells(base: Base, x: float, y: float, resolution: float, cells: int) -> tuple[float, float]:
    x, y = rotate(x - base.x, y - base.y, math.cos(base.yaw), -math.sin(base.yaw))
    return x / resolution + cells / 2, y / resolution + cells / 2


@kernel
def _draw_disc(grid: np.ndarray, x: float, y: float, radius: float) -> None:
    """In units of cells. However small the disc, it fills the cell that it stands in."""
    for i in range(max(math.floor(x - radius), 0), min(math.floor(x + radius) + 1, len(grid))):
        for j in range(max(math.floor(y - radius), 0), min(math.floor(y + radius) + 1, len(grid))):
            if length(i + 0.5 - x, j + 0.5 - y) <= radius or (i == math.floor(x) and j == math.floor(y)):
                grid[i, j] = True


@kernel
def _draw_truth(
    episodes: np.ndarray,
    bases: np.ndarray,
    people: np.ndarray,
    shown: np.ndarray,
    walls: np.ndarray,
    posts: np.ndarray,
    resolution: float,
    grids: np.ndarray,
) -> None:
    for row in range(len(grids)):
        episode, base, grid = episodes[row], bases[row], grids[row]
        for index in range(episode.people):
            if shown[row, index]:
                x, y = _to_cells(base, people[row, index].x, people[row, index].y, resolution, len(grid))
                _draw_disc(grid, x, y, people[row, index].radius / resolution)
        for index in range(episode.posts):
            x, y = _to_cells(base, posts[row, index].x, posts[row, index].y, resolution, len(grid))
            _draw_disc(grid, x, y, posts[row, index].radius / resolution)
        for index in range(episode.walls):
            x1, y1 = _to_cells(base, walls[row, index].x1, walls[row, index].y1, resolution, len(grid))
            x2, y2 = _to_cells(base, walls[row, index].x2, walls[row, index].y2, resolution, len(grid))
            points = int(2 * length(x2 - x1, y2 - y1)) + 1
            for point in range(points + 1):
                _draw_disc(grid, x1 + (x2 - x1) * point / points, y1 + (y2 - y1) * point / points, 0.0)


class GridExamples:
    """Holds a cell's four frames and its truth in one byte, so that a large set fits in memory."""

    def __init__(self, count: int, cells: int) -> None:
        self._codes = np.empty((count, cells * cells), np.uint8)
        self._order = patch_order(cells)
        places = as_squares(np.arange(cells * cells))
        self._views = np.stack([view.ravel()[self._order] for view in (places, places[:, ::-1])]).astype(np.uint16)
        self.count = 0

    def add(self, frames: np.ndarray, complete: np.ndarray) -> int:
        """Store as many as there is room for, and return that number."""
        added = min(len(frames), len(self._codes) - self.count)
        codes = complete[:added].reshape(added, -1).take(self._order, 1).view(np.uint8)
        for frame in range(FRAMES):
            codes = codes * np.uint8(3) + frames[:added, :, frame]
        self._codes[self.count : self.count + added] = codes
        self.count += added
        return added

    def batch(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """uint8[n, cells, FRAMES] histories and float32[n, cells] truths in patch order; every other one mirrored."""
        frames, complete = _unpack(self._codes, rows, self._views, _FRAMES_OF_CODE)
        return frames.view(np.uint8).reshape(len(rows), -1, FRAMES), complete


_FRAMES_OF_CODE = np.tile(np.array(list(np.ndindex(*[3] * FRAMES)), np.uint8).view(np.uint32).ravel(), 2)


@kernel
def _unpack(codes: np.ndarray, rows: np.ndarray, views: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    frames = np.empty((len(rows), codes.shape[1]), np.uint32)
    complete = np.empty((len(rows), codes.shape[1]), np.float32)
    for index in range(len(rows)):
        example, view = codes[rows[index]], views[index % 2]
        for cell in range(len(example)):
            code = example[view[cell]]
            frames[index, cell], complete[index, cell] = table[code], code >= 3**FRAMES
    return frames, complete
