"""The sweep: one lidar reading, levelled and turned to the base's axes. Every later stage reads only this.

Stages take a flat array of `SWEEP` records: the first robot's lidars, then the next robot's, equally many for each.
There are hundreds of robots in training, and one on a robot.
"""

import math
from typing import Annotated

import numpy as np

from crowdnav_occ.geometry import bearing, length, rotate
from crowdnav_occ.jit import inline_kernel, kernel
from crowdnav_occ.records import Record, dtype_of

MAX_BEAMS = 1200  # denser readings are pooled down to this
AT_RANGE_MAX = 0.9999  # of the range limit, from which a reading is a driver's code for no return
UPPER_LAYER = 1.15, 1.8  # m over the floor: above chairs and desks, where a cloud shows people's chests and heads
TALLEST = 2.5  # m; the top of whatever is not known to end lower
_SEAM = math.radians(4)  # that a spinning lidar may leave between its last beam and its first


class Sweep(Record):
    """A robot's sweeps share one stamp and one base frame: an older reading is carried into the newest one's."""

    stamp: float
    x: float  # x, y, yaw: the base in the odometry frame
    y: float
    yaw: float
    origin_x: float  # where the lidar was, in the base frame
    origin_y: float
    angle_min: float  # of beam 0, from the base's x axis
    angle_step: float  # positive; count * angle_step is at most a full turn
    range_min: float  # nearer than this it is blind
    range_max: float
    count: int  # 0 where the robot has no such lidar, or it has fallen silent
    age: float  # s from the reading to `stamp`
    repeated: bool  # an earlier step has had this reading
    layered: bool  # it was a 3D cloud, so each beam stands for a fan of rays
    upper: bool  # it holds only a cloud's upper layer, as the tracker makes for itself
    height: float  # of the lidar over the floor
    min_height: float  # of a cloud's obstacles; anything lower was taken for the floor
    name: Annotated[bytes, "S64"]  # of the lidar, which stays when it falls silent
    ranges: Annotated[np.ndarray, "f4", MAX_BEAMS]  # horizontal, from the origin; inf: no return; NaN: nothing known
    cos: Annotated[np.ndarray, "f4", MAX_BEAMS]  # each beam's direction in the base frame
    sin: Annotated[np.ndarray, "f4", MAX_BEAMS]
    top: Annotated[np.ndarray, "f4", MAX_BEAMS]  # height over the floor of the highest point of what a beam hit
    level: Annotated[np.ndarray, "f4", MAX_BEAMS]  # the same of its nearest face, within the height band
    upper_top: Annotated[np.ndarray, "f4", MAX_BEAMS]  # `top` of a cloud's nearest thing at chest height; 0 for none
    upper_behind: Annotated[np.ndarray, "f4", MAX_BEAMS]  # how far that lies beyond `ranges`
    slope: Annotated[np.ndarray, "f4", MAX_BEAMS]  # of a beam's lowest ray; negative downwards
    untested: Annotated[np.ndarray, "u1", MAX_BEAMS]  # it has never returned anything, so it may be masked or covered


SWEEP = dtype_of(Sweep)


@kernel
def aim_beams(sweep: Sweep, angle_min: float, angle_step: float, count: int) -> None:
    """Set the layout of the beams."""
    if (sweep.angle_min, sweep.angle_step, sweep.count) == (angle_min, angle_step, count):
        return
    sweep.angle_min, sweep.angle_step, sweep.count = angle_min, angle_step, count
    for beam in range(count):
        sweep.cos[beam] = math.cos(angle_min + beam * angle_step)
        sweep.sin[beam] = math.sin(angle_min + beam * angle_step)


@kernel
def copy_beam(source: Sweep, beam: int, sweep: Sweep, target: int) -> None:
    sweep.ranges[target], sweep.untested[target] = source.ranges[beam], source.untested[beam]
    sweep.top[target], sweep.level[target] = source.top[beam], source.level[beam]
    sweep.upper_top[target], sweep.upper_behind[target] = source.upper_top[beam], source.upper_behind[beam]
    sweep.slope[target] = source.slope[beam]


@kernel
def sees_all_round(sweep: Sweep) -> bool:
    return sweep.count * sweep.angle_step >= math.tau - max(_SEAM, 1.5 * sweep.angle_step)


@kernel
def hit_point(sweep: Sweep, beam: int) -> tuple[float, float]:
    """Where a beam with a finite range ended, in the base frame."""
    distance = sweep.ranges[beam]
    return sweep.origin_x + distance * sweep.cos[beam], sweep.origin_y + distance * sweep.sin[beam]


@kernel
def to_base(sweep: Sweep, x: float, y: float) -> tuple[float, float]:
    """A point of the odometry frame in the base frame."""
    return rotate(x - sweep.x, y - sweep.y, math.cos(sweep.yaw), -math.sin(sweep.yaw))


@kernel
def to_odometry(sweep: Sweep, x: float, y: float) -> tuple[float, float]:
    x, y = rotate(x, y, math.cos(sweep.yaw), math.sin(sweep.yaw))
    return sweep.x + x, sweep.y + y


@kernel
def beam_towards(sweep: Sweep, x: float, y: float) -> int:
    """The beam nearest to the direction of a point in the base frame; -1 outside the field of view."""
    turn = bearing(x - sweep.origin_x, y - sweep.origin_y) - sweep.angle_min + sweep.angle_step / 2
    beam = int((turn - math.tau * math.floor(turn / math.tau)) / sweep.angle_step)
    if beam < sweep.count:
        return beam
    return 0 if sees_all_round(sweep) else -1


@inline_kernel
def _proven_free(before: np.float32, here: np.float32, after: np.float32, range_max: np.float32) -> np.float32:
    """One beam without a return may be a lost one, so its neighbours decide."""
    nothing, endless = np.float32(0), np.float32(np.inf)
    beside = (before if before < after else after) if (before > 0) & (after > 0) else nothing
    beside = range_max if (before == endless) | (after == endless) else beside
    return beside if here == endless else here if here > 0 else nothing


@kernel
def clear_range(sweep: Sweep, beam: int) -> float:
    """How far a beam proves space free."""
    before = sweep.ranges[beam - 1 if beam > 0 else sweep.count - 1]
    after = sweep.ranges[beam + 1 if beam + 1 < sweep.count else 0]
    return np.float64(_proven_free(before, sweep.ranges[beam], after, np.float32(sweep.range_max)))


@kernel
def clear_ranges(sweep: Sweep, out: np.ndarray) -> None:
    """`clear_range` of every beam."""
    ranges, range_max = sweep.ranges, np.float32(sweep.range_max)
    for beam in range(sweep.count - 2):
        out[beam + 1] = _proven_free(ranges[beam], ranges[beam + 1], ranges[beam + 2], range_max)
    for beam in (0, max(sweep.count - 1, 0)):
        out[beam] = clear_range(sweep, beam)


@kernel
def free_beyond(sweep: Sweep, x: float, y: float) -> float:
    """How far the lidar sees past a point in the base frame; negative when the point is hidden or out of view."""
    beam = beam_towards(sweep, x, y)
    return (clear_range(sweep, beam) if beam >= 0 else 0.0) - length(x - sweep.origin_x, y - sweep.origin_y)
