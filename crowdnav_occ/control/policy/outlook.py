"""Where each manoeuvre leads: a row for each feature, a column for each manoeuvre.

Rows are only ever added at the end, so a stored policy reads as many as it learned with.
"""

import math

import numpy as np

from crowdnav_occ.control.planning.goal import GoalState, along
from crowdnav_occ.control.policy.cost_to_go import COST_FEATURES, Fields, describe_costs
from crowdnav_occ.control.policy.hidden_people import Nearby, describe_hidden, describe_startling, spread
from crowdnav_occ.control.policy.manners import (
    DETOUR_MANNERS,
    DETOUR_SPANS,
    HELD_MANNERS,
    HELD_SPANS,
    SIDE,
    describe_manners,
    describe_poise,
)
from crowdnav_occ.control.policy.manoeuvres import COUNT, STRAIGHT_ON, Paths, closest, gap_at_step, manoeuvre, trace
from crowdnav_occ.control.scene import Scene
from crowdnav_occ.control.state import CommandHistory, RobotState
from crowdnav_occ.footprint import envelope_of
from crowdnav_occ.geometry import length, rotate
from crowdnav_occ.jit import finite_kernel
from crowdnav_occ.perception.tracking.tracks import FUTURE_STEPS, SAMPLE_PERIOD
from crowdnav_occ.records import Record, dtype_of

# Of the manoeuvre held throughout. The spans give, for each step, the row that keeps its closeness.
_PEOPLE_SPANS = np.array((0, 1, 2, 2, 3, 3, 4, 4, 4, 5, 5, 5))
_OBSTACLE_SPANS = np.array((6, 6, 7, 7, 8, 8, 8))
_CROWDING, _EARLY_PROGRESS, _LATE_PROGRESS, _CHANGE, _SHARE, HELD_FEATURES = range(9, 15)

# Of the detour, which holds it for a second and then heads on. Rows count from the detour's first.
_DETOUR = HELD_FEATURES + COST_FEATURES
_DETOUR_PEOPLE_SPANS = np.array((0, 0, 1, 1, 1, 2, 2, 2))
_DETOUR_OBSTACLE_SPANS = np.array((3, 3, 4, 4, 4))
_DETOUR_CROWDING, _DETOUR_PROGRESS, _DETOUR_FEATURES = range(5, 8)
_DETOUR_STEPS = FUTURE_STEPS - len(_DETOUR_PEOPLE_SPANS)

# How many people will be round the held manoeuvre. Steps past the last carry on in straight lines.
_COMPANY = _DETOUR + _DETOUR_FEATURES
_COMPANY_STEPS = (6, 12, 18)
_COMPANY_RANGE = 3.0  # m

# Zero for an agile robot.
MANNERS = _COMPANY + len(_COMPANY_STEPS)
_DETOUR_MANNERS = MANNERS + HELD_MANNERS
WRONG_SIDE = MANNERS + SIDE, _DETOUR_MANNERS + SIDE
_POISE = _DETOUR_MANNERS + DETOUR_MANNERS

# Two each for the held manoeuvre's first second, its next, and the detour's next.
HIDDEN = _POISE + 2

STARTLING = HIDDEN + 6  # zero for an agile robot

OUTLOOK_FEATURES = STARTLING + 1
OBSTACLE_HORIZON = len(_OBSTACLE_SPANS) * SAMPLE_PERIOD
OBSTACLE_GAP = 0.9  # m beyond which an obstacle does not show
_SIGMA_FLOOR = 0.06  # m
_SIGMAS = 4.0  # of gap, beyond which a person does not show
_f = np.float32  # keeps the loops over manoeuvres eight wide


class Workspace(Record):
    paths: Paths
    fields: Fields
    nearby: Nearby


WORKSPACE = dtype_of(Workspace)


@finite_kernel
def last_aim(state: RobotState, history: CommandHistory, goal: GoalState) -> tuple[float, float]:
    x, y = rotate(history.aim_x, history.aim_y, math.cos(state.heading), -math.sin(state.heading))
    return along(goal, x, y)


@finite_kernel
def _people_outlook(
    out: np.ndarray, state: RobotState, scene: Scene, paths: Paths, first: int, spans: np.ndarray, crowding: int
) -> None:
    limits, envelope, round_body = (
        state.limits,
        envelope_of(state.limits.footprint),
        state.limits.footprint.corners == 0,
    )
    paths.total[:] = 0
    for step in range(first, first + len(spans)):
        paths.worst[:] = 0
        for slot in range(scene.tracks):
            radius, reach = scene.track_radius[slot], _f(scene.track_radius[slot] + limits.radius)
            x1, y1 = scene.track_x[slot, step], scene.track_y[slot, step]
            x2, y2 = scene.track_x[slot, step + 1], scene.track_y[slot, step + 1]
            scale = _f(scene.track_sigma[slot, step + 1] + _SIGMA_FLOOR)
            nearest = min(length(x1 - state.x, y1 - state.y), length(x2 - state.x, y2 - state.y))
            if nearest - reach - _SIGMAS * scale > (step + 1) * SAMPLE_PERIOD * limits.max_speed:
                continue
            for k in range(COUNT):
                before_x, before_y = x1 - paths.x[step, k], y1 - paths.y[step, k]
                x, y = closest(before_x, before_y, x2 - paths.x[step + 1, k], y2 - paths.y[step + 1, k])
                gap = (
                    np.sqrt(x * x + y * y) - reach
                    if round_body
                    else gap_at_step(envelope, paths, step + 1, k, x, y) - radius
                )
                gap += paths.over[step, k]
                risk = min(max(_f(1) - gap / (_f(_SIGMAS) * scale), _f(0)), _f(1.5)) ** 3
                paths.worst[k], paths.total[k] = max(paths.worst[k], risk), paths.total[k] + risk
        span = spans[step - first]
        for k in range(COUNT):
            out[span, k] = max(out[span, k], paths.worst[k])
    for k in range(COUNT):
        out[crowding, k] = paths.total[k] / _f(2 * FUTURE_STEPS)


@finite_kernel
def _obstacle_outlook(
    out: np.ndarray, state: RobotState, scene: Scene, paths: Paths, first: int, spans: np.ndarray
) -> None:
    if scene.obstacles == 0:
        return
    limits, envelope, round_body = (
        state.limits,
        envelope_of(state.limits.footprint),
        state.limits.footprint.corners == 0,
    )
    for step in range(first, first + len(spans)):
        # A round body's are squared distances from its centre, which saves a square root for each obstacle.
        paths.worst[:] = (limits.radius + OBSTACLE_GAP) ** 2 if round_body else OBSTACLE_GAP
        reach = (step + 1) * SAMPLE_PERIOD * limits.max_speed + limits.radius + OBSTACLE_GAP
        for index in range(scene.obstacles):
            x, y = scene.obstacle_x[index], scene.obstacle_y[index]
            if length(x - state.x, y - state.y) > reach:
                continue
            for k in range(COUNT):
                before_x, before_y = x - paths.x[step, k], y - paths.y[step, k]
                dx, dy = closest(before_x, before_y, x - paths.x[step + 1, k], y - paths.y[step + 1, k])
                nearness = dx * dx + dy * dy if round_body else gap_at_step(envelope, paths, step + 1, k, dx, dy)
                paths.worst[k] = min(paths.worst[k], nearness)
        span = out[spans[step - first]]
        for k in range(COUNT):
            gap = math.sqrt(paths.worst[k]) - limits.radius if round_body else float(paths.worst[k])
            gap = max(gap + paths.over[step, k], -0.05)
            span[k] = max(span[k], 0.1 / (0.1 + gap) - 0.1 / (0.1 + OBSTACLE_GAP))


@finite_kernel
def _progress(out: np.ndarray, state: RobotState, goal: GoalState, paths: Paths, step: int) -> None:
    most = step * SAMPLE_PERIOD * state.limits.max_speed
    for k in range(COUNT):
        out[k] = along(goal, paths.x[step, k] - state.x, paths.y[step, k] - state.y)[0] / most


@finite_kernel
def describe_manoeuvres(
    out: np.ndarray, state: RobotState, history: CommandHistory, goal: GoalState, scene: Scene, paths: Paths
) -> None:
    """Fill the first HELD_FEATURES rows from traced `paths`, and clear the rest."""
    out[:] = 0
    _people_outlook(out, state, scene, paths, 0, _PEOPLE_SPANS, _CROWDING)
    _obstacle_outlook(out, state, scene, paths, 0, _OBSTACLE_SPANS)
    _progress(out[_EARLY_PROGRESS], state, goal, paths, 3)
    _progress(out[_LATE_PROGRESS], state, goal, paths, 8)
    aim_x, aim_y = last_aim(state, history, goal)
    for k in range(COUNT):
        cos, sin, share = manoeuvre(state, k)
        out[_CHANGE, k], out[_SHARE, k] = length(share * cos - aim_x, share * sin - aim_y), share


@finite_kernel
def _describe_company(out: np.ndarray, scene: Scene, paths: Paths) -> None:
    for row in range(len(_COMPANY_STEPS)):
        last = min(_COMPANY_STEPS[row], FUTURE_STEPS)
        early, beyond = last - 4, _f((_COMPANY_STEPS[row] - last) / 4)
        paths.total[:] = 0
        for slot in range(scene.tracks):
            xs, ys = scene.track_x[slot], scene.track_y[slot]
            x1, y1, x2, y2 = xs[early], ys[early], xs[last], ys[last]
            for k in range(COUNT):
                dx, dy = paths.x[last, k] - x2, paths.y[last, k] - y2
                dx, dy = dx + beyond * (dx - paths.x[early, k] + x1), dy + beyond * (dy - paths.y[early, k] + y1)
                paths.total[k] += max(_f(1) - (dx * dx + dy * dy) * _f(_COMPANY_RANGE**-2), _f(0)) ** 2
        for k in range(COUNT):
            out[row, k] = paths.total[k] / _f(3) if paths.over[last, k] == 0 else _f(0)


@finite_kernel
def describe_outlook(
    out: np.ndarray,
    state: RobotState,
    history: CommandHistory,
    goal: GoalState,
    scene: Scene,
    hidden: np.ndarray,
    workspace: Workspace,
) -> None:
    """Fill (OUTLOOK_FEATURES, manoeuvres). `hidden` is the robot's `Occupancy.hidden`."""
    paths, fields, nearby = workspace.paths, workspace.fields, workspace.nearby
    trace(paths, state, goal, FUTURE_STEPS, STRAIGHT_ON)
    describe_manoeuvres(out, state, history, goal, scene, paths)
    describe_costs(out[HELD_FEATURES:], state, goal, scene, paths, fields)
    _describe_company(out[_COMPANY:], scene, paths)
    spread(nearby, hidden)
    describe_hidden(out[HIDDEN:], nearby, paths, 0)
    describe_hidden(out[HIDDEN + 2 :], nearby, paths, 1)
    if state.manner.scored_so:
        describe_manners(out[MANNERS:], state, goal, scene, paths, HELD_SPANS)
        describe_poise(out[_POISE:], state, paths)
        describe_startling(out[STARTLING], nearby, paths)

    trace(paths, state, goal, _DETOUR_STEPS, STRAIGHT_ON)
    detour = out[_DETOUR:]
    _people_outlook(detour, state, scene, paths, _DETOUR_STEPS, _DETOUR_PEOPLE_SPANS, _DETOUR_CROWDING)
    _obstacle_outlook(detour, state, scene, paths, _DETOUR_STEPS, _DETOUR_OBSTACLE_SPANS)
    _progress(detour[_DETOUR_PROGRESS], state, goal, paths, FUTURE_STEPS)
    describe_hidden(out[HIDDEN + 4 :], nearby, paths, 1)
    if state.manner.scored_so:
        describe_manners(out[_DETOUR_MANNERS:], state, goal, scene, paths, DETOUR_SPANS)
