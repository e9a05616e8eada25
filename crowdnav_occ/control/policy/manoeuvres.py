"""The policy's actions, and what each would lead to if it were held for three seconds.

A manoeuvre is a direction of travel, measured from the sub-goal's, at a share of the top speed. Each style has a set,
which serves every robot: its limits, drive and delay show in the paths that the manoeuvres trace.
"""

import math
from typing import Annotated

import numpy as np

from crowdnav_occ.control.limits import accelerate, local_limits
from crowdnav_occ.control.manner import PASSING_SPEED
from crowdnav_occ.control.motion import may_back, steer
from crowdnav_occ.control.planning.goal import GoalState
from crowdnav_occ.control.state import INTENT, RobotState
from crowdnav_occ.footprint import Envelope, gap_to_envelope
from crowdnav_occ.geometry import length, rotate
from crowdnav_occ.jit import finite_inline_kernel, finite_kernel, kernel
from crowdnav_occ.perception.tracking.tracks import FUTURE_STEPS, SAMPLE_PERIOD
from crowdnav_occ.records import Record, dtype_of

_AGILE = {  # share of the top speed: degrees to either side
    1.0: (0, 10, 21, 33, 47, 63, 82, 104, 128, 154, 180),
    0.62: (0, 16, 35, 58, 85, 115, 148, 180),
    0.3: (0, 22, 48, 76, 105, 135, 165),
    0.0: (0,),  # turns on the spot to face the sub-goal
}
_CONSIDERATE = {
    1.0: (0, 6, 13, 22, 33, 47, 65, 90, 120, 154, 180),
    0.87: (0,),
    0.72: (0, 11, 26, 48),
    PASSING_SPEED: (0, 12, 28, 52, 85),
    0.36: (0,),
    0.22: (0, 25, 60, 105, 150),
    0.0: (0,),
}
_SETS = np.array(
    [
        [
            (math.cos(math.radians(angle)), math.sin(math.radians(angle)), share)
            for share, angles in rings.items()
            for angle in sorted({*angles, *(-angle for angle in angles if angle < 180)})
        ]
        for rings in (_AGILE, _CONSIDERATE)
    ],
    INTENT,
)
MANOEUVRES = _SETS[0]  # an agile robot's
COUNT = len(MANOEUVRES)
STRAIGHT_ON = int(np.argmax(MANOEUVRES["share"] * MANOEUVRES["cos"]))  # in both styles

_ASIDE, _GIVING_WAY = math.cos(math.radians(70)), min(filter(None, _CONSIDERATE))
_ARRIVAL = 0.2  # m
_BLEND_WITHIN = 0.42, 0.35  # top speeds between two manoeuvres' velocities, in each style
_f = np.float32

_AtEachStep = Annotated[np.ndarray, "f4", FUTURE_STEPS + 1, COUNT]
_ForEach = Annotated[np.ndarray, "f8", COUNT]


class Paths(Record):
    """Where each manoeuvre is at each step. Within one record, loops need no checks for aliasing."""

    x: _AtEachStep
    y: _AtEachStep
    heading_cos: _AtEachStep
    heading_sin: _AtEachStep
    over: _AtEachStep  # large once it has reached the goal, and added to later gaps
    # The rest is scratch space.
    cos: _ForEach
    sin: _ForEach
    vx: _ForEach
    vy: _ForEach
    wz: _ForEach
    dx: _ForEach
    dy: _ForEach
    way_cos: _ForEach
    way_sin: _ForEach
    share: _ForEach
    worst: Annotated[np.ndarray, "f4", COUNT]
    total: Annotated[np.ndarray, "f4", COUNT]


PATHS = dtype_of(Paths)


@finite_kernel
def manoeuvre(state: RobotState, k: int) -> tuple[float, float, float]:
    """The fields of an `Intent`. However fast a considerate robot is, its slow manoeuvres stay at a passing speed.

    Unless it may dodge, it leaves its way only at the slowest, so that it gives way and does not flee.
    """
    intent = _SETS[int(state.manner.scored_so), k]
    top = max(state.limits.max_speed, 1.0) if state.manner.scored_so else 1.0
    share = _GIVING_WAY if state.manner.scored_so and intent.cos < _ASIDE and not state.may_dodge else intent.share
    faster = max(share - PASSING_SPEED, 0.0) * (top - 1) / (1 - PASSING_SPEED)
    return intent.cos, intent.sin, (share + faster) / top


@finite_kernel
def _turned(cos: float, sin: float, angle: float) -> tuple[float, float]:
    """A heading after a turn of up to half a radian, without trigonometry."""
    square = angle * angle
    return rotate(cos, sin, 1 - square * (0.5 - square / 24), angle * (1 - square * (1 / 6 - square / 120)))


@finite_kernel
def trace(paths: Paths, state: RobotState, goal: GoalState, held: int, then: int) -> None:
    """Roll every manoeuvre forward for `held` steps, and manoeuvre `then` after it, with the robot's own steering."""
    # With everything it reads in locals, the loop over manoeuvres vectorises.
    limits, dt, considerate = local_limits(state.limits), SAMPLE_PERIOD, state.manner.scored_so
    ahead_x, ahead_y, goal_x, goal_y = goal.ahead_x, goal.ahead_y, goal.x, goal.y
    cos, sin = math.cos(state.yaw), math.sin(state.yaw)
    for k in range(COUNT):
        paths.x[0, k], paths.y[0, k], paths.over[0, k] = state.x, state.y, 0
        paths.cos[k], paths.sin[k], paths.vx[k], paths.vy[k], paths.wz[k] = cos, sin, state.vx, state.vy, state.wz
    # Commands that come faster than the steps spread each change of speed over the step.
    lag = 0.5 * max(1 - state.period / dt, 0.0)
    for step in range(FUTURE_STEPS):
        if step == 0 or step == held:
            for k in range(COUNT):
                paths.way_cos[k], paths.way_sin[k], paths.share[k] = manoeuvre(state, k if step == 0 else then)
        for k in range(COUNT):
            cos, sin, now = paths.cos[k], paths.sin[k], (paths.vx[k], paths.vy[k], paths.wz[k])
            goal_way = rotate(ahead_x, ahead_y, cos, -sin)
            way = rotate(goal_way[0], goal_way[1], paths.way_cos[k], paths.way_sin[k])
            backs = may_back(considerate, paths.way_cos[k], paths.share[k])
            wanted = steer(limits, way, goal_way, backs, paths.share[k] * limits.max_speed, dt)
            vx, vy, wz = accelerate(limits, now, wanted, dt)
            paths.vx[k], paths.vy[k], paths.wz[k] = vx, vy, wz
            half_turn = (wz + lag * (now[2] - wz)) * dt / 2
            cos, sin = _turned(cos, sin, half_turn)
            paths.dx[k], paths.dy[k] = rotate(
                (vx + lag * (now[0] - vx)) * dt, (vy + lag * (now[1] - vy)) * dt, cos, sin
            )
            paths.cos[k], paths.sin[k] = _turned(cos, sin, half_turn)
        for k in range(COUNT):
            x, y = paths.x[step, k] + paths.dx[k], paths.y[step, k] + paths.dy[k]
            there = (x - goal_x) ** 2 + (y - goal_y) ** 2 < _ARRIVAL**2
            paths.x[step + 1, k], paths.y[step + 1, k] = x, y
            paths.heading_cos[step + 1, k], paths.heading_sin[step + 1, k] = paths.cos[k], paths.sin[k]
            paths.over[step + 1, k] = 100.0 if there else paths.over[step, k]


@finite_inline_kernel
def closest(x1: np.float32, y1: np.float32, x2: np.float32, y2: np.float32) -> tuple[np.float32, np.float32]:
    """The shortest value of a vector that changes evenly from one to another."""
    dx, dy = x2 - x1, y2 - y1
    share = min(max(-(x1 * dx + y1 * dy) / (dx * dx + dy * dy + _f(1e-9)), _f(0)), _f(1))
    return x1 + share * dx, y1 + share * dy


@finite_inline_kernel
def gap_at_step(envelope: Envelope, paths: Paths, step: int, k: int, x: np.float32, y: np.float32) -> np.float32:
    """From the body, as a manoeuvre has turned it by a step, to a point at (x, y) from its centre."""
    cos, sin = paths.heading_cos[step, k], paths.heading_sin[step, k]
    return gap_to_envelope(envelope, cos * x + sin * y, cos * y - sin * x)


@finite_inline_kernel
def haste(paths: Paths, step: int, k: int, speed: float) -> np.float32:
    """By how much a manoeuvre is faster than `speed`, from a step to the next."""
    dx, dy = paths.x[step + 1, k] - paths.x[step, k], paths.y[step + 1, k] - paths.y[step, k]
    return max(np.sqrt(dx * dx + dy * dy) / _f(SAMPLE_PERIOD) - _f(speed), _f(0))


@kernel
def intents_of(states: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """An INTENT for the index of each robot's manoeuvre."""
    intents = np.empty(len(states), INTENT)
    for row in range(len(states)):
        intents[row].cos, intents[row].sin, intents[row].share = manoeuvre(states[row], chosen[row])
    return intents


@kernel
def blend(states: np.ndarray, scores: np.ndarray, intents: np.ndarray) -> None:
    """Average the best manoeuvre with its close neighbours by probability, so that commands change smoothly."""
    for row in range(len(scores)):
        top, x, y, shares, total = np.argmax(scores[row]), 1e-9, 0.0, 0.0, 0.0
        best_cos, best_sin, best_share = manoeuvre(states[row], int(top))
        for k in range(COUNT):
            cos, sin, share = manoeuvre(states[row], k)
            dx, dy = share * cos - best_share * best_cos, share * sin - best_share * best_sin
            if length(dx, dy) < _BLEND_WITHIN[int(states[row].manner.scored_so)] and (share > 0) == (best_share > 0):
                weight = np.exp(scores[row, k] - scores[row, top])
                x, y, shares, total = x + weight * cos, y + weight * sin, shares + weight * share, total + weight
        intents[row].cos, intents[row].sin, intents[row].share = x / length(x, y), y / length(x, y), shares / total
