"""The policy's inputs. Vectors are in the sub-goal's frame: x towards it, y to its left, the origin on the robot."""

import math
from typing import NamedTuple

import numpy as np

from crowdnav_occ.control.manoeuvres import COUNT, MANOEUVRES
from crowdnav_occ.control.prospects import PROSPECTS
from crowdnav_occ.geometry import length, rotate
from crowdnav_occ.jit import Record, finite_kernel
from crowdnav_occ.perception.tracks import FUTURE_STEPS, SAMPLE_PERIOD

ROBOT_FEATURES = 20
PEOPLE = 8
PERSON_FEATURES = 20
_PERSON_STEPS = (0, 1, 2, 3, 4, 5, 8)  # of the forecast: now, the paper's five, and two seconds on

# A manoeuvre's features: how close it comes to people and to obstacles in successive spans of time, and so on.
_PEOPLE_SPAN = (0, 1, 2, 2, 3, 3, 4, 4, 4, 5, 5, 5)  # for each step
_OBSTACLE_SPAN = (6, 6, 7, 7, 8, 8, 8)
CROWDING, EARLY_PROGRESS, LATE_PROGRESS, CHANGE, SHARE = range(9, 14)
HELD_FEATURES = 14  # the prospects follow
OUTLOOK_FEATURES = HELD_FEATURES + PROSPECTS
OBSTACLE_HORIZON = len(_OBSTACLE_SPAN) * SAMPLE_PERIOD
OBSTACLE_GAP = 0.9  # m beyond which an obstacle does not show
_SIGMA_FLOOR = 0.06  # m
_SIGMAS = 4.0  # of gap, beyond which a person does not show
_f = np.float32  # keeps the loops over manoeuvres eight wide


class Observation(NamedTuple):
    robot: np.ndarray  # (robots, ROBOT_FEATURES)
    people: np.ndarray  # (robots, PEOPLE, PERSON_FEATURES); the first feature is 1 for a person and 0 for padding
    outlook: np.ndarray  # (robots, OUTLOOK_FEATURES, manoeuvres)

    @classmethod
    def zeros(cls, *leading: int, outlook: bool = True) -> "Observation":
        """For a policy that has no use for the outlook, it has no columns."""
        shapes = (ROBOT_FEATURES,), (PEOPLE, PERSON_FEATURES), (OUTLOOK_FEATURES, COUNT * outlook)
        return cls(*(np.zeros((*leading, *shape), np.float32) for shape in shapes))


@finite_kernel
def _along(situation: Record, x: float, y: float) -> tuple[float, float]:
    return rotate(x, y, situation.ahead_x, -situation.ahead_y)


@finite_kernel
def _last_aim(situation: Record, sweep: Record) -> tuple[float, float]:
    x, y = rotate(situation.aim_x, situation.aim_y, math.cos(sweep.yaw), -math.sin(sweep.yaw))
    return _along(situation, x, y)


@finite_kernel
def describe_robot(out: np.ndarray, situation: Record, sweep: Record) -> None:
    limits = situation.limits
    cos, sin = _along(situation, math.cos(situation.yaw), math.sin(situation.yaw))
    vx, vy = rotate(situation.vx, situation.vy, cos, sin)
    aim_x, aim_y = _last_aim(situation, sweep)
    to_sub_goal = length(situation.sub_goal_x - situation.x, situation.sub_goal_y - situation.y)
    for index, value in enumerate(
        (
            min(to_sub_goal, 4.0) / 2 - 1,
            min(situation.remaining, 10.0) / 5 - 1,
            1 / (1 + situation.remaining),
            cos,
            sin,
            vx,
            vy,
            situation.wz / 2,
            aim_x,
            aim_y,
            1.0 if limits.holonomic else -1.0,
            (limits.radius - 0.3) * 5,
            2 * (limits.max_speed - 1),
            2 * limits.max_reverse_speed - 1,
            math.log(limits.max_turn_rate / 2),
            math.log(limits.max_acceleration / 2),
            math.log(limits.max_turn_acceleration / 4),
            10 * limits.command_delay - 1,
            10 * min(max(situation.since_decision, 0.1), 0.25) - 1.75,
            sweep.count * sweep.angle_step / math.pi - 2,
        )
    ):
        out[index] = value


@finite_kernel
def describe_people(out: np.ndarray, situation: Record, forecasts: np.ndarray) -> None:
    out[:] = 0
    for slot in range(min(situation.tracks, PEOPLE)):
        track, reach = forecasts[situation.track_row[slot]], situation.track_radius[slot] + situation.limits.radius
        start_x, start_y = situation.track_x[slot, 0], situation.track_y[slot, 0]
        x, y = _along(situation, start_x - situation.x, start_y - situation.y)
        out[slot, 0], out[slot, 1], out[slot, 2] = 1.0, 3 * (reach - 0.6), min(track.hidden, 2.0)
        out[slot, 3], out[slot, 4] = 3 * situation.track_sigma[slot, 4], 1 / (1 + 2 * track.age)
        out[slot, 5], out[slot, 6], out[slot, 7] = 1 / (0.5 + max(length(x, y) - reach, 0.0)), x / 3, y / 3
        for index in range(1, len(_PERSON_STEPS)):
            step = _PERSON_STEPS[index]
            dx, dy = _along(situation, situation.track_x[slot, step] - start_x, situation.track_y[slot, step] - start_y)
            out[slot, 6 + 2 * index], out[slot, 7 + 2 * index] = (
                dx / (step * SAMPLE_PERIOD),
                dy / (step * SAMPLE_PERIOD),
            )


@finite_kernel
def _closest_square(x1: np.float32, y1: np.float32, x2: np.float32, y2: np.float32) -> np.float32:
    """The least squared length of a vector that changes evenly from one value to another."""
    dx, dy = x2 - x1, y2 - y1
    share = min(max(-(x1 * dx + y1 * dy) / (dx * dx + dy * dy + _f(1e-9)), _f(0)), _f(1))
    return (x1 + share * dx) ** 2 + (y1 + share * dy) ** 2


@finite_kernel
def _people_outlook(out: np.ndarray, situation: Record, paths: Record) -> None:
    limits = situation.limits
    paths.total[:] = 0
    for step in range(FUTURE_STEPS):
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
        span = _PEOPLE_SPAN[step]
        for k in range(COUNT):
            out[span, k] = max(out[span, k], paths.worst[k])
    for k in range(COUNT):
        out[CROWDING, k] = paths.total[k] / _f(2 * FUTURE_STEPS)


@finite_kernel
def _obstacle_outlook(out: np.ndarray, situation: Record, paths: Record) -> None:
    limits, squares = situation.limits, paths.worst
    for step in range(len(_OBSTACLE_SPAN)):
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
        span = out[_OBSTACLE_SPAN[step]]
        for k in range(COUNT):
            gap = max(math.sqrt(squares[k]) - limits.radius + paths.over[step, k], -0.05)
            span[k] = max(span[k], 0.1 / (0.1 + gap) - 0.1 / (0.1 + OBSTACLE_GAP))


@finite_kernel
def describe_manoeuvres(out: np.ndarray, situation: Record, sweep: Record, paths: Record) -> None:
    """`paths` are already traced."""
    out[:] = 0
    _people_outlook(out, situation, paths)
    if situation.obstacles > 0:
        _obstacle_outlook(out, situation, paths)
    aim_x, aim_y = _last_aim(situation, sweep)
    for feature, step in ((EARLY_PROGRESS, 3), (LATE_PROGRESS, 8)):
        most = step * SAMPLE_PERIOD * situation.limits.max_speed
        for k in range(COUNT):
            out[feature, k] = (
                _along(situation, paths.x[step, k] - situation.x, paths.y[step, k] - situation.y)[0] / most
            )
    for k in range(COUNT):
        intent = MANOEUVRES[k]
        out[CHANGE, k] = length(intent.share * intent.cos - aim_x, intent.share * intent.sin - aim_y)
        out[SHARE, k] = intent.share
