"""The worlds and their models, without Gazebo."""

import math
from xml.etree import ElementTree

import numpy as np
import pytest

from crowdnav_occ import Command, InputError, Robot
from crowdnav_occ.gazebo.models import part_poses, part_sdf, place_sdf, world_sdf
from crowdnav_occ.gazebo.stage import TRUTH
from crowdnav_occ.gazebo.topics import read_routes
from crowdnav_occ.gazebo.worlds import HEIGHTS, MAX_PEOPLE, GazeboScenario
from crowdnav_occ.geometry import distance_to_segment
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.sim.crowd import leg_offset
from crowdnav_occ.sim.world import World


def side(a, b, point):
    return (b[0] - a[0]) * (point[1] - a[1]) > (b[1] - a[1]) * (point[0] - a[0])


def crosses(a, b, wall):
    c, d = wall[:2], wall[2:]
    return side(a, b, c) != side(a, b, d) and side(c, d, a) != side(c, d, b)


def test_seeds_take_the_worlds_in_turn_with_up_to_thirty_people():
    scenario = GazeboScenario()
    assert [scenario.world_of(seed) for seed in range(4)] == ["plaza", "corridor", "lobby", "plaza"]
    crowds = [scenario.draw(seed).scene.walkers for seed in range(90)]
    assert min(map(len, crowds)) >= 1 and max(map(len, crowds)) == MAX_PEOPLE
    assert crowds[:3] == [scenario.draw(seed).scene.walkers for seed in range(3)]


def test_every_corridor_has_a_door_and_a_right_angle_on_the_way():
    for seed in range(30):
        scene = GazeboScenario(world="corridor").draw(seed).scene
        (door, jamb, *_), (*_, other_jamb) = scene.walls[-1], scene.walls[-2]
        assert scene.start[0] < door < scene.goal[0] and 0.85 <= jamb - other_jamb <= 1.7
        assert abs(scene.goal[0]) < 2.6 and abs(scene.goal[1]) >= 4  # the first stretch runs along x


@pytest.mark.parametrize("world", ["corridor", "lobby"])
@pytest.mark.parametrize(("crowd", "yields"), [("ignoring", False), ("yielding", True)])
def test_a_full_crowd_never_crosses_a_wall(world, crowd, yields):
    simulated = World(GazeboScenario(world=world, people=MAX_PEOPLE, crowd=crowd), seed=4)
    scene = simulated.setups[0].scene
    people = simulated.people[0, : scene.people]
    assert len(people) > 20 and set(people["yields"]) == {yields}
    for _ in range(150):
        before = people[["x", "y"]].tolist()
        simulated.obey(Command())
        for a, b in zip(before, people[["x", "y"]].tolist(), strict=True):
            assert not any(crosses(a, b, wall) for wall in scene.walls)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"people": 31}, "at most 30"),
        ({"world": "moon"}, "'plaza', 'corridor', 'lobby' or 'narrow'"),
        ({"robot": Robot(drive="holonomic")}, "differential"),
        ({"robot": Robot(radius=0.02)}, "radius"),
    ],
)
def test_what_gazebo_cannot_play_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        GazeboScenario(**options)


@pytest.mark.parametrize("sensor", ["2d", "3d"])
@pytest.mark.parametrize("viewpoint", [Transform(z=5), None])
def test_models_are_well_formed_and_refer_to_no_file(sensor, viewpoint):
    scenario = GazeboScenario(sensor=sensor)
    world = world_sdf(scenario, viewpoint, camera=(64, 48))
    for text in (world, place_sdf("place", scenario.draw(2).scene), *map(part_sdf, range(3))):
        assert not {"uri", "include", "mesh"} & {element.tag for element in ElementTree.fromstring(text).iter()}
    assert ElementTree.fromstring(world).findtext(".//vertical/samples") == {"2d": None, "3d": "16"}[sensor]


def test_a_place_has_the_scenes_walls_and_posts():
    scene = GazeboScenario(world="lobby").draw(2).scene
    solids = ElementTree.fromstring(place_sdf("place", scene)).findall(".//collision")
    assert scene.posts and len(solids) == len(scene.walls) + len(scene.posts)
    for solid, wall in zip(solids, scene.walls, strict=False):
        x, y, *_, yaw = map(float, solid.findtext("pose").split())
        half = float(solid.findtext(".//size").split()[0]) / 2
        assert 2 * half == pytest.approx(math.dist(wall[:2], wall[2:]))
        assert distance_to_segment(x + half * math.cos(yaw), y + half * math.sin(yaw), *wall) < 1e-9


def test_legs_cross_the_lidars_plane_where_the_2d_simulator_has_them():
    world = World(GazeboScenario(world="plaza", people=10))
    for _ in range(10):
        world.obey(Command())
        people = world.people[0, :10]
        poses = part_poses(people)
        for walker, torso, *legs in zip(people, poses[::3], poses[1::3], poses[2::3], strict=True):
            assert torso[:2] == pytest.approx((walker["x"], walker["y"]))
            for sign, leg in zip((1, -1), legs, strict=True):
                down = np.array(leg.rotate(0, 0, -1))
                crossing = leg[:3] + down * (HEIGHTS["2d"] - leg.z) / down[2]
                assert crossing[:2] - torso[:2] == pytest.approx(sign * np.array(leg_offset(walker)))


def test_the_bridge_carries_no_truth_and_follows_the_command_type():
    plain, stamped = ({route.gz_topic: route for route in read_routes(flag)} for flag in (False, True))
    assert not [topic for topic in plain if topic.startswith((TRUTH, "/world"))]
    assert [topic for topic, route in plain.items() if not route.to_ros] == ["/cmd_vel"]
    assert stamped.pop("/cmd_vel").ros_type == plain.pop("/cmd_vel").ros_type + "Stamped"
    assert plain == stamped


def test_a_cart_has_its_outline_and_both_lidars():
    robot = ElementTree.fromstring(world_sdf(GazeboScenario(robot="cart"))).find(".//model[@name='robot']")
    poses = [list(map(float, sensor.findtext("pose").split())) for sensor in robot.iter("sensor")]
    assert np.array(poses)[:, [0, 1, 5]] == pytest.approx(np.array([[0.45, 0.29, 0.7854], [-0.45, -0.29, -2.3562]]))
    corners = []
    for side in (each for each in robot.iter("collision") if each.get("name").startswith("side")):
        (x, y, *_, yaw), (length, depth, _) = (map(float, side.findtext(key).split()) for key in ("pose", ".//size"))
        corners += [
            complex(x, y) + complex(a * length, b * depth) / 2 * np.exp(1j * yaw) for a in (1, -1) for b in (1, -1)
        ]
    assert (np.abs(np.real(corners)).max(), np.abs(np.imag(corners)).max()) == pytest.approx((0.44, 0.28))


def test_a_scenario_is_a_world_whose_absent_people_are_out_of_sight():
    world = World(GazeboScenario(scenario="lunchtime"))
    people = world.people[0, : world.episodes["people"][0]]
    assert world.path() is not None and not people["id"].all()
    assert [pose.z > 0 for pose in part_poses(people)[::3]] == list(people["id"] != 0)
