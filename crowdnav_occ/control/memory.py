"""The static obstacles that the robot has seen, kept as points in the odometry frame."""

import math

import numpy as np

from crowdnav_occ.control.situation import STATIC
from crowdnav_occ.geometry import length, rotate
from crowdnav_occ.jit import Record, kernel
from crowdnav_occ.perception.sweep import beam_towards, clear_range, hit_point

MAX_POINTS = 6000
MEMORY = np.dtype([("count", "i8"), ("horizon", "f8"), ("x", "f8", MAX_POINTS), ("y", "f8", MAX_POINTS)])

FORGET_BEYOND = 25.0  # m
_SPACING = 0.08  # m between points
_NOTICE_WITHIN = 8.0  # m
_REFRESH_WITHIN = 2.5  # m; this near, beams are dense enough to replace what was there, so drift does not pile up
_SLACK = 0.15  # m of disagreement between a point and a return that is still the same surface
_EDGE = 0.4  # m between neighbouring beams' ranges
CELLS = 2 * int(_NOTICE_WITHIN / _SPACING) + 2


@kernel
def _claim(taken: np.ndarray, x: float, y: float) -> bool:
    """Take the cell under a nearby point; false when another point has it."""
    row, column = int(x / _SPACING + CELLS // 2), int(y / _SPACING + CELLS // 2)
    free = not taken[row, column]
    taken[row, column] = True
    return free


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
def remember(memory: Record, sweep: Record, hit: np.ndarray, taken: np.ndarray) -> None:
    """Drop what the sweep sees through and add its static returns. `taken` is (CELLS, CELLS) of scratch space."""
    cos, sin = math.cos(sweep.yaw), math.sin(sweep.yaw)
    taken[:] = False
    # When it fills up, the farthest points make room.
    memory.horizon = 0.9 * memory.horizon if memory.count > 0.85 * MAX_POINTS else FORGET_BEYOND
    count = 0
    for index in range(memory.count):
        x, y = rotate(memory.x[index] - sweep.x, memory.y[index] - sweep.y, cos, -sin)
        distance = length(x, y)
        if distance > memory.horizon:
            continue
        if distance > _NOTICE_WITHIN or (not is_outdated(sweep, x, y) and _claim(taken, x, y)):
            memory.x[count], memory.y[count] = memory.x[index], memory.y[index]
            count += 1
    for beam in range(sweep.count):
        if sweep.ranges[beam] < np.inf and hit[beam] == STATIC and count < MAX_POINTS:
            x, y = hit_point(sweep, beam)
            if length(x, y) < _NOTICE_WITHIN and _claim(taken, x, y):
                x, y = rotate(x, y, cos, sin)
                memory.x[count], memory.y[count] = sweep.x + x, sweep.y + y
                count += 1
    memory.count = count
