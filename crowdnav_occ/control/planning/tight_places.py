"""When the robot leaves the policy for an exact manoeuvre, and keeping that manoeuvre up to date.

The policy needs some room to spare, and knows people. So it drives whenever somebody walks near,
and a manoeuvre takes over only in a place where the robot can hardly pass or turn, or once it has stalled.
"""

import numpy as np

from crowdnav_occ.control.clearance import Points, fit_padding, least_gap
from crowdnav_occ.control.motion import AT_REST
from crowdnav_occ.control.planning.goal import Goal, GoalState
from crowdnav_occ.control.planning.hybrid_search import (
    FORWARD,
    GUIDE_NODES,
    PIVOT,
    REVERSE,
    Guide,
    Manoeuvre,
    find_manoeuvre,
)
from crowdnav_occ.control.planning.route import Route, add_barrier, gather_lasting
from crowdnav_occ.control.planning.search import CELL
from crowdnav_occ.control.scene import Scene, gather_bodies
from crowdnav_occ.control.state import CommandHistory, RobotState
from crowdnav_occ.geometry import Pose, length
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.sensing.sweep import Sweep, to_base, to_odometry
from crowdnav_occ.records import Record, dtype_of

_TURNING_ROOM = 0.15  # m round its circumscribed circle, beyond the margin, that make a place roomy
_NOTICE = 1.5  # m beyond its braking distance
_LINGER = 0.6  # s after the last tight place
_RENEW_EVERY = 0.24  # s at most
_RENEW_WITHIN = 0.7  # of its length: with less left, a manoeuvre is planned on
_TRACKING_ROOM = 0.015  # m beyond the margin that a new manoeuvre keeps
_REFUSED_FOR = 0.45  # s after which it plans again, with more room
_UNDER_WAY = 0.25  # m/s
_ON_TRACK = 0.3  # m
_IMPASSE = 0.3  # m; a search that leads less far than this has failed
_FAILURES = 3


class TightPlace(Record):
    active: bool
    until: float
    next_plan: float
    failures: int
    refused_for: float  # s that the guard has held the robot still
    refusals: int  # manoeuvres running that have ended so
    final: bool  # the manoeuvre ends at the goal
    passed: int  # the pose that the robot has last reached
    guide: Guide
    manoeuvre: Manoeuvre  # in the odometry frame


TIGHT_PLACE = dtype_of(TightPlace)


@kernel
def pose_of(manoeuvre: Manoeuvre, index: int, base: Sweep) -> Pose:
    x, y = to_base(base, manoeuvre.x[index], manoeuvre.y[index])
    return x, y, manoeuvre.yaw[index] - base.yaw


@kernel
def notice_tight_place(tight: TightPlace, route: Route, state: RobotState, margin: float, stalled: bool) -> bool:
    """Whether the route leads through one, or has lately."""
    footprint, nodes = state.limits.footprint, route.nodes
    braking = length(state.vx, state.vy) ** 2 / state.limits.max_acceleration
    room = footprint.circumscribed - footprint.half_width + margin + _TURNING_ROOM
    for node in range(route.passed, min(route.passed + int((_NOTICE + braking) / CELL), nodes.count)):
        stalled |= nodes.gap[node] < room
    if stalled:
        tight.until = state.stamp + _LINGER
    return state.stamp < tight.until and nodes.count > 0


@kernel
def _lay_guide(guide: Guide, route: Route, base: Sweep, target: Goal, goal: GoalState) -> None:
    guide.count = min(route.nodes.count - route.passed, GUIDE_NODES)
    for node in range(guide.count):
        guide.x[node], guide.y[node] = to_base(
            base, route.nodes.x[route.passed + node], route.nodes.y[route.passed + node]
        )
    guide.final = route.passed + guide.count == route.nodes.count and target.onward == 0
    guide.tolerance = max(goal.tolerance / 2, 0.08) if guide.final else 0.2
    if guide.final:
        guide.x[guide.count], guide.y[guide.count] = goal.x, goal.y
        guide.count += 1
    guide.onward[guide.count - 1] = 0.0
    for node in range(guide.count - 2, -1, -1):
        step = length(float(guide.x[node + 1] - guide.x[node]), float(guide.y[node + 1] - guide.y[node]))
        guide.onward[node] = guide.onward[node + 1] + step


@kernel
def _still_serves(
    tight: TightPlace, guide: Guide, points: Points, base: Sweep, state: RobotState, margin: float
) -> bool:
    """Keeping a manoeuvre for as long as it does stops the robot from dithering between two."""
    manoeuvre, footprint = tight.manoeuvre, state.limits.footprint
    if tight.passed >= manoeuvre.count - 1:
        return False
    x, y, _ = pose_of(manoeuvre, tight.passed, base)
    end_x, end_y, _ = pose_of(manoeuvre, manoeuvre.count - 1, base)
    aside, beyond = np.inf, 0.0  # its end, from the route and from the route's end
    for node in range(guide.count):
        distance = length(guide.x[node] - end_x, guide.y[node] - end_y)
        if distance < aside:
            aside, beyond = distance, guide.onward[node]
    if length(x - state.x, y - state.y) > _ON_TRACK or aside > 2 * _ON_TRACK:
        return False
    shunting = manoeuvre.gear[tight.passed + 1] != FORWARD
    if not shunting and (beyond > (1 - _RENEW_WITHIN) * guide.onward[0] or guide.final != tight.final):
        return False
    needed = min(margin, least_gap(points, footprint, (state.x, state.y, state.yaw))) - 0.005
    for index in range(tight.passed + 1, manoeuvre.count):
        if least_gap(points, footprint, pose_of(manoeuvre, index, base)) < needed:
            return False
    return True


@kernel
def update_manoeuvre(
    tight: TightPlace,
    route: Route,
    obstacles: np.ndarray,
    base: Sweep,
    state: RobotState,
    history: CommandHistory,
    scene: Scene,
    target: Goal,
    goal: GoalState,
    margin: float,
    scratch: np.ndarray,
) -> None:
    if not tight.active:
        tight.active, tight.next_plan, tight.failures, tight.manoeuvre.count = True, -np.inf, 0, 0
    still = length(state.vx, state.vy) < AT_REST
    tight.refused_for = tight.refused_for + state.period if history.cut_short and still else 0.0
    if tight.refused_for > _REFUSED_FOR:
        tight.refused_for, tight.refusals, tight.manoeuvre.count = 0.0, tight.refusals + 1, 0
    elif abs(state.vx) > _UNDER_WAY:
        tight.refusals = 0
    if state.stamp < tight.next_plan:
        return
    tight.next_plan = state.stamp + _RENEW_EVERY
    points, manoeuvre, footprint = scratch[0], tight.manoeuvre, state.limits.footprint
    guide = tight.guide
    _lay_guide(guide, route, base, target, goal)
    gather_lasting(points, obstacles, goal, base, guide.onward[0] + footprint.circumscribed + 1.0, state.squeezing)
    fit_padding(points, footprint, (state.x, state.y, state.yaw), margin + _TRACKING_ROOM)
    if _still_serves(tight, guide, points, base, state, margin):
        return
    start, gear = (
        (state.x, state.y, state.yaw),
        FORWARD if state.vx > 3 * AT_REST else REVERSE if state.vx < -AT_REST else PIVOT,
    )
    gather_bodies(scratch[1], scene)
    needed = margin + _TRACKING_ROOM * (tight.failures == 0) * (1 + tight.refusals % 3)
    # Inside its margin, the guard refuses to slide along a row of points, since each comes a little nearer.
    steeply = tight.failures == 0 and tight.refusals > 0 and least_gap(points, footprint, start) < margin
    rules = needed, state.own_reverse_speed > 0, steeply
    gain = find_manoeuvre(manoeuvre, guide, points, scratch[1], scratch[2], footprint, start, gear, *rules)
    tight.passed, tight.final = 0, guide.final
    for index in range(manoeuvre.count):
        manoeuvre.x[index], manoeuvre.y[index] = to_odometry(base, manoeuvre.x[index], manoeuvre.y[index])
        manoeuvre.yaw[index] += base.yaw
    tight.failures = 0 if manoeuvre.complete or gain > _IMPASSE else tight.failures + 1
    if (tight.failures >= _FAILURES and not guide.final) or tight.failures >= 3 * _FAILURES:
        node = min(route.passed + int(footprint.front / CELL) + 3, route.nodes.count - 1)
        add_barrier(route, route.nodes.x[node], route.nodes.y[node])
        tight.failures = 0
