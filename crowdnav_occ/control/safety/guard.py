"""The guard: the last check of a command, which does not rely on the policy.

A command is safe when the robot could follow it until the next scan and then brake to a stop without touching a
lidar return, without moving towards a predicted person whom it might touch, and within the lidar's view.
Turning on the spot is always safe, and so is moving away from something that is already too close.
"""

import math

import numpy as np

from crowdnav_occ.control.limits import accelerate
from crowdnav_occ.control.memory import is_outdated, recall
from crowdnav_occ.control.motion import Velocity, command_for, moved, ramped, speed_of
from crowdnav_occ.control.policy.manoeuvres import COUNT, MANOEUVRES
from crowdnav_occ.control.situation import STATIC, WALKING
from crowdnav_occ.control.status import Code
from crowdnav_occ.control.surroundings import can_see
from crowdnav_occ.geometry import distance_to_segment, length, rotate
from crowdnav_occ.jit import Record, kernel
from crowdnav_occ.perception.sensing.sweep import clear_range, hit_point
from crowdnav_occ.perception.tracking.tracks import FUTURE_STEPS, SAMPLE_PERIOD

_TICK = 0.05  # s
_MAX_TICKS = 120
REACTION = 0.1  # s that a command may stay in force beyond its period
_BRAKING_SHARE = 0.9  # of the limit that it counts on
_CARRYING_ON = 0.75  # s
_CARRYING_ON_SIGMAS = 2.0
_SIGMAS = 1.0  # of a forecast, kept as a gap
_CREEPING = 0.02  # m/s
_PROBE = 0.15  # m
_TOUCHING = 0.009  # m
_LEAVING_SLOPE = 0.2
_PREFERENCE = 0.15  # what one unit of the driver's score is worth, in top speeds, when choosing a replacement

_HIDES_A_PERSON = 0.5  # m: the least width of an obstacle, and the least depth behind its edge
_EDGE_GAP = 0.45  # m beside the robot, within which somebody could step out from an edge
_EDGE_SPEED = 0.45  # m/s at which it passes one
_EDGE_BRAKING = 0.6  # m/s^2
_FOLLOWER_GAP, _FOLLOWER_TICKS = 0.25, 15  # it does not slow if somebody would then come this close, this soon


@kernel
def _nearby_points(situation: Record, sweep: Record, memory: Record, reach: float, points: np.ndarray) -> int:
    """The returns within reach, but for walkers' own, and the remembered obstacles that this sweep may have missed."""
    count = 0
    for beam in range(sweep.count):
        if sweep.ranges[beam] < np.inf and situation.hit[beam] != WALKING:
            x, y = hit_point(sweep, beam)
            if length(x - situation.x, y - situation.y) < reach:
                points[count, 0], points[count, 1] = x, y
                count += 1
    cos, sin = math.cos(sweep.yaw), math.sin(sweep.yaw)
    for index in range(memory.count):
        x, y = recall(memory, index, sweep, cos, sin)
        if length(x - situation.x, y - situation.y) < reach and (memory.grace[index] or not is_outdated(sweep, x, y)):
            points[count, 0], points[count, 1] = x, y
            count += 1
    return count


@kernel
def _nearest(points: np.ndarray, count: int, x1: float, y1: float, x2: float, y2: float) -> float:
    least = np.inf
    for index in range(count):
        least = min(least, distance_to_segment(points[index, 0], points[index, 1], x1, y1, x2, y2))
    return least


@kernel
def _gains_room(situation: Record, x: float, y: float, points: np.ndarray, count: int, least: float) -> bool:
    """Almost touching, the robot has to move clearly away: range noise would let it slide ever closer."""
    if least > situation.limits.radius + _TOUCHING:
        return True
    gain = _LEAVING_SLOPE * min(length(x - situation.x, y - situation.y), _PROBE)
    return _nearest(points, count, x, y, x, y) >= least + gain


@kernel
def _person_at(situation: Record, slot: int, time: float) -> tuple[float, float, float]:
    """A forecast's x, y and sigma."""
    step = min(int(time / SAMPLE_PERIOD), FUTURE_STEPS - 1)
    share = time / SAMPLE_PERIOD - step
    x = (1 - share) * situation.track_x[slot, step] + share * situation.track_x[slot, step + 1]
    y = (1 - share) * situation.track_y[slot, step] + share * situation.track_y[slot, step + 1]
    return x, y, float(situation.track_sigma[slot, step + 1])


@kernel
def _nears_somebody(situation: Record, pose: Velocity, velocity: Velocity, time: float, sigmas: float) -> bool:
    vx, vy = rotate(velocity[0], velocity[1], math.cos(pose[2]), math.sin(pose[2]))
    for slot in range(situation.tracks):
        x, y, sigma = _person_at(situation, slot, time)
        dx, dy = x - pose[0], y - pose[1]
        distance = length(dx, dy)
        reach = situation.limits.radius + situation.track_radius[slot] + sigmas * sigma
        if distance < reach and vx * dx + vy * dy > _CREEPING * distance:
            return True
    return False


@kernel
def _roll_out(situation: Record, command: Velocity, hold: float, path: np.ndarray) -> int:
    """Follow a command for `hold` seconds and brake. Fill rows of x, y, yaw, vx, vy, a tick apart; return how many."""
    pose, velocity = (situation.x, situation.y, situation.yaw), (situation.vx, situation.vy, situation.wz)
    # Odometry lags while the base speeds up, so a faster command counts as reached at once.
    velocity = accelerate(situation.limits, velocity, command, situation.period)
    velocity = command if speed_of(command) > speed_of(velocity) else velocity
    for tick in range(_MAX_TICKS):
        path[tick, 0], path[tick, 1], path[tick, 2], path[tick, 3], path[tick, 4] = pose + velocity[:2]
        if tick * _TICK > hold - 1e-6:
            velocity = accelerate(situation.limits, velocity, (0.0, 0.0, 0.0), _BRAKING_SHARE * _TICK)
        if speed_of(velocity) < 1e-6:
            break
        pose = moved(pose, velocity, _TICK)
    return tick + 1


@kernel
def _drives_into_somebody(situation: Record, command: Velocity, hold: float, sigmas: float, path: np.ndarray) -> bool:
    for tick in range(1, _roll_out(situation, command, hold, path)):
        x, y, yaw, vx, vy = path[tick]
        if _nears_somebody(situation, (x, y, yaw), (vx, vy, 0.0), tick * _TICK, sigmas):
            return True
    return False


@kernel
def _gap_to_people(situation: Record, command: Velocity) -> float:
    """The least that the forecasts leave while a command is held, whoever moves towards whom."""
    path, gap = np.empty((_MAX_TICKS, 5)), np.inf
    last = _roll_out(situation, command, _FOLLOWER_TICKS * _TICK, path) - 1
    for tick in range(1, _FOLLOWER_TICKS + 1):
        for slot in range(situation.tracks):
            x, y, _ = _person_at(situation, slot, tick * _TICK)
            distance = length(x - path[min(tick, last), 0], y - path[min(tick, last), 1])
            gap = min(gap, distance - situation.track_radius[slot] - situation.limits.radius)
    return gap


@kernel
def _verdict(situation: Record, sweep: Record, command: Velocity, points: np.ndarray, count: int, least: float) -> int:
    """DRIVING for a safe command, else what is wrong with it. `least` is the distance to keep from the points."""
    if speed_of(command) == 0 and length(situation.vx, situation.vy) < _CREEPING:
        return Code.DRIVING.value
    if speed_of(command) > 1e-6 and not can_see(sweep, math.atan2(command[1], command[0])):
        return Code.UNSEEN.value
    path = np.empty((_MAX_TICKS, 5))
    ticks = _roll_out(situation, command, situation.period + REACTION, path)
    for tick in range(1, ticks):
        if _nearest(points, count, path[tick - 1, 0], path[tick - 1, 1], path[tick, 0], path[tick, 1]) < least:
            return Code.OBSTACLE.value
    if not _gains_room(situation, path[ticks - 1, 0], path[ticks - 1, 1], points, count, least):
        return Code.OBSTACLE.value
    # Halfway across somebody's path, carrying on can be safe where braking is not.
    for hold, sigmas in ((max(situation.period, 2 * REACTION), _SIGMAS), (_CARRYING_ON, _CARRYING_ON_SIGMAS)):
        if not _drives_into_somebody(situation, command, hold, sigmas, path):
            return Code.DRIVING.value
    return Code.PERSON.value


@kernel
def _is_wide(situation: Record, sweep: Record, beam: int, inward: int) -> bool:
    """Whether an unbroken static surface runs from a beam's return far enough to hide somebody."""
    edge_x, edge_y = hit_point(sweep, beam)
    last = sweep.ranges[beam]
    for offset in range(1, sweep.count // 2):
        other = (beam + inward * offset) % sweep.count
        distance = clear_range(sweep, other)
        if situation.hit[other] != STATIC or abs(distance - last) > _HIDES_A_PERSON:
            return False
        if sweep.ranges[other] < np.inf:
            x, y = hit_point(sweep, other)
            if length(x - edge_x, y - edge_y) > _HIDES_A_PERSON:
                return True
        last = distance
    return False


@kernel
def speed_past_hidden_space(situation: Record, sweep: Record, direction: float) -> float:
    """The speed from which the robot can slow gently for each edge of a wall's shadow beside its way."""
    cos, sin, radius = math.cos(direction), math.sin(direction), situation.limits.radius
    braking, cap = min(_EDGE_BRAKING, situation.limits.max_acceleration), np.inf
    for beam in range(1, sweep.count - 1):
        if not sweep.ranges[beam] < 4.0 or situation.hit[beam] != STATIC:
            continue
        x, y = hit_point(sweep, beam)
        ahead, side = rotate(x - situation.x, y - situation.y, cos, -sin)
        if ahead < 0 or abs(side) > radius + _EDGE_GAP:
            continue
        for outward in (-1, 1):
            # A wall seen at a grazing angle also recedes quickly, but evenly.
            step = clear_range(sweep, beam + outward) - sweep.ranges[beam]
            even = 3 * abs(sweep.ranges[beam] - clear_range(sweep, beam - outward))
            if step > _HIDES_A_PERSON + even and _is_wide(situation, sweep, beam, -outward):
                cap = min(cap, math.sqrt(_EDGE_SPEED**2 + 2 * braking * max(ahead - radius, 0.0)))
    return cap


@kernel
def _slowed(situation: Record, command: Velocity, share: float) -> Velocity:
    return ramped(situation, (share * command[0], share * command[1], command[2]))


@kernel
def _way_out(situation: Record, scores: np.ndarray, points: np.ndarray, count: int, least: float) -> int:
    """The best-scored moving manoeuvre whose direction is open for a short way, or -1."""
    best = -1
    for k in range(COUNT):
        if MANOEUVRES[k].share > 0 and (best < 0 or scores[k] > scores[best]):
            dx, dy = rotate(situation.ahead_x, situation.ahead_y, MANOEUVRES[k].cos, MANOEUVRES[k].sin)
            x, y = situation.x + _PROBE * dx, situation.y + _PROBE * dy
            open_way = _nearest(points, count, situation.x, situation.y, x, y) >= least
            open_way = open_way and _gains_room(situation, x, y, points, count, least)
            if open_way and not _nears_somebody(situation, (x, y, 0.0), (dx, dy, 0.0), SAMPLE_PERIOD, _SIGMAS):
                best = k
    return best


@kernel
def guard(
    situation: Record,
    sweep: Record,
    memory: Record,
    command: Velocity,
    scores: np.ndarray,
    margin: float,
    points: np.ndarray,
) -> tuple[Velocity, int]:
    """The command if it is safe, else the nearest one that is; and why. `scores` rank the manoeuvres for ties."""
    limits, code = situation.limits, Code.DRIVING.value
    cap = speed_past_hidden_space(situation, sweep, situation.yaw + math.atan2(command[1], command[0]))
    if speed_of(command) > cap:
        slowed = _slowed(situation, command, cap / speed_of(command))
        # Somebody who is seen counts for more than somebody who might be there.
        if _gap_to_people(situation, slowed) >= min(_gap_to_people(situation, command), _FOLLOWER_GAP):
            command, code = slowed, Code.HIDDEN_EDGE.value

    top = max(limits.max_speed, length(situation.vx, situation.vy))
    stopping = top * (situation.period + REACTION + _TICK) + top**2 / (2 * _BRAKING_SHARE * limits.max_acceleration)
    count = _nearby_points(situation, sweep, memory, limits.radius + margin + max(stopping, _PROBE), points)
    here = _nearest(points, count, situation.x, situation.y, situation.x, situation.y)
    least = min(limits.radius + margin, here - 1e-6)
    verdict = _verdict(situation, sweep, command, points, count, least)
    if verdict == Code.DRIVING:
        return command, code

    best, best_cost, top_score = (0.0, 0.0, 0.0), np.inf, scores.max()  # the stop that the last scan proved safe
    # Merely slowing down is near, but among people it may leave the robot in somebody's way.
    for option in range(COUNT if verdict == Code.PERSON else COUNT + 4):
        if option < COUNT:
            intent = MANOEUVRES[option]
            other = command_for(situation, intent.cos, intent.sin, intent.share)
            cost = _PREFERENCE * (top_score - scores[option])
        else:
            other, cost = _slowed(situation, command, (option - COUNT) / 4), 0.0
        cost += length(other[0] - command[0], other[1] - command[1]) / limits.max_speed
        cost += 0.3 * abs(other[2] - command[2]) / limits.max_turn_rate
        if cost < best_cost and _verdict(situation, sweep, other, points, count, least) == Code.DRIVING:
            best, best_cost = other, cost
    if best_cost == np.inf and verdict == Code.PERSON:
        # Braking is no reason to give up a swerve.
        swerve = 0.0, 0.0, command[2]
        best = best if _verdict(situation, sweep, swerve, points, count, least) == Code.OBSTACLE else swerve
    if max(speed_of(best), length(situation.vx, situation.vy)) < _CREEPING:
        # The nearest safe command would be the same on every scan from now on, so turn to where there is room.
        way = _way_out(situation, scores, points, count, least)
        if way >= 0:
            best = command_for(situation, MANOEUVRES[way].cos, MANOEUVRES[way].sin, MANOEUVRES[way].share)
            if _verdict(situation, sweep, best, points, count, least) != Code.DRIVING:
                best = 0.0, 0.0, best[2]
    return best, verdict
