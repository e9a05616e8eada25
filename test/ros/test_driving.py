"""Goals, frames and paths, against the real nodes."""

import math
from dataclasses import astuple
from itertools import pairwise

import numpy as np
import pytest
from nav_msgs.msg import Path
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import LaserScan

from crowdnav_occ import Navigator, Robot
from crowdnav_occ.perception.sensing.messages import odometry_from, scan_from
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.ros.io.outgoing import header_message, odometry_message, path_message, scan_message
from crowdnav_occ.sim.scene import Walker
from ros.rig import MOUNT, START, STOP, room

X, Y = START
MAP = Transform.planar(30.0, -15.0, 0.7)


def in_map(*points):
    return MAP.inverse().apply(points)


@pytest.fixture
def send_path(rig):
    publisher = rig.create_publisher(Path, "path", 1)
    rig.wait(publisher.get_subscription_count)
    yield lambda points: publisher.publish(path_message(header_message(rig.time, "map"), points))
    rig.destroy_publisher(publisher)


def test_the_nodes_and_navigator_give_the_same_commands(rig):
    navigator = Navigator(Robot(lidar_mount=MOUNT.mount))
    navigator.step(*room().reading(), (X, Y))  # compiles, which must not hold up the clock
    navigator.reset()
    trails = [[(X + k, Y + side * 4), (X + k - 1, Y - side * 4)] for k, side in ((2, 1), (3.5, -1), (5, 1), (6, -1))]
    rig.silent = {"scan"}
    rig.run(2.5)  # after such a gap every stage starts afresh, as the navigator does
    rig.world, rig.silent = room(walkers=[Walker(trail[0], trail, 1, 1.0) for trail in trails]), set()
    goal, ours, theirs, people = None, [], [], 0
    for step in range(55):
        if step == 5:
            rig.send_goal(*(goal := (X + 12, Y + 1, 0.0)))
            rig.tick(0.05)
        rig.step()
        header, (scan, odometry) = header_message(rig.time, ""), rig.world.reading()
        wired = deserialize_message(serialize_message(scan_message(header, scan)), LaserScan)  # rounds its angles
        sent = scan_from(wired), odometry_from(odometry_message(header, "", odometry))
        decision = navigator.step(*sent, goal)
        rig.pause(0.1, lambda decision=decision: rig.command == decision.command)
        ours.append(astuple(rig.command))
        theirs.append(astuple(decision.command))
        people = max(people, len(decision.people))
    np.testing.assert_allclose(ours, theirs, atol=1e-5)
    assert people >= 2 and np.ptp(ours, axis=0)[[0, 2]].min() > 0.2


@pytest.mark.parametrize(("frame", "heading"), [("odom", 2.5), ("map", -1.0), ("base_link", 0.6)])
def test_a_goal_in_any_frame_is_reached(rig, frame, heading):
    rig.begin(room(heading=heading))
    rig.map = MAP
    rig.run(0.3)
    odom_from_frame = {"odom": Transform(), "map": MAP, "base_link": Transform.planar(X, Y, heading)}[frame]
    goal = odom_from_frame.inverse() @ Transform.planar(X + 2, Y + 1, 1.0)
    rig.send_goal(goal.x, goal.y, goal.yaw, frame)
    rig.arrive(X + 2, Y + 1)
    assert abs(math.remainder(rig.world.reading()[1].yaw - 1.0, math.tau)) < 0.25


def test_a_goal_follows_a_jump_of_the_map(rig):
    rig.map = MAP
    rig.run(0.3)
    rig.send_goal(*in_map((X + 4, Y))[0], frame="map")
    rig.run_until(lambda: rig.position[0] > X + 1)
    rig.map = Transform(y=1.0) @ MAP
    rig.arrive(X + 4, Y + 1)


@pytest.mark.parametrize(
    ("x", "frame", "reason"),
    [(1.0, "attic", "'attic' is an unknown frame"), (math.nan, "odom", "not finite"), (1e7, "odom", "farther than")],
)
def test_a_bad_goal_is_refused_and_stops_the_robot(composed, x, frame, reason):
    composed.set_off().send_goal(x, 0.0, frame=frame)
    composed.run(0.3)
    assert reason in composed.status and "refused" in composed.status
    assert composed.command == STOP
    assert reason in composed.stack.log


def test_a_path_in_the_map_leads_round_a_wall(rig, send_path):
    rig.begin(room(walls=[(1.5, -5, 1.5, 2)]))
    rig.map = MAP
    rig.run(0.3)
    corners = [(X, Y), (X + 0.7, Y + 3.2), (X + 2.5, Y + 3.2), (X + 3, Y)]
    send_path(in_map(*np.vstack([np.linspace(a, b, 30) for a, b in pairwise(corners)])))
    rig.arrive(X + 3, Y, seconds=40)


def test_a_path_replaced_every_second_causes_no_stop_and_an_empty_one_cancels(rig, send_path):
    rig.map = MAP
    rig.set_off().run(0.5)
    start = rig.time
    for second in range(6):
        send_path(in_map(*np.linspace(rig.position, (X + 15 + second, Y), 100)))
        rig.run(1.0)
    assert min(command.vx for command in rig.commands_since(start)) > 0.2
    send_path(np.empty((0, 2)))
    rig.run_until(lambda: rig.command == STOP, seconds=0.4)
    rig.run_until(lambda: rig.status == "cancelled by an empty path", seconds=0.4)
