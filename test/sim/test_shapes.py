"""Footprints, several lidars and narrow places in the simulator."""

import math
from random import Random

import numpy as np
import pytest
from driving import LIDAR, box, staged
from scipy import ndimage
from scipy.spatial import KDTree

from crowdnav_occ import Command, Robot
from crowdnav_occ.footprint import footprint_of, gap_to_footprint
from crowdnav_occ.sim.hardware import CART, corner_lidars
from crowdnav_occ.sim.narrow import KINDS, narrow
from crowdnav_occ.sim.scene import Scene, Walker
from crowdnav_occ.sim.state import Outcome
from crowdnav_occ.sim.termination import gap_to_wall

EXACT = LIDAR.updated({"noise": 0, "dropped": 0})
NOTCHED = Robot(footprint=[(0.7, 0.3), (-0.2, 0.3), (-0.2, -0.3), (0.7, -0.3), (0.3, 0)])


@pytest.mark.parametrize("robot", [Robot(), CART, NOTCHED])
def test_the_gap_to_a_wall_is_that_to_its_nearest_point(robot):
    footprint = footprint_of(robot)
    for ends in np.random.default_rng(0).uniform(-1.2, 1.2, (100, 2, 2)):
        least = min(gap_to_footprint(footprint, *point) for point in np.linspace(*ends, 400))
        gap = gap_to_wall(footprint, *ends.ravel())
        assert gap < 0 if least < 0 else gap == pytest.approx(least, abs=0.005)


def test_a_cart_passes_a_door_narrower_than_its_circle_but_cannot_turn_in_it():
    scene = Scene((0, 0), (4, 0), [(2, 0.35, 2, 3), (2, -0.35, 2, -3)])
    world = staged(scene, CART)
    assert next(filter(None, (world.obey(Command(1)) for _ in range(60)))) == Outcome.SUCCESS
    world = staged(Scene((2, 0), (4, 0), scene.walls), CART)
    assert world.episodes["obstacle_gap"][0] == pytest.approx(0.06)
    assert next(filter(None, (world.obey(Command(wz=1)) for _ in range(60)))) == Outcome.HIT_OBSTACLE


def test_swinging_a_corner_into_somebody_is_the_robots_fault():
    world = staged(Scene((0, 0), (9, 0), walkers=[Walker((0, 0.7), [(0, 0.7)], 0, 0)]), CART)
    assert next(filter(None, (world.obey(Command(wz=1)) for _ in range(60)))) == Outcome.DROVE_INTO_PERSON


def test_each_lidar_scans_from_its_own_mount():
    world = staged(Scene((0, 0), (1, 1), box(-3, -3, 3, 3)), CART, corner_lidars(CART, EXACT), yaw=0.4)
    scans, _ = world.readings()
    assert [scan.name for scan in scans] == ["front", "rear"] and len(world.sweeps) == 2
    for scan in scans:
        x, y, *_, yaw = scan.mount
        angles = yaw + scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
        hits = (complex(x, y) + scan.ranges * np.exp(1j * angles)) * np.exp(0.4j)
        assert np.maximum(abs(hits.real), abs(hits.imag)) == pytest.approx(3, abs=1e-3)


def test_a_lidar_is_blind_within_its_least_range_and_sees_dust():
    scene = Scene((0, 0), (1, 1), box(-5, -5, 5, 5), [(0.6, 0, 0.1)])
    ranges = staged(scene, lidar=EXACT.updated({"range_min": 0.7})).reading()[0].ranges
    assert np.isnan(ranges).sum() == pytest.approx(2 * math.asin(1 / 6) / math.tau * 720, abs=1.5)
    world = staged(Scene((0, 0), (1, 1), scene.walls), lidar=EXACT.updated({"dust": 0.02}))
    specks = [(world.obey(Command()), (world.reading()[0].ranges < 4).mean())[1] for _ in range(50)]
    assert np.mean(specks) == pytest.approx(0.02, abs=0.003)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("robot", [Robot(radius=0.12), CART, NOTCHED])
def test_a_narrow_place_has_a_way_through_and_no_wide_one(kind, robot):
    for seed in range(3):
        scene, half_width = narrow(Random(seed), robot, kind), footprint_of(robot)["half_width"]
        assert (
            staged(scene, robot, yaw=seed if scene.heading is None else scene.heading).episodes["obstacle_gap"][0]
            > 0.05
        )
        walls = np.reshape(scene.walls, (-1, 2, 2))
        rims = [(x + r * math.cos(turn), y + r * math.sin(turn)) for x, y, r in scene.posts for turn in range(44)]
        solid = np.vstack([np.linspace(walls[:, 0], walls[:, 1], 300).reshape(-1, 2), np.reshape(rims, (-1, 2))])
        low, cell = solid.min(0), 0.04
        cells = np.moveaxis(np.indices((np.ptp(solid, axis=0) / cell + 1).astype(int)), 0, 2)
        clearance = KDTree(solid).query(low + cell * cells, distance_upper_bound=1.0)[0]
        start, goal = (tuple(np.rint((end - low) / cell).astype(int)) for end in (scene.start, scene.goal))
        needed = robot.circumscribed_radius if kind == "passage" else half_width  # to turn a corner
        for radius, passable in ((half_width + 0.03, True), (needed + 0.25, False)):
            labels = ndimage.label(clearance > radius)[0]
            assert (labels[start] == labels[goal] != 0) == passable
