"""One episode's place and people, before anything moves. World frame."""

import math
from dataclasses import dataclass, field

import numpy as np

from crowdnav_occ.robot import Robot
from crowdnav_occ.sim.state import AtEnd, CrowdModel

Point = tuple[float, float]
Wall = tuple[float, float, float, float]  # x1 y1 x2 y2
Post = tuple[float, float, float]  # x y radius


@dataclass
class Walker:
    """Someone who starts at `position`, heads for `trail[waypoint]` and then walks on along the trail."""

    position: Point
    trail: list[Point]
    waypoint: int
    pace: float  # m/s; 0 stands
    radius: float = 0.25
    yields: bool = False
    pause_rate: float = 0.0  # stops a second
    sway: float = 0.0  # rad of random change in heading at each choice
    at_end: AtEnd = AtEnd.RETURN
    enters: float = 0.0  # s; if later than 0, they come in then, at the start of the trail
    cycle: float = math.inf  # s from one entry to the next, for somebody who leaves
    pause: float = 0.0  # s that they stand before they set out
    sight: float = 3.5  # these and the rest are as in `Pedestrian`
    notices: float = 6.0
    reaction: float = 0.4
    berth: float = 0.15
    side: float = 0.0
    patience: float = 6.0
    party: int = 0


@dataclass(eq=False)
class Leg:
    """The way to one stop."""

    goal: Point
    path: np.ndarray  # (n, 2), as a global planner gives it
    waypoints: list[Point] = field(default_factory=list)  # to be passed in turn before the goal counts


@dataclass
class Scene:
    start: Point
    goal: Point
    walls: list[Wall] = field(default_factory=list)
    posts: list[Post] = field(default_factory=list)
    trails: list[list[Point]] = field(default_factory=list)  # where people may walk
    walkers: list[Walker] = field(default_factory=list)
    model: CrowdModel = CrowdModel.ORCA
    people: int = 0  # how many suit the place; for the benchmark and recordings, how many rows to move
    personal_space: float = 0.05  # m added to each radius when people avoid one another
    narrow: bool = False  # two cannot pass everywhere, so people have to make way
    frame: int = 0  # where a recorded crowd starts on the tape
    time_limit: float = 60.0  # s for a robot of 1 m/s; a slower one gets longer
    must_stop: bool = False
    heading: float | None = None  # of the robot at the start; by default roughly towards the goal
    legs: list[Leg] = field(default_factory=list)  # where a route has been planned; the first ends at `goal`
    keep_outs: list[list[Point]] = field(default_factory=list)  # polygons
    tabled: np.ndarray | None = field(default=None, compare=False)  # `walls` as a table, where a site has one ready

    def wall_table(self) -> np.ndarray:
        """(walls, 4). Making it takes milliseconds for a large map."""
        return np.array(self.walls, float).reshape(-1, 4) if self.tabled is None else self.tabled


def outline(corners: list[Point], closed: bool = False) -> list[Wall]:
    """Walls from each corner to the next."""
    return [(*a, *b) for a, b in zip(corners, corners[1:] + corners[:closed], strict=False)]


def distances_along(points: np.ndarray) -> np.ndarray:
    """From the first of (n, 2) points to each, along the line through them."""
    return np.r_[0.0, np.hypot(*np.diff(points, axis=0).T).cumsum()]


def width_of(robot: Robot) -> float:
    """Of the gap that it needs to drive straight through the middle."""
    return 2 * max(abs(y) for _, y in robot.outline)
