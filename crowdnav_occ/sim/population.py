"""Who walks in a place."""

import math
from itertools import takewhile
from random import Random
from typing import Literal

import numpy as np

from crowdnav_occ.geometry import distance_to_segment
from crowdnav_occ.jit import kernel
from crowdnav_occ.sim.scene import Scene, Walker
from crowdnav_occ.sim.state import CrowdModel

Crowd = Literal["varied", "ignoring", "yielding", "groups", "runners", "social_force"]

_HEAD_START = 2.0  # m between the robot's start and anyone else
_WALL_SPACE = 0.34  # m from a wall to anyone's centre
_GOAL_SPACE = 1.2  # m round the goal where nobody stands for good


@kernel
def _clear_of(walls: np.ndarray, x: float, y: float) -> bool:
    for wall in walls:
        if distance_to_segment(x, y, wall[0], wall[1], wall[2], wall[3]) <= _WALL_SPACE:
            return False
    return True


def _fits(scene: Scene, walls: np.ndarray, walker: Walker) -> bool:
    (x, y), reach = walker.position, walker.radius + 0.02
    return (
        math.dist(walker.position, scene.start) > _HEAD_START + walker.pace / 2
        and (walker.pace > 0 or math.dist(walker.position, scene.goal) > _GOAL_SPACE)
        and all(math.dist(walker.position, other.position) > reach + other.radius for other in scene.walkers)
        and all(math.hypot(x - post[0], y - post[1]) > reach + post[2] for post in scene.posts)
        and _clear_of(walls, x, y)
    )


def _party(rng: Random, scene: Scene, size: int, pace: float, **manner: float) -> list[Walker]:
    """People who set out side by side on one trail."""
    trail = rng.choice(scene.trails)[:: rng.choice([1, -1])]
    waypoint, share = rng.randrange(1, len(trail)), rng.random()
    (x1, y1), (x2, y2) = trail[waypoint - 1 : waypoint + 1]
    across, spacing = math.atan2(y2 - y1, x2 - x1) + math.pi / 2, rng.uniform(0.58, 0.68)
    party = []
    for member in range(size):
        dx, dy = member * spacing * math.cos(across), member * spacing * math.sin(across)
        position = x1 + share * (x2 - x1) + dx, y1 + share * (y2 - y1) + dy
        own_trail = [(x + dx, y + dy) for x, y in trail]
        party.append(Walker(position, own_trail, waypoint, pace, rng.uniform(0.19, 0.28), **manner))  # type: ignore[arg-type]
    return party


def populate(rng: Random, scene: Scene, crowd: Crowd, must_yield: bool) -> None:
    """Add walkers on the scene's trails until there are `scene.people`; fewer if they do not fit."""
    varied = crowd == "varied"
    yielding = float(crowd == "yielding" or (varied and (must_yield or scene.narrow)))
    in_groups = 0.8 if crowd == "groups" else 0.25 * varied
    running = 0.3 if crowd == "runners" else 0.0
    standing, restless = 0.0 if scene.narrow else 0.1, 0.02
    if crowd == "social_force":
        scene.model = CrowdModel.SOCIAL_FORCE
    if varied:
        scene.model = rng.choices([CrowdModel.ORCA, CrowdModel.SOCIAL_FORCE, CrowdModel.HEEDLESS], [3, 4, 3])[0]
        yielding = yielding or rng.choice([0.0, 0.0, 0.0, 0.5, 1.0])
        running, restless = rng.choice([0.0, 0.0, 0.15]), rng.choice([0.0, 0.02, 0.06])
    walls = scene.wall_table()
    for _ in range(10 * scene.people):
        missing = scene.people - len(scene.walkers)
        if missing == 0:
            break
        pace = rng.uniform(1.8, 2.4) if rng.random() < running else rng.triangular(0.4, 1.7, 1.2)
        size = min(rng.randint(2, 3), missing) if rng.random() < in_groups else 1
        manner = {"yields": rng.random() < yielding, "sway": 5 * restless * rng.random()}
        party = _party(rng, scene, size, pace * (rng.random() >= standing), pause_rate=restless * (size == 1), **manner)
        # Stopping at the first who does not fit keeps a companion from starting on the far side of a wall.
        scene.walkers += list(takewhile(lambda walker: _fits(scene, walls, walker), party))
    scene.people = len(scene.walkers)
