"""Drivers that know where people truly are: the classic baselines, and a cheap way to move robots for data.

They see each person's last velocity: the one just chosen would tell them the future.
"""

import math

import numpy as np

from crowdnav_occ.control.limits import Limits, within_limits
from crowdnav_occ.geometry import length, rotate, wrap_angle
from crowdnav_occ.jit import kernel
from crowdnav_occ.sim.orca import CONSTRAINTS, Constraints, best_velocity, reciprocal_constraint
from crowdnav_occ.sim.social_force import repulsion
from crowdnav_occ.sim.state import SENSING_GAP, Base, Episode
from crowdnav_occ.sim.world import World

_PERSONAL_SPACE = 0.16


@kernel
def _velocity(
    episode: Episode,
    base: Base,
    limits: Limits,
    people: np.ndarray,
    aim: np.ndarray,
    by_force: bool,
    rules: Constraints,
) -> tuple[float, float]:
    vx, vy = rotate(base.vx, base.vy, math.cos(base.yaw), math.sin(base.yaw))
    dx, dy = aim[0] - base.x, aim[1] - base.y
    scale, count = limits.max_speed / max(1.0, length(dx, dy)), 0
    wanted_x, wanted_y = scale * dx, scale * dy
    for index in range(episode.people):
        walker = people[index]
        x, y, reach = walker.x - base.x, walker.y - base.y, walker.radius + limits.radius
        if walker.id == 0 or length(x, y) - reach > SENSING_GAP:
            continue
        reach += 2 * _PERSONAL_SPACE
        if by_force:
            ax, ay = repulsion(x, y, vx - walker.last_vx, vy - walker.last_vy, reach)
            wanted_x, wanted_y = wanted_x + ax / 2, wanted_y + ay / 2  # forces balance after the 0.5 s relaxation time
        else:
            rules.nx[count], rules.ny[count], rules.offset[count] = reciprocal_constraint(
                x, y, vx, vy, walker.last_vx, walker.last_vy, reach, episode.period
            )
            count += 1
    return best_velocity(rules, count, limits.max_speed, wanted_x, wanted_y)


@kernel
def _commands(
    episodes: np.ndarray, bases: np.ndarray, limits: np.ndarray, people: np.ndarray, aims: np.ndarray, by_force: bool
) -> np.ndarray:
    commands, rules = np.zeros((len(bases), 3)), np.empty(1, CONSTRAINTS)
    for row in range(len(bases)):
        vx, vy = _velocity(episodes[row], bases[row], limits[row], people[row], aims[row], by_force, rules[0])
        yaw = bases[row].yaw
        turn = 0.0 if limits[row].holonomic else 2.5 * wrap_angle(math.atan2(vy, vx) - yaw)
        vx, vy = rotate(vx, vy, math.cos(yaw), -math.sin(yaw))
        commands[row, 0], commands[row, 1], commands[row, 2] = within_limits(limits[row], (vx, vy, turn))
    return commands


def orca_commands(world: World) -> np.ndarray:
    """(robots, 3) commands from ORCA. It knows nothing of walls."""
    return _commands(world.episodes, world.bases, world.limits, world.people, world.aims(), False)


def social_force_commands(world: World) -> np.ndarray:
    """(robots, 3) commands from the social force model. It knows nothing of walls."""
    return _commands(world.episodes, world.bases, world.limits, world.people, world.aims(), True)
