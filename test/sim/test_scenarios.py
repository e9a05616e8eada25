"""Scenario files, global paths and keep-outs."""

import math
from pathlib import Path

import cv2
import numpy as np
import pytest

from crowdnav_occ import InputError, Robot
from crowdnav_occ.paths import shipped
from crowdnav_occ.sim.drivers import orca_commands
from crowdnav_occ.sim.hardware import BENCHMARK_ROBOT, CART
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.sites import load_site
from crowdnav_occ.sim.state import MAX_WALLS, Outcome
from crowdnav_occ.sim.world import World

EXAMPLES = sorted(path.stem for path in (shipped("config") / "scenarios").glob("*.yaml"))
ROOMS = "walls: [[[0, 0], [12, 0], [12, 6], [0, 6], [0, 0]], [[6, 0], [6, 4]], [[6, 4.9], [6, 6]]]\n"
TRIP = ROOMS + "start: [2, 2]\ngoals: [[10, 2]]\n"


def world_of(tmp_path, text, **options):
    (tmp_path / "my scenario.yaml").write_text(text)
    return World(Scenario(scenario=tmp_path / "my scenario.yaml", **{"robot": BENCHMARK_ROBOT} | options))


def follow(world):
    """Where a driver that keeps to the path goes, and how that ends."""
    places = []
    while not world.episodes["outcome"][0]:
        world.step(0.5 * orca_commands(world) * [1, 1, 0])
        places.append(complex(*world.true_pose()[:2]))
    return np.array(places), world.episodes["outcome"][0]


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_example_can_be_staged_for_a_cart_and_varies_with_the_seed(name):
    first, again, other = (Scenario(scenario=name, hardware="cart").draw(seed).scene.walkers for seed in (1, 1, 2))
    assert first and first == again != other


@pytest.mark.parametrize("key", ["goals", "waypoints"])
def test_a_round_trip_counts_only_once_it_has_been_driven(tmp_path, key):
    world = world_of(tmp_path, f"places: {{dock: [0, 0], 101: [6, 1]}}\nstart: dock\n{key}: [101, [6, 5], dock]")
    places, outcome = follow(world)
    visits = [np.abs(places - stop).argmin() for stop in (6 + 1j, 6 + 5j)]
    assert outcome == Outcome.SUCCESS and visits[0] < visits[1] and abs(places[-1]) < 0.3
    assert np.abs(places[visits] - (6 + 1j, 6 + 5j)).max() < (0.3 if key == "goals" else 1.0)


@pytest.mark.parametrize("robot", [Robot(), CART])
def test_the_global_path_takes_the_middle_of_a_door_that_is_just_wide_enough(tmp_path, robot):
    path = world_of(tmp_path, TRIP, robot=robot).path()
    assert path[[0, -1]].tolist() == [[2, 2], [10, 2]] and np.hypot(*np.diff(path, axis=0).T).max() < 0.15
    assert path[np.abs(path[:, 0] - 6).argmin(), 1] == pytest.approx(4.45, abs=0.06)


def test_the_path_avoids_a_keep_out_which_the_lidar_does_not_see_and_entering_it_ends_the_episode(tmp_path):
    text = "start: [0, 0]\ngoals: [[8, 0]]\nkeep_outs: [[[3, -1], [5, -1], [5, 1], [3, 1]]]"
    world = world_of(tmp_path, text)
    assert not np.isfinite(world.reading()[0].ranges).any() and follow(world)[1] == Outcome.SUCCESS
    mask = world.keep_out()
    marked = mask.origin[:2] + mask.resolution * (np.argwhere(mask.cells)[:, ::-1] + 0.5)
    assert (*marked.min(0), *marked.max(0)) == pytest.approx((2.95, -1.05, 5.05, 1.05), abs=0.051)
    places, outcome = follow(world_of(tmp_path, text, global_path=False))
    assert outcome == Outcome.ENTERED_KEEP_OUT and places[-1].real == pytest.approx(2.73, abs=0.03)


def test_the_path_follows_drifting_odometry(tmp_path):
    world = world_of(tmp_path, "start: [0, 0]\ngoals: [[20, 0]]")
    world.bases["odom_veer"] = 0.02
    follow(world)
    assert abs(world.goals()[0, 1]) > 2 and math.dist(world.path()[-1], world.goals()[0]) < 0.1


def test_people_come_and_go_as_scripted(tmp_path):
    script = "people:\n- {walk: [[1, 5], [11, 5]], speed: 1, after: 3}\n- {walk: [[8, 1], [11, 1]], then: stand}\n"
    world, present = world_of(tmp_path, TRIP + script + "- {stand: [3, 3.7], group: 3}"), []
    for _ in range(200):
        world.step(np.zeros((1, 3)))
        present.append(world.people["id"][0, 0] != 0)
    people = world.people[0, 1:5]
    assert np.flatnonzero(present)[[0, -1]] / 10 == pytest.approx((3, 12.8), abs=0.6)
    assert math.dist((people["x"][0], people["y"][0]), (11, 1)) < 0.35
    assert np.hypot(people["x"][1:] - 3, people["y"][1:] - 3.7) == pytest.approx(0.577, abs=0.01)


def test_a_flow_is_under_way_at_the_start_finds_the_door_and_keeps_its_rate(tmp_path):
    world = world_of(tmp_path, TRIP + "people: [{flow: [[1, 5], [11, 1]], per_minute: 20}]")
    assert (world.people["id"] != 0).sum() >= 1
    arrived = set()
    for _ in range(600):
        world.advance(np.arange(1), 5.0)
        people = world.people[0]
        arrived |= set(people["id"][(people["id"] != 0) & (people["x"] > 9)])
    assert len(arrived) == pytest.approx(100, abs=8)


def test_a_long_route_meets_every_wall_of_a_large_map(tmp_path):
    image = np.full((60, 2000), 254, np.uint8)
    for row in (5, 10, 50, 55):
        image[row, ::8] = 0
    cv2.imwrite(str(tmp_path / "hall.png"), image)
    (tmp_path / "hall.yaml").write_text("image: hall.png\nresolution: 0.05")
    world = world_of(tmp_path, "site: hall.yaml\nstart: [1, 1.5]\ngoals: [[95, 1.5]]")
    assert len(world.setups[0].scene.walls) > MAX_WALLS and follow(world)[1] == Outcome.SUCCESS
    assert world.episodes["obstacle_gap"][0] == pytest.approx(0.68, abs=0.06)


def test_a_door_that_is_too_narrow_is_found(tmp_path):
    (tmp_path / "site.yaml").write_text(ROOMS)
    site = load_site(tmp_path / "site.yaml")
    assert site.cut_off(0.58, 1.07) == (0.0, "")
    share, door = site.cut_off(1.0, 1.0)
    assert share == pytest.approx(0.5, abs=0.02) and door.startswith("the gap at (6.0, 4.") and "0.90 m" in door
    scenes = [Scenario(site=tmp_path / "site.yaml", hardware="cart").draw(seed).scene for seed in range(10)]
    assert any((scene.start[0] < 6) != (scene.goal[0] < 6) for scene in scenes)


@pytest.mark.parametrize("place", ["rooms", "narrow", "corner", "benchmark"])
def test_any_place_can_have_a_global_path(place):
    world = World(Scenario(place=place, global_path=True), robots=8)
    assert all(math.dist(world.path(row)[-1], world.goals()[row]) < 1e-6 for row in range(8))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ROOMS + "start: [6, 2]\ngoals: [[10, 2]]", r"the start \(6, 2\) is in a wall"),
        (ROOMS + "start: [2, 2]\ngoals: [[20, 2]]", r"the goal \(20, 2\) cannot be reached from \(2, 2\): walls"),
        (ROOMS.replace("4.9", "4.5") + "start: [2, 2]\ngoals: [[10, 2]]", r"cannot pass the gap at \(6.0, 4.*0.50 m"),
        (ROOMS + "start: [0.4, 2]\nheading: 0\ngoals: [[10, 2]]", "the robot touches a wall"),
        (TRIP + "keep_outs: [[[9, 1], [11, 1], [10, 3]]]", r"the goal \(10, 2\) is in a keep-out"),
        (TRIP + "keepouts: []", "did you mean 'keep_outs'"),
        (TRIP + "people: [{stand: [3, 3], grup: 2}]", "people.0: unknown key 'grup'; did you mean 'group'"),
        (TRIP + "people: [{stand: [3, 3], speed: 1}]", "speed does not go with stand"),
        (TRIP + "people: [{stand: [6, 1]}]", r"people.0: there is no room for somebody at \(6, 1\)"),
        (TRIP + "people: [{stand: [2, 2]}]", "somebody stands on the robot's start"),
        (TRIP + "people: [{walk: [[1, 1], [15, 1]]}]", "nobody can walk from"),
        (TRIP + "people: [{flow: [[1, 1], [11, 1]], per_minute: 300, group: 6}]", "the limit is 100"),
        ("places: {kitchen: [1, 1]}\nstart: [0, 0]\ngoals: [kitchn]", "did you mean 'kitchen'"),
        ("start: [0, 0]\ngoals: [[1e6, 1e6]]", "limit"),
        ("start: [0, 0]\ngoals: [3, 4]", r"a point is \[x, y\]"),
        ("site: nowhere.yaml", "nowhere.yaml: No such file"),
        ("", "give a start"),
    ],
)
def test_a_scenario_that_cannot_be_played_gets_one_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"^[^\n]*my scenario.yaml: [^\n]*{cause}[^\n]*$"):
        world_of(tmp_path, text, robot=CART)


def test_an_unknown_example_lists_the_others():
    with pytest.raises(InputError, match=r"neither a file nor one of the examples .*head_on"):
        Scenario(scenario=Path("headon")).draw(0)


def test_an_edited_file_is_read_again(tmp_path):
    assert world_of(tmp_path, TRIP).goals().tolist() == [[10, 2]]
    assert world_of(tmp_path, TRIP.replace("[10, 2]", "[9, 3]")).goals().tolist() == [[9, 3]]
