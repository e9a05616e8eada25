"""One step of every episode: move the base and the crowd, judge, and scan."""

import math

import numpy as np

from crowdnav_occ.geometry import distance_to_segment, length, rotate
from crowdnav_occ.jit import Record, kernel
from crowdnav_occ.sim.base import drive
from crowdnav_occ.sim.crowd import WORKSPACE, choose_velocities, walk
from crowdnav_occ.sim.state import Outcome

GOAL_RADIUS = 0.3
_AT_REST = 0.05  # m/s
_DRIVING_INTO = 0.1  # m/s towards a person, above which a contact is the robot's doing
_FAR = 100.0  # the gap when nothing is there


@kernel
def judge(
    episode: Record, base: Record, radius: float, people: np.ndarray, walls: np.ndarray, posts: np.ndarray
) -> None:
    """Set the episode's gaps and outcome from where everything is now."""
    vx, vy = rotate(base.vx, base.vy, math.cos(base.yaw), math.sin(base.yaw))
    person_gap, closing, obstacle_gap = _FAR, 0.0, _FAR
    for index in range(episode.people):
        dx, dy = people[index].x - base.x, people[index].y - base.y
        distance = length(dx, dy) + 1e-12
        if people[index].id != 0 and distance - people[index].radius - radius < person_gap:
            person_gap, closing = distance - people[index].radius - radius, (vx * dx + vy * dy) / distance
    for index in range(episode.walls):
        wall = walls[index]
        obstacle_gap = min(
            obstacle_gap, distance_to_segment(base.x, base.y, wall.x1, wall.y1, wall.x2, wall.y2) - radius
        )
    for index in range(episode.posts):
        post = posts[index]
        obstacle_gap = min(obstacle_gap, length(post.x - base.x, post.y - base.y) - post.radius - radius)
    episode.person_gap, episode.obstacle_gap = person_gap, obstacle_gap

    at_goal = length(episode.goal_x - base.x, episode.goal_y - base.y) < GOAL_RADIUS
    if person_gap < 0:
        episode.outcome = Outcome.DROVE_INTO_PERSON.value if closing > _DRIVING_INTO else Outcome.WALKED_INTO.value
    elif obstacle_gap < 0:
        episode.outcome = Outcome.HIT_OBSTACLE.value
    elif at_goal and not (episode.must_stop and length(vx, vy) > _AT_REST):
        episode.outcome = Outcome.SUCCESS.value
    else:
        episode.outcome = Outcome.TIMEOUT.value if episode.time > episode.time_limit - 1e-6 else Outcome.RUNNING.value


@kernel
def drive_all(episodes: np.ndarray, bases: np.ndarray, limits: np.ndarray, commands: np.ndarray) -> None:
    for row in range(len(episodes)):
        base, x, y = bases[row], bases[row].x, bases[row].y
        drive(base, limits[row], commands[row, 0], commands[row, 1], commands[row, 2], episodes[row].period)
        episodes[row].path_length += length(base.x - x, base.y - y)


@kernel
def advance_all(
    rows: np.ndarray,
    periods: float,
    episodes: np.ndarray,
    bases: np.ndarray,
    limits: np.ndarray,
    people: np.ndarray,
    walls: np.ndarray,
    posts: np.ndarray,
    tape: np.ndarray,
) -> None:
    """Move the crowds of `rows` on by some scan periods (0 just starts them), and judge."""
    workspace = np.empty(1, WORKSPACE)
    for row in rows:
        episode, base, radius = episodes[row], bases[row], limits[row].radius
        until = episode.time + periods * episode.period
        while episode.next_choice <= until + 1e-9:
            walk(episode, people[row], episode.next_choice - episode.time)
            episode.time = episode.next_choice
            choose_velocities(episode, people[row], walls[row], posts[row], base, radius, tape, workspace[0])
        walk(episode, people[row], until - episode.time)
        episode.time = until
        judge(episode, base, radius, people[row], walls[row], posts[row])
