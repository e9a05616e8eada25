"""What encoders of format 1 read: four partial grids a sample period apart, aligned for the robot's motion."""

import math
from typing import Any

import numpy as np

from crowdnav_occ.geometry import rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.mapping.grids import (
    CELLS,
    RESOLUTION,
    UNSEEN,
    PartialGrids,
    Placement,
    as_squares,
    find_sources,
    offsets_of,
    patch_order,
)
from crowdnav_occ.perception.timeline import SLOTS, TIMELINE, Timeline, advance, slots_around
from crowdnav_occ.perception.tracking.tracks import SAMPLE_PERIOD
from crowdnav_occ.records import Record, dtype_of

FRAMES = 4  # the current grid, then 1, 2 and 3 sample periods ago
MAX_TIME_ERROR = 0.6 * SAMPLE_PERIOD  # a frame with no reading this near to its time is all unseen


class _Pose(Record):
    x: float
    y: float
    yaw: float


class GridHistory:
    """Keeps each robot's recent grids and gives them in its present frame."""

    def __init__(self, robots: int = 1, cells: int = CELLS, resolution: float = RESOLUTION) -> None:
        self.now, self._order = PartialGrids(robots, cells, resolution), patch_order(cells)
        self._offsets = offsets_of(self._order)
        ring: list[Any] = [
            ("timeline", TIMELINE),
            ("poses", dtype_of(_Pose), SLOTS),
            ("grids", "u1", (SLOTS, cells**2 + 1)),
        ]
        self._rings = np.zeros(robots, np.dtype(ring, align=True))
        self._rings["grids"] = UNSEEN
        self.layers = np.full((robots, cells**2, FRAMES), UNSEEN, np.uint8)

    def update(self, sweeps: np.ndarray) -> np.ndarray:
        """Renews and returns `layers`: uint8[robots, cells in `patch_order`, FRAMES], newest frame first."""
        sweeps = self.now.draw(sweeps)
        _update(self._rings, sweeps, self.now.flat, self._order, self._offsets, self.now.resolution, self.layers)
        return self.layers

    def frame(self, age: int = 0) -> np.ndarray:
        """float32[robots, cells, cells] of `age` sample periods ago: 0 free, 0.5 unseen, 1 occupied."""
        return as_squares(self.layers[:, :, age]) * np.float32(0.5)

    def reset(self, rows: Any = slice(None)) -> None:
        self._rings["timeline"]["count"][rows] = 0
        self.layers[rows] = self.now.flat[rows] = UNSEEN


@kernel
def _update(
    rings: np.ndarray,
    sweeps: np.ndarray,
    grids: np.ndarray,
    order: np.ndarray,
    offsets: np.ndarray,
    resolution: float,
    frames: np.ndarray,
) -> None:
    cells = round(math.sqrt(len(order)))
    sources, slots = np.empty((FRAMES, cells * cells), np.uint32), np.empty(FRAMES, np.int64)
    for cell in range(len(order)):  # the current frame has not moved
        sources[0, cell] = order[cell]
    for robot in range(len(sweeps)):
        ring, sweep = rings[robot], sweeps[robot, 0]
        slots[0] = slot = advance(ring.timeline, sweep.stamp)
        pose, grid, kept = ring.poses[slot], grids[robot], ring.grids[slot]
        pose.x, pose.y, pose.yaw = sweep.x, sweep.y, sweep.yaw
        for cell in range(len(grid)):
            kept[cell] = grid[cell]
        for frame in range(1, FRAMES):
            slots[frame] = _nearest_slot(ring.timeline, sweep.stamp - frame * SAMPLE_PERIOD)
            if slots[frame] < 0:
                slots[frame], sources[frame] = slot, cells * cells
            else:
                find_sources(_placed(pose, ring.poses[slots[frame]], cells, resolution), offsets, cells, sources[frame])
        _gather(ring.grids, slots, sources, frames[robot])


@kernel
def _nearest_slot(timeline: Timeline, stamp: float) -> int:
    before, after = slots_around(timeline, stamp)
    # The margin settles a tie, as at 10 Hz, the same way whatever the rounding of the stamps.
    slot = before if stamp - timeline.stamps[before] < timeline.stamps[after] - stamp + 1e-3 else after
    return slot if abs(timeline.stamps[slot] - stamp) <= MAX_TIME_ERROR else -1


@kernel
def _placed(now: _Pose, then: _Pose, cells: int, resolution: float) -> Placement:
    """The present base frame in an earlier grid."""
    x, y = rotate(now.x - then.x, now.y - then.y, math.cos(then.yaw), -math.sin(then.yaw))
    turn = now.yaw - then.yaw
    return x / resolution + cells / 2, y / resolution + cells / 2, math.cos(turn), math.sin(turn)


@kernel
def _gather(grids: np.ndarray, slots: np.ndarray, sources: np.ndarray, frames: np.ndarray) -> None:
    first, second, third, fourth = grids[slots[0]], grids[slots[1]], grids[slots[2]], grids[slots[3]]
    packed = frames.reshape(-1).view(np.uint32)  # one store for a cell's four frames, lowest byte first
    for cell in range(len(packed)):
        newer = first[sources[0, cell]] | second[sources[1, cell]] << 8
        packed[cell] = newer | third[sources[2, cell]] << 16 | fourth[sources[3, cell]] << 24
