"""Evidence of motion that shadows cannot fake: a return where a sweep saw free space, or the reverse."""

import math
from typing import Annotated

import numpy as np

from crowdnav_occ.geometry import clamp, length, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.sensing.outline import Outline
from crowdnav_occ.perception.sensing.sweep import MAX_BEAMS, Sweep, beam_towards, clear_range
from crowdnav_occ.perception.tracking.segments import LEG_WIDTH, Segment
from crowdnav_occ.records import Record, unsigned_range

# What a view says of a place. BLANK: its beams had no reading. FREE: some had no return, as dark cloth may give none.
# PASSED, which is free too: all of them came back from behind it.
HIDDEN, OCCUPIED, BLANK, FREE, PASSED = range(5)
_KEPT = 6
_KEEP_PERIOD = 0.24  # s between kept views
_COMPARED = (0, 2, 5)  # counting back from the newest
_POINTING_ERROR = 0.008  # rad
_ODOMETRY_ERROR, _MOST_POSE_ERROR = 0.04, 0.12  # as a share of the motion, and m


class View(Record):
    """As much of a sweep as `look_at` needs."""

    stamp: float
    x: float
    y: float
    heading_cos: float
    heading_sin: float
    origin_x: float
    origin_y: float
    angle_min: float
    angle_step: float
    range_max: float
    count: int
    ranges: Annotated[np.ndarray, "f4", MAX_BEAMS]


class LidarHistory(Record):
    """What one lidar has seen in the last second and a half. Each proves free space only from its own origin."""

    stamp: float  # of its latest reading
    kept: int  # views written to the ring so far
    views: Annotated[np.ndarray, View, _KEPT]


@kernel
def copy_view(sweep: Sweep, view: View) -> None:
    view.stamp, view.x, view.y = sweep.stamp - sweep.age, sweep.x, sweep.y
    view.origin_x, view.origin_y, view.range_max = sweep.origin_x, sweep.origin_y, sweep.range_max
    view.angle_min, view.angle_step, view.count = sweep.angle_min, sweep.angle_step, sweep.count
    view.heading_cos, view.heading_sin = math.cos(sweep.yaw), math.sin(sweep.yaw)
    for beam in range(sweep.count):
        view.ranges[beam] = sweep.ranges[beam]


@kernel
def past_view(history: LidarHistory, back: int) -> View:
    """The view so many before the newest, or else the oldest."""
    return history.views[max(history.kept - 1 - back, 0) % _KEPT]


@kernel
def remember(history: LidarHistory, sweep: Sweep) -> None:
    history.stamp = sweep.stamp - sweep.age
    if history.kept == 0 or history.stamp - history.views[(history.kept - 1) % _KEPT].stamp >= _KEEP_PERIOD:
        copy_view(sweep, history.views[history.kept % _KEPT])
        history.kept += 1


@kernel
def look_at(view: View, x: float, y: float, reach: float, depth: float) -> int:
    """What a view says of a place in the odometry frame, `reach` to either side of it and `depth` along the beam."""
    x, y = rotate(x - view.x, y - view.y, view.heading_cos, -view.heading_sin)
    middle = beam_towards(view, x, y)  # type: ignore[arg-type]
    distance = length(x - view.origin_x, y - view.origin_y)
    if middle < 0 or distance > view.range_max:
        return HIDDEN
    side = int(clamp((reach / (distance + 1e-3) + _POINTING_ERROR) / view.angle_step + 0.7, 1.0, 40.0))
    hidden, clear, passed = False, 0, True
    for beam in unsigned_range(middle - side, min(middle + side + 1, view.count)):
        beyond = view.ranges[beam] - distance
        if abs(beyond) <= depth:
            return OCCUPIED
        hidden |= beyond < 0
        clear += beyond > 0
        passed &= beyond < np.inf
    if hidden:
        return HIDDEN
    free = clear > side and clear_range(view, middle) > distance + depth  # type: ignore[arg-type]
    return FREE + passed if free else BLANK


@kernel
def same_surface(outline: Outline) -> float:
    """How far apart along a beam two returns from one still surface may be, m."""
    return 0.06 + 2 * outline.noise


@kernel
def compare_with_past(outline: Outline, segments: np.ndarray, count: int, now: View, history: LidarHistory) -> None:
    """Fill in the segments' `appeared`, `passed`, `stayed` and `blank`."""
    for index in range(count):
        segments[index].appeared = segments[index].passed = segments[index].stayed = segments[index].blank = 0.0
    if history.kept == 0:
        return
    for back in _COMPARED:
        view = past_view(history, back)
        moved = length(now.x - view.x, now.y - view.y)
        turned = length(now.heading_cos - view.heading_cos, now.heading_sin - view.heading_sin)
        for index in range(count):
            segment: Segment = segments[index]
            error = min(_ODOMETRY_ERROR * (moved + turned * segment.distance), _MOST_POSE_ERROR)
            samples = 1 if segment.width <= LEG_WIDTH else 2
            share = 1 / (samples * len(_COMPARED))
            for sample in range(samples):
                point = segment.first + ((segment.last - segment.first + 1) * (2 * sample + 1) >> samples)
                x, y = outline.lidar_x + outline.x[point], outline.lidar_y + outline.y[point]
                seen = look_at(view, x, y, 0.03 + error, same_surface(outline) + error / 2)
                segment.appeared += share * (seen >= FREE)
                segment.passed += share * (seen == PASSED)
                segment.stayed += share * (seen == OCCUPIED)
                segment.blank += share * (seen == BLANK)
