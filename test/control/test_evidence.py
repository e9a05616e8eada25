"""The body moves only through space that a lidar has shown to be free, and avoids whatever was hit twice."""

import math
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from driving import LIDAR, WHEELED, box, drive, fresh_navigator, staged
from made_scans import room_cloud

from crowdnav_occ import Cloud, Command, Navigator, NavigatorConfig, Odometry, Robot
from crowdnav_occ.control.policy.manoeuvres import MANOEUVRES
from crowdnav_occ.control.safety.braking import CREEP
from crowdnav_occ.control.status import Status
from crowdnav_occ.sim.fleet import Fleet
from crowdnav_occ.sim.hardware import BENCHMARK_ROBOT, CART, Lidar, corner_lidars
from crowdnav_occ.sim.scenario import Scenario, Setup
from crowdnav_occ.sim.scene import Scene, Walker, outline
from crowdnav_occ.sim.state import Outcome
from crowdnav_occ.sim.world import World

ROOM = box(-2, -4, 10, 4)


def random_setup(rng):
    """Any outline with any lidars, among posts and boxes that start clear of its turning circle and blind ring."""
    front, back, side = rng.uniform(0.1, 0.8), -rng.uniform(0.1, 0.6), rng.uniform(0.1, 0.35)
    shapes = (
        {"radius": side + 0.05},
        {"footprint": [(front, side), (back, side), (back, -side), (front, -side)]},
        {"footprint": [(front, 0), (0, side), (back, 0.6 * side), (back / 2, 0), (back, -0.6 * side), (0, -side)]},
    )
    limits = {"max_speed": rng.uniform(0.3, 2), "max_acceleration": rng.uniform(0.3, 3), "max_reverse_speed": 0.3}
    drive = rng.choice(["differential", "holonomic"])
    robot = Robot(drive=drive, command_delay=rng.uniform(0, 0.4), **limits, **rng.choice(shapes))
    on_edge = max(x for x, _ in robot.outline)
    lidar = Lidar(
        period=rng.choice([0.05, 0.1, 0.2]),
        field_of_view=rng.choice([180, 270, 360]),
        range_min=rng.choice([0.05, 0.45, 0.9]),
        noise=0.01,
        dust=rng.choice([0, 0.005]),
        mounts={"only": (rng.choice([0, on_edge]), 0, 0.2, 0, 0, rng.choice([0, 0, math.pi / 2]))},
    )
    lidar = (
        corner_lidars(robot, lidar.model_copy(update={"mounts": {}}))
        if robot.footprint and rng.random() < 0.3
        else lidar
    )
    scene, clear = Scene((0, 0), (50, 0), box(-5, -5, 5, 5)), robot.circumscribed_radius + lidar.range_min + 0.5
    for _ in range(24):
        spot = rng.uniform(clear, 4.5) * np.exp(1j * rng.uniform(0, math.tau))
        if rng.random() < 0.7:
            scene.posts.append((spot.real, spot.imag, rng.uniform(0.03, 0.2)))
        else:
            scene.walls += box(spot.real - 0.2, spot.imag - 0.1, spot.real + 0.2, spot.imag + 0.1)
    return Setup(scene, robot, lidar, legs=True)


def rammed(seeds, guarded, steps):
    """Each robot steers at an obstacle, and at another every few seconds. Its contacts, least gaps and distances."""
    world = World(Scenario(), len(seeds))
    for row, seed in enumerate(seeds):
        world.begin(random_setup(Random(seed)), row, seed)
    fleet, rng = Fleet(world, scorer=None, routing=False, guarded=guarded), np.random.default_rng(seeds[0])
    gaps, rows = np.full(len(seeds), np.inf), np.arange(len(seeds))
    for step in range(steps):
        if step % 50 == 0:
            posts = world.posts[rows, rng.integers(world.episodes["posts"])]
            world.episodes["goal_x"], world.episodes["goal_y"] = 3 * posts["x"], 3 * posts["y"]
            intents = MANOEUVRES[rng.integers(len(MANOEUVRES), size=len(seeds))]
        fleet.plan()
        chosen, goals = intents.copy(), fleet.planner.goals
        at = (posts["x"] - world.bases["x"] + 1j * (posts["y"] - world.bases["y"])) * np.exp(-1j * world.bases["yaw"])
        at /= abs(at) * (goals["ahead_x"] + 1j * goals["ahead_y"])
        if step % 50 < 35:
            chosen["cos"], chosen["sin"], chosen["share"] = at.real, at.imag, 1.0
        world.step(fleet.planner.guard(fleet.planner.steer(chosen)))
        gaps = np.minimum(gaps, world.episodes["obstacle_gap"])
    return gaps, world.episodes["path_length"]


def test_a_driver_that_steers_at_obstacles_touches_none_whatever_its_shape_and_lidars():
    assert (rammed(range(12), False, 100)[0] < 0).sum() >= 6
    gaps, distances = rammed(range(48), True, 250)
    assert np.flatnonzero(gaps <= 0).tolist() == []
    assert np.median(gaps) < 0.15 and np.median(distances) > 2


def among(solids, height, world):
    """A sensor: 16 rings at `height`, in a room that moves with the robot, with solids that do not."""

    def sensor(scans):
        base = world.bases[0]
        shifted = [np.subtract(solid, (base["x"], base["y"], 0)) for solid in solids]
        cloud = room_cloud(height, solids=shifted, half=9.0, rings=16, columns=720)
        flat = (cloud[:, 0] + 1j * cloud[:, 1]) * np.exp(-1j * base["yaw"])
        return Cloud(
            scans[0].stamp, np.column_stack([flat.real, flat.imag, cloud[:, 2]]), mount=(0, 0, height, 0, 0, 0)
        )

    return sensor


@pytest.mark.parametrize(("height", "top"), [(0.6, 0.28), (1.0, 0.4)])
def test_a_crate_that_has_passed_under_the_lowest_ring_is_still_there(height, top):
    world = staged(Scene((0, 0), (7, 0), box(3.5, -0.4, 3.8, 0.4)))
    trip = drive(world, Navigator(WHEELED), sensor=among([((3.5, -0.4, 0), (3.8, 0.4, top))], height, world))
    assert trip.outcome == Outcome.SUCCESS
    ring = (height - 0.15) / math.tan(math.radians(22))  # what it could not see from the start is crossed at a creep
    assert (
        max(vx for (x, _, _), (vx, _, _) in zip(trip.poses, trip.commands, strict=True) if x < ring - 0.6)
        <= CREEP + 1e-6
    )
    assert trip.commands[:, 0].max() > 0.9 and Status.TOO_NEAR in trip.statuses


@pytest.mark.parametrize("too_near", [math.nan, math.inf, 0.0])
@pytest.mark.parametrize("stated", [0.6, 0.0], ids=["stated", "as a Velodyne"])
def test_somebody_who_has_walked_into_the_least_range_is_still_there(too_near, stated):
    scene = Scene((0, 0), (8, 0), ROOM, walkers=[Walker((3, 0), [(3, 0), (-9, 0)], 1, 1.0, radius=0.2)], time_limit=9)
    world, navigator = staged(scene, lidar=LIDAR.updated({"range_min": 0.6})), Navigator(WHEELED)

    def sensor(scans):
        return replace(scans[0], range_min=stated, ranges=np.nan_to_num(scans[0].ranges, nan=too_near, posinf=np.inf))

    for _ in range(40):
        if world.people["x"][0, 0] < 0.62:
            for field in ("pace", "speed_cap", "vx", "next_vx"):
                world.people[field][0, 0] = 0
        scans, odometry = world.readings()
        navigator.step(sensor(scans), odometry)
        world.obey(Command())
    assert np.isnan(world.reading()[0].ranges).sum() > 10
    assert drive(world, navigator, sensor=sensor).outcome in (Outcome.TIMEOUT, Outcome.SUCCESS)


def test_walls_behind_a_jamb_that_is_too_near_to_measure_are_not_forgotten():
    robot = Robot(footprint=[(0.25, 0.2), (-0.25, 0.2), (-0.25, -0.2), (0.25, -0.2)])
    scene = Scene((0, 0), (7, 0), ROOM + box(2, 0.32, 5, 4) + box(2, -4, 5, -0.32), time_limit=25)
    world = staged(scene, robot, LIDAR.updated({"range_min": 0.45}))
    trip = drive(
        world, sensor=lambda scans: replace(scans[0], ranges=np.nan_to_num(scans[0].ranges, nan=np.inf, posinf=np.inf))
    )
    assert trip.outcome == Outcome.SUCCESS and trip.commands[:, 0].min() >= 0


@pytest.mark.parametrize("code", [math.inf, 9.0])
def test_a_wedge_that_a_filter_overwrites_is_not_open(code):
    def masked(scans):
        scans[0].ranges[:180] = scans[0].ranges[540:] = code
        return scans

    world = staged(Scene((0, 0), (-3, 0), box(-5, -4, 4, 4) + box(-1.0, -0.6, -0.8, 0.6)), BENCHMARK_ROBOT)
    trip = drive(world, Navigator(BENCHMARK_ROBOT, NavigatorConfig(control={"style": "agile"})), sensor=masked)
    assert trip.outcome == Outcome.SUCCESS and trip.commands[:, 0].min() >= 0


def test_a_lidar_that_has_never_returned_anything_is_not_trusted_and_one_that_has_stays_trusted():
    navigator = Navigator(WHEELED)
    covered = drive(staged(Scene((0, 0), (4, 0), time_limit=2)), navigator)
    assert not covered.commands.any() and covered.statuses == {Status.BLIND}
    navigator.reset()
    drive(staged(Scene((0, 0), (1, 0), box(-3, -3, 3, 3), time_limit=0.5)), navigator)
    navigator.reset()
    assert drive(staged(Scene((0, 0), (4, 0))), navigator).outcome == Outcome.SUCCESS


@pytest.mark.parametrize("half_width", [1.0, 5.0])
def test_a_robot_switched_on_facing_open_space_turns_to_test_that_way_and_then_drives(half_width):
    trip = drive(staged(Scene((0, 0), (9, 0), box(-5, -half_width, 30, half_width), time_limit=20)), Navigator(WHEELED))
    assert trip.outcome == Outcome.SUCCESS


def test_a_lidar_on_the_front_edge_does_not_let_it_arc_into_what_it_never_saw():
    robot = WHEELED.updated({"lidar_mount": (0.3, 0, 0, 0, 0, 0)})
    for side in (1, -1):
        scene = Scene((0, 0), (0.3, 3 * side), ROOM, [(0.2, 0.4 * side, 0.06)])
        assert drive(staged(scene, robot, LIDAR.updated({"field_of_view": 180}))).outcome == Outcome.SUCCESS


def test_dust_does_not_stop_it_but_a_wire_that_is_hit_again_does():
    scene = Scene((0, 0), (8, 0), ROOM)
    clean, dusty = (drive(staged(scene, lidar=LIDAR.updated({"dust": dust}))) for dust in (0.0, 0.01))
    assert dusty.outcome == Outcome.SUCCESS and len(dusty.poses) < 1.15 * len(clean.poses)
    assert drive(staged(replace(scene, posts=[(3, y, 0.004) for y in (-0.2, 0.1)]))).outcome == Outcome.SUCCESS


@pytest.mark.parametrize("view", [359, 357])
def test_it_drives_towards_the_seam_of_a_spinning_lidar(view):
    robot = WHEELED.updated({"lidar_mount": (0.1, 0, 0, 0, 0, math.pi)})
    trip = drive(
        staged(Scene((0, 0), (4, 0), box(-2, -3, 6, 3)), robot, LIDAR.updated({"field_of_view": view})),
        Navigator(robot),
    )
    assert trip.outcome == Outcome.SUCCESS and trip.statuses <= {Status.DRIVING, Status.ARRIVED}


def test_bare_floor_is_open_ground():
    cloud = room_cloud(0.5, half=200.0, ceiling=200.0)
    cloud = cloud[cloud[:, 2] < -0.4]
    decision = Navigator(Robot(lidar_mount=(0, 0, 0.5, 0, 0, 0))).step(Cloud(0.0, cloud), Odometry(0, 0, 0), (5, 0))
    assert decision.command.vx > 0


@pytest.mark.parametrize("height", [0.0, 0.1, 2.0])
def test_a_flat_cloud_is_a_scan(height):
    def flat(scans):
        points = scans[0].ranges * np.exp(1j * (scans[0].angle_min + scans[0].angle_increment * np.arange(720)))
        points = points[np.isfinite(points)]
        return Cloud(scans[0].stamp, np.column_stack([points.real, points.imag, 0 * points.real]))

    robot = WHEELED.updated({"lidar_mount": (0, 0, height, 0, 0, 0)})
    world = staged(Scene((0, 0), (4, 0), box(-2, -3, 6, 3) + box(2, -0.5, 2.3, 0.5)))
    assert drive(world, Navigator(robot), sensor=flat).outcome == Outcome.SUCCESS


def test_speed_past_an_edge_rises_with_the_gap_and_the_brakes():
    def speed(gap, braking):
        wall = 0.3 + gap
        walls = [*outline([(-2, wall), (4, wall), (4, 4)]), *outline([(5, 4), (5, wall), (10, wall)])]
        robot = WHEELED.updated({"max_speed": 1.5, "max_acceleration": braking})
        fleet = Fleet(world := staged(Scene((0, 0), (20, 0), walls), robot), scorer=None, routing=False)
        slowest = np.inf
        while world.bases["x"][0] < 3.8:
            fleet.plan()
            world.step(fleet.planner.guard(np.array([[min(world.bases["vx"][0] + braking / 5, 1.5), 0.0, 0.0]])))
            slowest = min(slowest, world.bases["vx"][0]) if world.bases["x"][0] > 2 else slowest
        return slowest

    speeds = [speed(gap, 2.0) for gap in (0.5, 0.8, 1.1, 2.0)]
    assert speeds[0] < 0.6 and (np.diff(speeds) > 0.15).all() and speeds[-1] == pytest.approx(1.5)
    assert speed(1.1, 1.0) < speeds[2] - 0.3


def test_when_a_lidar_dies_it_says_which_and_keeps_out_of_what_only_that_one_covered():
    lidar, navigator = corner_lidars(CART), fresh_navigator(CART)
    world = staged(Scene((0, 0), (3, 0), ROOM, time_limit=1), CART, lidar)
    assert "silent" not in drive(world, navigator).decisions[-1].status
    world.episodes["time_limit"] = 8
    ahead = drive(world, navigator, sensor=lambda scans: scans[1:])  # the rear one sees neither ahead nor to the left
    assert "the lidar front is silent" in ahead.decisions[10].status
    assert np.abs(ahead.commands[15:, 0]).max() <= CREEP + 1e-6
    world.episodes["time_limit"] = 30
    assert drive(world, navigator).outcome == Outcome.SUCCESS


@pytest.mark.parametrize("seed", range(6))
def test_the_map_keeps_the_tip_of_a_thin_wall_that_it_comes_to_see_edge_on(seed):
    rng, tip = Random(seed), complex(1.5, -0.7)
    scene = Scene((0, rng.uniform(-0.2, 0.2)), (9, 0), [*ROOM, *outline([(1.5, -0.7), (1.5, -1.0), (3, -1.0)], False)])
    world, navigator, misses = staged(scene, seed=seed), fresh_navigator(), []
    while world.bases["x"][0] < 1.9:
        navigator.step(*world.reading())
        known = navigator.pipeline.local_map
        points = known.obstacles[0, : known.states["obstacles"][0]]
        misses.append(np.abs(points["x"] + 1j * points["y"] - tip).min())
        world.obey(Command(0.1 if world.bases["x"][0] > 1.2 else 0.4))
    assert max(misses[20:]) < 0.03  # of a margin of 0.05 m
