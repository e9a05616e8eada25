"""Places that are only a little wider than the robot: a door, a passage, a lift and clutter. Each has a way through."""

import math
from dataclasses import dataclass
from random import Random

from crowdnav_occ.robot import Robot
from crowdnav_occ.sim.scene import Point, Scene, Wall, outline, width_of

_SPARE = (0.14, 0.4)  # m by which the tightest gap is wider than the robot


@dataclass(frozen=True)
class _Fit:
    """What a robot needs, in metres."""

    gap: float  # to pass straight through
    turning: float  # from its origin to a wall, to turn on the spot
    front: float
    back: float
    reverses: bool


def _box(x1: float, y1: float, x2: float, y2: float) -> list[Wall]:
    return outline([(x1, y1), (x2, y1), (x2, y2), (x1, y2)], closed=True)


def _hall(rng: Random, fit: _Fit, x: float, side: int) -> tuple[list[Wall], Point]:
    """A hall on one `side` of `x`, with an opening on the x axis; and a spot in it where the robot can turn."""
    depth, half = 2 * fit.turning + rng.uniform(1.0, 3.0), fit.turning + rng.uniform(0.8, 2.5)
    far, jamb, margin = x + side * depth, fit.gap / 2, fit.turning + 0.2
    spot = x + side * rng.uniform(margin, depth - margin), rng.uniform(-1, 1) * (half - margin)
    return outline([(x, jamb), (x, half), (far, half), (far, -half), (x, -half), (x, -jamb)]), spot


def _straight(rng: Random, fit: _Fit, length: float) -> Scene:
    (before, start), (after, goal) = _hall(rng, fit, 0.0, -1), _hall(rng, fit, length, 1)
    sides = [(0.0, y, length, y) for y in (fit.gap / 2, -fit.gap / 2)]
    return Scene(start, goal, before + sides + after, trails=[[start, (-0.8, 0.0), (length + 0.8, 0.0), goal]])


def _door(rng: Random, fit: _Fit) -> Scene:
    return _straight(rng, fit, rng.uniform(0.05, 0.35))


def _passage(rng: Random, fit: _Fit) -> Scene:
    """Straight, or round a right angle in which the robot can just turn on the spot."""
    if rng.random() < 0.5:
        return _straight(rng, fit, rng.uniform(1.5, 5.0))
    # The largest disc in the corner of a passage has a radius of (2 - sqrt 2) times its width.
    half, side = max(fit.gap, fit.turning / (2 - math.sqrt(2))) / 2, rng.choice([-1, 1])
    first, second = (2 * fit.turning + rng.uniform(1.0, 3.0) for _ in range(2))
    end = second + fit.turning + 0.3
    walls, start = _hall(rng, _Fit(2 * half, fit.turning, fit.front, fit.back, fit.reverses), -first, -1)
    corners = [(-first, -half), (half, -half), (half, end), (-half, end), (-half, half), (-first, half)]
    walls += outline([(x, side * y) for x, y in corners])
    goal = 0.0, side * second
    return Scene(start, goal, walls, trails=[[start, (-first - 0.8, 0.0), (0.0, 0.0), goal]])


def _lift(rng: Random, fit: _Fit) -> Scene:
    """Into a car, or out of it; backwards where the robot can reverse."""
    walls, outside = _hall(rng, fit, 0.0, -1)
    jamb, half = fit.gap / 2, fit.gap / 2 + rng.uniform(0.05, 0.2)
    reach = max(fit.front, fit.back) + rng.uniform(0.3, 0.5)
    side = [(0.0, jamb), (0.1, jamb), (0.1, half), (0.1 + 2 * reach, half)]
    walls += outline(side + [(x, -y) for x, y in reversed(side)])
    inside = 0.1 + reach, 0.0
    if rng.random() < 0.5:
        return Scene(outside, inside, walls)
    return Scene(inside, outside, walls, heading=0.0 if fit.reverses else math.pi)


def _clutter(rng: Random, fit: _Fit) -> Scene:
    """Rows of posts and boxes across a hall, each with one gap that is wide enough, and room to turn between them."""
    half, pitch, rows = fit.turning + rng.uniform(1.2, 2.2), 2 * fit.turning + rng.uniform(0.6, 1.0), rng.randint(2, 4)
    inner = half - fit.turning - 0.1
    start, goal = ((x * pitch, rng.uniform(-inner, inner)) for x in (-1, rows))
    scene = Scene(start, goal, _box(-1.7 * pitch, -half, (rows + 0.7) * pitch, half))
    for row in range(rows):
        x, opening = row * pitch, rng.uniform(-inner, inner)
        for side in (1, -1):
            y = opening + side * fit.gap / 2
            while side * y < half:
                size = rng.uniform(0.02, 0.2)
                if rng.random() < 0.7:
                    scene.posts.append((x, y + side * size, size))
                else:
                    scene.walls += _box(x - size, y, x + size, y + 2 * side * size)
                y += side * (2 * size + rng.uniform(0.0, 0.6) * fit.gap)
    return scene


KINDS = {"door": _door, "passage": _passage, "lift": _lift, "clutter": _clutter}


def narrow(rng: Random, robot: Robot, kind: str | None = None) -> Scene:
    """One of `KINDS`, by default at random, sized for this robot's outline."""
    spare, xs = rng.uniform(*_SPARE), [x for x, _ in robot.outline]
    gap, turning = width_of(robot) + spare, robot.circumscribed_radius + spare / 2
    fit = _Fit(gap, turning, max(xs), -min(xs), robot.max_reverse_speed > 0)
    scene = KINDS[kind or rng.choice(list(KINDS))](rng, fit)
    scene.narrow, scene.must_stop, scene.time_limit = True, True, 90.0
    return scene
