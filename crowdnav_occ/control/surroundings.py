"""Sorts a scan into moving things, which are forecast, and static ones, which stay where they were hit."""

import math

import numpy as np

from crowdnav_occ.control.memory import recall
from crowdnav_occ.control.situation import MOVING, NEAREST, SECTORS, STANDING, STATIC, WALKING
from crowdnav_occ.geometry import bearing, length, rotate
from crowdnav_occ.jit import Record, kernel
from crowdnav_occ.perception.sensing.sweep import beam_towards, hit_point, sees_all_round
from crowdnav_occ.perception.tracking.tracks import FUTURE_STEPS, SAMPLE_PERIOD
from crowdnav_occ.records import unsigned_range

_LEAST_SPEED = 0.25  # m/s
_SETTLING = 1.0  # s for which a track that does not move may yet be a person
_BODY_SLACK = 0.15  # m beyond a track's radius that its returns may lie
_BLIND_WEDGE = math.radians(22)  # would hide a body at braking distance; masts and lost beams are narrower
_VIEW_CONE = math.radians(30)  # either side of a direction of travel


@kernel
def to_base(sweep: Record, x: float, y: float) -> tuple[float, float]:
    return rotate(x - sweep.x, y - sweep.y, math.cos(sweep.yaw), -math.sin(sweep.yaw))


@kernel
def can_see(sweep: Record, direction: float) -> bool:
    """Whether a cone round a direction lies within the lidar's view and has no wide wedge of unusable readings."""
    edge = direction - _VIEW_CONE
    first = beam_towards(sweep, sweep.origin_x + math.cos(edge), sweep.origin_y + math.sin(edge))
    width = int(2 * _VIEW_CONE / sweep.angle_step)
    if first < 0 or (first + width > sweep.count and not sees_all_round(sweep)):
        return False
    blind = 0.0
    for beam in range(first, first + width):
        blind = 0.0 if sweep.ranges[beam - sweep.count * (beam >= sweep.count)] > 0 else blind + sweep.angle_step
        if blind > _BLIND_WEDGE:
            return False
    return True


@kernel
def _claim_returns(situation: Record, sweep: Record, x: float, y: float, reach: float, kind: int) -> None:
    dx, dy = x - sweep.origin_x, y - sweep.origin_y
    distance = length(dx, dy)
    half = reach / math.sqrt(distance**2 - reach**2) if distance > 1.05 * reach else math.pi
    turn = bearing(dx, dy) - half - sweep.angle_min
    turn -= math.tau * math.floor(turn / math.tau)
    centre_x, centre_y, square = np.float32(dx), np.float32(dy), np.float32(reach * reach)
    for start in (turn, turn - math.tau):
        last = min(int((start + 2 * half) / sweep.angle_step) + 2, sweep.count)
        for beam in unsigned_range(int(start / sweep.angle_step), last):
            off_x = sweep.ranges[beam] * sweep.cos[beam] - centre_x
            off_y = sweep.ranges[beam] * sweep.sin[beam] - centre_y
            situation.hit[beam] = max(situation.hit[beam], np.uint8(kind * (off_x * off_x + off_y * off_y < square)))


@kernel
def _follow_forecast(situation: Record, slot: int, sweep: Record, cos: float, sin: float, track: Record) -> None:
    """Resample a forecast to start when the next command takes effect."""
    x, y = rotate(track.x - sweep.x, track.y - sweep.y, cos, -sin)
    lead = situation.limits.command_delay / SAMPLE_PERIOD
    before = 0.0, 0.0, float(track.position_sigma)
    situation.track_radius[slot] = track.radius
    for step in range(FUTURE_STEPS + 1):
        if step < FUTURE_STEPS:
            after = float(track.dx[step]), float(track.dy[step]), float(track.sigma[step])
        else:
            after = 2 * before[0] - track.dx[step - 2], 2 * before[1] - track.dy[step - 2], before[2]
        dx, dy = before[0] + lead * (after[0] - before[0]), before[1] + lead * (after[1] - before[1])
        dx, dy = rotate(dx, dy, cos, -sin)
        situation.track_x[slot, step], situation.track_y[slot, step] = x + dx, y + dy
        situation.track_sigma[slot, step] = before[2] + lead * (after[2] - before[2])
        before = after


@kernel
def gather_tracks(situation: Record, sweep: Record, forecasts: np.ndarray, gaps: np.ndarray) -> None:
    """Label each beam and keep the tracks that are, or soon will be, nearest. `gaps` is scratch space."""
    for beam in range(sweep.count):
        situation.hit[beam] = STATIC
    count, situation.goal_taken = 0, False
    cos, sin = math.cos(sweep.yaw), math.sin(sweep.yaw)
    for row in range(len(forecasts)):
        track = forecasts[row]
        if track.id == 0:
            break
        x, y = rotate(track.x - sweep.x, track.y - sweep.y, cos, -sin)
        moving = length(track.vx, track.vy) > _LEAST_SPEED
        on_goal = length(x - situation.goal_x, y - situation.goal_y) < track.radius + situation.limits.radius
        situation.goal_taken |= on_goal and not moving
        if moving or on_goal or track.person or track.age < _SETTLING:
            kind = (WALKING if track.person else MOVING) if moving else STANDING
            _claim_returns(situation, sweep, x, y, track.radius + _BODY_SLACK, kind)

        soon = length(track.x + track.dx[4] - sweep.x, track.y + track.dy[4] - sweep.y)
        gap, slot = min(length(x, y), soon + 0.3) - track.radius, count
        count = min(count + 1, NEAREST)
        while slot > 0 and gaps[slot - 1] > gap:
            if slot < NEAREST:
                gaps[slot], situation.track_row[slot] = gaps[slot - 1], situation.track_row[slot - 1]
            slot -= 1
        if slot < NEAREST:
            gaps[slot], situation.track_row[slot] = gap, row
    situation.tracks = count
    for slot in range(count):
        _follow_forecast(situation, slot, sweep, cos, sin, forecasts[situation.track_row[slot]])


@kernel
def _offer(situation: Record, squares: np.ndarray, sector: int, x: float, y: float) -> None:
    if x * x + y * y < squares[sector]:
        squares[sector], situation.obstacle_x[sector], situation.obstacle_y[sector] = x * x + y * y, x, y


@kernel
def gather_obstacles(situation: Record, sweep: Record, memory: Record, reach: float, squares: np.ndarray) -> None:
    """The nearest static return within `reach` in each sector; remembered ones fill in where the lidar is blind."""
    per_radian = SECTORS / math.tau
    for sector in range(SECTORS):
        squares[sector] = reach * reach
    for beam in range(sweep.count):
        if sweep.ranges[beam] < reach and situation.hit[beam] < MOVING:
            x, y = hit_point(sweep, beam)
            _offer(situation, squares, int(beam * sweep.angle_step * per_radian) % SECTORS, x, y)
    if not sees_all_round(sweep):
        cos, sin = math.cos(sweep.yaw), math.sin(sweep.yaw)
        for index in range(memory.count):
            x, y = recall(memory, index, sweep, cos, sin)
            if x * x + y * y < reach * reach and beam_towards(sweep, x, y) < 0:
                turn = bearing(x, y) - sweep.angle_min
                _offer(situation, squares, math.floor(turn * per_radian) % SECTORS, x, y)
    count = 0
    for sector in range(SECTORS):
        if squares[sector] < reach * reach:
            situation.obstacle_x[count] = situation.obstacle_x[sector]
            situation.obstacle_y[count] = situation.obstacle_y[sector]
            count += 1
    situation.obstacles = count
