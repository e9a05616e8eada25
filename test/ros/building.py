"""An office floor for Nav2: a corridor, five rooms, and a hall round a stairwell that the lidar cannot see."""

import math
from itertools import pairwise
from random import Random

import cv2
import numpy as np

from crowdnav_occ import Robot
from crowdnav_occ.sim.hardware import Lidar
from crowdnav_occ.sim.population import populate
from crowdnav_occ.sim.scenario import Scenario, Setup
from crowdnav_occ.sim.scene import Scene, outline
from crowdnav_occ.sim.world import World

SIZE, CELL, MARGIN, DOOR = (18.0, 11.0), 0.05, 0.5, 1.2  # m
START = (6.0, 5.75)
COMMAND_DELAY = 0.2  # s: the base's own 0.1, and a period, since in real time the rig takes commands once in each
STAIRWELL = (14.0, 4.5, 16.0, 6.5)  # x1 y1 x2 y2
SLOW_ROOM, SLOW_PERCENT = (6.0, 7.0, 12.0, 11.0), 50
SPOTS = [(2, 2), (6.5, 1.5), (10.5, 2), (2, 9.5), (10, 9), (17, 1), (17, 10), (17, 5.5), (13, 9.5), (13, 1.5), (1, 6.3)]
TRAILS = [
    [(1, 5.3), (12.8, 5.3), (13.2, 3.6), (16.8, 3.2)],
    [(1, 6.1), (12.8, 6.1), (13.2, 7.4), (16.8, 7.8)],
    [(13.1, 0.8), (13.1, 10.2)],
    [(5, 2), (6, 3.5), (6, 5.5), (3, 6), (3, 8), (4.5, 9.5)],
    [(11, 1), (10, 3.5), (10, 5.5), (9, 6), (9, 8), (7, 10)],
]


def _wall_with_doors(y, doors):
    ends = [0.0, *(x + side * DOOR / 2 for x in doors for side in (-1, 1)), 12.0]
    return [(a, y, b, y) for a, b in list(pairwise(ends))[::2]]


WALLS = [
    *outline([(0, 0), (SIZE[0], 0), SIZE, (0, SIZE[1])], closed=True),
    *_wall_with_doors(4.5, (2, 6, 10)),
    *_wall_with_doors(7.0, (3, 9)),
    *((x, 0, x, 4.5) for x in (4, 8, 12)),
    *((x, 7, x, 11) for x in (6, 12)),
]


def setup_of(people, seed):
    """Every other person takes no notice of the robot. The odometry drifts."""
    scene = Scene(START, (-100, -100), list(WALLS), trails=TRAILS, people=people, heading=0.0, time_limit=1e9)
    populate(Random(seed), scene, "yielding", must_yield=False)
    for walker in scene.walkers[::2]:
        walker.yields = False
    return Setup(scene, Robot(), Lidar(range_max=12), legs=True, worn=True)


def building(people=0, seed=0):
    """The odometry starts at zero."""
    world = World(Scenario(people=0))
    world.begin(setup_of(people, seed), seed=seed)
    world.bases["odom_x"] = world.bases["odom_y"] = 0.0
    world.advance(np.arange(1), 0.0)
    return world


def itinerary(legs, seed):
    """Each spot is 4 to 9 m from the last as the crow flies."""
    rng, spot = Random(seed), START
    for _ in range(legs):
        spot = rng.choice([each for each in SPOTS if 4 <= math.dist(each, spot) <= 9])
        yield *spot, rng.uniform(-math.pi, math.pi)


def gap_to_box(x, y, box):
    return np.hypot(max(box[0] - x, 0, x - box[2]), max(box[1] - y, 0, y - box[3]))


def write_maps(folder):
    """The map, the keep-out and the speed mask, by nav2.launch.py's names for them."""

    def pixel(x, y):
        return round((x + MARGIN) / CELL), round((y + MARGIN) / CELL)

    names = "map", "keep_out", "speed_mask"
    images = {name: np.full(pixel(SIZE[0] + MARGIN, SIZE[1] + MARGIN)[::-1], 255, np.uint8) for name in names}
    for wall in WALLS:
        cv2.line(images["map"], pixel(*wall[:2]), pixel(*wall[2:]), 0)
    for name, box, shade in (("keep_out", STAIRWELL, 0), ("speed_mask", SLOW_ROOM, round(2.55 * SLOW_PERCENT))):
        (left, bottom), (right, top) = pixel(*box[:2]), pixel(*box[2:])
        images[name][bottom:top, left:right] = shade
    for name, image in images.items():
        cv2.imwrite(str(folder / f"{name}.pgm"), image[::-1])
        mode, free, occupied = ("scale", 0.0, 1.0) if name == "speed_mask" else ("trinary", 0.196, 0.65)
        (folder / f"{name}.yaml").write_text(
            f"image: {name}.pgm\nmode: {mode}\nresolution: {CELL}\norigin: [{-MARGIN}, {-MARGIN}, 0.0]\n"
            f"negate: 0\nfree_thresh: {free}\noccupied_thresh: {occupied}\n"
        )
    return {name: folder / f"{name}.yaml" for name in names}
