"""What the simulator knows and the lidar may not, drawn as grids: the targets of the occupancy VAE and its forecast."""

import math

import numpy as np

from crowdnav_occ.geometry import bearing, length, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.mapping.forecast import FORECAST_CELLS, FORECAST_RESOLUTION, HORIZONS
from crowdnav_occ.perception.sensing.sweep import Sweep, hit_point
from crowdnav_occ.sim.crowd import leg_offset
from crowdnav_occ.sim.lidar import beams_across
from crowdnav_occ.sim.state import Base, Pedestrian
from crowdnav_occ.sim.world import World

_SKIN = 0.05  # m round a body, within which a return is taken to be from it
_FARTHEST = 15.0  # m; nobody further off gets into the forecast's square in time

Pose = tuple[float, float, float, float]  # x, y, and the cos and sin of the heading


def complete_grids(
    world: World, cells: int, resolution: float, rows: np.ndarray, shown: np.ndarray | None = None
) -> np.ndarray:
    """bool[rows, cells, cells]: walls, posts and whole bodies, seen or not. `shown` picks among `world.people`."""
    grids = np.zeros((len(rows), cells, cells), np.uint8)
    shown = world.people["id"] != 0 if shown is None else shown
    _draw_truth(rows, world.episodes, world.bases, world.people, shown, world.walls, world.posts, resolution, grids)
    return grids.view(bool)


@kernel
def _pose_of(base: Base) -> Pose:
    return base.x, base.y, math.cos(base.yaw), math.sin(base.yaw)


@kernel
def _to_cells(base: Pose, x: float, y: float, resolution: float, cells: int) -> tuple[float, float]:
    x, y = rotate(x - base[0], y - base[1], base[2], -base[3])
    return x / resolution + cells / 2, y / resolution + cells / 2


@kernel
def _draw_disc(grid: np.ndarray, x: float, y: float, radius: float, bits: int) -> None:
    """In units of cells. However small the disc, it fills the cell that it stands in."""
    for i in range(max(math.floor(x - radius), 0), min(math.floor(x + radius) + 1, len(grid))):
        for j in range(max(math.floor(y - radius), 0), min(math.floor(y + radius) + 1, len(grid))):
            if length(i + 0.5 - x, j + 0.5 - y) <= radius or (i == math.floor(x) and j == math.floor(y)):
                grid[i, j] |= bits


@kernel
def _draw_truth(
    rows: np.ndarray,
    episodes: np.ndarray,
    bases: np.ndarray,
    people: np.ndarray,
    shown: np.ndarray,
    walls: np.ndarray,
    posts: np.ndarray,
    resolution: float,
    grids: np.ndarray,
) -> None:
    for number, row in enumerate(rows):
        episode, base, grid = episodes[row], _pose_of(bases[row]), grids[number]
        for index in range(episode.people):
            if shown[row, index]:
                x, y = _to_cells(base, people[row, index].x, people[row, index].y, resolution, len(grid))
                _draw_disc(grid, x, y, people[row, index].radius / resolution, 1)
        for index in range(episode.posts):
            x, y = _to_cells(base, posts[row, index].x, posts[row, index].y, resolution, len(grid))
            _draw_disc(grid, x, y, posts[row, index].radius / resolution, 1)
        for index in range(episode.walls):
            x1, y1 = _to_cells(base, walls[row, index].x1, walls[row, index].y1, resolution, len(grid))
            x2, y2 = _to_cells(base, walls[row, index].x2, walls[row, index].y2, resolution, len(grid))
            points = int(2 * length(x2 - x1, y2 - y1)) + 1
            for point in range(points + 1):
                _draw_disc(grid, x1 + (x2 - x1) * point / points, y1 + (y2 - y1) * point / points, 0.0, 1)


def people_in_sight(world: World) -> np.ndarray:
    """int[robots, people]: the id of each of `world.people` whom a beam hits, and 0 for the rest."""
    ids = np.zeros(world.people.shape, np.int64)
    _find_lit(world.episodes, world.bases, world.people, world.sweeps.reshape(len(ids), -1), ids)
    return ids


@kernel
def _find_lit(episodes: np.ndarray, bases: np.ndarray, people: np.ndarray, sweeps: np.ndarray, ids: np.ndarray) -> None:
    for row in range(len(ids)):
        base = _pose_of(bases[row])
        for index in range(episodes[row].people):
            for lidar in range(sweeps.shape[1]):
                if _is_lit(sweeps[row, lidar], base, people[row, index], episodes[row].legs):
                    ids[row, index] = people[row, index].id


@kernel
def _is_lit(sweep: Sweep, base: Pose, walker: Pedestrian, legs: bool) -> bool:
    x, y = _to_cells(base, walker.x, walker.y, 1.0, 0)
    if walker.id == 0 or sweep.count == 0 or length(x, y) > _FARTHEST:
        return False
    if not legs:
        return _has_return_within(sweep, x, y, walker.radius + _SKIN)
    dx, dy = leg_offset(walker)
    dx, dy = rotate(dx, dy, base[2], -base[3])
    reach = walker.leg_radius + _SKIN
    return _has_return_within(sweep, x + dx, y + dy, reach) or _has_return_within(sweep, x - dx, y - dy, reach)


@kernel
def _has_return_within(sweep: Sweep, x: float, y: float, reach: float) -> bool:
    distance = length(x - sweep.origin_x, y - sweep.origin_y)
    half = math.asin(reach / distance) if distance > reach else math.pi
    for first, last in beams_across(sweep, bearing(x - sweep.origin_x, y - sweep.origin_y) - half, 2 * half):
        for beam in range(first, last):
            hit_x, hit_y = hit_point(sweep, beam)
            if length(hit_x - x, hit_y - y) <= reach:
                return True
    return False


@kernel
def draw_future(
    people: np.ndarray, base: Pose, in_sight: np.ndarray, elapsed: float, period: float, visits: np.ndarray
) -> None:
    """Mark where `people` are, `elapsed` s after a scan from `base` that had those `in_sight`.

    A cell of `visits` has a bit for each horizon of `anyone`, and then for each of `hidden`.
    """
    bits = 0
    for horizon, (start, end) in enumerate(HORIZONS):
        bits |= (start - period / 2 <= elapsed < end + period / 2) << horizon
    for index in range(len(people)):
        walker = people[index]
        x, y = _to_cells(base, walker.x, walker.y, FORECAST_RESOLUTION, FORECAST_CELLS)
        if walker.id != 0 and -2 < x < FORECAST_CELLS + 2 and -2 < y < FORECAST_CELLS + 2:
            marks = bits if walker.id == in_sight[index] else bits | bits << len(HORIZONS)
            _draw_disc(visits, x, y, walker.radius / FORECAST_RESOLUTION, marks)
