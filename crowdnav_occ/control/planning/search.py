"""A* over the remembered obstacles. Unseen space counts as free.

The grid starts at the robot and points at the goal, so the odometry frame's origin and axes cannot matter.
"""

import heapq
import math

import numpy as np

from crowdnav_occ.control.memory import FORGET_BEYOND
from crowdnav_occ.geometry import length, rotate
from crowdnav_occ.jit import Record, finite_kernel, kernel

CELL = 0.1  # m
MAX_NODES = 1500
COMFORT = 0.45  # m of gap beyond which a wall costs nothing
_WALL_COST = 3.0  # extra metres per metre at no gap
_LOYALTY = 0.8  # cost of the last path's cells, so that two equal ways do not alternate
_GREED = 1.2  # weight of the heuristic
_NEAR_START = 0.35  # m within which a robot that stands too close to something may move out


@finite_kernel
def _stamp(squares: np.ndarray, x: float, y: float, reach: int) -> None:
    """Lower the squared distances, in cells, round an obstacle at (x, y)."""
    first = max(int(y) - reach, 0)
    for row in range(max(int(x) - reach, 0), min(int(x) + reach + 2, squares.shape[0])):
        line, across, start = (
            squares[row, first : int(y) + reach + 2],
            np.float32((row - x) ** 2),
            np.float32(first - y),
        )
        for column in range(len(line)):
            line[column] = min(line[column], across + (start + np.float32(column)) ** 2)


@kernel
def _explore(
    squares: np.ndarray, loyal: np.ndarray, start: int, goal: tuple[int, int], near: float, radius: float, least: float
) -> tuple[int, np.ndarray]:
    """The first cell reached within `near` cells of the goal, or -1, and each cell's predecessor."""
    rows, columns = squares.shape
    cost, parent = np.full(rows * columns, np.inf, np.float32), np.full(rows * columns, -1, np.int32)
    start_row, start_column = divmod(start, columns)
    least_at_start = min(least, CELL * math.sqrt(squares[start_row, start_column]) - 0.01)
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
                clearance = CELL * math.sqrt(squares[i, j])
                if clearance < least:
                    leaving = CELL * length(float(i - start_row), float(j - start_column)) < _NEAR_START
                    if not leaving or clearance < least_at_start:
                        continue
                tightness = max(1 - (clearance - radius) / COMFORT, 0.0)
                step = (1.414 if i != row and j != column else 1.0) * (1 + _WALL_COST * tightness**2)
                total = so_far + step * (_LOYALTY if loyal[i, j] else 1.0)
                if total < cost[i * columns + j]:
                    cost[i * columns + j], parent[i * columns + j] = total, cell
                    estimate = total + _GREED * length(float(i - goal[0]), float(j - goal[1]))
                    heapq.heappush(frontier, (estimate, i * columns + j))
    return -1, parent


@kernel
def _to_cells(frame: tuple[float, float, float, float], x: float, y: float) -> tuple[float, float]:
    return rotate((x - frame[0]) / CELL, (y - frame[1]) / CELL, frame[2], -frame[3])


@kernel
def find_path(
    route: Record, memory: Record, x: float, y: float, radius: float, margin: float, tolerance: float
) -> bool:
    """Plan from (x, y) to the route's goal and store the nodes in the route; false when there is no way."""
    distance = length(route.goal_x - x, route.goal_y - y) + 1e-9
    frame = x, y, (route.goal_x - x) / distance, (route.goal_y - y) / distance
    reach = int((radius + max(COMFORT, margin)) / CELL) + 1
    goal_row = round(min(distance, FORGET_BEYOND + 2 * CELL * reach) / CELL)  # nothing is remembered past that
    low_row, high_row, low_column, high_column = 0.0, float(goal_row), 0.0, 0.0
    for index in range(memory.count):
        i, j = _to_cells(frame, memory.x[index], memory.y[index])
        low_row, high_row = min(low_row, i), max(high_row, i)
        low_column, high_column = min(low_column, j), max(high_column, j)
    row, column = reach + 1 - int(low_row), reach + 1 - int(low_column)
    shape = row + int(high_row) + reach + 2, column + int(high_column) + reach + 2

    squares, loyal = np.full(shape, reach * reach, np.float32), np.zeros(shape, np.bool_)
    for index in range(memory.count):
        i, j = _to_cells(frame, memory.x[index], memory.y[index])
        _stamp(squares, row + i, column + j, reach)
    for node in range(route.nodes):
        i, j = _to_cells(frame, route.x[node], route.y[node])
        if 0 <= row + i < shape[0] - 1 and 0 <= column + j < shape[1] - 1:
            loyal[int(row + i) : int(row + i) + 2, int(column + j) : int(column + j) + 2] = True

    start, near = row * shape[1] + column, max(0.8 * tolerance / CELL - 0.5, 0.0)
    end, parent = _explore(squares, loyal, start, (row + goal_row, column), near, radius, radius + margin)
    if end < 0:
        return False
    nodes, cell = 0, end
    while cell >= 0:
        nodes, cell = nodes + 1, parent[cell]
    route.nodes, cell = min(nodes, MAX_NODES), end
    for node in range(nodes - 1, -1, -1):
        i, j = divmod(cell, shape[1])
        if node < MAX_NODES:
            dx, dy = rotate(CELL * (i - row), CELL * (j - column), frame[2], frame[3])
            route.x[node], route.y[node], route.gap[node] = x + dx, y + dy, CELL * math.sqrt(squares[i, j]) - radius
        cell = parent[cell]
    return True
