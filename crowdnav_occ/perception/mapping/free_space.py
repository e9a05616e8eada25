"""The local map's free layer: which space round the robot a lidar has shown to be free."""

import math
from enum import IntEnum
from typing import Annotated

import numpy as np

from crowdnav_occ.footprint import Footprint
from crowdnav_occ.geometry import length, rotate
from crowdnav_occ.jit import inline_kernel, kernel
from crowdnav_occ.perception.mapping.beams import Beams, is_moving
from crowdnav_occ.perception.sensing.sweep import Sweep, beam_towards, to_base
from crowdnav_occ.records import Record, dtype_of

CELL = 0.04  # m
_CELL_REACH = 0.6 * CELL
HALO = 0.03  # m round the body that have to be seen too, as a margin from what may be in the shadows
_SIDE = 320  # cells; the grid wraps round, and a row or column is wiped as it comes into the window
_WINDOW = (_SIDE // 2 - 2) * CELL
_MARKED_BEYOND = 1.1  # m past the robot and the lidar's blind ring. Farther off, the sweep itself is asked.
_NOISE = 0.03  # m
_VIEW_CONE, _VIEW_RAYS = math.radians(30), 7  # either side of a direction of travel


class Sight(IntEnum):
    FREE = 0
    TOO_NEAR = 1  # in view with nothing in front of it, but inside the least range or under the lowest ray
    UNSEEN = 2


class FreeSpace(Record):
    """A grid whose origin and axes are the robot's at the start, so that those of the odometry cannot matter."""

    row: int  # the robot's cell
    column: int
    x: float  # the base frame in the grid's
    y: float
    cos: float
    sin: float
    has_lost_lidar: bool
    lidars: int  # one bit for each that was alive at the last update
    free: Annotated[np.ndarray, "u1", _SIDE, _SIDE]


FREE_SPACE = dtype_of(FreeSpace)


@kernel
def sight_of(sweep: Sweep, beams: Beams, x: float, y: float, slack: float) -> int:
    """What one sweep says of a point in the base frame, which may lie `slack` behind a return."""
    beam, distance = beam_towards(sweep, x, y), length(x - sweep.origin_x, y - sweep.origin_y)
    if beam < 0 or distance > beams.clear[beam] + slack * (sweep.ranges[beam] < np.inf):
        return Sight.UNSEEN.value
    if sweep.layered:
        # A lidar that looks no lower than this is trusted at its own height, as a 2D one is.
        looks_down = sweep.height + sweep.slope[beam] * _WINDOW < sweep.min_height
        too_near = looks_down and sweep.height + sweep.slope[beam] * distance > sweep.min_height + _NOISE
    else:  # something inside the least range would have blocked a beam that came back
        too_near = distance < sweep.range_min and not sweep.ranges[beam] < np.inf
    return Sight.TOO_NEAR.value if too_near else Sight.FREE.value


@inline_kernel
def _cell(coordinate: float) -> int:
    return math.floor(coordinate / CELL + 0.5)


@kernel
def sight_at(space: FreeSpace, sweeps: np.ndarray, beams: np.ndarray, footprint: Footprint, x: float, y: float) -> int:
    """What is known of a point in the base frame, from now or from earlier."""
    dx, dy = rotate(x, y, space.cos, space.sin)
    grid_x, grid_y = space.x + dx, space.y + dy
    if max(abs(dx), abs(dy)) < _WINDOW and space.free[_cell(grid_x) % _SIDE, _cell(grid_y) % _SIDE]:
        return Sight.FREE.value
    too_near = False
    for lidar in range(len(sweeps)):
        if sweeps[lidar].count:
            sight = sight_of(sweeps[lidar], beams[lidar], x, y, HALO + _NOISE)
            if sight == Sight.FREE:
                return sight
            too_near |= sight == Sight.TOO_NEAR
    if too_near or (not space.has_lost_lidar and _is_needed_to_start(footprint, grid_x, grid_y)):
        return Sight.TOO_NEAR.value
    return Sight.UNSEEN.value


@kernel
def _is_needed_to_start(footprint: Footprint, x: float, y: float) -> bool:
    """The corners of the box round where it started, and the circle that it turns in, may never have been in view."""
    in_lane = 0 <= x <= footprint.front + HALO and footprint.right - 2 * HALO <= y <= footprint.left + 2 * HALO
    return in_lane or length(x, y) < footprint.circumscribed + HALO + _NOISE * (footprint.corners > 0)


@kernel
def is_in_view(sweeps: np.ndarray, beams: np.ndarray, reach: float, direction: float) -> bool:
    """Whether the lidars now watch a direction of travel, `reach` from the base. Obstacles there are no blind spot."""
    missing = 0
    for ray in range(_VIEW_RAYS):
        angle, seen = direction + _VIEW_CONE * (2 * ray / (_VIEW_RAYS - 1) - 1), False
        x, y = reach * math.cos(angle), reach * math.sin(angle)
        for lidar in range(len(sweeps)):
            sweep = sweeps[lidar]
            beam = beam_towards(sweep, x, y) if sweep.count else -1
            if beam >= 0:
                distance = length(x - sweep.origin_x, y - sweep.origin_y)
                seen |= sweep.ranges[beam] < np.inf or beams[lidar].clear[beam] > distance
        missing += not seen
    return missing <= 2


@kernel
def wipe(space: FreeSpace) -> None:
    for row in range(_SIDE):
        for column in range(_SIDE):
            space.free[row, column] = False


@kernel
def _scroll(space: FreeSpace) -> None:
    row, column = _cell(space.x), _cell(space.y)
    for entering in range(min(abs(row - space.row), _SIDE)):
        for other in range(_SIDE):
            space.free[(min(row, space.row) + _SIDE // 2 + entering) % _SIDE, other] = False
    for entering in range(min(abs(column - space.column), _SIDE)):
        for other in range(_SIDE):
            space.free[other, (min(column, space.column) + _SIDE // 2 + entering) % _SIDE] = False
    space.row, space.column = row, column


@kernel
def _blind_ring(sweep: Sweep) -> float:
    ring = sweep.range_min
    for beam in range(sweep.count if sweep.layered else 0):
        reach = (sweep.min_height - sweep.height) / sweep.slope[beam]
        ring = max(ring, reach) if reach < _WINDOW else ring
    return ring


@kernel
def _mark(space: FreeSpace, sweep: Sweep, beams: Beams, radius: float) -> None:
    reach = int(min(radius, _WINDOW) / CELL)
    for row in range(space.row - reach, space.row + reach + 1):
        for column in range(space.column - reach, space.column + reach + 1):
            if not space.free[row % _SIDE, column % _SIDE]:
                x, y = rotate(row * CELL - space.x, column * CELL - space.y, space.cos, -space.sin)
                # Both of its sides, as the lidar sees it, so that it does not reach into a shadow.
                scale = _CELL_REACH / (length(x - sweep.origin_x, y - sweep.origin_y) + 1e-6)
                dx, dy = scale * (sweep.origin_y - y), scale * (x - sweep.origin_x)
                space.free[row % _SIDE, column % _SIDE] = (
                    sight_of(sweep, beams, x + dx, y + dy, 0.0) == Sight.FREE
                    and sight_of(sweep, beams, x - dx, y - dy, 0.0) == Sight.FREE
                    and sight_of(sweep, beams, x, y, 0.0) == Sight.FREE
                )


@kernel
def _unmark(space: FreeSpace, x: float, y: float, radius: float) -> None:
    dx, dy = rotate(x, y, space.cos, space.sin)
    if max(abs(dx), abs(dy)) + radius < _WINDOW:
        for row in range(_cell(space.x + dx - radius), _cell(space.x + dx + radius) + 1):
            for column in range(_cell(space.y + dy - radius), _cell(space.y + dy + radius) + 1):
                space.free[row % _SIDE, column % _SIDE] = False


@kernel
def update_free_space(
    space: FreeSpace, sweeps: np.ndarray, beams: np.ndarray, forecasts: np.ndarray, footprint: Footprint
) -> None:
    """`space` already has the base's new pose."""
    _scroll(space)
    alive = 0
    for lidar in range(len(sweeps)):
        alive |= (sweeps[lidar].count > 0) << lidar
    if space.lidars & ~alive:  # nobody watches what only that one covered
        wipe(space)
        space.has_lost_lidar = True
    space.lidars = alive
    for row in range(len(forecasts)):
        track = forecasts[row]
        if track.id == 0:
            break
        if track.hidden > 0 and track.person and is_moving(track):  # it went somewhere that has to be seen again
            x, y = to_base(sweeps[0], track.x, track.y)
            _unmark(space, x, y, float(track.radius))
    for lidar in range(len(sweeps)):
        if sweeps[lidar].count and not sweeps[lidar].repeated:
            radius = max(footprint.circumscribed, _blind_ring(sweeps[lidar])) + _MARKED_BEYOND
            _mark(space, sweeps[lidar], beams[lidar], radius)
