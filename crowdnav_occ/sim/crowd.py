"""How people move: they choose a velocity four times a second and keep it in between."""

import math
from typing import Annotated

import numpy as np

from crowdnav_occ.footprint import Footprint
from crowdnav_occ.geometry import bearing, length, offset_from_segment, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.records import Record, dtype_of
from crowdnav_occ.sim.attentive import Surroundings, choose_attentively
from crowdnav_occ.sim.goals import ENTRY_GAP, admit, along_trail, renew_circle_goals, towards_circle_goal
from crowdnav_occ.sim.orca import NO_LIMIT, Constraints, best_velocity, reciprocal_constraint
from crowdnav_occ.sim.social_force import repulsion
from crowdnav_occ.sim.state import CROWD_PERIOD, MAX_PEOPLE, Base, CrowdModel, Episode, Pedestrian


class _Neighbours(Record):
    """Everybody that a walker may avoid, the robot last, in columns so that the loop over them vectorises."""

    x: Annotated[np.ndarray, "f8", MAX_PEOPLE + 1]
    y: Annotated[np.ndarray, "f8", MAX_PEOPLE + 1]
    vx: Annotated[np.ndarray, "f8", MAX_PEOPLE + 1]
    vy: Annotated[np.ndarray, "f8", MAX_PEOPLE + 1]
    radius: Annotated[np.ndarray, "f8", MAX_PEOPLE + 1]


class Workspace(Record):
    neighbours: _Neighbours
    rules: Constraints
    surroundings: Surroundings


WORKSPACE = dtype_of(Workspace)
_OBSTACLE_HORIZON = 0.6  # s


@kernel
def _keep_off(rules: Constraints, count: int, dx: float, dy: float, reach: float) -> int:
    """Add a constraint against the obstacle point that lies (dx, dy) behind us, if it is near."""
    distance = length(dx, dy) + 1e-9
    if distance > reach + 1.5:
        return count
    rules.nx[count], rules.ny[count] = dx / distance, dy / distance
    rules.offset[count] = min(0.0, (reach - distance) / _OBSTACLE_HORIZON)
    return count + 1


@kernel
def _clear_of_obstacles(
    episode: Episode, walls: np.ndarray, posts: np.ndarray, walker: Pedestrian, rules: Constraints
) -> None:
    """Solved apart from the neighbours, so that no crush can push anyone through a wall."""
    count = 0
    for index in range(episode.walls):
        wall = walls[index]
        dx, dy = offset_from_segment(walker.x, walker.y, wall.x1, wall.y1, wall.x2, wall.y2)
        count = _keep_off(rules, count, dx, dy, walker.radius)
    for index in range(episode.posts):
        post = posts[index]
        count = _keep_off(rules, count, walker.x - post.x, walker.y - post.y, walker.radius + post.radius)
    walker.next_vx, walker.next_vy = best_velocity(rules, count, walker.speed_cap, walker.next_vx, walker.next_vy)


@kernel
def _list_neighbours(episode: Episode, people: np.ndarray, base: Base, robot_radius: float, out: _Neighbours) -> None:
    for index in range(episode.people):
        walker = people[index]
        out.x[index], out.y[index], out.radius[index] = walker.x, walker.y, walker.radius
        out.vx[index], out.vy[index] = walker.vx, walker.vy
    last = episode.people
    out.x[last], out.y[last], out.radius[last] = base.x, base.y, robot_radius + 0.1
    out.vx[last], out.vy[last] = rotate(base.vx, base.vy, math.cos(base.yaw), math.sin(base.yaw))


@kernel
def _clear_of_neighbours(episode: Episode, walker: Pedestrian, own: int, workspace: Workspace) -> None:
    """Bend the velocity that a walker would like, `next_vx` and `next_vy`, round the others."""
    others, rules = workspace.neighbours, workspace.rules
    x, y, vx, vy, sight = walker.x, walker.y, walker.vx, walker.vy, walker.sight
    space = walker.radius + 2 * episode.personal_space
    if episode.model == CrowdModel.SOCIAL_FORCE:
        for index in range(episode.people):
            dx, dy, reach = others.x[index] - x, others.y[index] - y, space + others.radius[index]
            if index != own and dx * dx + dy * dy < sight * sight:
                ax, ay = repulsion(dx, dy, vx - others.vx[index], vy - others.vy[index], reach)
                walker.next_vx, walker.next_vy = walker.next_vx + ax * CROWD_PERIOD, walker.next_vy + ay * CROWD_PERIOD
    # Only ORCA crowds treat one another as they treat the robot.
    first = episode.people if episode.model in (CrowdModel.SOCIAL_FORCE, CrowdModel.HEEDLESS) else 0
    count = episode.people + walker.yields - first
    for row in range(count):
        other = np.uint64(first + row)
        dx, dy = others.x[other] - x, others.y[other] - y
        rules.nx[row], rules.ny[row], offset = reciprocal_constraint(
            dx, dy, vx, vy, others.vx[other], others.vy[other], space + others.radius[other], CROWD_PERIOD
        )
        rules.offset[row] = offset if (first + row != own) & (dx * dx + dy * dy < sight * sight) else NO_LIMIT
    walker.next_vx, walker.next_vy = best_velocity(rules, count, walker.speed_cap, walker.next_vx, walker.next_vy)


@kernel
def _play_tape(episode: Episode, people: np.ndarray, base: Base, tape: np.ndarray) -> None:
    frame = min(episode.frame + episode.choices, len(tape) - 2)
    for index in range(episode.people):
        walker, now, later = people[index], tape[frame, index], tape[frame + 1, index]
        too_close = walker.id != now.id and length(now.x - base.x, now.y - base.y) < ENTRY_GAP + walker.radius
        walker.id = now.id if later.id == now.id and not too_close else 0
        walker.x, walker.y = now.x, now.y
        walker.next_vx, walker.next_vy = (later.x - now.x) / CROWD_PERIOD, (later.y - now.y) / CROWD_PERIOD


@kernel
def choose_velocities(
    episode: Episode,
    people: np.ndarray,
    walls: np.ndarray,
    posts: np.ndarray,
    base: Base,
    footprint: Footprint,
    tape: np.ndarray,
    workspace: Workspace,
) -> None:
    """Everyone chooses at once."""
    episode.conduct.imposing = episode.conduct.holding_up = 0.0
    if episode.model == CrowdModel.RECORDED:
        _play_tape(episode, people, base, tape)
    else:
        if episode.model == CrowdModel.BENCHMARK:
            renew_circle_goals(episode, people, base)
        else:
            admit(episode, people, base, footprint.circumscribed)
        _list_neighbours(episode, people, base, footprint.circumscribed, workspace.neighbours)
        for index in range(episode.people):
            walker = people[index]
            if walker.id == 0:
                walker.next_vx = walker.next_vy = 0.0
                continue
            attentive = episode.model == CrowdModel.ATTENTIVE and not episode.steered
            if attentive:
                near = workspace.surroundings
                walker.next_vx, walker.next_vy = choose_attentively(
                    episode, people, index, walls, base, footprint, near
                )
            elif episode.model == CrowdModel.BENCHMARK:
                walker.next_vx, walker.next_vy = towards_circle_goal(walker)
            else:
                walker.next_vx, walker.next_vy = along_trail(walker, episode.crowd_random)
            if not (attentive or episode.steered):
                walker.aware = walker.yields
                _clear_of_neighbours(episode, walker, index, workspace)
            if episode.walls + episode.posts:
                _clear_of_obstacles(episode, walls, posts, walker, workspace.rules)
    for index in range(episode.people):
        walker = people[index]
        walker.last_vx, walker.last_vy = walker.vx, walker.vy
        if not episode.steered:
            walker.vx, walker.vy = walker.next_vx, walker.next_vy
        if length(walker.vx, walker.vy) > 0.1:
            walker.heading = bearing(walker.vx, walker.vy)
    episode.choices += 1
    episode.next_choice = episode.choices * CROWD_PERIOD


@kernel
def walk(episode: Episode, people: np.ndarray, dt: float) -> None:
    for index in range(episode.people):
        walker = people[index]
        walker.x += walker.vx * dt
        walker.y += walker.vy * dt
        walker.walked += length(walker.vx, walker.vy) * dt


@kernel
def leg_offset(walker: Pedestrian) -> tuple[float, float]:
    """From a walker's centre to their left leg; the right one is opposite."""
    swing = walker.stride / 7 * math.sin(math.tau * walker.walked / walker.stride)
    return rotate(swing, walker.stance, math.cos(walker.heading), math.sin(walker.heading))
