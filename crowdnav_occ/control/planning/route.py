"""The route: a sub-goal that leads round walls and out of dead ends. All in the odometry frame."""

import numpy as np

from crowdnav_occ.control.memory import remember
from crowdnav_occ.control.planning.search import CELL, MAX_NODES, find_path
from crowdnav_occ.geometry import distance_to_segment, length
from crowdnav_occ.jit import Record, kernel

ROUTE = np.dtype(
    [
        *((name, "f8") for name in ("goal_x", "goal_y", "next_look", "next_plan", "blocked_for")),
        ("second_try", "?"),  # the memory has been wiped once for this goal
        ("nodes", "i8"),  # 0 when the way is straight
        ("passed", "i8"),
        ("x", "f8", MAX_NODES),
        ("y", "f8", MAX_NODES),
        ("gap", "f4", MAX_NODES),  # between the robot's edge and the nearest obstacle
    ],
    align=True,
)

_LOOK_PERIOD = 0.24  # s
_PLAN_PERIOD = 0.95
_PATIENCE = 1.5  # s without a way, after which it doubts its memory; twice that and the goal is unreachable
_STRAIGHT_GAP = 0.25  # m that a straight line needs to count as clear
_LOOKAHEAD = 40  # nodes
_LEAST_LOOKAHEAD = 4


@kernel
def clearance_along(memory: Record, x1: float, y1: float, x2: float, y2: float) -> float:
    """The distance from a segment to the nearest remembered obstacle that is beyond doubt."""
    least = np.inf
    for index in range(memory.count):
        if memory.doubt[index] == 0:
            least = min(least, distance_to_segment(memory.x[index], memory.y[index], x1, y1, x2, y2))
    return least


@kernel
def is_unreachable(route: Record) -> bool:
    return route.blocked_for > 2 * _PATIENCE


@kernel
def update_route(
    route: Record,
    memory: Record,
    situation: Record,
    sweep: Record,
    goal: Record,
    margin: float,
    tolerance: float,
    scratch: np.ndarray,
) -> None:
    """Remember the sweep four times a second, and plan once a second unless the way is straight."""
    if length(goal.x - route.goal_x, goal.y - route.goal_y) > 0.5:
        route.next_look = route.next_plan = -np.inf
        route.blocked_for, route.second_try = 0.0, False
    route.goal_x, route.goal_y = goal.x, goal.y
    # On its first scan the tracker cannot yet tell people from walls.
    if sweep.stamp < route.next_look or situation.sent == 0:
        return
    route.next_look = sweep.stamp + _LOOK_PERIOD
    remember(memory, sweep, situation, scratch)
    radius = situation.limits.radius
    if clearance_along(memory, sweep.x, sweep.y, goal.x, goal.y) > radius + max(_STRAIGHT_GAP, margin):
        route.nodes, route.blocked_for, route.next_plan = 0, 0.0, -np.inf
    elif sweep.stamp >= route.next_plan:
        route.next_plan = sweep.stamp + _PLAN_PERIOD
        if find_path(route, memory, sweep.x, sweep.y, radius, margin, tolerance):
            route.passed, route.blocked_for = 0, 0.0
        else:
            route.blocked_for += _PLAN_PERIOD
        if route.blocked_for > _PATIENCE and not route.second_try:
            # A door may have opened, or a crowd dispersed, out of sight: look again before giving up.
            memory.count, route.nodes, route.blocked_for, route.second_try = 0, 0, 0.0, True


@kernel
def _can_cut_to(route: Record, x: float, y: float, to_x: float, to_y: float, last: int) -> bool:
    """Whether a straight line stays inside the free space known round the nodes that it skips."""
    for node in range(route.passed + 3, last, 2):
        if distance_to_segment(route.x[node], route.y[node], x, y, to_x, to_y) > max(route.gap[node] - 0.1, 0.7 * CELL):
            return False
    return True


@kernel
def sub_goal(route: Record, x: float, y: float) -> tuple[float, float]:
    """The farthest point of the path that a robot at (x, y) can head straight for."""
    if route.nodes == 0:
        return route.goal_x, route.goal_y
    nearest = np.inf
    for node in range(route.passed, min(route.passed + 10, route.nodes)):
        distance = length(route.x[node] - x, route.y[node] - y)
        if distance < nearest:
            nearest, route.passed = distance, node
    last = min(route.passed + _LEAST_LOOKAHEAD, route.nodes - 1)
    for node in range(last + 1, min(route.passed + _LOOKAHEAD, route.nodes)):
        if not _can_cut_to(route, x, y, route.x[node], route.y[node], node):
            break
        last = node
    if last == route.nodes - 1:
        return route.goal_x, route.goal_y
    return route.x[last], route.y[last]
