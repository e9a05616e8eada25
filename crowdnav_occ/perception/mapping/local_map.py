"""The local map: the evidence, round each robot, of what is free, what is occupied and what has never been seen."""

import math
from typing import Annotated, Any

import numpy as np

from crowdnav_occ.datatypes import KeepOut
from crowdnav_occ.footprint import gap_to_footprint
from crowdnav_occ.geometry import rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.mapping.beams import BEAMS, is_moving, read_beams
from crowdnav_occ.perception.mapping.free_space import FREE_SPACE, update_free_space, wipe
from crowdnav_occ.perception.mapping.keep_out import Fence
from crowdnav_occ.perception.mapping.obstacles import (
    LATTICE,
    MAX_OBSTACLES,
    NOTICE_WITHIN,
    OBSTACLE,
    add_returns,
    place_lattice,
    revise_obstacles,
    set_fences,
    shade_dark_beams,
)
from crowdnav_occ.perception.sensing.sweep import to_base
from crowdnav_occ.records import Record, clear, dtype_of

_LONGEST_STEP = 0.3  # s that one look counts for
_NO_POINTS = np.empty((0, 2))


class MapState(Record):
    started: bool
    in_keep_out: bool
    obstacles: int  # how many are in use
    stamp: float
    x: float  # the robot's first pose in the odometry frame, which both layers' cells are laid out from
    y: float
    yaw: float
    walked: Annotated[np.ndarray, "i4", 128]  # see `read_beams`


class LocalMap:
    """`free_space` exists for the guard, so a batch that has none may leave it out."""

    def __init__(self, robots: int = 1, free_space: bool = True) -> None:
        self.states = np.zeros(robots, dtype_of(MapState))
        self.obstacles = np.zeros((robots, MAX_OBSTACLES), OBSTACLE)
        self.free_space = np.zeros(robots * free_space, FREE_SPACE)
        self.beams = np.zeros((robots, 1), BEAMS)  # of the latest sweeps
        self._lattice = np.zeros(1, LATTICE)
        self.fenced: dict[int, Fence | None] = {}  # for the rows that have fence points, their keep-out's

    def update(self, sweeps: np.ndarray, forecasts: np.ndarray, footprints: np.ndarray) -> None:
        sweeps = sweeps.reshape(len(self.states), -1)
        if self.beams.shape != sweeps.shape:
            self.beams = np.zeros(sweeps.shape, BEAMS)
        _update(self.states, self.obstacles, self.free_space, self.beams, self._lattice, sweeps, forecasts, footprints)

    def fence(
        self, row: int, x: float, y: float, berth: float, keep_out: KeepOut | None, further: np.ndarray | None
    ) -> None:
        """Wall off a keep-out, and (n, 2) `further` points, round a robot that stands at (x, y)."""
        state, fence, points = self.states[row], self.fenced.get(row), _NO_POINTS
        unchanged = fence is not None and keep_out is not None and fence.is_of(keep_out)
        state["in_keep_out"] = False
        if keep_out is not None:
            fence = fence if fence and unchanged else Fence(keep_out)
            points, state["in_keep_out"] = fence.near(keep_out, x, y, NOTICE_WITHIN, berth)
        points = points if further is None else np.vstack([points, further])
        reach = NOTICE_WITHIN if unchanged and further is None else math.inf  # far ones are remembered, as walls are
        state["obstacles"] = set_fences(self.obstacles[row], state["obstacles"], points, x, y, reach)
        self.fenced[row] = fence if keep_out else None
        if keep_out is None and further is None:
            del self.fenced[row]

    def reset(self, rows: Any = slice(None)) -> None:
        clear(self.states, rows)


@kernel
def _update(
    states: np.ndarray,
    obstacles: np.ndarray,
    spaces: np.ndarray,
    beams: np.ndarray,
    lattices: np.ndarray,
    sweeps: np.ndarray,
    forecasts: np.ndarray,
    footprints: np.ndarray,
) -> None:
    lattice, movers = lattices[0], np.empty((forecasts.shape[1], 2))
    for row in range(len(states)):
        state, base, footprint = states[row], sweeps[row, 0], footprints[row]
        if not state.started:
            state.started, state.stamp, state.x, state.y, state.yaw = True, base.stamp - 0.1, base.x, base.y, base.yaw
            if len(spaces):
                wipe(spaces[row])
                spaces[row].row, spaces[row].column, spaces[row].lidars, spaces[row].has_lost_lidar = 0, 0, 0, False
        dt, state.stamp = min(max(base.stamp - state.stamp, 0.0), _LONGEST_STEP), base.stamp
        x, y = rotate(base.x - state.x, base.y - state.y, math.cos(state.yaw), -math.sin(state.yaw))
        cos, sin = math.cos(base.yaw - state.yaw), math.sin(base.yaw - state.yaw)

        moving = 0
        for index in range(forecasts.shape[1]):
            track = forecasts[row, index]
            if track.id == 0:
                break
            movers[moving, 0], movers[moving, 1] = to_base(base, track.x, track.y)
            moving += is_moving(track)
        known, near = obstacles[row, : state.obstacles], movers[:moving]
        for lidar in range(sweeps.shape[1]):
            sweep = sweeps[row, lidar]
            if sweep.count:
                read_beams(beams[row, lidar], sweep, forecasts[row], state.walked)
            if sweep.count and sweep.range_min > -gap_to_footprint(footprint, sweep.origin_x, sweep.origin_y):
                shade_dark_beams(known, sweep, beams[row, lidar])

        place_lattice(lattice, x, y, cos, sin)
        count = revise_obstacles(known, sweeps[row], beams[row], footprint, lattice, near, dt)
        for lidar in range(sweeps.shape[1]):
            sweep = sweeps[row, lidar]
            if not sweep.repeated:
                count = add_returns(obstacles[row], count, sweep, beams[row, lidar], footprint, lattice, near, dt)
        state.obstacles = count
        if len(spaces):
            space = spaces[row]
            space.x, space.y, space.cos, space.sin = x, y, cos, sin
            update_free_space(space, sweeps[row], beams[row], forecasts[row], footprint)
