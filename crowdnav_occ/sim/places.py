"""Random places to train and test in. `room` is the robot's diameter: every goal can be reached with it."""

import math
from random import Random

from crowdnav_occ.geometry import distance_to_segment
from crowdnav_occ.sim.scene import Point, Scene, Wall, outline
from crowdnav_occ.sim.state import CrowdModel

_SPARE = 0.25  # m by which the tightest gap is wider than the robot
_ROOMY = 1.1  # m to either side of the robot, with which it can keep clear of people who never make way


def _polar(centre: Point, distance: float, angle: float) -> Point:
    return centre[0] + distance * math.cos(angle), centre[1] + distance * math.sin(angle)


def benchmark(rng: Random, room: float) -> Scene:
    """AttnGraph's circle crossing."""
    while True:
        start, goal = ((rng.uniform(-6, 6), rng.uniform(-6, 6)) for _ in range(2))
        if math.dist(start, goal) >= 8:
            return Scene(start, goal, model=CrowdModel.BENCHMARK, people=20, personal_space=0.16, time_limit=49.0)


def plaza(rng: Random, room: float) -> Scene:
    """An open square, crossed every way or mostly along one axis."""
    half, axis, spread = rng.uniform(4, 7), rng.choice([0, rng.uniform(0, math.pi)]), rng.choice([0.2, 0.5, math.pi])
    scene = Scene((-half, 0.0), (half, 0.0), people=rng.randint(6, 40))
    for _ in range(24):
        via, heading = (rng.uniform(-6, 6), rng.uniform(-5, 5)), axis + rng.uniform(-spread, spread)
        bend = rng.gauss(0, 0.2) if rng.random() < 0.8 else rng.uniform(-1.6, 1.6)
        scene.trails.append([_polar(via, -14, heading), via, _polar(via, 14, heading + bend)])
    return scene


def _wall_with_door(rng: Random, a: Point, b: Point, room: float) -> tuple[list[Wall], Point]:
    span, angle = math.dist(a, b), math.atan2(b[1] - a[1], b[0] - a[0])
    width = min(max(room + _SPARE, 0.8) + rng.uniform(0, 0.9) ** 2, span)
    near = rng.uniform(0, span - width)
    return [(*a, *_polar(a, near, angle)), (*_polar(a, near + width, angle), *b)], _polar(a, near + width / 2, angle)


def corridor(rng: Random, room: float, hardest: bool = False, roomy: bool = False) -> Scene:
    """Two-way traffic between walls: straight, or round a blind corner, sometimes through a door."""
    half = rng.uniform(_ROOMY + room / 2 if roomy else max(0.8, room), 2.6)
    bend = rng.choice([0.0, 0.0, rng.uniform(-1.6, 1.6), rng.choice([-1, 1]) * math.pi / 2][3 * hardest :])

    def lane(offset: float, reach: float) -> list[Point]:
        corner = (-offset * math.tan(bend / 2), offset)
        return [(-reach, offset), corner, _polar(_polar((0, 0), offset, bend + math.pi / 2), reach, bend)]

    def inside(margin: float) -> float:
        return rng.uniform(-1, 1) * (half - margin)

    left, right = lane(half, 19), lane(-half, 19)
    start, goal = lane(inside(room / 2 + 0.2), rng.uniform(5, 8))[0], lane(inside(room / 2 + 0.2), rng.uniform(4, 7))[2]
    scene = Scene(
        start, goal, outline(left + right[::-1], closed=True), time_limit=80.0, narrow=half < _ROOMY + room / 2
    )
    scene.people = rng.randint(2, round(6 * half))
    scene.trails = [lane(inside(0.35), 18) for _ in range(12)]
    if hardest or (not roomy and rng.random() < 0.15):
        walls, (x, y) = _wall_with_door(rng, (-3.5, -half), (-3.5, half), room)
        scene.walls += walls
        scene.trails = [[trail[0], (x - 0.8, y), (x + 0.8, y), *trail[1:]] for trail in scene.trails]
        scene.narrow, scene.people = True, scene.people if hardest else min(scene.people, 5)
    return scene


def corner(rng: Random, room: float) -> Scene:
    """A corridor that always has both a door and a blind right-angled corner, with all of its traffic."""
    return corridor(rng, room, hardest=True)


def hallway(rng: Random, room: float) -> Scene:
    """A corridor with room to dodge in, so that its people need not make way. Most do not."""
    return corridor(rng, room, roomy=True)


def _furnish(rng: Random, scene: Scene, size: Point, room: float, attempts: int, keep_clear: list[Point]) -> None:
    """Add pillars, chairs, boxes and open bays, each far enough from the rest for the robot to pass."""
    shell, taken = list(scene.walls), [(point, 0.0) for point in (scene.start, scene.goal, *keep_clear)]
    for _ in range(attempts):
        kind = rng.choices(["pillar", "pole", "chair", "box", "bay"], [3, 4, 2, 3, 1])[0]
        low, high = {"pillar": (0.1, 0.45), "pole": (0.015, 0.08), "bay": (1.2, 2.4)}.get(kind, (0.25, 0.9))
        reach, centre = rng.uniform(low, high), (rng.uniform(0, size[0]), rng.uniform(0, size[1]))
        gap = reach + room + _SPARE
        if any(math.dist(centre, point) < gap + other for point, other in taken):
            continue
        if any(distance_to_segment(*centre, *wall) < gap for wall in shell):
            continue
        taken.append((centre, reach))
        angle, splay = rng.uniform(0, math.tau), rng.uniform(0.45, 1.1)
        corners = [_polar(centre, reach, angle + turn) for turn in (splay, math.pi - splay, math.pi + splay, -splay)]
        if kind in ("pillar", "pole"):
            scene.posts.append((*centre, reach))
        elif kind == "chair":
            scene.posts += [(*corner, 0.02) for corner in corners]
        else:
            scene.walls += outline(corners, closed=kind == "box")


def lobby(rng: Random, room: float) -> Scene:
    """A furnished hall."""
    length, width = rng.uniform(10, 16), rng.uniform(5, 12)

    def somewhere(low: float, high: float) -> Point:
        return rng.uniform(low, high), rng.uniform(0.9, width - 0.9)

    walls = outline([(0.0, 0.0), (length, 0.0), (length, width), (0.0, width)], closed=True)
    scene = Scene(somewhere(0.9, 2), somewhere(length - 2, length - 0.9), walls, time_limit=80.0, must_stop=True)
    _furnish(rng, scene, (length, width), room, rng.randint(8, 50), [])
    scene.people = rng.randint(1, round(length * width / 12))
    scene.trails = [[somewhere(0.9, length - 0.9) for _ in range(4)] for _ in range(10)]
    return scene


def rooms(rng: Random, room: float) -> Scene:
    """Two rows of three rooms, joined by just enough doors that some are dead ends."""
    length, width = rng.uniform(3.2, 5.5), rng.uniform(3.2, 5.5)

    def within(cell: tuple[int, int]) -> Point:
        return cell[0] * length + rng.uniform(0.8, length - 0.8), cell[1] * width + rng.uniform(0.8, width - 0.8)

    walls = outline([(0.0, 0.0), (3 * length, 0.0), (3 * length, 2 * width), (0.0, 2 * width)], closed=True)
    start, goal = within((0, rng.randrange(2))), within((rng.randint(1, 2), rng.randrange(2)))
    scene = Scene(start, goal, walls, people=rng.randint(0, 5), narrow=True, time_limit=120.0, must_stop=True)
    pairs = [((i, j), (i + 1, j)) for i in range(2) for j in range(2)] + [((i, 0), (i, 1)) for i in range(3)]
    group, doors = {cell: cell for pair in pairs for cell in pair}, []
    for a, b in rng.sample(pairs, len(pairs)):
        first, second = (b[0] * length, b[1] * width), ((a[0] + 1) * length, (a[1] + 1) * width)
        if group[a] == group[b] and rng.random() < 0.7:
            scene.walls.append((*first, *second))
            continue
        group = {cell: group[a] if label == group[b] else label for cell, label in group.items()}
        pieces, door = _wall_with_door(rng, first, second, room)
        across = math.atan2(b[1] - a[1], b[0] - a[0])
        scene.walls += pieces
        scene.trails.append([within(a), _polar(door, -0.7, across), _polar(door, 0.9, across), within(b)])
        doors.append(door)
    _furnish(rng, scene, (3 * length, 2 * width), room, rng.randint(0, 20), doors)
    return scene


PLACES = {place.__name__: place for place in (benchmark, plaza, corridor, corner, hallway, lobby, rooms)}
