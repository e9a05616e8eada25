"""A* over the local map's obstacles, for the robot's width. Space that has never been seen counts as free.

The grid starts at the robot and points at the goal, so the odometry frame's origin and axes cannot matter.
"""

import heapq
import math
from typing import Annotated

import numpy as np

from crowdnav_occ.control.clearance import Points
from crowdnav_occ.footprint import Footprint
from crowdnav_occ.geometry import length, rotate
from crowdnav_occ.jit import finite_kernel, inline_kernel, kernel
from crowdnav_occ.perception.sensing.sweep import Sweep, to_base, to_odometry
from crowdnav_occ.records import Record, unsigned_range

CELL = 0.1  # m
MAX_NODES = 1500
COMFORT = 0.45  # m of gap beyond which a wall costs nothing
_WALL_COST = 1.5  # extra metres per metre at no gap; much more, and a long way through the unknown beats a narrow one
_NOISE = 0.015  # m; a gap that seems too narrow by less than this is tried, at a price
_SQUEEZE_COST = 4.0
_LOYALTY = 0.8  # cost of the last path's cells, so that two equal ways do not alternate
_GREED = 1.2  # weight of the heuristic
_NEAR_START = 0.35  # m within which a robot that stands too close to something may move out
_FIRST_TRY = 6.0  # m round the straight line


class Nodes(Record):
    """A path in the odometry frame."""

    count: int
    x: Annotated[np.ndarray, "f8", MAX_NODES]
    y: Annotated[np.ndarray, "f8", MAX_NODES]
    gap: Annotated[np.ndarray, "f4", MAX_NODES]  # between the robot's side and the nearest obstacle


@finite_kernel
def _stamp(clearances: np.ndarray, x: float, y: float, padding: np.float32, reach: int) -> None:
    """Lower the clearances, in m, round an obstacle that lies at (x, y) cells."""
    for row in unsigned_range(math.floor(x) - reach, min(math.floor(x) + reach + 2, clearances.shape[0])):
        across = np.float32((row - x) ** 2)
        for column in unsigned_range(math.floor(y) - reach, min(math.floor(y) + reach + 2, clearances.shape[1])):
            distance = np.float32(CELL) * np.sqrt(across + (np.float32(column) - np.float32(y)) ** 2)
            clearances[row, column] = min(clearances[row, column], distance - padding)


@inline_kernel
def _best_clearance(clearances: np.ndarray, i: int, j: int) -> float:
    """A cell's centre misses the middle of a gap, where clearance peaks. Its two neighbours tell by how much."""
    here, gain = clearances[i, j], 0.0
    if 0 < i < clearances.shape[0] - 1 and 0 < j < clearances.shape[1] - 1:
        for one, other in ((clearances[i - 1, j], clearances[i + 1, j]), (clearances[i, j - 1], clearances[i, j + 1])):
            if max(one, other) <= here:
                gain = max(gain, abs(one - other) / 2)
    return here + gain


@kernel
def _explore(
    clearances: np.ndarray,
    loyal: np.ndarray,
    start: int,
    goal: tuple[int, int],
    near: float,
    footprint: Footprint,
    margin: float,
) -> tuple[int, np.ndarray]:
    """The first cell reached within `near` cells of the goal, or -1, and each cell's predecessor."""
    rows, columns = clearances.shape
    cost, parent = np.full(rows * columns, np.inf, np.float32), np.full(rows * columns, -1, np.int32)
    start_row, start_column = divmod(start, columns)
    fitting = footprint.half_width + margin
    comfort = COMFORT + footprint.circumscribed - footprint.half_width
    least_at_start = min(fitting - _NOISE, clearances[start_row, start_column] - 0.01)
    cost[start], frontier = 0.0, [(0.0, start)]
    while frontier:
        cell = heapq.heappop(frontier)[1]
        so_far, row, column = cost[cell], cell // columns, cell % columns
        if so_far < 0:
            continue
        if length(float(row - goal[0]), float(column - goal[1])) <= near:
            return cell, parent
        cost[cell] = -1.0  # closed
        for i in range(max(row - 1, 0), min(row + 2, rows)):
            for j in range(max(column - 1, 0), min(column + 2, columns)):
                if cost[i * columns + j] < 0:
                    continue
                clearance = _best_clearance(clearances, i, j)
                if clearance < fitting - _NOISE:
                    leaving = CELL * length(float(i - start_row), float(j - start_column)) < _NEAR_START
                    if not leaving or clearance < least_at_start:
                        continue
                tightness = max(1 - (clearance - footprint.half_width) / comfort, 0.0)
                price = 1 + _WALL_COST * tightness**2 + _SQUEEZE_COST * (clearance < fitting)
                step = (1.414 if i != row and j != column else 1.0) * price
                total = so_far + step * (_LOYALTY if loyal[i, j] else 1.0)
                if total < cost[i * columns + j]:
                    cost[i * columns + j], parent[i * columns + j] = total, cell
                    estimate = total + _GREED * length(float(i - goal[0]), float(j - goal[1]))
                    heapq.heappush(frontier, (estimate, i * columns + j))
    return -1, parent


@kernel
def find_path(
    nodes: Nodes, points: Points, base: Sweep, x: float, y: float, footprint: Footprint, margin: float, tolerance: float
) -> bool:
    """Plan from the base to (x, y) in its frame; false, and `nodes` as they were, when there is no way."""
    distance = length(x, y) + 1e-9
    cos, sin = (x + 1e-9) / distance, y / distance
    reach = int((footprint.circumscribed + max(COMFORT, margin)) / CELL) + 1
    low_row = high_row = low_column = high_column = 0.0
    for index in range(points.count):
        i, j = rotate(points.x[index] / CELL, points.y[index] / CELL, cos, -sin)
        low_row, high_row = min(low_row, i), max(high_row, i)
        low_column, high_column = min(low_column, j), max(high_column, j)
    goal_row = round(min(distance / CELL, high_row + 3 * reach + 50))  # nothing is known past that
    near = max(0.8 * tolerance / CELL - 0.5, 0.0)

    for limit in (_FIRST_TRY / CELL, np.inf):
        row, column = reach + 1 + int(min(-low_row, limit)), reach + 1 + int(min(-low_column, limit))
        rows = row + int(min(max(high_row, goal_row), goal_row + limit)) + reach + 2
        shape = rows, column + int(min(high_column, limit)) + reach + 2
        clearances, loyal = np.full(shape, reach * CELL, np.float32), np.zeros(shape, np.bool_)
        for index in range(points.count):
            i, j = rotate(points.x[index] / CELL, points.y[index] / CELL, cos, -sin)
            _stamp(clearances, row + i, column + j, points.padding[index], reach)
        for node in range(nodes.count):
            i, j = to_base(base, nodes.x[node], nodes.y[node])
            i, j = rotate(i / CELL, j / CELL, cos, -sin)
            i, j = i + 1e-3, j + 1e-3  # a node on a cell's centre falls the same way whatever the rounding
            if 0 <= row + i < shape[0] - 1 and 0 <= column + j < shape[1] - 1:
                for corner in range(4):
                    loyal[int(row + i) + corner // 2, int(column + j) + corner % 2] = True
        start = row * shape[1] + column
        end, parent = _explore(clearances, loyal, start, (row + goal_row, column), near, footprint, margin)
        if end >= 0:
            break
        if max(-low_row, high_row - goal_row, -low_column, high_column) <= limit:
            return False

    count, cell = 0, end
    while cell >= 0:
        count, cell = count + 1, parent[cell]
    nodes.count, cell = min(count, MAX_NODES), end
    for node in range(count - 1, -1, -1):
        node_row, node_column = divmod(cell, shape[1])
        if node < MAX_NODES:
            dx, dy = rotate(CELL * (node_row - row), CELL * (node_column - column), cos, sin)
            nodes.x[node], nodes.y[node] = to_odometry(base, dx, dy)
            nodes.gap[node] = clearances[node_row, node_column] - footprint.half_width
        cell = parent[cell]
    return True
