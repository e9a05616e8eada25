"""Where each manoeuvre leads: a row for each feature, a column for each manoeuvre.

Rows are only ever added at the end, so a stored policy reads as many as it learned with.
"""

import math

import numpy as np

from crowdnav_occ.control.policy.cost_to_go import PROSPECTS, describe_prospects
from crowdnav_occ.control.policy.manoeuvres import COUNT, MANOEUVRES, STRAIGHT_ON, trace
from crowdnav_occ.geometry import length, rotate
from crowdnav_occ.jit import Record, finite_kernel
from crowdnav_occ.perception.tracking.tracks import FUTURE_STEPS, SAMPLE_PERIOD

# Of the manoeuvre held throughout. The spans give, for each step, the row that keeps its closeness.
_PEOPLE_SPANS = (0, 1, 2, 2, 3, 3, 4, 4, 4, 5, 5, 5)
_OBSTACLE_SPANS = (6, 6, 7, 7, 8, 8, 8)
_CROWDING, _EARLY_PROGRESS, _LATE_PROGRESS, _CHANGE, _SHARE, HELD_FEATURES = range(9, 15)

# Of the detour, which holds it for a second and then heads on. Rows count from the detour's first.
_DETOUR = HELD_FEATURES + PROSPECTS
_DETOUR_PEOPLE_SPANS = (0, 0, 1, 1, 1, 2, 2, 2)
_DETOUR_OBSTACLE_SPANS = (3, 3, 4, 4, 4)
_DETOUR_CROWDING, _DETOUR_PROGRESS, _DETOUR_FEATURES = range(5, 8)
_DETOUR_STEPS = FUTURE_STEPS - len(_DETOUR_PEOPLE_SPANS)

# How many people will be round the held manoeuvre. Steps past the last carry on in straight lines.
_COMPANY = _DETOUR + _DETOUR_FEATURES
_COMPANY_STEPS = (6, 12, 18)
_COMPANY_RANGE = 3.0  # m

OUTLOOK_FEATURES = _COMPANY + len(_COMPANY_STEPS)
OBSTACLE_HORIZON = len(_OBSTACLE_SPANS) * SAMPLE_PERIOD
OBSTACLE_GAP = 0.9  # m beyond which an obstacle does not show
_SIGMA_FLOOR = 0.06  # m
_SIGMAS = 4.0  # of gap, beyond which a person does not show
_f = np.float32  # keeps the loops over manoeuvres eight wide


@finite_kernel
def along(situation: Record, x: float, y: float) -> tuple[float, float]:
    return rotate(x, y, situation.ahead_x, -situation.ahead_y)


@finite_kernel
def last_aim(situation: Record, sweep: Record) -> tuple[float, float]:
    x, y = rotate(situation.aim_x, situation.aim_y, math.cos(sweep.yaw), -math.sin(sweep.yaw))
    return along(situation, x, y)


@finite_kernel
def _closest_square(x1: np.float32, y1: np.float32, x2: np.float32, y2: np.float32) -> np.float32:
    """The least squared length of a vector that changes evenly from one value to another."""
    dx, dy = x2 - x1, y2 - y1
    share = min(max(-(x1 * dx + y1 * dy) / (dx * dx + dy * dy + _f(1e-9)), _f(0)), _f(1))
    return (x1 + share * dx) ** 2 + (y1 + share * dy) ** 2


@finite_kernel
def _people_outlook(
    out: np.ndarray, situation: Record, paths: Record, first: int, spans: tuple[int, ...], crowding: int
) -> None:
    limits = situation.limits
    paths.total[:] = 0
    for step in range(first, first + len(spans)):
        paths.worst[:] = 0
        for slot in range(situation.tracks):
            reach = _f(situation.track_radius[slot] + limits.radius)
            x1, y1 = situation.track_x[slot, step], situation.track_y[slot, step]
            x2, y2 = situation.track_x[slot, step + 1], situation.track_y[slot, step + 1]
            scale = _f(situation.track_sigma[slot, step + 1] + _SIGMA_FLOOR)
            nearest = min(length(x1 - situation.x, y1 - situation.y), length(x2 - situation.x, y2 - situation.y))
            if nearest - reach - _SIGMAS * scale > (step + 1) * SAMPLE_PERIOD * limits.max_speed:
                continue
            for k in range(COUNT):
                before_x, before_y = paths.x[step, k] - x1, paths.y[step, k] - y1
                square = _closest_square(before_x, before_y, paths.x[step + 1, k] - x2, paths.y[step + 1, k] - y2)
                gap = np.sqrt(square) - reach + paths.over[step, k]
                risk = min(max(_f(1) - gap / (_f(_SIGMAS) * scale), _f(0)), _f(1.5)) ** 3
                paths.worst[k], paths.total[k] = max(paths.worst[k], risk), paths.total[k] + risk
        span = spans[step - first]
        for k in range(COUNT):
            out[span, k] = max(out[span, k], paths.worst[k])
    for k in range(COUNT):
        out[crowding, k] = paths.total[k] / _f(2 * FUTURE_STEPS)


@finite_kernel
def _obstacle_outlook(out: np.ndarray, situation: Record, paths: Record, first: int, spans: tuple[int, ...]) -> None:
    if situation.obstacles == 0:
        return
    limits, squares = situation.limits, paths.worst
    for step in range(first, first + len(spans)):
        squares[:] = (limits.radius + OBSTACLE_GAP) ** 2
        reach = (step + 1) * SAMPLE_PERIOD * limits.max_speed + limits.radius + OBSTACLE_GAP
        for index in range(situation.obstacles):
            x, y = situation.obstacle_x[index], situation.obstacle_y[index]
            if length(x - situation.x, y - situation.y) > reach:
                continue
            for k in range(COUNT):
                before_x, before_y = paths.x[step, k] - x, paths.y[step, k] - y
                square = _closest_square(before_x, before_y, paths.x[step + 1, k] - x, paths.y[step + 1, k] - y)
                squares[k] = min(squares[k], square)
        span = out[spans[step - first]]
        for k in range(COUNT):
            gap = max(math.sqrt(squares[k]) - limits.radius + paths.over[step, k], -0.05)
            span[k] = max(span[k], 0.1 / (0.1 + gap) - 0.1 / (0.1 + OBSTACLE_GAP))


@finite_kernel
def _progress(out: np.ndarray, situation: Record, paths: Record, step: int) -> None:
    most = step * SAMPLE_PERIOD * situation.limits.max_speed
    for k in range(COUNT):
        out[k] = along(situation, paths.x[step, k] - situation.x, paths.y[step, k] - situation.y)[0] / most


@finite_kernel
def describe_manoeuvres(out: np.ndarray, situation: Record, sweep: Record, paths: Record) -> None:
    """Fill the first HELD_FEATURES rows from traced `paths`, and clear the rest."""
    out[:] = 0
    _people_outlook(out, situation, paths, 0, _PEOPLE_SPANS, _CROWDING)
    _obstacle_outlook(out, situation, paths, 0, _OBSTACLE_SPANS)
    _progress(out[_EARLY_PROGRESS], situation, paths, 3)
    _progress(out[_LATE_PROGRESS], situation, paths, 8)
    aim_x, aim_y = last_aim(situation, sweep)
    for k in range(COUNT):
        intent = MANOEUVRES[k]
        out[_CHANGE, k] = length(intent.share * intent.cos - aim_x, intent.share * intent.sin - aim_y)
        out[_SHARE, k] = intent.share


@finite_kernel
def _describe_company(out: np.ndarray, situation: Record, paths: Record) -> None:
    for row in range(len(_COMPANY_STEPS)):
        last = min(_COMPANY_STEPS[row], FUTURE_STEPS)
        early, beyond = last - 4, _f((_COMPANY_STEPS[row] - last) / 4)
        paths.total[:] = 0
        for slot in range(situation.tracks):
            xs, ys = situation.track_x[slot], situation.track_y[slot]
            x1, y1, x2, y2 = xs[early], ys[early], xs[last], ys[last]
            for k in range(COUNT):
                dx, dy = paths.x[last, k] - x2, paths.y[last, k] - y2
                dx, dy = dx + beyond * (dx - paths.x[early, k] + x1), dy + beyond * (dy - paths.y[early, k] + y1)
                paths.total[k] += max(_f(1) - (dx * dx + dy * dy) * _f(_COMPANY_RANGE**-2), _f(0)) ** 2
        for k in range(COUNT):
            out[row, k] = paths.total[k] / _f(3) if paths.over[last, k] == 0 else _f(0)


@finite_kernel
def describe_outlook(out: np.ndarray, situation: Record, sweep: Record, paths: Record, fields: Record) -> None:
    """Fill (OUTLOOK_FEATURES, manoeuvres). `paths` and `fields` are scratch space."""
    trace(paths, situation, FUTURE_STEPS, STRAIGHT_ON)
    describe_manoeuvres(out, situation, sweep, paths)
    describe_prospects(out[HELD_FEATURES:], situation, paths, fields)
    _describe_company(out[_COMPANY:], situation, paths)

    trace(paths, situation, _DETOUR_STEPS, STRAIGHT_ON)
    detour = out[_DETOUR:]
    _people_outlook(detour, situation, paths, _DETOUR_STEPS, _DETOUR_PEOPLE_SPANS, _DETOUR_CROWDING)
    _obstacle_outlook(detour, situation, paths, _DETOUR_STEPS, _DETOUR_OBSTACLE_SPANS)
    _progress(detour[_DETOUR_PROGRESS], situation, paths, FUTURE_STEPS)
