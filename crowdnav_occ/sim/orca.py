"""Optimal reciprocal collision avoidance (van den Berg et al., 2011).

A constraint (nx, ny, offset) allows the velocities v with n . v >= offset, n being a unit vector.
"""

import math
from typing import Annotated

import numpy as np

from crowdnav_occ.geometry import clamp, length
from crowdnav_occ.jit import finite_kernel, inline_kernel
from crowdnav_occ.records import Record, dtype_of
from crowdnav_occ.sim.state import MAX_POSTS, MAX_WALLS

HORIZON = 5.0  # s
NO_LIMIT = -1e6  # the offset of a constraint that allows everything
_ROOM = 2 * (MAX_WALLS + MAX_POSTS)  # the solver needs as many again


class Constraints(Record):
    nx: Annotated[np.ndarray, "f8", _ROOM]
    ny: Annotated[np.ndarray, "f8", _ROOM]
    offset: Annotated[np.ndarray, "f8", _ROOM]


CONSTRAINTS = dtype_of(Constraints)


@inline_kernel
def reciprocal_constraint(
    x: float, y: float, vx: float, vy: float, other_vx: float, other_vy: float, reach: float, dt: float
) -> tuple[float, float, float]:
    """Our half of avoiding a neighbour at (x, y) from us; `reach` is the sum of the radii. Free of branches."""
    closing_x, closing_y = vx - other_vx, vy - other_vy
    square = x * x + y * y
    overlapping = square <= reach * reach
    rate = 1 / dt if overlapping else 1 / HORIZON
    wx, wy = closing_x - rate * x, closing_y - rate * y  # from the centre of the cone's round tip
    along, from_tip = wx * x + wy * y, wx * wx + wy * wy
    at_tip = overlapping | ((along < 0) & (along * along > reach * reach * from_tip))
    root = math.sqrt(from_tip if at_tip else square - reach * reach)
    side, scale = root if x * wy > y * wx else -root, 1 / (root + 1e-12 if at_tip else square)
    nx, ny = scale * (wx if at_tip else -y * side - x * reach), scale * (wy if at_tip else x * side - y * reach)
    depth = reach * rate - root if at_tip else -(closing_x * nx + closing_y * ny)
    return nx, ny, nx * vx + ny * vy + depth / 2


@inline_kernel
def _violation(rules: Constraints, row: int, vx: float, vy: float) -> float:
    return rules.offset[row] - rules.nx[row] * vx - rules.ny[row] * vy


@finite_kernel
def _bring_worst_forward(rules: Constraints, first: int, end: int, vx: float, vy: float, slack: float) -> bool:
    """Swap the most violated of some constraints to the first's place. False if none is violated beyond `slack`."""
    worst, most = -1, slack + 1e-9
    for row in range(max(first, 0), end):
        violation = _violation(rules, row, vx, vy)
        worst, most = row if violation > most else worst, max(violation, most)
    if worst >= 0:
        rules.nx[first], rules.nx[worst] = rules.nx[worst], rules.nx[first]
        rules.ny[first], rules.ny[worst] = rules.ny[worst], rules.ny[first]
        rules.offset[first], rules.offset[worst] = rules.offset[worst], rules.offset[first]
    return worst >= 0


@finite_kernel
def _best_on_boundary(
    rules: Constraints, first: int, last: int, cap: float, wanted_x: float, wanted_y: float
) -> tuple[bool, float, float]:
    """The best velocity on the edge of constraint `last` that those from `first` to it allow, if there is one."""
    nx, ny, offset = rules.nx[last], rules.ny[last], rules.offset[last]
    if offset > cap:
        return False, 0.0, 0.0
    high = math.sqrt(max(cap * cap - offset * offset, 0.0))
    low = -high
    for row in range(first, last):
        slope, needed = rules.ny[row] * nx - rules.nx[row] * ny, _violation(rules, row, offset * nx, offset * ny)
        if abs(slope) > 1e-9:
            low, high = max(low, needed / slope) if slope > 0 else low, high if slope > 0 else min(high, needed / slope)
        elif needed > 1e-9:
            return False, 0.0, 0.0
    along = clamp(wanted_y * nx - wanted_x * ny, low, high)
    return low <= high, offset * nx - along * ny, offset * ny + along * nx


@finite_kernel
def _solve(
    rules: Constraints, first: int, end: int, cap: float, wanted_x: float, wanted_y: float
) -> tuple[int, float, float]:
    """The constraint that cannot be met, or else `end`; and the best velocity under those before it.

    Taking the most violated constraint next, only a few of them ever come into play.
    """
    share = min(1.0, cap / (length(wanted_x, wanted_y) + 1e-12))
    vx, vy = share * wanted_x, share * wanted_y
    for row in range(first, end):
        if not _bring_worst_forward(rules, row, end, vx, vy, 0.0):
            break
        found, x, y = _best_on_boundary(rules, first, row, cap, wanted_x, wanted_y)
        if not found:
            return row, vx, vy
        vx, vy = x, y
    return end, vx, vy


@finite_kernel
def best_velocity(rules: Constraints, count: int, cap: float, wanted_x: float, wanted_y: float) -> tuple[float, float]:
    """The allowed velocity nearest to the wanted one; with none allowed, the one whose worst violation is least."""
    unmet, vx, vy = _solve(rules, 0, count, cap, wanted_x, wanted_y)
    slack = 0.0
    for row in range(unmet, count):
        if not _bring_worst_forward(rules, row, count, vx, vy, slack):
            break
        # Go as far as possible towards meeting this one, while it remains the most violated.
        nx, ny, end = rules.nx[row], rules.ny[row], count
        for earlier in range(row):
            dx, dy = rules.nx[earlier] - nx, rules.ny[earlier] - ny
            size = length(dx, dy)
            if size > 1e-6:
                rules.nx[end], rules.ny[end] = dx / size, dy / size
                rules.offset[end] = (rules.offset[earlier] - rules.offset[row]) / size
                end += 1
        reached, x, y = _solve(rules, count, end, cap, 1e6 * nx, 1e6 * ny)
        if reached == end:  # otherwise rounding alone is to blame
            vx, vy = x, y
        slack = _violation(rules, row, vx, vy)
    return vx, vy
