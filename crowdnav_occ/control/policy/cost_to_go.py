"""What is still possible after the start of a manoeuvre, found by dynamic programming over space and time.

A held manoeuvre says little about a crowd that closes in: every straight line may end in somebody while a way
through remains. So two costs-to-go are worked back from the end of the forecasts, for a point that moves one cell,
its top speed, in each step: that of the safest way to anywhere, and that of the best way to the sub-goal.
Neither tells one narrow way out from many wide ones, so a third field holds the chance that a random walk is caught.
The grid is centred on the robot, and its rows run towards the sub-goal.
"""

import math
from typing import Annotated

import numpy as np

from crowdnav_occ.control.planning.goal import GoalState
from crowdnav_occ.control.policy.manoeuvres import COUNT, Paths
from crowdnav_occ.control.scene import Scene
from crowdnav_occ.control.state import RobotState
from crowdnav_occ.geometry import length, rotate
from crowdnav_occ.jit import finite_kernel
from crowdnav_occ.perception.tracking.tracks import FUTURE_STEPS, SAMPLE_PERIOD
from crowdnav_occ.records import Record, unsigned_range

_STEPS = FUTURE_STEPS - 1
_CENTRE = _STEPS + 1
_SIDE = 2 * _CENTRE  # a multiple of eight, for the vector units
_CELLS = (_SIDE + 2) * _SIDE  # flat, row after row
_Field = Annotated[np.ndarray, "f4", _CELLS]


class Fields(Record):
    obstacles: _Field
    risk: _Field
    escape: _Field
    onward: _Field
    caught: _Field
    scratch: _Field


# The steps of each manoeuvre at which the fields are read.
ESCAPE_STEPS = (2, 4, 6)
ONWARD_STEPS = (3, 6)
CAUGHT_STEPS = (2, 4)
_COSTS = len(ESCAPE_STEPS) + len(ONWARD_STEPS)
COST_FEATURES = _COSTS + len(CAUGHT_STEPS)

_SIGMAS = 2.5  # of gap, beyond which there is no risk
_SIGMA_FLOOR = 0.08  # m
_FADE = 0.85  # of a risk's weight with each step
_STEP_COST = 0.08  # of taking one step longer, where touching somebody costs about 1
_f = np.float32


@finite_kernel
def _in_cells(state: RobotState, goal: GoalState, x: float, y: float) -> tuple[float, float]:
    cell = state.limits.max_speed * SAMPLE_PERIOD
    row, column = rotate((x - state.x) / cell, (y - state.y) / cell, goal.ahead_x, -goal.ahead_y)
    return _CENTRE + row, _CENTRE + column


@finite_kernel
def _add_disc(
    field: np.ndarray, span: int, row: float, column: float, reach: float, fringe: float, weight: float
) -> None:
    """Add a risk of `weight` at `reach` cells from a point and none past a further `fringe`, within `span` rows."""
    outer = reach + fringe
    if length(row - _CENTRE, column - _CENTRE) > span + outer:
        return
    # Linear in the squared distance, which saves a square root for each cell.
    edge, slope, centre, gain = _f(outer * outer), _f(1 / (outer * outer - reach * reach)), _f(column), _f(weight)
    for i in range(max(math.ceil(row - outer), _CENTRE - span), min(math.floor(row + outer), _CENTRE + span) + 1):
        room, start = edge - _f(i - row) ** 2, np.uint64(i * _SIDE)
        for j in range(_SIDE):
            depth = min(max((room - (_f(j) - centre) ** 2) * slope, _f(0)), _f(1.3))
            field[start + np.uint64(j)] += gain * depth * depth * depth


@finite_kernel
def _step_back(cost: np.ndarray, risk: np.ndarray, scratch: np.ndarray, span: int, diagonal: bool, toll: float) -> None:
    """cost <- risk + toll + the least cost among each cell's neighbours. Diagonals on alternate steps round it."""
    first, last, side = (_CENTRE - span) * _SIDE, (_CENTRE + span + 1) * _SIDE, np.uint64(_SIDE)
    one, price = np.uint64(1), _f(toll)
    for offset in range(last - first + 2 * _SIDE - 2):
        cell = np.uint64(first - _SIDE + 1 + offset)
        scratch[cell] = min(cost[cell - one], cost[cell], cost[cell + one])
    if not diagonal:
        for offset in range(last - first):
            cell = np.uint64(first + offset)
            scratch[cell] = min(scratch[cell], cost[cell - side], cost[cell + side])
    reach = side if diagonal else np.uint64(0)
    for offset in range(last - first):
        cell = np.uint64(first + offset)
        cost[cell] = risk[cell] + price + min(scratch[cell - reach], scratch[cell], scratch[cell + reach])


@finite_kernel
def _wander_back(caught: np.ndarray, risk: np.ndarray, scratch: np.ndarray, span: int) -> None:
    """As `_step_back`, with the mean over the neighbours in place of the least."""
    first, last, side, one = (_CENTRE - span) * _SIDE, (_CENTRE + span + 1) * _SIDE, np.uint64(_SIDE), np.uint64(1)
    for cell in unsigned_range(first - _SIDE + 1, last + _SIDE - 1):
        scratch[cell] = _f(0.4) * (caught[cell - one] + caught[cell + one]) + _f(0.2) * caught[cell]
    for cell in unsigned_range(first, last):
        later = _f(0.4) * (scratch[cell - side] + scratch[cell + side]) + _f(0.2) * scratch[cell]
        caught[cell] = _f(1) - (_f(1) - later) / (_f(1) + _f(3) * risk[cell]) ** 2


@finite_kernel
def _read(out: np.ndarray, cost: np.ndarray, state: RobotState, goal: GoalState, paths: Paths, step: int) -> None:
    for k in range(COUNT):
        row, column = _in_cells(state, goal, float(paths.x[step, k]), float(paths.y[step, k]))
        row, column = (min(max(row, _CENTRE - step), _CENTRE + step), min(max(column, _CENTRE - step), _CENTRE + step))
        cell, down, right = int(row) * _SIDE + int(column), row - int(row), column - int(column)
        near = cost[cell] + right * (cost[cell + 1] - cost[cell])
        far = cost[cell + _SIDE] + right * (cost[cell + _SIDE + 1] - cost[cell + _SIDE])
        out[k] = near + down * (far - near) if paths.over[step, k] == 0 else 0.0


@finite_kernel
def describe_costs(
    out: np.ndarray, state: RobotState, goal: GoalState, scene: Scene, paths: Paths, fields: Fields
) -> None:
    """Fill (COST_FEATURES, manoeuvres): escape costs, onward costs above the best manoeuvre's, and log chances."""
    half_width, cell = state.limits.footprint.half_width, state.limits.max_speed * SAMPLE_PERIOD
    radius = (state.limits.radius + half_width) / 2  # these fields know no headings
    fields.obstacles[:] = 0
    for index in range(scene.obstacles):
        row, column = _in_cells(state, goal, float(scene.obstacle_x[index]), float(scene.obstacle_y[index]))
        _add_disc(fields.obstacles, _STEPS, row, column, 0.9 * half_width / cell, 0.1 / cell, 0.5)
    goal_row = _in_cells(state, goal, goal.sub_goal_x, goal.sub_goal_y)[0]
    for i in range(_SIDE + 2):
        for j in range(_SIDE):
            fields.onward[i * _SIDE + j] = _f(_STEP_COST) * np.sqrt(_f(i - goal_row) ** 2 + _f(j - _CENTRE) ** 2)
    fields.escape[:] = fields.caught[:] = fields.scratch[:] = 0

    for step in range(_STEPS, ESCAPE_STEPS[0] - 1, -1):
        for place in unsigned_range((_CENTRE - step) * _SIDE, (_CENTRE + step + 1) * _SIDE):  # the rows within reach
            fields.risk[place] = min(fields.obstacles[place], _f(1))
        for slot in range(scene.tracks):
            row, column = _in_cells(state, goal, float(scene.track_x[slot, step]), float(scene.track_y[slot, step]))
            reach, fringe = (
                radius + scene.track_radius[slot],
                _SIGMAS * (scene.track_sigma[slot, step] + _SIGMA_FLOOR),
            )
            _add_disc(fields.risk, step, row, column, reach / cell, fringe / cell, _FADE ** (step - 2))
        _step_back(fields.escape, fields.risk, fields.scratch, step, step % 2 == 0, 0.0)
        _step_back(fields.onward, fields.risk, fields.scratch, step, step % 2 == 0, _STEP_COST)
        _wander_back(fields.caught, fields.risk, fields.scratch, step)
        if goal_row < _CENTRE + step + 0.5:
            there = int(goal_row + 0.5) * _SIDE + _CENTRE
            fields.onward[there] = fields.risk[there]
        for index in range(len(ESCAPE_STEPS)):
            if step == ESCAPE_STEPS[index]:
                _read(out[index], fields.escape, state, goal, paths, step)
        for index in range(len(ONWARD_STEPS)):
            if step == ONWARD_STEPS[index]:
                _read(out[len(ESCAPE_STEPS) + index], fields.onward, state, goal, paths, step)
        for index in range(len(CAUGHT_STEPS)):
            if step == CAUGHT_STEPS[index]:
                _read(out[_COSTS + index], fields.caught, state, goal, paths, step)

    for index in range(_COSTS, COST_FEATURES):
        for k in range(COUNT):
            out[index, k] = -np.log(_f(1.0002) - out[index, k]) / _f(4)
    for index in range(_COSTS):
        least = out[index].min() if index >= len(ESCAPE_STEPS) else _f(0)
        for k in range(COUNT):
            out[index, k] = _f(2) * (out[index, k] - least) / (_f(1) + out[index, k] - least)
