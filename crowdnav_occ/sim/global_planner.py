"""The simulator's global planner: A* over a site's cells, keeping away from walls where there is room."""

import heapq
import math

import numpy as np

from crowdnav_occ.geometry import length
from crowdnav_occ.jit import kernel

_COMFORT = 0.6  # m beyond the least clearance, past which more is worth nothing
_TIGHTNESS = 3.0  # the extra cost of a step at the least clearance


@kernel
def shortest_way(clearance: np.ndarray, least: float, start: tuple[int, int], goal: tuple[int, int]) -> np.ndarray:
    """(n, 2) rows and columns through cells with more clearance than `least`; none if there is no way.

    The cells on the grid's border must have less.
    """
    costs, came_by = np.full(clearance.shape, np.inf, np.float32), np.zeros(clearance.shape, np.int8)
    costs[start] = 0.0
    queue = [(0.0, 0.0, start[0], start[1])]
    while queue:
        _, cost, row, column = heapq.heappop(queue)
        if (row, column) == goal:
            break
        if np.float32(cost) > costs[row, column]:
            continue
        for move in range(9):
            down, across = move // 3 - 1, move % 3 - 1
            i, j = row + down, column + across
            tight = max(1 - (clearance[i, j] - least) / _COMFORT, 0.0)
            total = cost + math.sqrt(down * down + across * across) * (1 + _TIGHTNESS * tight * tight)
            if clearance[i, j] > least and np.float32(total) < costs[i, j]:
                costs[i, j], came_by[i, j] = total, move
                heapq.heappush(queue, (total + length(float(goal[0] - i), float(goal[1] - j)), total, i, j))
    if costs[goal] == np.inf:
        return np.empty((0, 2), np.int64)
    way = [goal]
    while way[-1] != start:
        move = came_by[way[-1]]
        way.append((way[-1][0] - move // 3 + 1, way[-1][1] - move % 3 + 1))
    return np.array(way[::-1])
