"""The rows of the outlook that a considerate robot reads: what each manoeuvre would be like for the people near it."""

import math

import numpy as np

from crowdnav_occ.control.manner import BERTH, PASSING_SPEED
from crowdnav_occ.control.planning.goal import GoalState, along
from crowdnav_occ.control.policy.manoeuvres import COUNT, Paths, closest, gap_at_step, haste
from crowdnav_occ.control.scene import Scene
from crowdnav_occ.control.state import RobotState
from crowdnav_occ.footprint import envelope_of
from crowdnav_occ.geometry import clamp, distance_to_segment, length
from crowdnav_occ.jit import finite_kernel
from crowdnav_occ.perception.tracking.tracks import FUTURE_STEPS, SAMPLE_PERIOD

# The last rows keep how nearly it brushes somebody, each for a span of steps.
_PERSONAL_SPACE, SIDE, _CUTTING_THROUGH, _BRUSHING = range(4)
HELD_SPANS = np.array((0, 0, 0, 1, 1, 1, 2, 2, 2, 2, 2, 2))
DETOUR_SPANS = np.zeros(8, np.int64)
HELD_MANNERS, DETOUR_MANNERS = _BRUSHING + 3, _BRUSHING + 1

_SPACE = 1.0  # m of gap that people feel
_ONCOMING = 0.3  # m/s
_MEETING_WITHIN, _MEETING_ASIDE = 5.0, 1.7  # s and m
_PARTY_SPACE = 0.7  # m from the line between two people
_f = np.float32


@finite_kernel
def _describe_nearness(out: np.ndarray, state: RobotState, scene: Scene, paths: Paths, spans: np.ndarray) -> None:
    limits, envelope, first = state.limits, envelope_of(state.limits.footprint), FUTURE_STEPS - len(spans)
    paths.total[:] = 0
    for step in range(first, FUTURE_STEPS):
        paths.worst[:] = 0
        for slot in range(scene.tracks):
            x1, y1 = scene.track_x[slot, step], scene.track_y[slot, step]
            x2, y2 = scene.track_x[slot, step + 1], scene.track_y[slot, step + 1]
            radius, fringe = scene.track_radius[slot], _f(0.15 + 2 * scene.track_sigma[slot, step + 1])
            farthest = (step + 2) * SAMPLE_PERIOD * limits.max_speed + limits.radius + radius + _SPACE
            if not scene.track_person[slot] or length(x2 - state.x, y2 - state.y) > farthest:
                continue
            for k in range(COUNT):
                x, y = closest(
                    x1 - paths.x[step, k], y1 - paths.y[step, k], x2 - paths.x[step + 1, k], y2 - paths.y[step + 1, k]
                )
                gap = gap_at_step(envelope, paths, step + 1, k, x, y) - radius + paths.over[step, k]
                nearness = min(max(_f(1) - (gap - _f(BERTH - 0.05)) / fringe, _f(0)), _f(1))
                paths.worst[k] = max(paths.worst[k], nearness * nearness)
                paths.total[k] += max(_f(1) - max(gap, _f(0)) / _f(_SPACE), _f(0)) ** 2
        brushing = out[_BRUSHING + spans[step - first]]
        for k in range(COUNT):
            too_fast = min(haste(paths, step, k, PASSING_SPEED) / _f(0.12), _f(1))
            brushing[k] = max(brushing[k], paths.worst[k] * too_fast)
    for k in range(COUNT):
        out[_PERSONAL_SPACE, k] = paths.total[k] / _f(len(spans))


@finite_kernel
def _describe_side(out: np.ndarray, state: RobotState, goal: GoalState, scene: Scene, paths: Paths, last: int) -> None:
    """How far each manoeuvre is set to pass somebody oncoming on the wrong side, by the step `last` at the latest."""
    keep, left_x, left_y = _f(state.manner.keep), _f(-goal.ahead_y), _f(goal.ahead_x)
    for slot in range(scene.tracks if keep else 0):
        xs, ys = scene.track_x[slot], scene.track_y[slot]
        ahead = along(goal, xs[0] - state.x, ys[0] - state.y)[0]
        onward, across = along(goal, float(xs[4] - xs[0]), float(ys[4] - ys[0]))  # in a second
        if ahead < 0 or -onward < max(_ONCOMING, 1.2 * abs(across)):
            continue
        until = ahead / (0.7 * state.limits.max_speed - onward)
        step, weight = min(int(until / SAMPLE_PERIOD) + 1, last), _f(clamp(_MEETING_WITHIN - until, 0.0, 1.0))
        for k in range(COUNT):
            left = (xs[step] - paths.x[step, k]) * left_x + (ys[step] - paths.y[step, k]) * left_y
            near = min(max(_f(2) * (_f(_MEETING_ASIDE) - abs(left)), _f(0)), _f(1))
            out[k] = max(out[k], weight * near * min(max(_f(0.6) - _f(0.7) * keep * left, _f(0)), _f(1)))


@finite_kernel
def _describe_cutting(out: np.ndarray, scene: Scene, paths: Paths) -> None:
    for pair in range(scene.pairs):
        x1, y1, x2, y2 = scene.pair[pair]
        for step in range(2, FUTURE_STEPS + 1, 2):
            for k in range(COUNT):
                distance = distance_to_segment(float(paths.x[step, k]), float(paths.y[step, k]), x1, y1, x2, y2)
                out[k] = max(out[k], 1 - (distance + paths.over[step, k]) / _PARTY_SPACE)


@finite_kernel
def describe_manners(
    out: np.ndarray, state: RobotState, goal: GoalState, scene: Scene, paths: Paths, spans: np.ndarray
) -> None:
    """Fill the first HELD_MANNERS or DETOUR_MANNERS rows, which are zero, for the last `len(spans)` steps."""
    _describe_nearness(out, state, scene, paths, spans)
    _describe_side(out[SIDE], state, goal, scene, paths, 6 if len(spans) == FUTURE_STEPS else FUTURE_STEPS)
    _describe_cutting(out[_CUTTING_THROUGH], scene, paths)


@finite_kernel
def describe_poise(out: np.ndarray, state: RobotState, paths: Paths) -> None:
    """Two rows: how far each manoeuvre turns the robot in a second, and how much faster than passing it is then."""
    cos, sin = _f(math.cos(state.yaw)), _f(math.sin(state.yaw))
    for k in range(COUNT):
        out[0, k] = np.sqrt((paths.heading_cos[4, k] - cos) ** 2 + (paths.heading_sin[4, k] - sin) ** 2)
        out[1, k] = haste(paths, 3, k, PASSING_SPEED)
