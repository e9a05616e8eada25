"""Whom a robot meets along its way indoors. Points are complex numbers, x + iy."""

import cmath
import math
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

import cv2
import numpy as np

from crowdnav_occ.sim.scene import Leg, Point, Scene, Walker
from crowdnav_occ.sim.state import MAX_WAYPOINTS, AtEnd, CrowdModel

SPACING = 0.2  # m between the points of a `Way`
_ELBOW_ROOM = 0.33  # m from a wall to anybody's centre
_HEAD_START = 1.7  # m from the robot's start, within which nobody is placed


@dataclass(eq=False)
class Way:
    """Evenly spaced points, and the distance from each to the nearest wall."""

    points: np.ndarray
    room: np.ndarray

    @classmethod
    def through(cls, corners: np.ndarray, room: Callable[[np.ndarray], np.ndarray]) -> "Way":
        along = np.r_[0.0, np.abs(np.diff(corners)).cumsum()]
        points = np.interp(np.arange(0.0, along[-1], SPACING), along, corners)
        return cls(points, room(points))

    def reversed(self) -> "Way":
        return Way(self.points[::-1], self.room[::-1])

    def left(self) -> np.ndarray:
        """The unit vector across the way at each point."""
        padded = np.r_[[self.points[0]] * 3, self.points, [self.points[-1]] * 3]
        onward = padded[6:] - padded[:-6]
        return 1j * onward / (np.abs(onward) + 1e-9)

    def lane(self, offset: float, elbow_room: float = _ELBOW_ROOM) -> np.ndarray:
        """The points moved to the left, less far where walls are near."""
        spare = (self.room - elbow_room).clip(0)
        return self.points + self.left() * np.clip(offset, -spare, spare)


def as_point(point: complex) -> Point:
    return float(point.real), float(point.imag)


def as_table(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points.real, points.imag])


class Meetings:
    """Adds people to the scene of a trip along `way.points[first:last]`, timed for a robot of about `speed`."""

    def __init__(self, rng: Random, scene: Scene, way: Way, first: int, last: int, speed: float) -> None:
        self._rng, self._scene, self._way, self._first, self._last = rng, scene, way, first, last
        self._speed, self._parties = speed * rng.uniform(0.65, 1.0), 0
        self._distracted = rng.choice([0.1, 0.25, 0.6])
        scene.model, scene.must_stop, scene.personal_space = CrowdModel.ATTENTIVE, True, rng.uniform(0.03, 0.15)

    def anybody(self, width: float) -> None:
        """One party of any kind that leaves a way for a robot of this `width`."""
        index = self._rng.randrange(min(self._first + round(3 / SPACING), self._last - 9), self._last - 8)
        spare = 2 * float(self._way.room[max(index - 6, 0) : index + 7].min()) - width
        passable = 2 * np.median(self._way.room[self._first : self._last]) - width > 0.7
        kinds: list[tuple[Callable[[int], None], float]] = [
            (self._oncoming, 5 if passable else 0.3),
            (self._ahead, 2),
            (self._overtaking, 1.2),
            (self._lingering, 0.7),
            (self._standing, 1.5 * (spare > 1.0)),
            (self._talking, 2 * (spare > 2.4)),
            (self._queueing, 0.6 * (spare > 2.4)),
            (self._crossing, 5 * (spare > 7)),
        ]
        self._rng.choices(*zip(*kinds, strict=True))[0](index)

    def make_up(self, people: int | None, width: float) -> Scene:
        """The scene, with this many people if a number is given and they fit."""
        scene, wanted = self._scene, len(self._scene.walkers) if people is None else people
        for _ in range(10 * wanted):
            if len(scene.walkers) < wanted:
                self.anybody(width)
        del scene.walkers[wanted:]
        scene.people = len(scene.walkers)
        return scene

    def passing(self, way: Way, meets: int, index: int) -> None:
        """Somebody, or two abreast, who reach `way.points[meets]` about when the robot reaches its own `index`."""
        rng = self._rng
        pace = rng.uniform(1.7, 2.2) if rng.random() < 0.04 else rng.triangular(0.6, 1.75, 1.2)
        due = max((index - self._first) * SPACING / self._speed + rng.uniform(-1.5, 2.0), 1.0)
        offset = rng.choice([rng.uniform(-0.2, 0.2), rng.uniform(-1.0, 0.2), rng.uniform(-1.2, 1.2)])
        for member in range(2 if rng.random() < 0.12 and way.room[meets] > 1.2 else 1):
            self.walk(way.lane(offset - 0.62 * member), meets - round(due * pace / SPACING), pace)

    def walk(self, points: np.ndarray, index: int, pace: float, **manner: float) -> None:
        """Somebody who is at `points[index]` now. With a negative index they come in later."""
        rng, ahead = self._rng, points[max(index, 0) :]
        if len(ahead) < 5:
            return
        corners = cv2.approxPolyDP(as_table(ahead).astype(np.float32), 0.1, False)[:MAX_WAYPOINTS, 0]
        trail = [(float(x), float(y)) for x, y in corners]
        walker = self._person(ahead[0], trail, pace, **manner)
        walker.enters, walker.at_end = -min(index, 0) * SPACING / pace, AtEnd.LEAVE
        walker.sway = rng.choice([0.0, 0.0, 0.05, 0.12])
        walker.pause_rate = 0.05 * (rng.random() < 0.12)
        self._admit(walker)

    def _oncoming(self, index: int) -> None:
        self.passing(self._way.reversed(), len(self._way.points) - 1 - index, index)

    def _ahead(self, _: int) -> None:
        start = self._first + round(self._rng.uniform(2.0, 5.0) / SPACING)
        pace = max(min(self._speed, 1.2) * self._rng.uniform(0.35, 1.0), 0.28)
        self.walk(self._way.lane(self._rng.uniform(-0.8, 0.5)), start, pace)

    def _overtaking(self, _: int) -> None:
        start = self._first - round(self._rng.uniform(2.0, 6.0) / SPACING)
        self.walk(self._way.lane(self._rng.uniform(-0.5, 0.5)), start, self._rng.uniform(1.15, 1.9))

    def _lingering(self, index: int) -> None:
        """Somebody who stands in the narrowest place near here, such as a door, and in the end moves on."""
        first = max(index - 10, self._first)
        index = first + int(self._way.room[first : index + 8].argmin())
        pause = (index - self._first) * SPACING / self._speed + self._rng.uniform(-1.0, 8.0)
        way, index = self._rng.choice([(self._way, index), (self._way.reversed(), len(self._way.points) - 1 - index)])
        self.walk(way.points, index, self._rng.uniform(0.8, 1.4), pause=pause)

    def _standing(self, index: int) -> None:
        spot = self._way.lane(self._rng.uniform(-0.7, 0.7))[index]
        if self._way.room[index] < 1.3:  # to one side, which leaves the other
            spot = self._way.lane(self._rng.choice([-1.0, 1.0]))[index]
        self._stand(spot, spot + cmath.rect(1.0, self._rng.uniform(0, math.tau)))

    def _talking(self, index: int) -> None:
        rng, room = self._rng, self._way.room[index]
        size, radius = rng.choice([2, 2, 2, 3, 4]), min(rng.uniform(0.45, 0.95), room - 0.9)
        aside = rng.uniform(-0.5, 0.5) if room > 2.4 else rng.choice([-2.0, 2.0])
        centre = self._way.lane(aside, radius + _ELBOW_ROOM)[index]
        facing = self._way.left()[index] * cmath.rect(radius, rng.gauss(0.0, 0.5))
        self._parties += 1
        for member in range(size):
            self._stand(centre + facing * cmath.rect(1.0, math.tau * member / size), centre, self._parties)

    def _queueing(self, index: int) -> None:
        """A line from one wall, which shuffles forward once."""
        rng, room = self._rng, min(self._way.room[index], 3.0)
        across, step = self._way.left()[index] * rng.choice([-1, 1]), rng.uniform(0.65, 0.95)
        head, pause = self._way.points[index] + across * (room - 1.0), rng.uniform(2, 25)
        self._parties += 1
        for member in range(min(int((2 * room - 2.3) / step) + 1, 5)):
            spot = head - across * step * member
            trail = [as_point(spot), as_point(spot + 0.9 * across)]
            walker = self._person(spot, trail, 0.5, party=self._parties, pause=pause + 0.7 * member)
            walker.at_end = AtEnd.STAND
            self._admit(walker)

    def _crossing(self, index: int) -> None:
        across = self._way.left()[index] * self._rng.choice([-1, 1]) * cmath.rect(1.0, self._rng.uniform(-0.8, 0.8))
        reach = self._way.room[index] - 0.5
        line = self._way.points[index] + across * np.array([-reach, reach])
        self.passing(Way.through(line, lambda points: np.full(len(points), 1.5)), round(reach / SPACING), index)

    def _stand(self, spot: complex, facing: complex, party: int = 0) -> None:
        self._admit(self._person(spot, [as_point(spot), as_point(facing)], 0.0, party=party))

    def _person(self, spot: complex, trail: list[Point], pace: float, **manner: float) -> Walker:
        rng = self._rng
        walker = Walker(as_point(spot), trail, 1, pace, rng.uniform(0.2, 0.28), **manner)  # type: ignore[arg-type]
        walker.notices = rng.uniform(0.6, 1.6) if rng.random() < self._distracted else rng.uniform(2.5, 8.0)
        walker.yields = rng.random() > 0.05 or self._way.room[self._first : self._last].min() < 1.1
        walker.reaction = min(rng.uniform(0.1, 0.7), 0.4 * walker.notices)
        walker.berth = rng.triangular(0.04, 0.4, 0.1)
        walker.side, walker.patience = rng.choice([-0.15, -0.1, -0.05, 0.0, 0.05]), rng.uniform(4.0, 9.0)
        walker.sight = rng.uniform(1.3, 4.0)
        return walker

    def _admit(self, walker: Walker) -> None:
        scene, spot = self._scene, walker.position
        present = (other for other in scene.walkers if other.enters <= 0)
        clear = math.dist(spot, scene.start) > _HEAD_START and all(math.dist(spot, o.position) > 0.56 for o in present)
        if walker.enters > 0 or clear:
            scene.walkers.append(walker)


def trip_along(rng: Random, path: np.ndarray, walls: np.ndarray) -> Scene:
    """With nobody in it, and the robot facing roughly along its path."""
    scene = Scene(as_point(path[0]), as_point(path[-1]), walls.tolist(), tabled=walls)
    scene.legs, scene.time_limit = [Leg(scene.goal, as_table(path))], 30.0 + 2.5 * SPACING * len(path)
    scene.heading = cmath.phase(path[4] - path[0]) + rng.uniform(-1, 1) * rng.choice([0.2, 0.2, 1.0, 3.0])
    return scene
