"""The progress checker: notices that the robot is getting nowhere, tries what may help, and gives the goal up."""

import math
from typing import Annotated

import numpy as np

from crowdnav_occ.control.planning.goal import Goal, GoalState
from crowdnav_occ.control.planning.route import Route, add_barrier, length_of, look_again, start_afresh
from crowdnav_occ.control.state import RobotState
from crowdnav_occ.control.status import Activity
from crowdnav_occ.geometry import clamp, length
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.sensing.sweep import Sweep, to_odometry
from crowdnav_occ.records import Record, dtype_of

_NEW_GOAL = 0.5  # m from the last one
_HEADWAY = 0.15  # m along the route that count as progress
# Seconds without progress, beyond the time that half a turn takes, after which it:
_MANOEUVRE_AFTER = 1.5  # plans with its exact shape,
_ADMIT_AFTER = 6.0  # says that it is blocked and, at this interval, plans round the place.
_LOST_GROUND, _YIELD_FOR = 1.5, 5.0  # m and s
_FREED_AFTER = 1.5  # m from where it stalled
_WAY_LOST_AFTER = 1.5  # s without a route, as somebody may only be passing
_LOOK_AGAIN_EVERY = 15.0  # s
_REST = 5.0  # s that it stands after giving up, before it tries a goal that is still being given
_CRUMBS, _CRUMB_SPACING = 256, 1.0  # m
_SPARE_TRAIL = 10.0  # m that it may retrace, beyond twice all that it has covered


class Progress(Record):
    started: bool
    goal_x: float
    goal_y: float
    x: float  # at the last scan
    y: float
    to_go: float  # m along the route
    best: float  # the least of that, corrected for changes of route
    idle: float  # s since `best` fell
    alone_for: float  # s since anybody walked near
    nearest: float  # the least straight distance
    lost_for: float  # s since there was a route
    troubled_for: float  # s since the route was first lost, unless it has come nearer since
    next_look: float  # by that clock
    next_barrier: float  # by `idle`
    stalled: bool
    stall_x: float
    stall_y: float
    waited: float  # s for somebody to leave the goal
    resting: float  # s left
    yielding: float  # s left of standing to let somebody by
    retraced: float  # m since it last came to new ground
    crumbs: int
    crumb_x: Annotated[np.ndarray, "f8", _CRUMBS]
    crumb_y: Annotated[np.ndarray, "f8", _CRUMBS]


PROGRESS = dtype_of(Progress)


@kernel
def notice_new_goal(progress: Progress, route: Route, target: Goal, base: Sweep) -> None:
    if not progress.started or length(target.end_x - progress.goal_x, target.end_y - progress.goal_y) > _NEW_GOAL:
        progress.started, progress.goal_x, progress.goal_y = True, target.end_x, target.end_y
        progress.x, progress.y, progress.to_go, progress.best, progress.nearest = base.x, base.y, 0.0, 0.0, np.inf
        progress.idle = progress.lost_for = progress.troubled_for = progress.next_look = 0.0
        progress.next_barrier = progress.waited = progress.resting = progress.yielding = progress.retraced = 0.0
        progress.stalled, progress.crumbs, progress.alone_for = False, 0, np.inf
        start_afresh(route)


@kernel
def _is_new_ground(progress: Progress, x: float, y: float) -> bool:
    for crumb in range(min(progress.crumbs, _CRUMBS)):
        if length(progress.crumb_x[crumb] - x, progress.crumb_y[crumb] - y) < _CRUMB_SPACING:
            return False
    progress.crumb_x[progress.crumbs % _CRUMBS], progress.crumb_y[progress.crumbs % _CRUMBS] = x, y
    progress.crumbs += 1
    return True


@kernel
def _measure(progress: Progress, route: Route, target: Goal, goal: GoalState, base: Sweep, dt: float) -> None:
    step, to_go = length(base.x - progress.x, base.y - progress.y), length_of(route, base.x, base.y) + target.onward
    # Whatever its own step cannot explain comes from a new route, and is neither a gain nor a loss.
    progress.best += to_go - progress.to_go - clamp(to_go - progress.to_go, -step, step)
    progress.x, progress.y, progress.to_go, progress.idle = base.x, base.y, to_go, progress.idle + dt
    if to_go < progress.best - _HEADWAY:
        progress.best, progress.idle, progress.next_barrier = to_go, 0.0, 0.0
    progress.retraced = 0.0 if _is_new_ground(progress, base.x, base.y) else progress.retraced + step
    if goal.remaining < progress.nearest - _NEW_GOAL:
        progress.nearest, progress.retraced, progress.troubled_for, progress.next_look = goal.remaining, 0.0, 0.0, 0.0
        route.patient = route.barriers == 0
    if progress.stalled and length(base.x - progress.stall_x, base.y - progress.stall_y) > _FREED_AFTER:
        progress.stalled = False
    progress.lost_for = progress.lost_for + dt if route.blocked else 0.0
    progress.troubled_for += dt if progress.troubled_for > 0 or route.blocked else 0.0


@kernel
def check_progress(
    progress: Progress,
    route: Route,
    obstacles: np.ndarray,
    base: Sweep,
    state: RobotState,
    target: Goal,
    goal: GoalState,
    activity: int,
    company: int,
    patience: tuple[float, float],
) -> int:
    """The `Activity`, given what it would be if all were well. `patience` is for a taken goal, and a blocked way."""
    _measure(progress, route, target, goal, base, state.period)
    progress.alone_for = 0.0 if company else progress.alone_for + state.period
    progress.waited = progress.waited + state.period if activity == Activity.WAITING else 0.0
    if activity != Activity.DRIVING and activity != Activity.TURNING:
        progress.best, progress.idle, progress.retraced = progress.to_go, 0.0, 0.0
        return Activity.UNREACHABLE.value if progress.waited > patience[0] else activity
    if progress.resting > 0:
        progress.resting -= state.period
        progress.started = progress.resting > 0
        return Activity.STUCK.value

    if progress.lost_for > _WAY_LOST_AFTER and activity == Activity.DRIVING:
        if progress.troubled_for > patience[1]:
            return Activity.UNREACHABLE.value
        if progress.troubled_for > progress.next_look:
            progress.next_look = progress.troubled_for + _LOOK_AGAIN_EVERY
            look_again(route, obstacles, base)
        return Activity.BLOCKED.value

    # In a narrow place, the policy could back away for ever from somebody who is only waiting to pass.
    if progress.yielding == 0 and progress.to_go > progress.best + _LOST_GROUND and company and not state.may_dodge:
        progress.yielding, progress.best = _YIELD_FOR, progress.to_go
    progress.yielding = 0.0 if state.may_dodge else max(progress.yielding - state.period, 0.0)
    idle = progress.idle - math.pi / state.limits.max_turn_rate
    shuttling = progress.retraced > _SPARE_TRAIL + 2 * _CRUMB_SPACING * progress.crumbs
    if (
        (idle > max(patience[1], _ADMIT_AFTER) and progress.troubled_for == 0)
        or shuttling
        or idle > 2 * patience[1] + 9
    ):
        progress.resting = _REST
        return Activity.STUCK.value
    if idle > _MANOEUVRE_AFTER and not progress.stalled:
        progress.stalled, progress.stall_x, progress.stall_y = True, base.x, base.y
    # Time lost to people says nothing against the place.
    overdue = min(idle - progress.next_barrier, progress.alone_for) > _ADMIT_AFTER and activity == Activity.DRIVING
    if overdue and route.queueing:  # a barrier would outlast the person
        route.patient, route.next_plan, progress.next_barrier = False, -np.inf, idle
    elif overdue:
        reach, progress.next_barrier = state.limits.footprint.front + 0.25, idle
        x, y = to_odometry(base, reach * goal.ahead_x, reach * goal.ahead_y)
        add_barrier(route, x, y)
    return Activity.BLOCKED.value if idle > _ADMIT_AFTER or progress.yielding > 0 else activity


@kernel
def has_no_way(progress: Progress) -> bool:
    return progress.lost_for > _WAY_LOST_AFTER
