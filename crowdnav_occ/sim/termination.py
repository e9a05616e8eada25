"""The termination check: the gaps from the robot's footprint, and whether its episode is over."""

import math

import numpy as np

from crowdnav_occ.footprint import Footprint, gap_to_footprint
from crowdnav_occ.geometry import crosses, distance_to_segment, length, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.sim.conduct import watch_conduct
from crowdnav_occ.sim.state import Base, Episode, Outcome

GOAL_RADIUS = 0.3
_AT_REST = 0.05  # m/s
_DRIVING_INTO = 0.1  # m/s towards a person, above which a contact is the robot's doing
_FAR = 100.0  # the gap when nothing is there
_INSTANT = 1e-7  # s


@kernel
def gap_to_wall(footprint: Footprint, x1: float, y1: float, x2: float, y2: float) -> float:
    """From a segment in the base frame to the robot's edge; negative where they overlap."""
    if footprint.corners == 0:
        return distance_to_segment(0.0, 0.0, x1, y1, x2, y2) - footprint.rounding
    to_ends = min(gap_to_footprint(footprint, x1, y1), gap_to_footprint(footprint, x2, y2))
    least, overlaps = abs(to_ends), to_ends < 0
    ax, ay = footprint.x[footprint.corners - 1], footprint.y[footprint.corners - 1]
    for corner in range(footprint.corners):
        bx, by = footprint.x[corner], footprint.y[corner]
        least = min(least, distance_to_segment(bx, by, x1, y1, x2, y2))
        overlaps |= crosses(x1, y1, x2, y2, ax, ay, bx, by)
        ax, ay = bx, by
    return -max(least, 1e-9) if overlaps else least


@kernel
def _gap_to_walls(base: Base, footprint: Footprint, walls: np.ndarray, first: int, end: int) -> float:
    cos, sin, least = math.cos(base.yaw), math.sin(base.yaw), _FAR
    for index in range(first, end):
        wall = walls[index]
        if distance_to_segment(base.x, base.y, wall.x1, wall.y1, wall.x2, wall.y2) - footprint.circumscribed < least:
            x1, y1 = rotate(wall.x1 - base.x, wall.y1 - base.y, cos, -sin)
            x2, y2 = rotate(wall.x2 - base.x, wall.y2 - base.y, cos, -sin)
            least = min(least, gap_to_wall(footprint, x1, y1, x2, y2))
    return least


@kernel
def _closing_speed(base: Base, footprint: Footprint, x: float, y: float) -> float:
    """How fast the robot's own motion, turning included, closes the gap to a point in the base frame."""
    later_x, later_y = x - (base.vx - base.wz * y) * _INSTANT, y - (base.vy + base.wz * x) * _INSTANT
    return (gap_to_footprint(footprint, x, y) - gap_to_footprint(footprint, later_x, later_y)) / _INSTANT


@kernel
def check_termination(
    episode: Episode, base: Base, footprint: Footprint, people: np.ndarray, walls: np.ndarray, posts: np.ndarray
) -> None:
    """Set the episode's gaps, conduct and outcome from where everything is now."""
    cos, sin = math.cos(base.yaw), math.sin(base.yaw)
    person_gap, nearest_x, nearest_y = _FAR, 0.0, 0.0
    for index in range(episode.people):
        x, y = rotate(people[index].x - base.x, people[index].y - base.y, cos, -sin)
        gap = gap_to_footprint(footprint, x, y) - people[index].radius
        if people[index].id != 0 and gap < person_gap:
            person_gap, nearest_x, nearest_y = gap, x, y
    obstacle_gap = _gap_to_walls(base, footprint, walls, 0, episode.walls)
    for index in range(episode.posts):
        x, y = rotate(posts[index].x - base.x, posts[index].y - base.y, cos, -sin)
        obstacle_gap = min(obstacle_gap, gap_to_footprint(footprint, x, y) - posts[index].radius)
    episode.person_gap, episode.obstacle_gap = person_gap, obstacle_gap
    watch_conduct(episode, base, footprint, people)

    at_goal = length(episode.goal_x - base.x, episode.goal_y - base.y) < GOAL_RADIUS
    if person_gap < 0:
        at_fault = _closing_speed(base, footprint, nearest_x, nearest_y) > _DRIVING_INTO
        episode.outcome = Outcome.DROVE_INTO_PERSON.value if at_fault else Outcome.WALKED_INTO.value
    elif obstacle_gap < 0:
        episode.outcome = Outcome.HIT_OBSTACLE.value
    elif _gap_to_walls(base, footprint, walls, episode.walls, episode.walls + episode.fences) < 0:
        episode.outcome = Outcome.ENTERED_KEEP_OUT.value
    elif at_goal and not (episode.must_stop and length(base.vx, base.vy) > _AT_REST):
        episode.outcome = Outcome.SUCCESS.value
    else:
        episode.outcome = Outcome.TIMEOUT.value if episode.time > episode.time_limit - 1e-6 else Outcome.RUNNING.value
