"""Evidence of motion that shadows cannot fake: a return where a sweep saw free space, or the reverse."""

import math

import numpy as np

from crowdnav_occ.geometry import clamp, length, rotate
from crowdnav_occ.jit import Record, kernel
from crowdnav_occ.perception.sensing.sweep import SWEEP, beam_towards, clear_range
from crowdnav_occ.perception.tracking.segments import LEG_WIDTH

KEPT_SWEEPS = 6
KEEP_PERIOD = 0.24  # s between them
_COMPARED = (0, 2, 5)  # counting back from the newest

# As much of a sweep as `look_at` needs.
VIEW = np.dtype(
    [
        *((name, SWEEP[name]) for name in ("stamp", "x", "y", "origin_x", "origin_y")),
        *((name, SWEEP[name]) for name in ("angle_min", "angle_step", "range_max", "count")),
        ("heading_cos", "f8"),
        ("heading_sin", "f8"),
        ("ranges", SWEEP["ranges"]),
    ],
    align=True,
)
HIDDEN, FREE, OCCUPIED, BLANK = range(4)


@kernel
def copy_view(sweep: Record, view: Record) -> None:
    view.stamp, view.x, view.y = sweep.stamp, sweep.x, sweep.y
    view.origin_x, view.origin_y, view.range_max = sweep.origin_x, sweep.origin_y, sweep.range_max
    view.angle_min, view.angle_step, view.count = sweep.angle_min, sweep.angle_step, sweep.count
    view.heading_cos, view.heading_sin = math.cos(sweep.yaw), math.sin(sweep.yaw)
    for beam in range(sweep.count):
        view.ranges[beam] = sweep.ranges[beam]


@kernel
def look_at(view: Record, x: float, y: float, reach: float, depth: float) -> int:
    """What a view says of a place in the odometry frame, `reach` to either side of it and `depth` along the beam."""
    x, y = rotate(x - view.x, y - view.y, view.heading_cos, -view.heading_sin)
    middle = beam_towards(view, x, y)
    distance = length(x - view.origin_x, y - view.origin_y)
    if middle < 0 or distance > view.range_max:
        return HIDDEN
    side = int(clamp((reach / (distance + 1e-3) + 0.008) / view.angle_step + 0.7, 1.0, 40.0))
    hidden, clear = False, 0
    for beam in range(max(middle - side, 0), min(middle + side + 1, view.count)):
        beyond = view.ranges[beam] - distance
        if abs(beyond) <= depth:
            return OCCUPIED
        hidden |= beyond < 0
        clear += beyond > 0
    if hidden:
        return HIDDEN
    return FREE if clear > side and clear_range(view, middle) > distance + depth else BLANK


@kernel
def pose_doubt(view: Record, now: Record, distance: float) -> float:
    """How far errors of pose and timing may have shifted a point at `distance` between two views, m."""
    turn = length(now.heading_cos - view.heading_cos, now.heading_sin - view.heading_sin)
    return min(0.04 * (length(now.x - view.x, now.y - view.y) + turn * distance), 0.12)


@kernel
def compare_with_past(outline: Record, piece: Record, now: Record, views: np.ndarray, kept: int) -> None:
    """Fill in a piece's `appeared`, `stayed` and `blank` from a ring of views to which `kept` have been written."""
    piece.appeared = piece.stayed = piece.blank = 0.0
    if kept == 0:
        return
    samples = 1 if piece.width <= LEG_WIDTH else 2
    share = 1 / (samples * len(_COMPARED))
    for sample in range(samples):
        point = piece.first + (piece.last - piece.first + 1) * (2 * sample + 1) // (2 * samples)
        x, y = outline.lidar_x + outline.x[point], outline.lidar_y + outline.y[point]
        for back in _COMPARED:
            view = views[max(kept - 1 - back, 0) % KEPT_SWEEPS]
            doubt = pose_doubt(view, now, piece.distance)
            seen = look_at(view, x, y, 0.03 + doubt, 0.06 + 2 * outline.noise + doubt / 2)
            piece.appeared += share * (seen == FREE)
            piece.stayed += share * (seen == OCCUPIED)
            piece.blank += share * (seen == BLANK)
