"""A ray-cast planar lidar, with range noise, lost beams, mixed pixels, dust and clothes."""

import math

import numpy as np

from crowdnav_occ.geometry import bearing, distance_to_segment, length, rotate, wrap_angle
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.sensing.sweep import AT_RANGE_MAX, MAX_BEAMS, Sweep
from crowdnav_occ.records import unsigned_range
from crowdnav_occ.sim.chance import happens, uniform
from crowdnav_occ.sim.crowd import leg_offset
from crowdnav_occ.sim.state import Base, Episode, Pedestrian

# Drawing a number for each beam would cost more than casting it, so a scan reads a random stretch of a table.
_TABLE_SIZE = 1 << 15
NORMAL_TABLE = np.random.default_rng(0).standard_normal(_TABLE_SIZE + MAX_BEAMS).astype(np.float32)
_DUST_RANGE = 3.0  # m past the least range, within which dust is bright enough to give a return


@kernel
def beams_across(sweep: Sweep, start: float, width: float) -> tuple[tuple[int, int], tuple[int, int]]:
    """The beams within an arc, as two index ranges because the arc may pass beam 0."""
    turn = start - sweep.angle_min
    turn -= math.tau * math.floor(turn / math.tau)
    past = math.floor((turn + width - math.tau) / sweep.angle_step) + 2
    last = int((turn + width) / sweep.angle_step) + 2
    return (int(turn / sweep.angle_step), min(last, sweep.count)), (0, min(past, sweep.count))


@kernel
def _to_lidar(sweep: Sweep, base: Base, cos: float, sin: float, x: float, y: float) -> tuple[float, float]:
    x, y = rotate(x - base.x, y - base.y, cos, -sin)
    return x - sweep.origin_x, y - sweep.origin_y


@kernel
def _cast_disc(sweep: Sweep, x: float, y: float, radius: float) -> None:
    distance = length(x, y)
    if distance - radius > sweep.range_max or distance <= radius:
        return
    half = min(radius / math.sqrt(distance * distance - radius * radius), math.pi / 2)
    centre_x, centre_y, square = np.float32(x), np.float32(y), np.float32(radius * radius)
    for first, last in beams_across(sweep, bearing(x, y) - half, 2 * half):
        for beam in unsigned_range(first, last):
            along = sweep.cos[beam] * centre_x + sweep.sin[beam] * centre_y
            chord = square - (sweep.cos[beam] * centre_y - sweep.sin[beam] * centre_x) ** 2
            hit, known = along - np.sqrt(abs(chord)), sweep.ranges[beam]
            sweep.ranges[beam] = hit if (chord > 0) & (along > 0) & (hit < known) else known


@kernel
def _cast_wall(sweep: Sweep, x1: float, y1: float, x2: float, y2: float) -> None:
    if distance_to_segment(0.0, 0.0, x1, y1, x2, y2) > sweep.range_max:
        return
    area = x1 * y2 - y1 * x2
    if area < 0:
        x1, y1, x2, y2, area = x2, y2, x1, y1, -area
    start = bearing(x1, y1)
    for first, last in beams_across(sweep, start, abs(wrap_angle(bearing(x2, y2) - start))):
        for beam in unsigned_range(first, last):
            past_start = x1 * sweep.sin[beam] - y1 * sweep.cos[beam]
            before_end = y2 * sweep.cos[beam] - x2 * sweep.sin[beam]
            hit, known = np.float32(area / (past_start + before_end)), sweep.ranges[beam]
            sweep.ranges[beam] = hit if (past_start >= 0) & (before_end >= 0) & (hit < known) else known


@kernel
def _cast_clothed_leg(sweep: Sweep, episode: Episode, x: float, y: float, radius: float) -> None:
    """Cloth changes a leg's outline from scan to scan, and a lidar that loses beams loses whole dark legs too."""
    stream = episode.lidar_random
    if not happens(stream, 2 * episode.dropped):
        flap_x, flap_y = uniform(stream, -0.015, 0.015), uniform(stream, -0.015, 0.015)
        _cast_disc(sweep, x + flap_x, y + flap_y, radius * uniform(stream, 0.7, 1.25))


@kernel
def _cast_chest_and_arms(sweep: Sweep, walker: Pedestrian, x: float, y: float, heading: float) -> None:
    """A torso that is wider than it is deep, with swinging arms, all within the walker's radius."""
    cos, sin, size = math.cos(heading), math.sin(heading), walker.radius
    swing = 0.3 * math.sin(math.tau * walker.walked / walker.stride)
    for side in (-size, size):
        dx, dy = rotate(0.0, 0.2 * side, cos, sin)
        _cast_disc(sweep, x + dx, y + dy, 0.6 * size)
        dx, dy = rotate(swing * side, 0.75 * side, cos, sin)
        _cast_disc(sweep, x + dx, y + dy, 0.2 * size)


@kernel
def _beams_to_next(stream: np.ndarray, share: float) -> float:
    """To the next beam with a fault that this share of beams has; cheaper than a draw for each."""
    return 1 + np.floor(math.log(uniform(stream, 1e-12, 1.0)) / math.log1p(-share)) if share > 0 else math.inf


@kernel
def _spoil(sweep: Sweep, episode: Episode, normals: np.ndarray) -> None:
    stream = episode.lidar_random
    if episode.mixed > 0:
        for beam in range(1, sweep.count):
            step = sweep.ranges[beam - 1] - sweep.ranges[beam]
            if 0.15 < abs(step) < 1.5 and happens(stream, episode.mixed):
                sweep.ranges[beam - 1] -= step * uniform(stream, 0.0, 1.0)
    draws = normals[int(uniform(stream, 0.0, float(_TABLE_SIZE))) :]
    noise, range_min, range_max = np.float32(episode.noise), np.float32(sweep.range_min), np.float32(sweep.range_max)
    for beam in range(sweep.count):
        measured = sweep.ranges[beam] + noise * draws[beam]
        measured = measured if measured < range_max * np.float32(AT_RANGE_MAX) else np.float32(np.inf)
        sweep.ranges[beam] = measured if measured >= range_min else np.float32(np.nan)
    lost = _beams_to_next(stream, episode.dropped) - 1
    while lost < sweep.count:
        sweep.ranges[int(lost)] = np.inf
        lost += _beams_to_next(stream, episode.dropped)
    stray = _beams_to_next(stream, episode.dust) - 1
    while stray < sweep.count:
        speck = min(sweep.range_min + uniform(stream, 0.0, _DUST_RANGE), sweep.range_max)
        if speck < sweep.ranges[int(stray)]:
            sweep.ranges[int(stray)] = speck
        stray += _beams_to_next(stream, episode.dust)


@kernel
def scan(
    sweep: Sweep,
    episode: Episode,
    base: Base,
    people: np.ndarray,
    walls: np.ndarray,
    posts: np.ndarray,
    normals: np.ndarray,
) -> None:
    """Fill a sweep, whose beams are already aimed, from the true state and the base's odometry."""
    sweep.stamp, sweep.x, sweep.y, sweep.yaw = episode.time, base.odom_x, base.odom_y, base.odom_yaw
    if sweep.count == 0:
        return
    for beam in range(sweep.count):
        sweep.ranges[beam] = np.inf
    cos, sin = math.cos(base.yaw), math.sin(base.yaw)
    for index in range(episode.walls):
        x1, y1 = _to_lidar(sweep, base, cos, sin, walls[index].x1, walls[index].y1)
        x2, y2 = _to_lidar(sweep, base, cos, sin, walls[index].x2, walls[index].y2)
        _cast_wall(sweep, x1, y1, x2, y2)
    for index in range(episode.posts):
        x, y = _to_lidar(sweep, base, cos, sin, posts[index].x, posts[index].y)
        _cast_disc(sweep, x, y, posts[index].radius)
    for index in range(episode.people):
        walker = people[index]
        x, y = _to_lidar(sweep, base, cos, sin, walker.x, walker.y)
        if walker.id == 0 or length(x, y) > sweep.range_max + 1:
            continue
        clothed = episode.mixed > 0 and walker.radius < 0.3  # only lidars with real faults see real shapes
        if episode.legs:
            dx, dy = leg_offset(walker)
            dx, dy = rotate(dx, dy, cos, -sin)
            for side in (1.0, -1.0):
                if clothed:
                    _cast_clothed_leg(sweep, episode, x + side * dx, y + side * dy, walker.leg_radius)
                else:
                    _cast_disc(sweep, x + side * dx, y + side * dy, walker.leg_radius)
        elif clothed:
            _cast_chest_and_arms(sweep, walker, x, y, walker.heading - base.yaw)
        else:
            _cast_disc(sweep, x, y, walker.radius)
    _spoil(sweep, episode, normals)


@kernel
def scan_all(
    rows: np.ndarray,
    sweeps: np.ndarray,
    episodes: np.ndarray,
    bases: np.ndarray,
    people: np.ndarray,
    walls: np.ndarray,
    posts: np.ndarray,
    normals: np.ndarray,
) -> None:
    lidars = len(sweeps) // len(episodes)
    for row in rows:
        for index in range(row * lidars, (row + 1) * lidars):
            scan(sweeps[index], episodes[row], bases[row], people[row], walls[row], posts[row], normals)
