"""The local map's occupied layer: points of the surfaces that were hit, kept until they are seen through.

Points are exact where a grid would round them, which a robot needs in a door that only just fits it.
"""

import math
from enum import IntEnum
from typing import Annotated

import numpy as np

from crowdnav_occ.footprint import Footprint, gap_to_footprint
from crowdnav_occ.geometry import length, rotate
from crowdnav_occ.jit import inline_kernel, kernel
from crowdnav_occ.perception.mapping.beams import FENCE, HAS_WALKED, LONE, MOVING, STANDING, UNSETTLED, Beams
from crowdnav_occ.perception.sensing.sweep import Sweep, beam_towards, hit_point
from crowdnav_occ.records import Record, dtype_of

MAX_OBSTACLES = 10_000
FORGET_BEYOND = 60.0  # m
NOTICE_WITHIN = 8.0
PERSON_PADDING = 0.15  # m from the legs of somebody who stands to the edge of their body
_SPACING, _FINE_WITHIN = 0.08, 1.6  # m between points; half that within the second, and a quarter at an edge there
_REFRESH_WITHIN = 2.5  # m; this near, beams are dense enough to replace what was there, so drift does not pile up
_SAME_PLACE = 0.06  # m of range
_SAME_HEIGHT = 0.1
_SLACK = 0.15  # m of disagreement between a point and a return that is still the same surface
# Three beams face a surface if their ranges spread by less than noise does, or than a slope of some 70 degrees would.
_NOISE_SPREAD, _SLOPE_SPREAD = 0.1, 6.0  # m, and gaps between beams
_BEYOND = 0.4  # m behind a point, past which a surface is another thing
_SMOOTHING = 0.3  # share of the way to a new hit that a point moves, which averages out range noise
# A thin thing can slip between the beams, so each further hit lets a nearby point outlast some that see through it.
_GRACE_A_HIT, _MOST_GRACE = 0.33, 1.5  # s
_DOUBT, _STANDING_DOUBT = 0.45, 1.0  # s of further hits that show a point to be more than a glimpse of somebody
_BYSTANDER = 0.95  # m from a mover within which a return may be of a swinging leg
_APPROACH_SPEED, _LEAST_FRINGE = 2.0, 0.15  # m/s and m: how far somebody gets into the least range between two scans
_WIDEST_SHADE = math.radians(40)  # to either side
_HALF = int(NOTICE_WITHIN / _SPACING) + 2


class Obstacle(Record):
    x: float  # in the odometry frame
    y: float
    level: Annotated[float, "f4"]  # the height at which it was hit
    grace: Annotated[float, "f4"]
    doubt: Annotated[float, "f4"]
    label: Annotated[int, "u1"]  # as a beam's
    unwatched: bool  # no lidar can see its place now, even with nothing in between
    edge: bool  # it was last hit at one
    stale: bool  # the route is to go and look whether it is still there


class Lattice(Record):
    """Scratch space that keeps one point to a cell. Its cells are fixed in the world, so points do not thin out."""

    x: float  # the base in the lattice's frame, less whole cells
    y: float
    cos: float
    sin: float
    mark: Annotated[int, "u1"]  # of the cells taken this time, which saves clearing them each time
    taken: Annotated[np.ndarray, "u1", 3, 2 * _HALF, 2 * _HALF]  # from coarse to fine


OBSTACLE, LATTICE = dtype_of(Obstacle), dtype_of(Lattice)


class _Look(IntEnum):
    BLIND = 0
    TOO_NEAR = 1
    HIDDEN = 2
    HIT = 3
    GRAZED = 4  # hit, but at an edge, where the return may lie behind it
    REPLACED = 5  # a fresher return stands for it
    SEEN_THROUGH = 6


@inline_kernel
def padding_of(obstacle: Obstacle, squeezing: bool) -> float:
    """A robot that is `squeezing` gives a body's room only to somebody who was seen walking."""
    return PERSON_PADDING if obstacle.label & (HAS_WALKED if squeezing else STANDING) else 0.0


@inline_kernel
def is_settled(obstacle: Obstacle) -> bool:
    """It is no dust, no mover, and more than a glimpse of a track."""
    return not obstacle.label & (LONE | MOVING) and not (obstacle.label & (UNSETTLED | STANDING) and obstacle.doubt > 0)


@kernel
def place_lattice(lattice: Lattice, x: float, y: float, cos: float, sin: float) -> None:
    lattice.x, lattice.y, lattice.cos, lattice.sin = (x + 0.013) % _SPACING, (y + 0.013) % _SPACING, cos, sin
    lattice.mark = lattice.mark % 255 + 1
    if lattice.mark == 1:
        lattice.taken[:] = 0


@inline_kernel
def _claim(lattice: Lattice, x: float, y: float, edge: bool) -> bool:
    """Take the cell under a nearby point of the base frame; false when another point has it."""
    level = (2 if edge else 1) if x * x + y * y < _FINE_WITHIN**2 else 0
    scale, (dx, dy) = (1 << level) / _SPACING, rotate(x, y, lattice.cos, lattice.sin)
    row, column = int((lattice.x + dx) * scale + _HALF), int((lattice.y + dy) * scale + _HALF)
    free = lattice.taken[level, row, column] != lattice.mark
    lattice.taken[level, row, column] = lattice.mark
    return free


@inline_kernel
def _passes_at_its_height(sweep: Sweep, beam: int, distance: float, level: float) -> bool:
    ray = sweep.height + sweep.slope[beam] * distance
    if sweep.layered:
        return max(ray + 0.03, sweep.min_height - 0.03) < level
    return abs(ray - level) < _SAME_HEIGHT


@inline_kernel
def _faces_a_surface(sweep: Sweep, beams: Beams, beam: int) -> bool:
    """Otherwise its return stands for no other point: the tip of a wall that is seen edge-on lies between two beams,
    and what they hit is behind it."""
    before, own, after = beams.clear[max(beam - 1, 0)], beams.clear[beam], beams.clear[min(beam + 1, sweep.count - 1)]
    spread = max(before, own, after) - min(before, own, after)
    return 0 < beam < sweep.count - 1 and spread < max(_NOISE_SPREAD, _SLOPE_SPREAD * own * sweep.angle_step)


@inline_kernel
def _look(sweep: Sweep, beams: Beams, obstacle: Obstacle, x: float, y: float, fringe: float) -> tuple[int, int]:
    """What a sweep says of a point, which lies at (x, y) in the base frame, and by which beam."""
    beam, distance = beam_towards(sweep, x, y), length(x - sweep.origin_x, y - sweep.origin_y)
    if beam < 0:
        return _Look.BLIND.value, beam
    before, after = max(beam - 1, 0), min(beam + 1, sweep.count - 1)
    facing = _faces_a_surface(sweep, beams, beam)
    for near in (beam, before, after):
        if abs(sweep.ranges[near] - distance) < _SAME_PLACE and not (beams.label[near] | obstacle.label) & MOVING:
            return _Look.HIT.value if facing else _Look.GRAZED.value, near
    if sweep.layered:
        dark = math.isnan(sweep.ranges[beam])
    else:
        dark = not (sweep.ranges[beam] < np.inf or (sweep.ranges[before] < np.inf and sweep.ranges[after] < np.inf))
    if dark and distance < sweep.range_min + (fringe if obstacle.label & (MOVING | STANDING) else _SAME_PLACE):
        return _Look.TOO_NEAR.value, beam
    clear = beams.clear[beam]
    if (clear < distance and not sweep.ranges[beam] < np.inf) or not _passes_at_its_height(
        sweep, beam, distance, obstacle.level
    ):
        return _Look.BLIND.value, beam
    nearest = min(beams.clear[before], clear, beams.clear[after])
    if nearest > distance + (_BEYOND if facing and not obstacle.edge else _SLACK):
        return _Look.SEEN_THROUGH.value, beam
    if facing and not obstacle.edge and clear > distance + (-_SLACK if distance < _REFRESH_WITHIN else _SLACK):
        return _Look.REPLACED.value, beam
    return _Look.HIDDEN.value, beam


@kernel
def _is_beside_a_mover(movers: np.ndarray, x: float, y: float) -> bool:
    for index in range(len(movers)):
        if (movers[index, 0] - x) ** 2 + (movers[index, 1] - y) ** 2 < _BYSTANDER**2:
            return True
    return False


@kernel
def _at_the_body(sweep: Sweep, footprint: Footprint, x: float, y: float) -> tuple[float, float]:
    """Somebody who walked into the least range may stand anywhere in it, so they are put right beside the robot."""
    distance = length(x - sweep.origin_x, y - sweep.origin_y)
    for _ in range(3):
        step = min(max(gap_to_footprint(footprint, x, y) - 0.05, 0.0) / distance, 0.5)
        x, y, distance = x - step * (x - sweep.origin_x), y - step * (y - sweep.origin_y), distance * (1 - step)
    return x, y


@kernel
def shade_dark_beams(obstacles: np.ndarray, sweep: Sweep, beams: Beams) -> None:
    """A beam that ends on something inside the least range has no return, and proves nothing."""
    cos, sin = math.cos(sweep.yaw), math.sin(sweep.yaw)
    for index in range(len(obstacles)):
        x, y = rotate(obstacles[index].x - sweep.x, obstacles[index].y - sweep.y, cos, -sin)
        distance = length(x - sweep.origin_x, y - sweep.origin_y)
        if distance < sweep.range_min + _SAME_PLACE and not obstacles[index].label & (LONE | FENCE):
            middle = beam_towards(sweep, x, y)
            # How wide the thing is, and how near its other side comes, only the dark wedge itself can tell.
            for side in (-1, 1):
                for offset in range(int(_WIDEST_SHADE / sweep.angle_step) if middle >= 0 else 0):
                    beam = (middle + side * offset) % sweep.count
                    if sweep.ranges[beam] < np.inf:
                        break
                    beams.clear[beam] = 0


@kernel
def revise_obstacles(
    obstacles: np.ndarray,
    sweeps: np.ndarray,
    beams: np.ndarray,
    footprint: Footprint,
    lattice: Lattice,
    movers: np.ndarray,
    dt: float,
) -> int:
    """Confirm what the sweeps hit again, and drop what they see through. Returns how many remain, at the front."""
    base = sweeps[0]
    cos, sin, fringe = math.cos(base.yaw), math.sin(base.yaw), max(_APPROACH_SPEED * dt, _LEAST_FRINGE)
    horizon, count = _horizon(obstacles, base), 0
    for index in range(len(obstacles)):
        obstacle = obstacles[index]
        x, y = rotate(obstacle.x - base.x, obstacle.y - base.y, cos, -sin)
        distance = length(x, y)
        kept = distance < horizon
        if distance < NOTICE_WITHIN and not obstacle.label & FENCE:
            hit = replaced = through = watched = lost = False
            for lidar in range(len(sweeps)):
                sweep = sweeps[lidar]
                if sweep.count == 0 or hit:
                    continue
                look, beam = _look(sweep, beams[lidar], obstacle, x, y, fringe)
                watched |= look != _Look.BLIND and look != _Look.TOO_NEAR
                replaced |= look == _Look.REPLACED and not sweep.repeated
                through |= look == _Look.SEEN_THROUGH and not sweep.repeated
                if look == _Look.HIT or look == _Look.GRAZED:
                    hit, obstacle.edge = True, look == _Look.GRAZED
                    if not sweep.repeated:
                        x, y = _confirm(obstacle, sweep, beams[lidar], beam, x, y)
                        obstacle.doubt -= 0.0 if obstacle.doubt <= 0 or _is_beside_a_mover(movers, x, y) else dt
                elif look == _Look.TOO_NEAR and obstacle.label & (MOVING | STANDING) and not watched:
                    (x, y), lost = _at_the_body(sweep, footprint, x, y), True
            if lost:
                obstacle.label, obstacle.grace, obstacle.doubt = 0, 0.0, 0.0
            # A glimpse from afar that is not borne out may have been of a walker, and must not close a way for good.
            obstacle.stale |= not hit and obstacle.doubt > 0.99 * _DOUBT and distance > _REFRESH_WITHIN
            if not hit and (through or obstacle.label & LONE):
                obstacle.grace -= dt
                kept = obstacle.grace > 0 and (distance < _REFRESH_WITHIN or obstacle.label & LONE != 0)
            kept = kept and (hit or not replaced) and not obstacle.label & MOVING
            if kept and not obstacle.label & LONE and length(x, y) < NOTICE_WITHIN:
                kept = _claim(lattice, x, y, obstacle.edge) or not watched
            dx, dy = rotate(x, y, cos, sin)
            obstacle.x, obstacle.y, obstacle.unwatched = base.x + dx, base.y + dy, not watched
        if kept:
            obstacles[count] = obstacle
            count += 1
    return count


@kernel
def _horizon(obstacles: np.ndarray, base: Sweep) -> float:
    """When the map fills up, the farthest points make room."""
    if len(obstacles) < 0.8 * MAX_OBSTACLES:
        return FORGET_BEYOND
    farthest = 0.0
    for index in range(len(obstacles)):
        farthest = max(farthest, length(obstacles[index].x - base.x, obstacles[index].y - base.y))
    return max(0.9 * farthest, _REFRESH_WITHIN)


@inline_kernel
def _confirm(obstacle: Obstacle, sweep: Sweep, beams: Beams, beam: int, x: float, y: float) -> tuple[float, float]:
    beams.label[beam] &= ~LONE  # hit twice
    obstacle.label, obstacle.stale = beams.label[beam], False
    obstacle.grace = 0.0 if obstacle.label else min(obstacle.grace + _GRACE_A_HIT, _MOST_GRACE)
    (hit_x, hit_y), share = hit_point(sweep, beam), 0.0 if obstacle.edge else _SMOOTHING
    return x + share * (hit_x - x), y + share * (hit_y - y)


@kernel
def add_returns(
    obstacles: np.ndarray,
    count: int,
    sweep: Sweep,
    beams: Beams,
    footprint: Footprint,
    lattice: Lattice,
    movers: np.ndarray,
    dt: float,
) -> int:
    """Append a sweep's returns to the first `count` obstacles. A mover's are needed only beside the least range."""
    cos, sin = math.cos(sweep.yaw), math.sin(sweep.yaw)
    fringe = sweep.range_min + max(_APPROACH_SPEED * dt, _LEAST_FRINGE)
    for beam in range(sweep.count):
        distance, label = sweep.ranges[beam], beams.label[beam]
        if not distance < (fringe if label & MOVING else np.inf) or count == len(obstacles):
            continue
        x, y = hit_point(sweep, beam)
        if label & MOVING:
            blind_x = sweep.origin_x + sweep.range_min * sweep.cos[beam]
            if gap_to_footprint(footprint, blind_x, sweep.origin_y + sweep.range_min * sweep.sin[beam]) <= 0:
                continue
        edge = not _faces_a_surface(sweep, beams, beam)
        if length(x, y) < NOTICE_WITHIN and (label & (LONE | MOVING) or _claim(lattice, x, y, edge)):
            obstacle, suspect = obstacles[count], label != 0 or _is_beside_a_mover(movers, x, y)
            obstacle.label, obstacle.level, obstacle.unwatched, obstacle.stale = label, sweep.level[beam], False, False
            obstacle.edge, obstacle.grace = edge, _GRACE_A_HIT if label & LONE else 0.0  # time for a second hit
            doubted = suspect or distance > _REFRESH_WITHIN
            obstacle.doubt = _STANDING_DOUBT if label & STANDING else _DOUBT if doubted else 0.0
            dx, dy = rotate(x, y, cos, sin)
            obstacle.x, obstacle.y = sweep.x + dx, sweep.y + dy
            count += 1
    return count


@kernel
def set_fences(obstacles: np.ndarray, count: int, fences: np.ndarray, x: float, y: float, reach: float) -> int:
    """Replace the fence points within `reach` of (x, y) by those of the (n, 2) `fences`. Returns the new count."""
    kept = 0
    for index in range(count):
        obstacle = obstacles[index]
        if not (obstacle.label & FENCE and length(obstacle.x - x, obstacle.y - y) < reach):
            obstacles[kept] = obstacle
            kept += 1
    for index in range(len(fences)):
        if kept < len(obstacles) and length(fences[index, 0] - x, fences[index, 1] - y) < min(reach, NOTICE_WITHIN):
            obstacle = obstacles[kept]
            obstacle.x, obstacle.y, obstacle.label, obstacle.doubt = fences[index, 0], fences[index, 1], FENCE, 0.0
            obstacle.unwatched, obstacle.stale = True, False
            kept += 1
    return kept
