"""Places where people behave as they do at work: an everyday encounter, a trip through a building, and aisles."""

import cmath
import math
from functools import lru_cache
from random import Random

import numpy as np

from crowdnav_occ.robot import Robot
from crowdnav_occ.sim.floor_plans import NARROWEST, floor_plan
from crowdnav_occ.sim.meetings import SPACING, Meetings, Way, as_point, as_table, trip_along
from crowdnav_occ.sim.scene import Scene, Wall, outline, width_of

_WAYS, _SHORTEST_WAY = 8, 16.0  # through each floor plan; m
_SPARE = 0.28  # m by which a door is wider than the robot, at least
_AISLE_LENGTH = 10.0  # m to either side


def _room_for(robot: Robot) -> float:
    """The width of the narrowest place that it is sent through."""
    return max(width_of(robot) + _SPARE, 1.7 * robot.circumscribed_radius, NARROWEST)


def _line(points: list[complex], closed: bool = False) -> list[Wall]:
    return outline([as_point(point) for point in points], closed)


def _box(centre: complex, length: float, width: float) -> list[Wall]:
    return _line([centre + complex(x * length, y * width) / 2 for x, y in ((1, 1), (-1, 1), (-1, -1), (1, -1))], True)


def _distances(walls: np.ndarray, points: np.ndarray) -> np.ndarray:
    starts, ends = walls.view(complex).T
    share = ((points[:, None] - starts) / (ends - starts + 1e-9)).real.clip(0, 1)
    return np.abs(starts + share * (ends - starts) - points[:, None]).min(axis=1)


def encounter(rng: Random, robot: Robot, people: int | None) -> Scene:
    """A party or two in a corridor or a hall, which may have a door or a blind corner. The robot has no path."""
    room, shape = _room_for(robot), rng.choices(["straight", "door", "corner", "hall"], [5, 2, 2, 3])[0]
    half = (
        rng.uniform(3.0, 7.0) if shape == "hall" else room / 2 + rng.uniform(0.1 if shape == "straight" else 0.3, 1.7)
    )
    bend = rng.choice([-1, 1]) * rng.choice([math.pi / 2, rng.uniform(0.7, 1.7)]) * (shape == "corner")
    onward = cmath.rect(1.0, bend)
    sides = [[complex(-20, y), complex(-y * math.tan(bend / 2), y), (20 + 1j * y) * onward] for y in (half, -half)]
    walls, cut = _line(sides[0]) + _line(sides[1]), min(half, 0.7)
    corners = [-19.0, -cut, cut * onward, 19 * onward]
    if shape == "door":
        jamb = min(room + rng.uniform(0.0, 0.7) ** 2, 2 * half) / 2
        y = rng.uniform(-1, 1) * min(half - jamb, 0.8)
        walls += _line([-1j * half, 1j * (y - jamb)]) + _line([1j * half, 1j * (y + jamb)])
        corners = [-19.0, -4.0, complex(-0.9, y), complex(0.9, y), 4.0, 19.0]
    table = np.array(walls)
    way = Way.through(np.array(corners, complex), lambda points: _distances(table, points))
    first, last = (round((19 + side * rng.uniform(4.5, 7.5)) / SPACING) for side in (-1, 1))
    lane = way.lane(rng.choice([0.0, rng.uniform(-0.8, 0.8)]), robot.circumscribed_radius + 0.25)
    scene = trip_along(rng, lane[first:last], table)
    meetings = Meetings(rng, scene, way, first, last, robot.max_speed)
    for _ in range(rng.choice([1, 1, 2, 2, 3]) + (shape == "hall") * rng.randint(0, 2)):
        meetings.anybody(width_of(robot))
    return meetings.make_up(people, width_of(robot))


@lru_cache(maxsize=16)
def _building(plan: int) -> tuple[np.ndarray, list[Way]]:
    """A floor plan's walls, and some ways through it."""
    rng = Random(f"floor plan {plan}")
    ways: list[Way] = []
    while len(ways) < _WAYS:
        site, ways = floor_plan(rng), []
        spots = site.open_spots(0.8, 0.8)
        for _ in range(10 * _WAYS):
            start, goal = (spots[rng.randrange(len(spots))] for _ in range(2))
            if len(ways) < _WAYS and math.dist(start, goal) > _SHORTEST_WAY:
                if (path := site.path(start, goal, NARROWEST - 0.16)) is not None:
                    ways.append(Way.through(path @ [1, 1j], lambda points, at=site.clearance_at: at(as_table(points))))  # type: ignore[misc]
    return np.array(site.walls), ways


def building(rng: Random, robot: Robot, people: int | None, plan: int) -> Scene:
    """A trip of up to 25 m along a global path. For a large robot, the floor plan is enlarged."""
    (walls, ways), scale = _building(plan), _room_for(robot) / NARROWEST
    if scale > 1:
        walls = scale * walls
        ways = [Way(scale * _finer(way.points, scale), scale * _finer(way.room, scale)) for way in ways]
    way, *others = (rng.choice([way, way.reversed()]) for way in rng.sample(ways, len(ways)))
    roomy = np.flatnonzero(way.room > robot.circumscribed_radius + 0.15).tolist()
    first = rng.choice([index for index in roomy if index < roomy[-1] - 10 / SPACING] or roomy[:1])
    last = max(index for index in roomy if index < first + rng.uniform(12, 25) / SPACING) + 1
    scene = trip_along(rng, way.points[first:last], walls)
    meetings = Meetings(rng, scene, way, first, last, robot.max_speed)
    for _ in range(rng.randint(1, 4)):
        meetings.anybody(width_of(robot))
    for other in others[: rng.randint(2, len(others))]:
        apart = np.abs(way.points[first:last:4, None] - other.points[::4])
        if len(shared := np.argwhere(apart < 0.8)):
            index, meets = 4 * shared[rng.choice([0, -1, rng.randrange(len(shared))])]
            meetings.passing(other, int(meets), first + int(index))
    return meetings.make_up(people, width_of(robot))


def _finer(values: np.ndarray, scale: float) -> np.ndarray:
    return np.interp(np.arange(0, len(values) - 1, 1 / scale), np.arange(len(values)), values)


def _shelf(rng: Random, start: float, end: float, edge: float) -> list[Wall]:
    """From the main aisle's `edge` outwards: solid, with a recess, an open rack, or a room's thin wall."""
    side, kind = math.copysign(1.0, edge), rng.choices(["solid", "recess", "rack", "wall"], [5, 2, 1.5, 1.5])[0]
    near, far = 1j * edge, 1j * side * (_AISLE_LENGTH + 1)
    if kind == "wall":
        return _box((start + end) / 2 + near + 0.06j * side, end - start, 0.12)
    if kind == "rack":  # people are glimpsed between its bays
        walls, y = [], abs(edge)
        while y < 6:
            bay = rng.uniform(0.8, 1.8)
            walls += _box(complex((start + end) / 2, side * (y + bay / 2)), end - start, bay)
            y += bay + rng.uniform(0.25, 0.9)
        return walls
    front = [start + near, end + near]
    if kind == "recess" and end - start > 2:
        left, depth = rng.uniform(start + 0.4, end - 1.5), 1j * side * rng.uniform(0.5, 1.6)
        front[1:1] = [left + near, left + near + depth, left + 1.1 + near + depth, left + 1.1 + near]
    return _line([start + far, *front, end + far])


def aisles(rng: Random, robot: Robot, people: int | None) -> Scene:
    """Past shelf ends, side doors, pillars and parked trolleys, with cross traffic that stays hidden until late."""
    room, length = _room_for(robot), rng.uniform(14, 22)
    half, x, walls, crossings = room / 2 + rng.uniform(0.25, 1.2), -5.0, [], []
    while x < length + 3:
        end, width = max(x + rng.uniform(1.2, 6.0), 2.0), rng.uniform(0.9, 2.0)
        walls += _shelf(rng, x, end, half) + _shelf(rng, x, end, -half)
        closed = rng.choices([0, 1, -1], [8, 1, 1])[0]  # on this side, which makes a junction
        if closed:
            walls += _line([complex(end, closed * half), complex(end + width, closed * half)])
        if half > room / 2 + 0.7 and end - x > 3 and x > 2 and rng.random() < 0.4:
            walls += _box(complex(end - 0.7, rng.choice([-1, 1]) * (half - 0.3)), rng.choice([0.5, 1.1]), 0.5)
        crossings.append((end, width, closed))
        x = end + width
    table = np.array(walls)
    way = Way.through(np.array([-4.5, x], complex), lambda points: _distances(table, points).clip(max=half))
    first, last = round(4.5 / SPACING), round((4.5 + length) / SPACING)
    aside = rng.uniform(-1, 1) * (way.room[first:last].min() - robot.circumscribed_radius - 0.12)
    scene = trip_along(rng, way.points[first:last] + 1j * aside, table)
    meetings, rate = Meetings(rng, scene, way, first, last, robot.max_speed), rng.uniform(0.03, 0.25)  # a second
    for start, width, closed in crossings:
        passing = start / robot.max_speed  # s at which the robot can be here, at the earliest
        due = max(passing - 3.0, 0.0) + rng.expovariate(rate)
        while due < 2.2 * passing + 5 and start < length and len(scene.walkers) < 40:
            lane, side = start + rng.uniform(0.33, width - 0.33), -closed or rng.choice([-1, 1])
            corners = [complex(lane, side * _AISLE_LENGTH), complex(lane, -side * _AISLE_LENGTH)]
            if closed or rng.random() < 0.06:  # they turn along the main aisle
                y = rng.uniform(-0.5, 0.5) * (half - 0.4)
                corners[1:] = [complex(lane, y), complex(rng.choice([-4.5, x]), y)]
            pace = rng.uniform(0.8, 1.8)
            points = Way.through(np.array(corners), np.abs).points
            meetings.walk(points, round((_AISLE_LENGTH - due * pace) / SPACING), pace)
            due += 0.6 + rng.expovariate(rate)
    if rng.random() < 0.25:
        meetings.anybody(width_of(robot))
    return meetings.make_up(people, width_of(robot))
