"""The people of a scenario file, as one episode's walkers."""

import math
from itertools import pairwise
from random import Random

import cv2
import numpy as np

from crowdnav_occ.errors import InputError
from crowdnav_occ.sim.scenario_file import Party
from crowdnav_occ.sim.scene import Point, Scene, Walker, distances_along
from crowdnav_occ.sim.sites import Site
from crowdnav_occ.sim.state import MAX_WAYPOINTS, AtEnd

_WIDTH = 0.5  # m that somebody needs
_ABREAST = 0.62  # m between companions
_LANES = 0.6  # m to either side of its trail, over which a flow spreads
_DELAYS = 1.5  # times as long as the walk alone, after which somebody in a flow is free to come in again
_HEAD_START = 1.5  # m from the robot's start, within which nobody is placed in mid-walk
_WHEN_THERE_IS_ROOM = 1e-3  # s


class Cast:
    """One party, whose way is planned once."""

    def __init__(self, party: Party, site: Site) -> None:
        self._party, self._site = party, site
        points = party.walk or party.flow or self._ring()
        for point in points:
            if site.clearance_at(point) < _WIDTH / 2 + 0.03:
                raise InputError(f"there is no room for somebody at ({point[0]:g}, {point[1]:g})")
        self._trail = np.array(points) if party.stand else self._plan(points)
        # A flow's parties take turns: each comes in again once the others have.
        slowest = distances_along(self._trail)[-1] / min(party.speed)
        self._parties = math.ceil(party.per_minute / 60 * _DELAYS * slowest) + 1 if party.flow else 1
        self.size = self._parties * party.group

    def enter(self, rng: Random, scene: Scene) -> None:
        """Add them to the scene's walkers."""
        party = self._party
        yields = not party.stand if party.makes_way is None else party.makes_way
        if party.stand:
            for x, y in self._trail:  # the trail only makes them face one another
                scene.walkers.append(Walker((x, y), [party.stand], 0, 0.0, rng.uniform(0.2, 0.26), yields))
            return
        cycle = 60 * self._parties / party.per_minute if party.flow else math.inf
        for _ in range(self._parties):
            pace = rng.uniform(*party.speed)
            enters = -cycle * rng.random() if party.flow else rng.uniform(*party.after)
            lane = rng.uniform(-_LANES, _LANES) if party.flow else 0.0
            for member in range(party.group):
                trail = self._beside(lane + _ABREAST * (member - (party.group - 1) / 2))
                walker = Walker(trail[0], trail, 1, pace, rng.uniform(0.2, 0.26), yields, enters=enters, cycle=cycle)
                walker.at_end = AtEnd[party.then.upper()]
                scene.walkers.append(_under_way(walker, scene) if enters <= 0 else walker)

    def _ring(self) -> list[Point]:
        count, (x, y) = self._party.group, self._party.stand or (0.0, 0.0)
        radius = 0.5 / math.sin(math.pi / count) if count > 1 else 0.0  # neighbours stand a metre apart
        turns = (math.tau * member / count for member in range(count))
        return [(x + radius * math.sin(turn), y + radius * math.cos(turn)) for turn in turns]

    def _plan(self, points: list[Point]) -> np.ndarray:
        """Straight from each point to the next where that is clear, and otherwise round the walls."""
        trail = [np.array(points[:1])]
        for start, end in pairwise(points):
            samples = 2 + int(2 * math.dist(start, end) / self._site.cell)
            if self._site.clearance_at(np.linspace(start, end, samples)).min() > _WIDTH / 2:
                trail.append(np.array([end]))
            elif (path := self._site.path(start, end, _WIDTH)) is not None:
                trail.append(path[0] + cv2.approxPolyDP((path - path[0]).astype(np.float32), 0.1, False)[1:, 0])
            else:
                raise InputError(f"nobody can walk from ({start[0]:g}, {start[1]:g}) to ({end[0]:g}, {end[1]:g})")
        if sum(map(len, trail)) > MAX_WAYPOINTS:
            raise InputError(f"their way has more than the limit of {MAX_WAYPOINTS} corners; split it in two")
        return np.vstack(trail)

    def _beside(self, offset: float) -> list[Point]:
        """The trail moved to its left, less far where walls are near."""
        steps = np.diff(self._trail @ [1, 1j])
        steps /= np.abs(steps) + 1e-9
        left = 1j * np.exp(1j * np.angle(np.r_[steps, 0] + np.r_[0, steps]))
        tightest = self._site.clearance_at(np.linspace(self._trail[:-1], self._trail[1:], 200)).min(axis=0)
        room = (np.minimum(np.r_[tightest, np.inf], np.r_[np.inf, tightest]) - _WIDTH / 2 - 0.05).clip(0)
        return [(point.real, point.imag) for point in self._trail @ [1, 1j] + left * np.clip(offset, -room, room)]


def _under_way(walker: Walker, scene: Scene) -> Walker:
    """Put somebody who came in before the episode began where they are by now; or, failing that, off the stage."""
    along, walked = distances_along(np.array(walker.trail)), -walker.enters * walker.pace
    x, y = (float(np.interp(walked, along, column)) for column in np.transpose(walker.trail))
    present = [other for other in scene.walkers if other.enters <= 0]
    crowded = any(math.dist((x, y), other.position) < walker.radius + other.radius for other in present)
    if walked >= along[-1] or crowded or math.dist((x, y), scene.start) < _HEAD_START:
        walker.enters = walker.enters + walker.cycle if walked > 0 else _WHEN_THERE_IS_ROOM
    else:
        walker.position, walker.waypoint = (x, y), int(np.searchsorted(along, walked, "right"))
    return walker
