"""The route: a sub-goal that leads round walls and people who stand, and out of dead ends. In the odometry frame."""

import math
from typing import Annotated

import numpy as np

from crowdnav_occ.control.clearance import Points, add_point
from crowdnav_occ.control.planning.goal import Goal, GoalState
from crowdnav_occ.control.planning.search import CELL, Nodes, find_path
from crowdnav_occ.control.scene import STILL, Scene
from crowdnav_occ.control.state import RobotState
from crowdnav_occ.geometry import crosses, distance_to_segment, length, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.mapping.beams import FENCE, STANDING
from crowdnav_occ.perception.mapping.obstacles import is_settled, padding_of
from crowdnav_occ.perception.sensing.sweep import Sweep, to_base
from crowdnav_occ.records import Record, dtype_of

_BARRIERS = 8
_BARRIER_RADIUS = 0.1  # m
_LOOK_PERIOD = 0.24  # s
_PLAN_PERIOD = 0.95
_STRAIGHT_GAP = 0.25  # m that a straight line needs to count as clear
_LOOKAHEAD = 40  # nodes
_LEAST_LOOKAHEAD = 4
_LONG_DETOUR = 1.5  # m
_WORTH_WAITING = 4.0  # m of detour round people who stand
_PAIR_PADDING, _PAIR_POINTS = 0.2, 8  # m; on the line between two who stand together
_TRUSTED_WITHIN = 2.5  # m; a second look is for what lies farther off


class Route(Record):
    goal_x: float
    goal_y: float
    next_look: float
    next_plan: float
    blocked: bool  # the last search found no way
    nodes: Nodes  # none when the way is straight
    passed: int
    squeezing: bool  # see `RobotState`
    queueing: bool  # it leads through somebody, who will probably move
    patient: bool  # it may
    other: Nodes  # scratch space for the way that squeezes
    barriers: int  # places that looked passable and were not
    barrier_x: Annotated[np.ndarray, "f8", _BARRIERS]
    barrier_y: Annotated[np.ndarray, "f8", _BARRIERS]


ROUTE = dtype_of(Route)


@kernel
def clearance_along(obstacles: np.ndarray, x1: float, y1: float, x2: float, y2: float) -> float:
    """The distance from a segment to the nearest obstacle that is beyond doubt."""
    least = np.inf
    for index in range(len(obstacles)):
        obstacle = obstacles[index]
        if obstacle.doubt <= 0 and not obstacle.stale and is_settled(obstacle):
            least = min(
                least, distance_to_segment(obstacle.x, obstacle.y, x1, y1, x2, y2) - padding_of(obstacle, False)
            )
    return least


@kernel
def gather_lasting(
    points: Points, obstacles: np.ndarray, goal: GoalState, base: Sweep, reach: float, squeezing: bool
) -> bool:
    """What to plan round, within `reach`. Whoever stands on the goal is waited for instead.

    Returns whether `squeezing` makes a difference to any of it.
    """
    doubtful = False
    points.count, cos, sin = 0, math.cos(base.yaw), math.sin(base.yaw)
    for index in range(len(obstacles)):
        obstacle = obstacles[index]
        x, y = rotate(obstacle.x - base.x, obstacle.y - base.y, cos, -sin)
        waited_for = length(x - goal.x, y - goal.y) < goal.taken and not obstacle.label & FENCE
        if is_settled(obstacle) and not (obstacle.stale or waited_for) and length(x, y) < reach:
            add_point(points, x, y, padding_of(obstacle, squeezing))
            doubtful |= padding_of(obstacle, True) != padding_of(obstacle, False)
    return doubtful


@kernel
def start_afresh(route: Route) -> None:
    route.next_look = route.next_plan = -np.inf
    route.blocked, route.squeezing, route.queueing, route.barriers = False, False, False, 0
    route.patient = True


@kernel
def add_barrier(route: Route, x: float, y: float) -> None:
    route.barrier_x[route.barriers % _BARRIERS], route.barrier_y[route.barriers % _BARRIERS] = x, y
    route.barriers, route.patient = route.barriers + 1, False
    route.next_look = route.next_plan = -np.inf


@kernel
def look_again(route: Route, obstacles: np.ndarray, base: Sweep) -> None:
    """A door may have opened out of sight, so plan as if it had. What is hit again counts again, and the guard
    goes on heeding everything."""
    route.barriers, route.next_plan = 0, -np.inf
    for index in range(len(obstacles)):
        obstacle = obstacles[index]
        obstacle.stale = length(obstacle.x - base.x, obstacle.y - base.y) > _TRUSTED_WITHIN and obstacle.label != FENCE


@kernel
def _parts_a_pair(scene: Scene, goal: GoalState) -> bool:
    for pair in range(scene.pairs):
        x1, y1, x2, y2 = scene.pair[pair]
        if crosses(0.0, 0.0, goal.x, goal.y, x1, y1, x2, y2):
            return True
    return False


@kernel
def _add_pairs(points: Points, scene: Scene) -> None:
    for pair in range(scene.pairs):
        x1, y1, x2, y2 = scene.pair[pair]
        for part in range(1, _PAIR_POINTS + 1):
            share = part / (_PAIR_POINTS + 1)
            add_point(points, x1 + share * (x2 - x1), y1 + share * (y2 - y1), _PAIR_PADDING)


@kernel
def _without_people(points: Points, obstacles: np.ndarray, base: Sweep, scene: Scene) -> bool:
    """As `gather_lasting`, less whatever may be somebody who stands. Returns whether there is any such thing."""
    anybody, points.count, cos, sin = False, 0, math.cos(base.yaw), math.sin(base.yaw)
    for index in range(len(obstacles)):
        obstacle = obstacles[index]
        if is_settled(obstacle) and not obstacle.stale:
            x, y = rotate(obstacle.x - base.x, obstacle.y - base.y, cos, -sin)
            somebody = obstacle.label & STANDING != 0
            for slot in range(scene.tracks):
                apart = length(scene.track_x[slot, 0] - x, scene.track_y[slot, 0] - y)
                somebody |= scene.track_kind[slot] == STILL and apart < scene.track_radius[slot]
            anybody |= somebody and obstacle.label != FENCE
            if not somebody or obstacle.label == FENCE:
                add_point(points, x, y, 0.0)
    return anybody


@kernel
def _plan(
    route: Route,
    obstacles: np.ndarray,
    base: Sweep,
    goal: GoalState,
    state: RobotState,
    scene: Scene,
    margin: float,
    points: Points,
) -> None:
    """Posts can have the shape of legs. Whatever has never moved gets a body's room unless that costs a long detour.

    A considerate robot goes round people who stand together on the same terms. Rather than go far round anybody, it
    waits behind them, until the progress checker ends that.
    """
    footprint = state.limits.footprint
    tolerance = goal.tolerance if goal.onward == 0 else max(goal.tolerance, _STRAIGHT_GAP)
    detour = _LONG_DETOUR / 3 if route.squeezing else _LONG_DETOUR
    route.other, route.blocked, route.squeezing, route.queueing = route.nodes, True, False, False
    for squeezing in (False, True):
        doubtful = gather_lasting(points, obstacles, goal, base, np.inf, squeezing) or scene.pairs > 0
        if not squeezing:
            _add_pairs(points, scene)
        for barrier in range(min(route.barriers, _BARRIERS)):
            x, y = to_base(base, route.barrier_x[barrier], route.barrier_y[barrier])
            add_point(points, x, y, _BARRIER_RADIUS)
        nodes = route.other if squeezing else route.nodes
        if find_path(nodes, points, base, goal.x, goal.y, footprint, margin, tolerance):
            if squeezing and (route.blocked or CELL * (route.nodes.count - nodes.count) > detour):
                route.nodes, route.squeezing = nodes, True
            route.blocked, route.passed = False, 0
        if not doubtful:
            break
    way = np.inf if route.blocked else CELL * route.nodes.count
    if state.manner.considerate and route.patient and way > length(goal.x, goal.y) + _WORTH_WAITING:
        nodes = route.other
        if _without_people(points, obstacles, base, scene) and find_path(
            nodes, points, base, goal.x, goal.y, footprint, margin, tolerance
        ):
            if way > CELL * nodes.count + _WORTH_WAITING:
                route.nodes, route.queueing, route.blocked, route.passed = nodes, True, False, 0


@kernel
def update_route(
    route: Route,
    obstacles: np.ndarray,
    base: Sweep,
    target: Goal,
    goal: GoalState,
    state: RobotState,
    scene: Scene,
    margin: float,
    closely: bool,
    points: Points,
) -> None:
    """Plan once a second unless the way is straight; with `closely`, always, and four times as often."""
    if length(target.x - route.goal_x, target.y - route.goal_y) > 0.5 or (closely and route.nodes.count == 0):
        route.next_look = route.next_plan = -np.inf
    route.goal_x, route.goal_y = target.x, target.y
    if base.stamp < route.next_look:
        return
    route.next_look = base.stamp + _LOOK_PERIOD
    room, plain = state.limits.radius + max(_STRAIGHT_GAP, margin), not (closely or route.barriers)
    if (
        plain
        and not _parts_a_pair(scene, goal)
        and clearance_along(obstacles, base.x, base.y, target.x, target.y) > room
    ):
        route.nodes.count, route.next_plan = 0, -np.inf
        route.blocked = route.squeezing = route.queueing = False
    elif base.stamp >= route.next_plan or (closely and not route.blocked):
        route.next_plan = base.stamp + _PLAN_PERIOD
        _plan(route, obstacles, base, goal, state, scene, margin, points)


@kernel
def _can_cut_to(route: Route, x: float, y: float, last: int) -> bool:
    """Whether a straight line stays inside the free space known round the nodes that it skips."""
    nodes = route.nodes
    for node in range(route.passed + 3, last, 2):
        off = distance_to_segment(nodes.x[node], nodes.y[node], x, y, nodes.x[last], nodes.y[last])
        if off > max(nodes.gap[node] - 0.1, 0.7 * CELL):
            return False
    return True


@kernel
def sub_goal(route: Route, x: float, y: float) -> tuple[float, float]:
    """The farthest point of the path that a robot at (x, y) can head straight for."""
    nodes, nearest = route.nodes, np.inf
    if nodes.count == 0:
        return route.goal_x, route.goal_y
    for node in range(route.passed, min(route.passed + 10, nodes.count)):
        distance = length(nodes.x[node] - x, nodes.y[node] - y)
        if distance < nearest:
            nearest, route.passed = distance, node
    last = min(route.passed + _LEAST_LOOKAHEAD, nodes.count - 1)
    for node in range(last + 1, min(route.passed + _LOOKAHEAD, nodes.count)):
        if not _can_cut_to(route, x, y, node):
            break
        last = node
    if last == nodes.count - 1:
        return route.goal_x, route.goal_y
    return nodes.x[last], nodes.y[last]


@kernel
def length_of(route: Route, x: float, y: float) -> float:
    """From a robot at (x, y) to the route's goal."""
    nodes, total = route.nodes, 0.0
    for node in range(route.passed + _LEAST_LOOKAHEAD, nodes.count - _LEAST_LOOKAHEAD):
        total, x, y = total + length(nodes.x[node] - x, nodes.y[node] - y), nodes.x[node], nodes.y[node]
    return total + length(route.goal_x - x, route.goal_y - y)
