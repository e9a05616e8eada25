"""The outline: a sweep's returns as points in order of bearing, with breaks where one object ends."""

import math
from typing import Any

import numpy as np

from crowdnav_occ.geometry import clamp, rotate
from crowdnav_occ.jit import Record, finite_kernel, kernel
from crowdnav_occ.perception.sensing.sweep import MAX_BEAMS, sees_all_round
from crowdnav_occ.records import unsigned_range

OUTLINE = np.dtype(
    [
        ("count", "i8"),
        ("lidar_x", "f8"),  # in the odometry frame
        ("lidar_y", "f8"),
        ("step", "f8"),  # rad between beams
        ("noise", "f8"),  # standard deviation of the ranges, estimated from this sweep
        ("beam", "i4", MAX_BEAMS),  # rises throughout: past the seam of a full turn it exceeds the sweep's count
        ("range", "f4", MAX_BEAMS),
        ("x", "f4", MAX_BEAMS),  # from the lidar, along the odometry frame's axes
        ("y", "f4", MAX_BEAMS),
        ("ends", "u1", MAX_BEAMS),  # 0, or what parts this point from the next: JUMP or NOTCH
    ],
    align=True,
)

JUMP, NOTCH = 1, 2
_LOST_WIDTH = 0.05  # m of missing returns that do not part an object
_NOTCH_REACH = 0.09  # m to either side over which a notch is measured
_f: Any = np.float32  # keeps the loops over points eight wide


@kernel
def trace_outline(sweep: Record, outline: Record) -> None:
    cos, sin = math.cos(sweep.yaw), math.sin(sweep.yaw)
    x, y = rotate(sweep.origin_x, sweep.origin_y, cos, sin)
    outline.lidar_x, outline.lidar_y, outline.step = sweep.x + x, sweep.y + y, sweep.angle_step
    start, count = _seam(sweep), 0
    for first, last, lap in ((start, sweep.count, 0), (0, start, sweep.count)):
        for beam in unsigned_range(first, last):
            distance, free = sweep.ranges[beam], np.uint64(count)  # written whether it is kept or not, to save a branch
            outline.beam[free], outline.range[free] = np.int64(beam) + lap, distance
            outline.x[free], outline.y[free] = sweep.cos[beam], sweep.sin[beam]
            count += (distance > 0) & (distance < np.inf)
    for point in range(count):
        x, y = rotate(outline.x[point], outline.y[point], _f(cos), _f(sin))
        outline.x[point], outline.y[point] = outline.range[point] * x, outline.range[point] * y
    outline.count = count
    outline.noise = _range_noise(outline)
    _mark_jumps(outline)
    first = 0
    for point in range(count):
        if outline.ends[point]:
            _break_at_notches(outline, first, point)
            first = point + 1


@kernel
def _seam(sweep: Record) -> int:
    """The beam to start from, so that no object lies across the start of a full turn."""
    if not sees_all_round(sweep):
        return 0
    farthest = 0
    for beam in range(1, sweep.count):
        before, here = sweep.ranges[beam - 1], sweep.ranges[beam]
        if 0.5 < abs(here - before) < np.inf or not (before < np.inf or here < np.inf):
            return beam
        if sweep.ranges[farthest] < here < np.inf:
            farthest = beam
    return farthest


@finite_kernel
def _range_noise(outline: Record) -> float:
    """From third differences, which cancel the slope and curve of a surface; large ones are edges."""
    total, samples = _f(0.15), _f(3)
    r = outline.range
    for k in range(outline.count - 3):
        third = abs(r[k + 3] - r[k] + _f(3) * (r[k + 1] - r[k + 2]))
        total += third if third < _f(0.25) else _f(0)
        samples += _f(third < _f(0.25))
    return clamp(total / samples / 3.4, 0.008, 0.04)


@finite_kernel
def _mark_jumps(outline: Record) -> None:
    step, allowed = _f(outline.step), _f(0.04 + 3 * outline.noise)
    for point in range(outline.count - 1):
        spacing = min(outline.range[point], outline.range[point + 1]) * step
        missing = _f(outline.beam[point + 1]) - _f(outline.beam[point]) - _f(1)
        lost = (missing > _f(1)) & (missing * spacing > _f(_LOST_WIDTH))
        # At the rim of a round body, range grows with the square root of the spacing.
        excess = max(abs(outline.range[point + 1] - outline.range[point]) - allowed, _f(0))
        outline.ends[point] = JUMP * (lost | (excess * excess > _f(0.5) * spacing))
    outline.ends[outline.count - 1] = JUMP


@finite_kernel
def _break_at_notches(outline: Record, first: int, last: int) -> None:
    """Part bodies that touch or overlap: each is convex, so a point well behind its neighbours lies between two."""
    if last - first < 3:
        return
    r = outline.range
    reach = int(clamp(_NOTCH_REACH / (r[(first + last) // 2] * outline.step) + 0.5, 1.0, 12.0))
    least = 0.015 + 3.5 * outline.noise
    deepest, notch = least, -1
    for point in range(first + 1, last + 1):
        side = min(reach, point - first, last - point)
        before, after = r[point - side], r[point + side]
        depth = r[point] - 2 * before * after / (before + after)  # along a line, inverse range is linear
        if depth > deepest:
            deepest, notch = depth, point
        elif notch >= 0 and depth < least / 2:
            steeper_before = abs(r[notch] - r[notch - 1]) > abs(r[notch] - r[notch + 1])
            outline.ends[notch - 1 if steeper_before else notch] = NOTCH
            deepest, notch = least, -1
