"""A user's crowd model: it is shown one episode's people at each scan, and returns their velocities."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crowdnav_occ.geometry import rotate
from crowdnav_occ.plugins import checked_answer
from crowdnav_occ.sim.state import Base, Episode


class People(NamedTuple):
    """In the world frame; n is the number of people present."""

    time: float
    period: float  # s until the next call
    ids: np.ndarray  # (n,)
    positions: np.ndarray  # (n, 2)
    velocities: np.ndarray  # (n, 2)
    preferred: np.ndarray  # (n, 2): the velocity that each would take with only the walls to mind
    radii: np.ndarray  # (n,)
    robot_position: np.ndarray  # (2,)
    robot_velocity: np.ndarray  # (2,)
    walls: np.ndarray  # (any number, 4): x1 y1 x2 y2


def steer(
    model: Callable[[People], object], episode: Episode, base: Base, people: np.ndarray, walls: np.ndarray
) -> None:
    rows = np.flatnonzero(people["id"][: episode["people"]])
    if not len(rows):
        return

    def columns(*names: str) -> np.ndarray:
        return np.column_stack([people[name][rows] for name in names])

    velocity = rotate(base["vx"], base["vy"], math.cos(base["yaw"]), math.sin(base["yaw"]))
    seen = People(
        *(float(episode["time"]), float(episode["period"]), people["id"][rows]),
        *(columns("x", "y"), columns("vx", "vy"), columns("next_vx", "next_vy"), people["radius"][rows]),
        *(
            np.array([base["x"], base["y"]]),
            np.array(velocity),
            walls[: episode["walls"]].view("f8").reshape(-1, 4).copy(),
        ),
    )
    people["vx"][rows], people["vy"][rows] = checked_answer(model(seen), (len(rows), 2), "crowd model").T
