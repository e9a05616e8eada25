"""How people move: they choose a velocity four times a second and keep it in between."""

import math

import numpy as np

from crowdnav_occ.geometry import length, offset_from_segment, rotate
from crowdnav_occ.jit import Record, kernel
from crowdnav_occ.sim.goals import along_trail, renew_circle_goals, towards_circle_goal
from crowdnav_occ.sim.orca import NX, NY, OFFSET, best_velocity, reciprocal_constraint
from crowdnav_occ.sim.social_force import repulsion
from crowdnav_occ.sim.state import CROWD_PERIOD, MAX_PEOPLE, MAX_POSTS, MAX_WALLS, CrowdModel

MAX_CONSTRAINTS = MAX_PEOPLE + MAX_WALLS + MAX_POSTS + 1
_OBSTACLE_HORIZON = 0.6  # s
_ENTRY_GAP = 1.3  # m from the robot's centre, inside which a recorded person may not appear from nowhere


@kernel
def _keep_off(rows: np.ndarray, count: int, dx: float, dy: float, reach: float) -> int:
    """Add a constraint against the obstacle point that lies (dx, dy) behind us, if it is near."""
    distance = length(dx, dy) + 1e-9
    if distance > reach + 1.5:
        return count
    rows[count, NX], rows[count, NY] = dx / distance, dy / distance
    rows[count, OFFSET] = min(0.0, (reach - distance) / _OBSTACLE_HORIZON)
    return count + 1


@kernel
def _clear_of_obstacles(
    episode: Record, walls: np.ndarray, posts: np.ndarray, walker: Record, vx: float, vy: float, rows: np.ndarray
) -> tuple[float, float]:
    """Solved apart from the neighbours, so that no crush can push anyone through a wall."""
    count = 0
    for index in range(episode.walls):
        wall = walls[index]
        dx, dy = offset_from_segment(walker.x, walker.y, wall.x1, wall.y1, wall.x2, wall.y2)
        count = _keep_off(rows, count, dx, dy, walker.radius)
    for index in range(episode.posts):
        post = posts[index]
        count = _keep_off(rows, count, walker.x - post.x, walker.y - post.y, walker.radius + post.radius)
    return best_velocity(rows, count, walker.speed_cap, vx, vy)


@kernel
def _clear_of_neighbours(
    episode: Record, people: np.ndarray, base: Record, robot_radius: float, walker: Record, rows: np.ndarray
) -> tuple[float, float]:
    """Bend the velocity that a walker would like, `next_vx` and `next_vy`, round the others."""
    vx, vy, count = walker.next_vx, walker.next_vy, 0
    for index in range(episode.people + walker.yields):
        if index == episode.people:
            x, y, radius = base.x - walker.x, base.y - walker.y, robot_radius + 0.1
            other_vx, other_vy = rotate(base.vx, base.vy, math.cos(base.yaw), math.sin(base.yaw))
        else:
            other = people[index]
            if other.id == walker.id or episode.model == CrowdModel.HEEDLESS:
                continue
            x, y, other_vx, other_vy, radius = other.x - walker.x, other.y - walker.y, other.vx, other.vy, other.radius
        if x * x + y * y >= walker.sight**2:
            continue
        reach = walker.radius + radius + 2 * episode.personal_space
        if episode.model == CrowdModel.SOCIAL_FORCE and index < episode.people:
            ax, ay = repulsion(x, y, walker.vx - other_vx, walker.vy - other_vy, reach)
            vx, vy = vx + ax * CROWD_PERIOD, vy + ay * CROWD_PERIOD
        else:
            rows[count, NX], rows[count, NY], rows[count, OFFSET] = reciprocal_constraint(
                x, y, walker.vx, walker.vy, other_vx, other_vy, reach, CROWD_PERIOD
            )
            count += 1
    return best_velocity(rows, count, walker.speed_cap, vx, vy)


@kernel
def _play_tape(episode: Record, people: np.ndarray, base: Record, tape: np.ndarray) -> None:
    frame = min(episode.frame + episode.choices, len(tape) - 2)
    for index in range(episode.people):
        walker, now, later = people[index], tape[frame, index], tape[frame + 1, index]
        too_close = walker.id != now.id and length(now.x - base.x, now.y - base.y) < _ENTRY_GAP + walker.radius
        walker.id = now.id if later.id == now.id and not too_close else 0
        walker.x, walker.y = now.x, now.y
        walker.next_vx, walker.next_vy = (later.x - now.x) / CROWD_PERIOD, (later.y - now.y) / CROWD_PERIOD


@kernel
def choose_velocities(
    episode: Record,
    people: np.ndarray,
    walls: np.ndarray,
    posts: np.ndarray,
    base: Record,
    robot_radius: float,
    tape: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Everyone chooses at once. `rows` is scratch space of (MAX_CONSTRAINTS, 3)."""
    if episode.model == CrowdModel.RECORDED:
        _play_tape(episode, people, base, tape)
    else:
        if episode.model == CrowdModel.BENCHMARK:
            renew_circle_goals(episode, people, base)
        for index in range(episode.people):
            walker = people[index]
            if episode.model == CrowdModel.BENCHMARK:
                walker.next_vx, walker.next_vy = towards_circle_goal(walker)
            else:
                walker.next_vx, walker.next_vy = along_trail(walker, episode.crowd_random)
            vx, vy = _clear_of_neighbours(episode, people, base, robot_radius, walker, rows)
            walker.next_vx, walker.next_vy = _clear_of_obstacles(episode, walls, posts, walker, vx, vy, rows)
    for index in range(episode.people):
        walker = people[index]
        walker.last_vx, walker.last_vy = walker.vx, walker.vy
        walker.vx, walker.vy = walker.next_vx, walker.next_vy
        if length(walker.vx, walker.vy) > 0.1:
            walker.heading = math.atan2(walker.vy, walker.vx)
    episode.choices += 1
    episode.next_choice = episode.choices * CROWD_PERIOD


@kernel
def walk(episode: Record, people: np.ndarray, dt: float) -> None:
    for index in range(episode.people):
        walker = people[index]
        walker.x += walker.vx * dt
        walker.y += walker.vy * dt
        walker.walked += length(walker.vx, walker.vy) * dt


@kernel
def leg_offset(walker: Record) -> tuple[float, float]:
    """From a walker's centre to their left leg; the right one is opposite."""
    swing = walker.stride / 7 * math.sin(math.tau * walker.walked / walker.stride)
    return rotate(swing, walker.stance, math.cos(walker.heading), math.sin(walker.heading))
