"""The static obstacles that the robot has seen, kept as points in the odometry frame."""

import math

import numpy as np

from crowdnav_occ.control.situation import STATIC
from crowdnav_occ.geometry import length, rotate
from crowdnav_occ.jit import Record, kernel
from crowdnav_occ.perception.sensing.sweep import beam_towards, clear_range, free_beyond, hit_point

MAX_POINTS = 6000
MEMORY = np.dtype(
    [
        ("count", "i8"),
        ("horizon", "f8"),
        ("x", "f8", MAX_POINTS),
        ("y", "f8", MAX_POINTS),
        ("grace", "u1", MAX_POINTS),
        ("doubt", "u1", MAX_POINTS),  # further hits that would show it to be more than a glimpse of somebody
    ],
    align=True,
)

FORGET_BEYOND = 25.0  # m
_SPACING = 0.08  # m between points
_NOTICE_WITHIN = 8.0  # m
_REFRESH_WITHIN = 2.5  # m; this near, beams are dense enough to replace what was there, so drift does not pile up
_SLACK = 0.15  # m of disagreement between a point and a return that is still the same surface
_EDGE = 0.4  # m between neighbouring beams' ranges
# A thin thing can slip between the beams, so a nearby point outlasts this many looks that see through it.
_GRACE = 6
_EXACT_WITHIN = 1.0  # m; this near, an edge is kept for as long although its cell is taken
_DOUBT = 2
_STIRRING = 0.1  # m in the next second
_BYSTANDER = 0.7  # m from a mover within which a point gets none, as it may be a swinging leg
CELLS = 2 * int(_NOTICE_WITHIN / _SPACING) + 2


@kernel
def _claim(taken: np.ndarray, x: float, y: float) -> bool:
    """Take the cell under a nearby point; false when another point has it."""
    row, column = int(x / _SPACING + CELLS // 2), int(y / _SPACING + CELLS // 2)
    free = not taken[row, column]
    taken[row, column] = True
    return free


@kernel
def recall(memory: Record, index: int, sweep: Record, cos: float, sin: float) -> tuple[float, float]:
    """A remembered point in the base frame; `cos` and `sin` are those of the sweep's yaw."""
    return rotate(memory.x[index] - sweep.x, memory.y[index] - sweep.y, cos, -sin)


@kernel
def is_outdated(sweep: Record, x: float, y: float) -> bool:
    """Whether the sweep sees through a remembered point, given in the base frame, or has a fresher one for it."""
    beam = beam_towards(sweep, x, y)
    if beam < 0:
        return False
    distance, clear = length(x - sweep.origin_x, y - sweep.origin_y), clear_range(sweep, beam)
    before, after = clear_range(sweep, max(beam - 1, 0)), clear_range(sweep, min(beam + 1, sweep.count - 1))
    nearest = min(before, clear, after)
    if max(before, clear, after) - nearest < _EDGE:
        return clear > distance + (-_SLACK if distance < _REFRESH_WITHIN else _SLACK)
    # The end of a wall that is seen edge-on lies between two beams, and what they hit is well behind it.
    return nearest > distance + _EDGE


@kernel
def _is_beside_a_mover(situation: Record, x: float, y: float) -> bool:
    for slot in range(situation.tracks):
        track_x, track_y = situation.track_x[slot], situation.track_y[slot]
        beside = length(track_x[0] - x, track_y[0] - y) < situation.track_radius[slot] + _BYSTANDER
        if beside and length(track_x[4] - track_x[0], track_y[4] - track_y[0]) > _STIRRING:
            return True
    return False


@kernel
def _is_hit_again(sweep: Record, situation: Record, x: float, y: float) -> bool:
    beam = beam_towards(sweep, x, y)
    if beam < 0 or situation.hit[beam] != STATIC:
        return False
    return abs(sweep.ranges[beam] - length(x - sweep.origin_x, y - sweep.origin_y)) < _SPACING


@kernel
def _is_close_edge(sweep: Record, beam: int) -> bool:
    beside = max(clear_range(sweep, max(beam - 1, 0)), clear_range(sweep, min(beam + 1, sweep.count - 1)))
    return sweep.ranges[beam] < min(_EXACT_WITHIN, beside - _EDGE)


@kernel
def remember(memory: Record, sweep: Record, situation: Record, taken: np.ndarray) -> None:
    """Drop what the sweep sees through and add its static returns. `taken` is (CELLS, CELLS) of scratch space."""
    cos, sin = math.cos(sweep.yaw), math.sin(sweep.yaw)
    taken[:] = False
    # When it fills up, the farthest points make room.
    memory.horizon = 0.9 * memory.horizon if memory.count > 0.85 * MAX_POINTS else FORGET_BEYOND
    count = 0
    for index in range(memory.count):
        x, y = recall(memory, index, sweep, cos, sin)
        distance = length(x, y)
        if distance > memory.horizon:
            continue
        grace, kept = int(memory.grace[index]), distance > _NOTICE_WITHIN or not is_outdated(sweep, x, y)
        if not kept and grace > 0 and distance < _REFRESH_WITHIN and free_beyond(sweep, x, y) > _EDGE:
            grace, kept = grace - 1, True
        if kept and distance < _NOTICE_WITHIN and not _claim(taken, x, y):
            grace, kept = grace - 1, grace > 0 and distance < _EXACT_WITHIN
        if kept:
            doubt = int(memory.doubt[index])
            if doubt > 0 and _is_hit_again(sweep, situation, x, y) and not _is_beside_a_mover(situation, x, y):
                doubt -= 1
            memory.x[count], memory.y[count] = memory.x[index], memory.y[index]
            memory.grace[count], memory.doubt[count] = grace, doubt
            count += 1
    for beam in range(sweep.count):
        if sweep.ranges[beam] < np.inf and situation.hit[beam] == STATIC and count < MAX_POINTS:
            x, y = hit_point(sweep, beam)
            if length(x, y) < _NOTICE_WITHIN and (_claim(taken, x, y) or _is_close_edge(sweep, beam)):
                suspect = _is_beside_a_mover(situation, x, y)
                memory.grace[count] = 0 if suspect else _GRACE
                # Nearby points are replaced on every look, so they could never be hit again.
                memory.doubt[count] = _DOUBT if suspect or sweep.ranges[beam] > _REFRESH_WITHIN else 0
                x, y = rotate(x, y, cos, sin)
                memory.x[count], memory.y[count] = sweep.x + x, sweep.y + y
                count += 1
    memory.count = count
