"""People as they are indoors: they notice the robot late or never, step round it, wait for it and give up on it.

Each looks along a fan of headings, takes the one that gets nearest to their aim before anything is in the way, and
walks no faster than lets them stop there.
"""

import math
from typing import Annotated

import numpy as np

from crowdnav_occ.footprint import Footprint, gap_to_footprint
from crowdnav_occ.geometry import bearing, clamp, crosses, distance_to_segment, length, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.records import Record
from crowdnav_occ.sim.chance import happens, uniform
from crowdnav_occ.sim.goals import pursue
from crowdnav_occ.sim.state import CROWD_PERIOD, MAX_PEOPLE, AtEnd, Base, CrowdModel, Episode, Pedestrian

_FAN = np.radians([0.0, *(side * angle for angle in (5, 11, 18, 27, 38, 52, 68, 85) for side in (-1, 1))])
_FAN_COS, _FAN_SIN = np.cos(_FAN), np.sin(_FAN)
_ROBOT_DISCS = 3  # along its length
_NEAR_WALLS = 24
_PROBES = (0.3, 0.65)  # m ahead, at which a heading has to be clear of walls
_OUT_OF_RANGE = 14.0  # m from the robot, beyond which people just follow their trails
_FELT = 0.45  # m; so near, the robot is noticed from any side
_STOPPING_TIME = 0.6  # s
_LEAST_GAP = 0.04  # m
_ACCELERATION = 2.2  # m/s^2
_PUSHES_PAST_AFTER = 1.5  # s of being stuck behind other people
_MOVES_ON_AFTER = 2.0  # s of keeping a robot waiting


class Surroundings(Record):
    """Scratch space for one walker: discs from their centre, the robot's last, and the indices of walls."""

    discs: int
    x: Annotated[np.ndarray, "f8", MAX_PEOPLE + _ROBOT_DISCS]
    y: Annotated[np.ndarray, "f8", MAX_PEOPLE + _ROBOT_DISCS]
    vx: Annotated[np.ndarray, "f8", MAX_PEOPLE + _ROBOT_DISCS]
    vy: Annotated[np.ndarray, "f8", MAX_PEOPLE + _ROBOT_DISCS]
    reach: Annotated[np.ndarray, "f8", MAX_PEOPLE + _ROBOT_DISCS]
    walls: int
    wall: Annotated[np.ndarray, "i8", _NEAR_WALLS]


@kernel
def _gap_to_robot(base: Base, footprint: Footprint, walker: Pedestrian, x: float, y: float) -> float:
    ahead, side = rotate(x - base.x, y - base.y, math.cos(base.yaw), -math.sin(base.yaw))
    return gap_to_footprint(footprint, ahead, side) - walker.radius


@kernel
def _watch(episode: Episode, walker: Pedestrian, base: Base, walls: np.ndarray, gap: float) -> None:
    ahead = math.cos(bearing(base.x - walker.x, base.y - walker.y) - walker.heading) > -0.3
    sees = walker.yields and (gap < _FELT or (ahead and gap < walker.notices))
    for index in range(episode.walls if sees and not walker.aware else 0):
        wall = walls[index]
        sees &= not crosses(walker.x, walker.y, base.x, base.y, wall.x1, wall.y1, wall.x2, wall.y2)
    if sees:
        walker.watched += CROWD_PERIOD
    elif gap > 2.5:
        walker.watched = 0.0
    walker.aware = walker.watched > walker.reaction


@kernel
def _turn_back(walker: Pedestrian) -> None:
    last = walker.trail_length - 1
    for index in range(walker.trail_length // 2):
        for axis in range(2):
            kept = walker.trail[index, axis]
            walker.trail[index, axis], walker.trail[last - index, axis] = walker.trail[last - index, axis], kept
    walker.waypoint, walker.held_for = min(last - walker.waypoint + 1, last), 0.0


@kernel
def _aim(episode: Episode, walker: Pedestrian, gap: float) -> tuple[float, float]:
    """The unit vector that they would like to walk along, or zero."""
    stream = episode.crowd_random
    if happens(stream, walker.pause_rate * CROWD_PERIOD):
        walker.pause_left = uniform(stream, 0.5, 5.0)
    walker.veer += uniform(stream, -walker.sway, walker.sway) - 0.2 * walker.veer
    walker.pause_left -= CROWD_PERIOD
    if gap < 1.2 and walker.watched > _MOVES_ON_AFTER and walker.party == 0:
        walker.pause_left = 0.0
    if walker.pause_left > 0 or walker.pace == 0:
        return 0.0, 0.0
    end_x, end_y = walker.trail[walker.trail_length - 1]
    if walker.at_end == AtEnd.RETURN and walker.waypoint == walker.trail_length - 1:
        if length(end_x - walker.x, end_y - walker.y) < 0.5:
            _turn_back(walker)
            walker.pause_left = uniform(stream, 1.0, 8.0)
    dx, dy = pursue(walker)
    scale = 1 / (length(dx, dy) + 1e-9)
    return rotate(scale * dx, scale * dy, math.cos(walker.veer), math.sin(walker.veer))


@kernel
def _add_disc(near: Surroundings, x: float, y: float, vx: float, vy: float, touching: float, berth: float) -> None:
    slot, near.discs = near.discs, near.discs + 1
    near.x[slot], near.y[slot], near.vx[slot], near.vy[slot] = x, y, vx, vy
    near.reach[slot] = clamp(length(x, y) - 0.03, touching + 0.02, touching + max(berth, 0.02))


@kernel
def _look_round(episode: Episode, people: np.ndarray, own: int, walls: np.ndarray, near: Surroundings) -> None:
    walker, near.discs, near.walls = people[own], 0, 0
    for index in range(episode.people if walker.stuck_for < _PUSHES_PAST_AFTER else 0):
        other = people[index]
        x, y = other.x - walker.x, other.y - walker.y
        if index != own and other.id != 0 and length(x, y) < 1.5 * walker.sight:
            _add_disc(near, x, y, other.vx, other.vy, walker.radius + other.radius, episode.personal_space)
    for index in range(episode.walls):
        wall = walls[index]
        within = distance_to_segment(walker.x, walker.y, wall.x1, wall.y1, wall.x2, wall.y2) - walker.radius
        if within < _PROBES[-1] and near.walls < _NEAR_WALLS:
            near.wall[near.walls], near.walls = index, near.walls + 1


@kernel
def _add_robot(walker: Pedestrian, base: Base, footprint: Footprint, near: Surroundings) -> None:
    cos, sin, width = math.cos(base.yaw), math.sin(base.yaw), footprint.half_width * (1 + 0.1 * (footprint.corners > 0))
    vx, vy = rotate(base.vx, base.vy, cos, sin)
    berth = walker.berth / (1 + 3 * max(walker.held_for, walker.stuck_for))  # kept waiting, they squeeze by
    for disc in range(_ROBOT_DISCS if footprint.corners else 1):
        along = (disc - 1) * (footprint.circumscribed - footprint.half_width)
        x, y = base.x + along * cos - walker.x, base.y + along * sin - walker.y
        _add_disc(near, x, y, vx, vy, walker.radius + width, berth)


@kernel
def _free_way(walker: Pedestrian, near: Surroundings, walls: np.ndarray, dx: float, dy: float) -> float:
    """Metres that they could walk along a unit vector, up to their `sight`."""
    free = walker.sight
    for slot in range(near.discs):
        x, y, vx, vy = near.x[slot], near.y[slot], walker.pace * dx - near.vx[slot], walker.pace * dy - near.vy[slot]
        closing, room = x * vx + y * vy, x * x + y * y - near.reach[slot] ** 2
        square = closing * closing - (vx * vx + vy * vy) * room
        if closing > 0 and square > 0:
            free = min(free, walker.pace * max(room, 0.0) / (closing + math.sqrt(square)))
    for slot in range(near.walls):
        wall = walls[near.wall[slot]]
        now = distance_to_segment(walker.x, walker.y, wall.x1, wall.y1, wall.x2, wall.y2)
        for probe in _PROBES:
            x, y = walker.x + probe * dx, walker.y + probe * dy
            if distance_to_segment(x, y, wall.x1, wall.y1, wall.x2, wall.y2) < min(walker.radius, now - 0.01):
                free = min(free, probe - 0.2)
    return free


@kernel
def _best_velocity(
    walker: Pedestrian, near: Surroundings, walls: np.ndarray, aim_x: float, aim_y: float
) -> tuple[float, float]:
    least, best_x, best_y, sight = np.inf, 0.0, 0.0, walker.sight
    for index in range(len(_FAN)):
        dx, dy = rotate(aim_x, aim_y, _FAN_COS[index], _FAN_SIN[index])
        free = _free_way(walker, near, walls, dx, dy)
        if index == 0 and free >= sight:
            return walker.pace * dx, walker.pace * dy
        short = math.sqrt(max(sight * sight + free * free - 2 * sight * free * _FAN_COS[index], 0.0)) / sight
        cost = short - walker.side * _FAN_SIN[index] - 0.1 * (dx * walker.vx + dy * walker.vy)
        if cost < least:
            speed = min(walker.pace, free / _STOPPING_TIME)
            least, best_x, best_y = cost, speed * dx, speed * dy
    return best_x, best_y


@kernel
def _note_delay(episode: Episode, walker: Pedestrian, onward: float, gap: float) -> None:
    """`onward` is their speed towards their aim."""
    stuck = onward < 0.15 * walker.pace
    walker.stuck_for = max(walker.stuck_for + (CROWD_PERIOD if stuck else -CROWD_PERIOD / 2), 0.0)
    held = stuck and walker.aware and gap < 1.0
    walker.held_for = max(walker.held_for + (CROWD_PERIOD if held else -CROWD_PERIOD), 0.0)
    episode.conduct.holding_up += held
    episode.conduct.longest_hold = max(episode.conduct.longest_hold, walker.held_for)
    if walker.held_for > walker.patience or walker.stuck_for > 3 * walker.patience:
        _turn_back(walker)
        walker.stuck_for = 0.0


@kernel
def choose_attentively(
    episode: Episode,
    people: np.ndarray,
    own: int,
    walls: np.ndarray,
    base: Base,
    footprint: Footprint,
    near: Surroundings,
) -> tuple[float, float]:
    """One walker's next velocity. What the robot costs them is added to the episode's `conduct`."""
    walker = people[own]
    gap = _gap_to_robot(base, footprint, walker, walker.x, walker.y)
    _watch(episode, walker, base, walls, gap)
    aim_x, aim_y = _aim(episode, walker, gap)
    vx, vy = walker.pace * aim_x, walker.pace * aim_y
    if length(vx, vy) > 0 and gap < _OUT_OF_RANGE:
        _look_round(episode, people, own, walls, near)
        vx, vy = _best_velocity(walker, near, walls, aim_x, aim_y)
        if walker.aware:
            _add_robot(walker, base, footprint, near)
            alone_x, alone_y = vx, vy
            vx, vy = _best_velocity(walker, near, walls, aim_x, aim_y)
            episode.conduct.imposing += length(vx - alone_x, vy - alone_y)
        _note_delay(episode, walker, walker.vx * aim_x + walker.vy * aim_y, gap)
    share = min(_ACCELERATION * CROWD_PERIOD / (length(vx - walker.vx, vy - walker.vy) + 1e-9), 1.0)
    return walker.vx + share * (vx - walker.vx), walker.vy + share * (vy - walker.vy)


@kernel
def stop_short(episode: Episode, people: np.ndarray, base: Base, footprint: Footprint, dt: float) -> None:
    """Whoever has noticed the robot stops rather than walk into it in the next `dt` seconds."""
    for index in range(episode.people if episode.model == CrowdModel.ATTENTIVE else 0):
        walker = people[index]
        if walker.aware:
            later = _gap_to_robot(base, footprint, walker, walker.x + walker.vx * dt, walker.y + walker.vy * dt)
            if later < min(_gap_to_robot(base, footprint, walker, walker.x, walker.y), _LEAST_GAP):
                walker.vx = walker.vy = 0.0
