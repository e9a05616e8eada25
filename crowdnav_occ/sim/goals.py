"""Where people want to go: across the benchmark's circle, or along a trail."""

import math

import numpy as np

from crowdnav_occ.geometry import clamp, length, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.sim.chance import happens, uniform
from crowdnav_occ.sim.state import CROWD_PERIOD, OFF_STAGE, AtEnd, Base, Episode, Pedestrian

CIRCLE_RADIUS = 6 * math.sqrt(2)
ENTRY_GAP = 1.3  # m from the robot's centre, inside which nobody may appear from nowhere
_CLEARANCE = 0.25
_ATTEMPTS = 200  # a full circle takes the last try
_CHOICES_BETWEEN_GOALS = 20
_WAYPOINT_REACH, _END_REACH = 0.6, 0.35  # m
_PURSUIT = 1.0  # m
_PATIENCE = 3.0  # s without progress before a walker turns back


@kernel
def _is_clear(episode: Episode, people: np.ndarray, base: Base, walker: Pedestrian, x: float, y: float) -> bool:
    reach = walker.radius + _CLEARANCE
    for index in range(episode.people):
        other = people[index]
        nearest = min(length(x - other.x, y - other.y), length(x - other.goal_x, y - other.goal_y))
        if other.id != 0 and other.id != walker.id and nearest < reach + other.radius:
            return False
    return min(length(x - base.x, y - base.y), length(x - episode.goal_x, y - episode.goal_y)) >= reach + 0.3


@kernel
def _clear_point_of_circle(
    episode: Episode, people: np.ndarray, base: Base, walker: Pedestrian, low: float, high: float
) -> tuple[float, float]:
    """A free spot on the circle, moved on each axis by between `low` and `high`."""
    x = y = 0.0
    for _ in range(_ATTEMPTS):
        angle = uniform(episode.crowd_random, 0.0, math.tau)
        x = CIRCLE_RADIUS * math.cos(angle) + uniform(episode.crowd_random, low, high)
        y = CIRCLE_RADIUS * math.sin(angle) + uniform(episode.crowd_random, low, high)
        if _is_clear(episode, people, base, walker, x, y):
            break
    return x, y


@kernel
def renew_circle_goals(episode: Episode, people: np.ndarray, base: Base) -> None:
    """The benchmark's rules: goals change at random, and whoever arrives is replaced."""
    stream = episode.crowd_random
    for index in range(episode.people):
        walker = people[index]
        if episode.choices > 0 and episode.choices % _CHOICES_BETWEEN_GOALS == 0 and happens(stream, 0.5):
            half = walker.speed_cap / 2
            walker.goal_x, walker.goal_y = _clear_point_of_circle(episode, people, base, walker, -half, half)
        if walker.id == 0 or length(walker.goal_x - walker.x, walker.goal_y - walker.y) < walker.radius:
            episode.last_id += 1
            walker.id, walker.vx, walker.vy = episode.last_id, 0.0, 0.0
            walker.radius, walker.speed_cap = uniform(stream, 0.3, 0.5), uniform(stream, 0.5, 1.5)
            walker.sight = uniform(stream, 5.0, 10.0)
            walker.x, walker.y = _clear_point_of_circle(episode, people, base, walker, 0.0, 2.0)
            walker.goal_x, walker.goal_y = -walker.x, -walker.y


@kernel
def towards_circle_goal(walker: Pedestrian) -> tuple[float, float]:
    dx, dy = walker.goal_x - walker.x, walker.goal_y - walker.y
    scale = 1 / max(1.0, length(dx, dy))
    return scale * dx, scale * dy


@kernel
def admit(episode: Episode, people: np.ndarray, base: Base, robot_radius: float) -> None:
    """Bring in those who are due, once there is room for them at the start of their trail."""
    for index in range(episode.people):
        walker = people[index]
        if walker.id != 0 or walker.enters > episode.time + 1e-9:
            continue
        x, y = walker.trail[0, 0], walker.trail[0, 1]
        clear = length(x - base.x, y - base.y) > max(ENTRY_GAP, robot_radius + 0.8) + walker.radius
        for other in people[: episode.people]:
            clear &= length(x - other.x, y - other.y) > walker.radius + other.radius
        if clear:
            episode.last_id += 1
            walker.id, walker.x, walker.y, walker.waypoint = episode.last_id, x, y, min(1, walker.trail_length - 1)
            dx, dy = walker.trail[walker.waypoint, 0] - x, walker.trail[walker.waypoint, 1] - y
            scale = walker.pace / (length(dx, dy) + 1e-9)
            walker.vx, walker.vy = scale * dx, scale * dy


@kernel
def pursue(walker: Pedestrian) -> tuple[float, float]:
    """For somebody who walks their trail one way: the vector to a point on it a little ahead.

    Heading straight for the next waypoint, somebody who had been pushed aside would miss a door for good.
    """
    x1, y1 = walker.trail[max(walker.waypoint - 1, 0)]
    x2, y2 = walker.trail[walker.waypoint]
    span = length(x2 - x1, y2 - y1) + 1e-9
    share = clamp((((walker.x - x1) * (x2 - x1) + (walker.y - y1) * (y2 - y1)) / span + _PURSUIT) / span, 0.0, 1.0)
    distance = length(x2 - walker.x, y2 - walker.y)
    if walker.waypoint + 1 < walker.trail_length:
        walker.waypoint += distance < _WAYPOINT_REACH
    elif distance < _END_REACH and walker.at_end == AtEnd.STAND:
        walker.pace = 0.0
    elif distance < _WAYPOINT_REACH and walker.at_end == AtEnd.LEAVE:
        walker.id, walker.x, walker.enters = 0, OFF_STAGE, walker.enters + walker.cycle
        return 0.0, 0.0
    return x1 + share * (x2 - x1) - walker.x, y1 + share * (y2 - y1) - walker.y


@kernel
def along_trail(walker: Pedestrian, stream: np.ndarray) -> tuple[float, float]:
    """The velocity that a walker would like, with pauses and a wandering heading."""
    if happens(stream, walker.pause_rate * CROWD_PERIOD):
        walker.pause_left = uniform(stream, 0.5, 4.0)
    walker.pause_left -= CROWD_PERIOD
    walker.veer += uniform(stream, -walker.sway, walker.sway) - 0.2 * walker.veer
    if walker.pause_left > 0 or walker.pace == 0:
        return 0.4 * walker.vx, 0.4 * walker.vy
    dx, dy = walker.trail[walker.waypoint, 0] - walker.x, walker.trail[walker.waypoint, 1] - walker.y
    distance = length(dx, dy) + 1e-9
    crawling = walker.vx * dx + walker.vy * dy < 0.15 * walker.pace * distance
    walker.stuck_for = walker.stuck_for + CROWD_PERIOD if crawling else 0.0
    gives_up = walker.stuck_for > _PATIENCE
    if walker.at_end != AtEnd.RETURN:
        dx, dy = pursue(walker)
        distance = length(dx, dy) + 1e-9
    elif gives_up or distance < _WAYPOINT_REACH:
        if gives_up or not 0 <= walker.waypoint + walker.onward < walker.trail_length:
            walker.onward = -walker.onward
        walker.waypoint = min(max(walker.waypoint + walker.onward, 0), walker.trail_length - 1)
        walker.stuck_for = 0.0
    vx, vy = rotate(dx / distance, dy / distance, math.cos(walker.veer), math.sin(walker.veer))
    return 0.4 * walker.pace * vx + 0.6 * walker.vx, 0.4 * walker.pace * vy + 0.6 * walker.vy
