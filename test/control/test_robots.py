"""Robots of every shape, size and strength, with one lidar or several."""

import math
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from driving import LIDAR, assert_same_observation, box, configured, drive, fresh_navigator, staged

from crowdnav_occ import InputError, Navigator, NavigatorConfig, Robot
from crowdnav_occ.control.status import Status
from crowdnav_occ.footprint import envelope_of, footprint_of, gap_to_envelope, gap_to_footprint
from crowdnav_occ.sim.fleet import Fleet
from crowdnav_occ.sim.hardware import CART, corner_lidars
from crowdnav_occ.sim.narrow import KINDS, narrow
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.scene import Scene, outline
from crowdnav_occ.sim.state import Outcome
from crowdnav_occ.sim.world import World

SQUARE = [(0.3, 0.3), (-0.3, 0.3), (-0.3, -0.3), (0.3, -0.3)]
TROLLEY = Robot(
    footprint=[(1.25, 0.3), (-0.25, 0.3), (-0.25, -0.3), (1.25, -0.3)], max_turn_rate=0.8
)  # steered from its back
ROBOTS = {
    "tiny and slow": Robot(radius=0.05, max_speed=0.15, max_reverse_speed=0.15, max_acceleration=0.3),
    "fast, weak and late": Robot(max_speed=2.0, max_acceleration=0.3, command_delay=0.4),
    "long": TROLLEY,
    "holonomic cart": CART.updated({"drive": "holonomic"}),
}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"footprint": [SQUARE[index] for index in (0, 2, 1, 3)]}, "crosses itself"),
        ({"footprint": [(0, 0), (0.2, 0.2), (0.4, 0.4)]}, "no area"),
        ({"footprint": SQUARE[:2]}, "3 to 32 different corners"),
        ({"footprint": SQUARE, "radius": 0.3}, "not both"),
        ({"footprint": [(45, 29), (-45, 29), (0, -29)]}, "metres"),
        ({"footprint": "[[0.3, 0.3], [0.3"}, r"should read \[\[x, y\]"),
    ],
)
def test_a_footprint_that_cannot_be_gets_one_line(values, message):
    with pytest.raises(InputError, match=message) as refusal:
        Robot(**values)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    "typed",
    [
        "[[0.3, 0.3], [-0.3, 0.3], [-0.3, -0.3], [0.3, -0.3]]",
        "[ [.3,.3],[-.3,+.3],[-.3,-.3],[.3,-.3], ]",
        SQUARE + SQUARE[:1],
    ],
)
def test_a_footprint_as_people_type_it(typed):
    assert Robot(footprint=typed) == Robot(footprint=SQUARE) == Robot().updated({"footprint": typed})
    assert Robot(footprint=typed).updated({"radius": 0.4}) == Robot(radius=0.4)


@pytest.mark.parametrize("seed", range(5))
def test_gaps_to_a_polygon_agree_with_the_slow_way(seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0.2, 0.9, 7) * np.exp(1j * (np.arange(7) + rng.uniform(0, 0.8, 7)) * math.tau / 7)
    footprint = footprint_of(Robot(footprint=[(z.real, z.imag) for z in corners]))
    edge = np.linspace(corners, np.roll(corners, 1), 400).T.ravel()
    for point in rng.normal(0, 0.6, (200, 2)) @ (1, 1j):
        inside = abs(np.angle((np.roll(corners, 1) - point) / (corners - point)).sum()) > 1
        gap = gap_to_footprint(footprint, point.real, point.imag)
        assert gap == pytest.approx(np.abs(edge - point).min() * (-1 if inside else 1), abs=2e-3)
        assert gap_to_envelope(envelope_of(footprint), np.float32(point.real), np.float32(point.imag)) <= gap + 1e-6


@pytest.mark.parametrize("kind", KINDS)
def test_a_cart_gets_through_a_place_only_a_little_wider_than_itself(kind):
    for seed in range(2):
        scene = narrow(Random(seed), CART, kind)
        trip = drive(staged(scene, CART, corner_lidars(CART), yaw=scene.heading or 0.0))
        assert trip.outcome == Outcome.SUCCESS


def test_a_long_robot_backs_out_of_a_place_where_it_cannot_turn():
    scene = Scene((0, 0), (-4, 1.5), box(-6, -3, 3, 3) + outline([(-1.5, 0.45), (1, 0.45), (1, -0.45), (-1.5, -0.45)]))
    trip = drive(staged(scene, CART, corner_lidars(CART)))
    assert trip.outcome == Outcome.SUCCESS and Status.MANOEUVRING in trip.statuses
    assert max(abs(yaw) for x, _, yaw in trip.poses if x > -1.0) < 0.3


@pytest.mark.parametrize("name", ROBOTS)
def test_the_whole_range_of_robots_goes_through_a_door_and_stops_to_three_centimetres(name):
    robot = ROBOTS[name]
    size, half = robot.circumscribed_radius, max(y for _, y in robot.outline) + 0.2
    goal = 4 * size + 1.5, 0.0
    door = [(goal[0] / 2, 0.3 + side * half, goal[0] / 2, side * 4) for side in (1, -1)]
    world = staged(Scene((0, 0), goal, box(-3, -4, 10, 4) + door), robot)
    navigator = Navigator(robot, configured(control={"goal_tolerance": 0.03, "heading_tolerance": 0.03}))
    trip = drive(world, navigator, until=Status.ARRIVED, heading=(1.0,))
    assert trip.decisions[-1].status == Status.ARRIVED and trip.outcome == Outcome.SUCCESS
    for _ in range(10):
        world.obey(trip.decisions[-1].command)
    base = world.bases[0]
    assert math.dist((base["x"], base["y"]), goal) <= 0.03 and abs(math.remainder(base["yaw"] - 1.0, math.tau)) <= 0.03


def test_lidars_may_come_one_at_a_time_at_their_own_rates_and_without_names():
    world = staged(
        Scene((0, 0), (7, 0), box(-2, -3, 9, 3) + box(3, -0.5, 4, 0.5)),
        CART,
        corner_lidars(CART, LIDAR.updated({"period": 0.05})),
    )
    turns = iter([[0], [1], [0], [0, 1], [0]] * 200)
    trip = drive(world, Navigator(CART), sensor=lambda scans: [replace(scans[index], name="") for index in next(turns)])
    assert trip.outcome == Outcome.SUCCESS and not any("silent" in status for status in trip.statuses)


@pytest.mark.parametrize(
    "scenario", [{"hardware": "wheeled"}, {"place": "lobby"}, {"place": "narrow", "hardware": "cart"}], ids=str
)
def test_the_simulators_pipeline_is_the_navigators(scenario):
    """Its row of a batch sees, and does, what a `Navigator` does on the same scans."""
    world = World(Scenario(**scenario), robots=3, seed=5)
    fleet = Fleet(world)
    control = {"style": world.setups[0].style or "considerate"}
    navigator = Navigator(world.setups[0].robot, NavigatorConfig(perception={"trust_no_return": True}, control=control))
    for _ in range(60):
        commands = fleet.decide()
        command = navigator.step(*world.readings(), tuple(world.goals()[0])).command
        assert_same_observation(navigator.pipeline, fleet.pipeline)
        assert (command.vx, command.vy, command.wz) == pytest.approx(commands[0], abs=2e-3)
        navigator.pipeline.planner.histories[0] = fleet.planner.histories[0]
        world.step(commands)
    assert world.episodes["path_length"][0] > 1


def test_the_simulator_drives_under_the_same_caps():
    world = staged(Scene((0, 0), (30, 0)), Robot(max_speed=5))
    speeds = {}
    for cap in (10, 1.2):
        fleet = Fleet(world, NavigatorConfig(control={"speed_cap": cap}))
        for _ in range(30):
            world.step(commands := fleet.decide())
        speeds[cap] = commands[0, 0]
    assert speeds == pytest.approx({10: fresh_navigator(Robot(max_speed=5)).robot.max_speed, 1.2: 1.2}, abs=0.02)
