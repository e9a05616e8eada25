"""The outline: a sweep's returns as points in order of bearing, with breaks where one object ends."""

import math
from typing import Annotated, Any

import numpy as np

from crowdnav_occ.geometry import clamp, rotate
from crowdnav_occ.jit import finite_kernel, kernel
from crowdnav_occ.perception.sensing.sweep import MAX_BEAMS, Sweep, sees_all_round
from crowdnav_occ.records import Record, dtype_of, unsigned_range


class Outline(Record):
    count: int
    lidar_x: float  # in the odometry frame
    lidar_y: float
    step: float  # rad between beams
    noise: float  # standard deviation of the ranges, estimated from this sweep
    beam: Annotated[np.ndarray, "i4", MAX_BEAMS]  # rises throughout: past the seam it exceeds the sweep's count
    range: Annotated[np.ndarray, "f4", MAX_BEAMS]
    x: Annotated[np.ndarray, "f4", MAX_BEAMS]  # from the lidar, along the odometry frame's axes
    y: Annotated[np.ndarray, "f4", MAX_BEAMS]
    ends: Annotated[np.ndarray, "u1", MAX_BEAMS]  # 0, or what parts this point from the next: JUMP or NOTCH


OUTLINE = dtype_of(Outline)

JUMP, NOTCH = 1, 2
_LOST_WIDTH = 0.05  # m of missing returns that do not part an object
_NOTCH_REACH = 0.09  # m to either side over which a notch is measured
_SEAM_JUMP = 0.5  # m in range; no one object is that deep
_EDGE = 0.25  # m; a larger third difference is an edge, not noise
_THIRD_DIFFERENCE = 3.4  # its mean size, in standard deviations of a range
_LEAST_NOISE, _MOST_NOISE = 0.008, 0.04  # m
_JUMP_DEPTH, _NOTCH_DEPTH = 0.04, 0.015  # m beyond what noise explains
_f: Any = np.float32  # keeps the loops over points eight wide
int64: Any = np.int64  # Numba compiles a kernel once more for each literal or narrow integer that it is called with


@kernel
def trace_outline(sweep: Sweep, outline: Outline) -> None:
    cos, sin = math.cos(sweep.yaw), math.sin(sweep.yaw)
    x, y = rotate(sweep.origin_x, sweep.origin_y, cos, sin)
    outline.lidar_x, outline.lidar_y, outline.step = sweep.x + x, sweep.y + y, sweep.angle_step
    start, count = _seam(sweep), 0
    for first, last, lap in ((start, sweep.count, 0), (0, start, sweep.count)):
        for beam in unsigned_range(first, last):
            distance, free = sweep.ranges[beam], np.uint64(count)  # written whether it is kept or not, to save a branch
            outline.beam[free], outline.range[free] = int64(beam) + lap, distance
            outline.x[free], outline.y[free] = sweep.cos[beam], sweep.sin[beam]
            count += (distance > 0) & (distance < np.inf)
    for point in range(count):
        x, y = rotate(outline.x[point], outline.y[point], _f(cos), _f(sin))
        outline.x[point], outline.y[point] = outline.range[point] * x, outline.range[point] * y
    outline.count = count
    outline.noise = _range_noise(outline)
    _mark_jumps(outline)
    first = int64(0)
    for point in range(count):
        if outline.ends[point]:
            _break_at_notches(outline, first, point)
            first = point + 1


@kernel
def _seam(sweep: Sweep) -> int:
    """The beam to start from, so that no object lies across the start of a full turn."""
    if not sees_all_round(sweep):
        return 0
    farthest = 0
    for beam in range(1, sweep.count):
        before, here = sweep.ranges[beam - 1], sweep.ranges[beam]
        if _SEAM_JUMP < abs(here - before) < np.inf or not (before < np.inf or here < np.inf):
            return beam
        if sweep.ranges[farthest] < here < np.inf:
            farthest = beam
    return farthest


@finite_kernel
def _range_noise(outline: Outline) -> float:
    """From third differences, which cancel the slope and curve of a surface; large ones are edges."""
    total, samples = _f(0.15), _f(3)  # a guess, which decides only where there are few points
    r = outline.range
    for k in range(outline.count - 3):
        third = abs(r[k + 3] - r[k] + _f(3) * (r[k + 1] - r[k + 2]))
        total += third if third < _f(_EDGE) else _f(0)
        samples += _f(third < _f(_EDGE))
    return clamp(total / samples / _THIRD_DIFFERENCE, _LEAST_NOISE, _MOST_NOISE)


@finite_kernel
def _mark_jumps(outline: Outline) -> None:
    step, allowed = _f(outline.step), _f(_JUMP_DEPTH + 3 * outline.noise)
    for point in range(outline.count - 1):
        spacing = min(outline.range[point], outline.range[point + 1]) * step
        missing = _f(outline.beam[point + 1]) - _f(outline.beam[point]) - _f(1)
        lost = (missing > _f(1)) & (missing * spacing > _f(_LOST_WIDTH))
        # At the rim of a round body, range grows with the square root of the spacing.
        excess = max(abs(outline.range[point + 1] - outline.range[point]) - allowed, _f(0))
        outline.ends[point] = JUMP * (lost | (excess * excess > _f(0.5) * spacing))
    outline.ends[outline.count - 1] = JUMP


@finite_kernel
def _break_at_notches(outline: Outline, first: int, last: int) -> None:
    """Part bodies that touch or overlap: each is convex, so a point well behind its neighbours lies between two."""
    if last - first < 3:
        return
    r = outline.range
    reach = int(clamp(_NOTCH_REACH / (r[(first + last) // 2] * outline.step) + 0.5, 1.0, 12.0))
    least = _NOTCH_DEPTH + 3.5 * outline.noise
    deepest, notch = least, -1
    for point in range(first + 1, last + 1):
        side = min(reach, point - first, last - point)
        before, here, after = r[np.uint64(point - side)], r[np.uint64(point)], r[np.uint64(point + side)]
        if notch < 0 and (here - _f(least)) * (before + after) <= _f(2) * before * after:
            continue  # as nearly every point does, and without the division
        depth = here - 2 * before * after / (before + after)  # along a line, inverse range is linear
        if depth > deepest:
            deepest, notch = depth, point
        elif notch >= 0 and depth < least / 2:
            steeper_before = abs(r[notch] - r[notch - 1]) > abs(r[notch] - r[notch + 1])
            outline.ends[notch - 1 if steeper_before else notch] = NOTCH
            deepest, notch = least, -1
