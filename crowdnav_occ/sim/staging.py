"""Turns a scenario file into scenes, after checking that this robot can play it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np

from crowdnav_occ.config import read_yaml
from crowdnav_occ.errors import InputError
from crowdnav_occ.files import cached_until_edited
from crowdnav_occ.footprint import footprint_of, gap_to_footprint
from crowdnav_occ.robot import Robot
from crowdnav_occ.sim.cast import Cast
from crowdnav_occ.sim.scenario_file import ScenarioFile, find_scenario
from crowdnav_occ.sim.scene import Leg, Point, Scene, distances_along, width_of
from crowdnav_occ.sim.sites import Site, drawn_site, load_site
from crowdnav_occ.sim.state import MAX_PEOPLE

_PATIENCE, _FOR_EACH_STOP = 3.0, 30.0  # the default time limit: times the drive at top speed, and s


class Staging:
    """`site` is the place as people find it, and `floor` as the robot does, without the keep-outs."""

    def __init__(self, path: Path) -> None:
        self._path, values = path, read_yaml(path)
        with _naming(path):
            self.file = file = ScenarioFile(**values)
            if file.site:
                self.site = load_site(path.parent / file.site.expanduser())
            else:
                ways = [party.walk or party.flow or filter(None, [party.stand]) for party in file.people]
                points = [file.start, *file.goals, *file.waypoints, *(point for way in ways for point in way)]
                self.site = drawn_site(file.walls, file.posts, list(filter(None, points)) if file.start else ())
            self.floor = self.site.without(file.keep_outs) if file.keep_outs else self.site
            self._casts = []
            for number, party in enumerate(file.people):
                with _naming(f"people.{number}"):
                    self._casts.append(Cast(party, self.site))
            if (size := file.wandering + sum(cast.size for cast in self._casts)) > MAX_PEOPLE:
                raise InputError(f"it needs up to {size} people at once, and the limit is {MAX_PEOPLE}")
        self._legs: dict[float, list[Leg]] = {}

    def scene(self, rng: Random, robot: Robot) -> Scene:
        """With its `trails` and number of `people` set for those who wander."""
        file = self.file
        with _naming(self._path):
            if file.start:
                scene = self._route(rng, robot, file.start)
            else:
                scene = self.floor.scene(rng, width_of(robot), 2 * robot.circumscribed_radius)
            scene.keep_outs, scene.heading = file.keep_outs, scene.heading if file.heading is None else file.heading
            if file.time_limit:
                scene.time_limit = file.time_limit * min(1.0, robot.max_speed)  # which `World` scales back
            for cast in self._casts:
                cast.enter(rng, scene)
            if file.start:
                self._check_start(scene, robot)
        scene.people = len(scene.walkers) + file.wandering
        return scene

    def _route(self, rng: Random, robot: Robot, start: Point) -> Scene:
        width, file = math.ceil(100 * width_of(robot) - 1e-6) / 100, self.file
        if width not in self._legs:
            stops = [start, *(file.goals or file.waypoints)]
            paths = [plan_path(self.floor, *pair, width, self.site) for pair in pairwise(stops)]
            whole = [Leg(stops[-1], np.vstack(paths), stops[1:-1])]
            self._legs[width] = whole if file.waypoints else list(map(Leg, stops[1:], paths))
        legs = self._legs[width]
        way = np.vstack([leg.path for leg in legs])
        along = distances_along(way)
        dx, dy = way[min(int(np.searchsorted(along, 1.0)), len(way) - 1)] - start
        scene = self.site.trip(start, legs[0].goal)
        scene.legs, scene.heading = legs, math.atan2(dy, dx)
        scene.time_limit = _PATIENCE * along[-1] + _FOR_EACH_STOP * len(legs)
        scene.trails = self.site.trails_near(rng, way)
        return scene

    def _check_start(self, scene: Scene, robot: Robot) -> None:
        (x, y), turn, footprint = scene.start, np.exp(1j * (scene.heading or 0.0)), footprint_of(robot)
        corners = np.array([*robot.outline, robot.outline[0]]) @ [1, 1j]
        edge = complex(x, y) + turn * np.linspace(corners[:-1], corners[1:], 40).ravel()
        if self.floor.clearance_at(np.column_stack([edge.real, edge.imag])).min() <= 0:
            raise InputError(
                f"at the start ({x:g}, {y:g}) the robot touches a wall or keep-out; move it, or set heading"
            )
        for walker in scene.walkers:
            offset = (complex(*walker.position) - complex(x, y)) / turn
            if walker.enters <= 0 and gap_to_footprint(footprint, offset.real, offset.imag) < walker.radius:
                raise InputError(f"somebody stands on the robot's start ({x:g}, {y:g})")


def plan_path(floor: Site, start: Point, goal: Point, width: float, site: Site | None = None) -> np.ndarray:
    """The global path, or why there is none. `site` is the floor before keep-outs were taken from it."""
    if (path := floor.path(start, goal, width)) is not None:
        return path
    here, there = (f"({x:g}, {y:g})" for x, y in (start, goal))
    for point, name in ((start, f"the start {here}"), (goal, f"the goal {there}")):
        if floor.path(point, point, width) is None:
            kept_out = site is not None and site.path(point, point, width) is not None
            cause = "in a keep-out" if kept_out else "in a wall, outside the site"
            raise InputError(f"{name} is {cause}, or too near one for a robot {width:g} m wide")
    gap = floor.tightest_gap(start, goal)
    cause = f"a robot {width:g} m wide cannot pass {gap}" if gap else "walls or keep-outs close every way"
    raise InputError(f"the goal {there} cannot be reached from {here}: {cause}")


@contextmanager
def _naming(source: Path | str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


@cached_until_edited
def load_staging(name_or_file: Path) -> Staging:
    return Staging(find_scenario(name_or_file))
