"""Optimal reciprocal collision avoidance (van den Berg et al., 2011).

A constraint is a row (nx, ny, offset) that allows the velocities v with n . v >= offset, n being a unit vector.
"""

import math

import numpy as np

from crowdnav_occ.geometry import clamp, length
from crowdnav_occ.jit import kernel

HORIZON = 5.0  # s
NX, NY, OFFSET = range(3)


@kernel
def reciprocal_constraint(
    x: float, y: float, vx: float, vy: float, other_vx: float, other_vy: float, reach: float, dt: float
) -> tuple[float, float, float]:
    """Our half of avoiding a neighbour at (x, y) from us; `reach` is the sum of the radii."""
    closing_x, closing_y = vx - other_vx, vy - other_vy
    square = x * x + y * y
    overlapping = square <= reach * reach
    rate = 1 / dt if overlapping else 1 / HORIZON
    wx, wy = closing_x - rate * x, closing_y - rate * y  # from the centre of the cone's round tip
    along = wx * x + wy * y
    if overlapping or (along < 0 and along * along > reach * reach * (wx * wx + wy * wy)):
        size = length(wx, wy) + 1e-12
        nx, ny, depth = wx / size, wy / size, reach * rate - size
    else:
        side = math.copysign(math.sqrt(square - reach * reach), x * wy - y * wx)
        nx, ny = (-y * side - x * reach) / square, (x * side - y * reach) / square
        depth = -(closing_x * nx + closing_y * ny)
    return nx, ny, nx * vx + ny * vy + depth / 2


@kernel
def _best_on_boundary(
    rows: np.ndarray, last: int, slack: float, cap: float, wanted_x: float, wanted_y: float
) -> tuple[bool, float, float]:
    """The best velocity on the edge of constraint `last` that the earlier ones allow, if there is one."""
    nx, ny, offset = rows[last, NX], rows[last, NY], rows[last, OFFSET] - slack
    if offset > cap:
        return False, 0.0, 0.0
    high = math.sqrt(max(cap * cap - offset * offset, 0.0))
    low = -high
    for row in range(last):
        slope = rows[row, NY] * nx - rows[row, NX] * ny
        needed = rows[row, OFFSET] - slack - offset * (rows[row, NX] * nx + rows[row, NY] * ny)
        if slope > 1e-9:
            low = max(low, needed / slope)
        elif slope < -1e-9:
            high = min(high, needed / slope)
        elif needed > 1e-9:
            return False, 0.0, 0.0
    along = clamp(wanted_y * nx - wanted_x * ny, low, high)
    return low <= high, offset * nx - along * ny, offset * ny + along * nx


@kernel
def _solve(
    rows: np.ndarray, count: int, slack: float, cap: float, wanted_x: float, wanted_y: float
) -> tuple[bool, float, float]:
    share = min(1.0, cap / (length(wanted_x, wanted_y) + 1e-12))
    vx, vy = share * wanted_x, share * wanted_y
    for row in range(count):
        if rows[row, NX] * vx + rows[row, NY] * vy < rows[row, OFFSET] - slack:
            found, vx, vy = _best_on_boundary(rows, row, slack, cap, wanted_x, wanted_y)
            if not found:
                return False, 0.0, 0.0
    return True, vx, vy


@kernel
def best_velocity(rows: np.ndarray, count: int, cap: float, wanted_x: float, wanted_y: float) -> tuple[float, float]:
    """The allowed velocity nearest to the wanted one; with none allowed, the one whose worst violation is least."""
    found, vx, vy = _solve(rows, count, 0.0, cap, wanted_x, wanted_y)
    if found:
        return vx, vy
    too_little, enough = 0.0, 0.0
    for row in range(count):
        enough = max(enough, rows[row, OFFSET])  # with this much slack, standing still is allowed
    while enough - too_little > 5e-4:
        slack = (too_little + enough) / 2
        found, x, y = _solve(rows, count, slack, cap, wanted_x, wanted_y)
        if found:
            enough, vx, vy = slack, x, y
        else:
            too_little = slack
    return vx, vy
