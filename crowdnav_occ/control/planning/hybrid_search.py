"""Hybrid A*: the next few metres of the route, with the robot's exact shape and heading.

It finds what the route cannot tell: squaring up to a door, turning where there is room, and backing out.
"""

import heapq
import math
from typing import Annotated

import numpy as np

from crowdnav_occ.control.clearance import LEAVING_SLOPE, Points, least_gap, select_near
from crowdnav_occ.footprint import Footprint
from crowdnav_occ.geometry import Pose, length, moved, wrap_angle
from crowdnav_occ.jit import finite_kernel, kernel
from crowdnav_occ.records import Record, dtype_of

GUIDE_NODES = 40  # of the route
MAX_POSES = 128
FORWARD, PIVOT, REVERSE = 1, 0, -1  # gears

_STEP, _CHECK_EVERY = 0.15, 0.055  # m
_MOTIONS = np.array(  # gear, m and rad
    [
        *((FORWARD, _STEP, turn) for turn in (0.0, 0.05, -0.05, 0.15, -0.15, 0.35, -0.35)),
        *((PIVOT, 0.0, turn) for turn in (0.13, -0.13)),
        *((REVERSE, -0.1, turn) for turn in (0.0, 0.12, -0.12)),
    ]
)
# Costs, in metres of driving.
_COMFORT, _WALL_COST = 0.3, 3.0  # m of gap beyond which a wall costs nothing, and its price at no gap
_BODY_COMFORT, _BODY_COST = 0.15, 2.0  # the same for the room of something that may be a person
_TURN_COST, _PIVOT_COST, _REVERSE_COST, _SWITCH_COST, _STEERING_COST = 0.6, 0.6, 3.0, 0.7, 0.15
_GREED, _OFF_ROUTE_COST, _FACING_COST = 2.2, 1.4, 0.45
_WINDOW = 4  # nodes
_FACING = 0.7  # rad from the route at which a path that ends on the way counts as carrying on
_BIN, _TURN_BINS = 0.06, 128
_MAX_NODES, _MAX_EXPANSIONS, _TABLE = 40_000, 4000, 1 << 16


class Guide(Record):
    """The stretch of the route to follow, in the base frame."""

    count: int
    final: bool  # it ends at the goal
    tolerance: float  # m from its end
    x: Annotated[np.ndarray, "f4", GUIDE_NODES + 1]
    y: Annotated[np.ndarray, "f4", GUIDE_NODES + 1]
    onward: Annotated[np.ndarray, "f4", GUIDE_NODES + 1]  # m from each node to its end


class Manoeuvre(Record):
    """Poses, and the gear in which each is reached from the one before."""

    count: int
    complete: bool  # it reaches the guide's end, rather than the nearest that it could come
    x: Annotated[np.ndarray, "f8", MAX_POSES]
    y: Annotated[np.ndarray, "f8", MAX_POSES]
    yaw: Annotated[np.ndarray, "f8", MAX_POSES]
    gear: Annotated[np.ndarray, "i8", MAX_POSES]


class _Node(Record):
    x: float
    y: float
    yaw: float
    cost: float
    turn: float
    gear: int
    parent: int
    depth: int
    beside: int  # a node of the guide


_NODE = dtype_of(_Node)


@finite_kernel
def _estimate(guide: Guide, pose: Pose, beside: int) -> tuple[float, float, int]:
    """The cost that remains, the angle between the pose and the route, and the node that the pose is beside.

    That node stays near the last one, `beside`: where the route doubles back round a wall, the nearest is across it.
    """
    least, nearest = 1e9, beside
    for node in range(max(beside - _WINDOW, 0), min(beside + _WINDOW + 1, guide.count)):
        distance = length(guide.x[node] - pose[0], guide.y[node] - pose[1])
        if distance < least:
            least, nearest = distance, node
    least = 1e9
    for node in range(nearest, min(nearest + _WINDOW + 1, guide.count)):
        distance = length(guide.x[node] - pose[0], guide.y[node] - pose[1])
        least = min(least, _OFF_ROUTE_COST * distance + guide.onward[node])
    first = max(min(nearest, guide.count - 5), 0)
    last = min(first + 4, guide.count - 1)
    error = abs(wrap_angle(math.atan2(guide.y[last] - guide.y[first], guide.x[last] - guide.x[first]) - pose[2]))
    return least + _FACING_COST * error * min(least if guide.final else 1.0, 1.0), error, nearest


@kernel
def _key(pose: Pose, gear: int) -> int:
    turn = math.floor(pose[2] * (_TURN_BINS / math.tau) + 0.5) % _TURN_BINS
    place = (math.floor(pose[0] / _BIN + 0.47) + 512) * 1024 + math.floor(pose[1] / _BIN + 0.47) + 512
    return (place * _TURN_BINS + turn) * 2 + (gear == REVERSE) + 1


@kernel
def _slot(key: int) -> int:
    return (key * 2654435761 >> 13) % _TABLE


@kernel
def _gap_along(points: Points, footprint: Footprint, pose: Pose, distance: float, turn: float, needed: float) -> float:
    """At the end of a motion or, where a corner could pass a point on the way, the least along it."""
    gap = least_gap(points, footprint, moved(pose, (distance, 0.0, turn), 1.0))
    sweep = abs(distance) + abs(turn) * footprint.circumscribed * (footprint.corners > 0)
    parts = int(sweep / _CHECK_EVERY) + 1
    for part in range(1, parts if needed <= gap < needed + sweep else 0):
        gap = min(gap, least_gap(points, footprint, moved(pose, (distance, 0.0, turn), part / parts)))
    return gap


@kernel
def find_manoeuvre(
    found: Manoeuvre,
    guide: Guide,
    points: Points,
    bodies: Points,
    near: Points,
    footprint: Footprint,
    start: Pose,
    gear: int,
    margin: float,
    may_reverse: bool,
    steeply: bool,
) -> float:
    """Plan in the base frame. Returns how much nearer the guide's end it leads.

    It keeps `margin` from the `points`, and away from the `bodies` where it can. `near` is scratch space.
    `steeply` has a robot that is inside its margin face away, and drive straight out.
    """
    nodes, closed = np.empty(_MAX_NODES, _NODE), np.zeros(_TABLE, np.int64)
    root, end = nodes[0], guide.count - 1
    root.x, root.y, root.yaw = start
    root.cost, root.turn, root.gear, root.parent, root.depth = 0.0, 0.0, gear, -1, 0
    gap_at_start, (at_start, _, root.beside) = least_gap(points, footprint, start), _estimate(guide, start, _WINDOW)
    best, least, count, expansions, frontier = 0, at_start, 1, 0, [(0.0, 0)]
    found.complete = False
    while frontier and expansions < _MAX_EXPANSIONS and count < _MAX_NODES - len(_MOTIONS):
        index = heapq.heappop(frontier)[1]
        node = nodes[index]
        pose = node.x, node.y, node.yaw
        key = _key(pose, node.gear)
        if closed[_slot(key)] == key:
            continue
        closed[_slot(key)], expansions = key, expansions + 1
        remaining, error, _ = _estimate(guide, pose, node.beside)
        if remaining < least:
            best, least = index, remaining
        there = length(guide.x[end] - node.x, guide.y[end] - node.y) < guide.tolerance
        if there and (guide.final or error < _FACING):
            best, least, found.complete = index, remaining, True
            break
        if node.depth == MAX_POSES - 1:
            continue
        select_near(points, node.x, node.y, footprint.circumscribed + _STEP + _COMFORT, near)
        # A robot that starts inside its margin has to leave it, and may not come nearer meanwhile.
        needed = min(margin, gap_at_start - 0.002 + (0.0 if steeply else 0.004 * node.depth))
        gap_here = least_gap(near, footprint, pose) if steeply else np.inf
        for motion in range(len(_MOTIONS)):
            gear, distance, turn = int(_MOTIONS[motion, 0]), _MOTIONS[motion, 1], _MOTIONS[motion, 2]
            reached = moved(pose, (distance, 0.0, turn), 1.0)
            key = _key(reached, gear)
            if (gear == REVERSE and not may_reverse) or closed[_slot(key)] == key:
                continue
            gap = _gap_along(near, footprint, pose, distance, turn, needed)
            if gap < needed:
                continue
            if gap_here < margin and gear != PIVOT:
                if turn != 0 or least_gap(near, footprint, reached) < gap_here + LEAVING_SLOPE * abs(distance):
                    continue
            travel = _PIVOT_COST * abs(turn) if gear == PIVOT else abs(distance)
            price = (_REVERSE_COST if gear == REVERSE else 1.0) + _WALL_COST * max(1 - gap / _COMFORT, 0.0) ** 3
            price += _BODY_COST * min(max(1 - least_gap(bodies, footprint, reached) / _BODY_COMFORT, 0.0), 1.5)
            cost = node.cost + travel * price + _TURN_COST * turn**2
            cost += (
                _STEERING_COST * abs(turn - node.turn)
                if gear == node.gear
                else _SWITCH_COST * (index > 0 or node.gear != PIVOT)
            )
            child = nodes[count]
            child.x, child.y, child.yaw = reached
            child.cost, child.turn, child.gear, child.parent, child.depth = cost, turn, gear, index, node.depth + 1
            estimate, _, child.beside = _estimate(guide, reached, node.beside)
            heapq.heappush(frontier, (cost + _GREED * estimate, count))
            count += 1

    found.count = nodes[best].depth + 1
    while best >= 0:
        node = nodes[best]
        found.x[node.depth], found.y[node.depth], found.yaw[node.depth] = node.x, node.y, node.yaw
        found.gear[node.depth], best = node.gear, node.parent
    return at_start - least
