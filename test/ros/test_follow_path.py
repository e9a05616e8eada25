"""The `follow_path` server and the zones, held to Nav2's contract by a client that does as its trees do."""

import math
import signal
import subprocess
import time
from array import array
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import pytest

pytest.importorskip("nav2_msgs")

from action_msgs.msg import GoalStatus
from nav2_msgs.action import FollowPath
from nav2_msgs.msg import CostmapFilterInfo, SpeedLimit
from nav_msgs.msg import OccupancyGrid
from rclpy.action import ActionClient, ActionServer

from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.ros import STOCK_FOLLOW_PATH
from crowdnav_occ.ros.io.endpoints import LATCHED
from crowdnav_occ.ros.io.outgoing import header_message, path_message, pose_message
from ros.building import gap_to_box
from ros.rig import START, STOP, Rig, room
from ros.stack import CLI, Stack

X, Y = START
MAP = Transform.planar(X, Y, math.pi / 2)  # so the room runs along the map's -y
SUCCEEDED, CANCELED, ABORTED = GoalStatus.STATUS_SUCCEEDED, GoalStatus.STATUS_CANCELED, GoalStatus.STATUS_ABORTED
SETTINGS = (
    "ros.nav2_controller:=true",
    "control.blocked_patience:=3.0",
    "ros.fault_patience:=1.5",
    "ros.costmap_filters:=[keep_out_info, speed_info]",
)


def mask(value=0, x=(0, 0), y=(0, 0)):
    """On the map, with `value` in a box that is given relative to START."""
    cells = np.zeros((100, 200), np.int8)
    cells[round(10 * y[0]) + 50 : round(10 * y[1]) + 50, round(10 * x[0]) + 50 : round(10 * x[1]) + 50] = value
    grid = OccupancyGrid(header=header_message(0, "map"), data=array("b", cells.tobytes()))
    grid.info.height, grid.info.width, grid.info.resolution = *cells.shape, 0.1
    grid.info.origin = pose_message(MAP.inverse() @ Transform(X - 5, Y - 5))
    return grid


class Nav2(Rig):
    def __init__(self, stack, **options):
        super().__init__(stack, **options)
        self.client = ActionClient(self, FollowPath, "follow_path")
        self.keep_out, self.speeds = (self.create_publisher(OccupancyGrid, name, LATCHED) for name in ("keep", "slow"))
        self.speed_limits = self.create_publisher(SpeedLimit, "speed_limit", 1)
        self.feedback, self.server = [], None

    def describe_masks(self):
        info = CostmapFilterInfo(filter_mask_topic="keep", multiplier=1.0)
        self.create_publisher(CostmapFilterInfo, "keep_out_info", LATCHED).publish(info)
        info = CostmapFilterInfo(type=1, filter_mask_topic="slow", base=100.0, multiplier=-1.0)
        self.create_publisher(CostmapFilterInfo, "speed_info", LATCHED).publish(info)

    def afresh(self, world=None, keep_out=None, speeds=None):
        self.keep_out.publish(keep_out or mask())
        self.speeds.publish(speeds or mask())
        self.begin(world, ready=False).map = MAP
        self.run_until(lambda: not self.status.startswith("stopped"))
        self.statuses.clear()
        return self

    def goal(self, *corners, poses=30, frame="map", **fields):
        """From where the robot is, through corners that are relative to START. It ends facing the map's x."""
        way = [self.position, *((X + x, Y + y) for x, y in corners)]
        points = MAP.inverse().apply(np.vstack([np.linspace(a, b, poses) for a, b in pairwise(way)]))
        return FollowPath.Goal(path=path_message(header_message(self.time, frame), points), **fields)

    def send(self, goal):
        acceptance = self.client.send_goal_async(goal, lambda message: self.feedback.append(message.feedback))
        self.run_until_reported(acceptance.done)
        handle = acceptance.result()
        handle.answer = handle.get_result_async()
        return handle

    def outcome(self, handle, seconds=60):
        deadline = self.time + seconds
        while not handle.answer.done():
            assert self.time < deadline, f"{self.status}\n{self.stack.log}"
            self.step()
            self.pause(0.0 if self.command != STOP else 0.02)  # the server keeps to the wall clock
        answer = handle.answer.result()
        return answer.status, answer.result.error_code, answer.result.error_msg

    def has_kept_going(self, since):
        """Unless this process was itself held up, which the nodes take for a stopped clock."""
        was_held_up = any("/clock is not running" in status for status in self.statuses)
        return was_held_up or STOP not in self.commands_since(since)

    def under_way(self):
        handle = self.send(self.goal((14, 0)))
        self.run_until(lambda: self.command.vx > 0.3)
        return handle

    @contextmanager
    def serving(self):
        command = [*CLI, "nav2", "serve", "--ros-args", "-r", f"__ns:={self.stack.namespace}"]
        with subprocess.Popen(command) as self.server:
            try:
                self.wait(self.client.server_is_ready)
                self.pause(0.3)  # for the server to find this client, too
                yield
            finally:
                self.server.send_signal(signal.SIGCONT)
                self.server.terminate()


@pytest.fixture(scope="module")
def nav2(ros):
    with Stack(*SETTINGS) as stack, Nav2(stack) as rig, rig.serving():
        rig.begin(ready=False).map = MAP
        rig.without_masks = []
        for step, awaited in ((lambda: None, "description"), (rig.describe_masks, "the mask on")):
            step()
            rig.run_until_reported(lambda awaited=awaited: awaited in (rig.status or ""))
            rig.without_masks.append(rig.status)
        yield rig


def test_it_does_not_drive_without_the_masks_that_it_was_told_of(nav2):
    space = nav2.stack.namespace
    assert nav2.without_masks == [
        f"stopped: waiting for a mask's description on {space}/keep_out_info",
        f"stopped: waiting for the mask on {space}/keep",
    ]
    handle, short = nav2.afresh().under_way(), mask()
    short.info.width += 1
    nav2.keep_out.publish(short)
    status, code, reason = nav2.outcome(handle)
    assert (status, code) == (ABORTED, 107) and "20000 cells for a size of 201 by 100" in reason


def test_a_new_path_each_second_does_not_stop_the_robot(nav2):
    handles = [nav2.afresh().send(nav2.goal((6, 0)))]
    nav2.run_until(lambda: nav2.command.vx > 0.3)
    began = nav2.time + 0.1
    while nav2.position[0] < X + 4:
        nav2.run(0.8)
        handles.append(nav2.send(nav2.goal((6, 0), controller_id="FollowPath")))
    assert nav2.has_kept_going(began)
    nav2.run_until_reported(lambda: nav2.feedback and nav2.feedback[-1].distance_to_goal < 0.5)
    assert nav2.outcome(handles[-1]) == (SUCCEEDED, 0, "")
    assert math.dist(nav2.position, (X + 6, Y)) < 0.3
    assert nav2.world.reading()[1].yaw == pytest.approx(math.pi / 2, abs=0.15)
    assert {nav2.outcome(handle)[0] for handle in handles[:-1]} == {ABORTED}  # cancelled would count as success
    assert nav2.feedback[-1].distance_to_goal < 0.5 < max(each.speed for each in nav2.feedback)
    assert nav2.count_subscribers("goal_pose") == nav2.count_publishers("navigate_to_pose/_action/status") == 0


def test_commands_and_stops_do_not_wait_for_the_server(nav2):
    """However long it takes over a path."""
    goal = nav2.afresh().goal((14, 0), poses=5000)
    nav2.afresh().under_way()
    nav2.server.send_signal(signal.SIGSTOP)
    acceptance = nav2.client.send_goal_async(goal)
    began = nav2.time
    nav2.run(0.3)
    nav2.server.send_signal(signal.SIGCONT)
    assert len(nav2.commands_since(began)) >= 5 and nav2.has_kept_going(began)
    nav2.run_until_reported(acceptance.done)
    nav2.feedback.clear()
    nav2.send(goal)
    nav2.run_until_reported(lambda: nav2.feedback)
    nav2.server.send_signal(signal.SIGSTOP)
    try:
        nav2.run_until_reported(lambda: "the follow_path server has fallen silent" in nav2.status)
        nav2.run_until(lambda: nav2.command == STOP, seconds=0.2)
    finally:
        nav2.server.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("overtaken", [False, True])
def test_cancelling_stops_it_and_leaves_the_topic_to_the_behaviours(nav2, overtaken):
    handle = nav2.afresh().under_way()
    if overtaken:  # a tree that is halted while it sends a path cancels the one before
        nav2.wait(nav2.client.send_goal_async(nav2.goal((14, 0))).done)
    nav2.wait(handle.cancel_goal_async().done)
    nav2.run_until(lambda: nav2.command == STOP, seconds=0.3)
    assert nav2.outcome(handle)[0] == CANCELED
    nav2.run(0.2)
    nav2.commands.clear()
    nav2.run(0.5)
    assert not nav2.commands


@pytest.mark.parametrize(
    ("goal", "code", "reason"),
    [
        (lambda nav2: FollowPath.Goal(), 103, "it has 0 poses"),
        (lambda nav2: nav2.goal((math.nan, 0)), 103, "not finite"),
        (lambda nav2: nav2.goal((1e6, 0)), 103, "farther than the limit"),
        (lambda nav2: nav2.goal((3, 0), frame=""), 103, "no frame_id"),
        (lambda nav2: nav2.goal((3, 0), frame="attic"), 102, "'attic'"),
        (lambda nav2: nav2.goal((3, 0), controller_id="Docking"), 101, "'Docking'"),
    ],
)
def test_a_bad_goal_stops_the_robot_and_gets_nav2s_code(nav2, goal, code, reason):
    nav2.afresh().under_way()
    outcome = nav2.outcome(nav2.send(goal(nav2)))
    assert outcome[:2] == (ABORTED, code) and reason in outcome[2]
    nav2.run_until(lambda: nav2.command == STOP, seconds=0.3)


def test_a_goal_for_another_controller_goes_to_nav2s_server(nav2):
    def fail(handle):
        handle.abort()
        return FollowPath.Result(error_code=105)

    server = ActionServer(nav2, FollowPath, STOCK_FOLLOW_PATH, fail)
    deadline, code = time.monotonic() + 20, 101
    while code == 101 and time.monotonic() < deadline:  # until it has been discovered
        code = nav2.outcome(nav2.afresh().send(nav2.goal((3, 0), controller_id="Docking")))[1]
    server.destroy()
    assert code == 105 and set(nav2.commands_since(0)) <= {STOP}


def test_a_blocked_path_gets_a_code_that_starts_a_recovery(nav2):
    nav2.afresh(room(walls=[(-1, -1, 1, -1), (1, -1, 1, 1), (1, 1, -1, 1), (-1, 1, -1, -1)]))
    assert nav2.outcome(nav2.send(nav2.goal((3, 0))))[:2] in ((ABORTED, 105), (ABORTED, 106))


def test_stale_localisation_stops_it_and_ends_the_path_only_if_it_lasts(nav2):
    handle = nav2.afresh().under_way()
    nav2.silent.add("tf")
    nav2.run(0.6)
    assert nav2.command == STOP and nav2.status.startswith("stopped: not localised on the masks")
    nav2.silent.clear()
    nav2.run_until(lambda: nav2.command.vx > 0.3)
    nav2.silent.add("tf")
    assert nav2.outcome(handle)[:2] == (ABORTED, 102)


def test_speed_limit_in_metres_a_second_in_percent_and_lifted(nav2):
    nav2.afresh().under_way()
    for limit, percentage, least, most in ((0.4, False, 0.3, 0.4), (20.0, True, 0.1, 0.2), (0.0, False, 0.8, 1.0)):
        nav2.speed_limits.publish(SpeedLimit(speed_limit=limit, percentage=percentage))
        nav2.run(1.0)
        began = nav2.time
        nav2.run(0.5)
        assert least < max(command.vx for command in nav2.commands_since(began)) <= most + 1e-6


def test_it_has_slowed_down_by_the_edge_of_a_slow_zone(nav2):
    nav2.afresh(speeds=mask(70, x=(3, 3.6), y=(-5, 5))).under_way()
    speeds = {False: [], True: []}
    while (x := nav2.position[0] - X) < 4:
        speeds[3 < x < 3.6].append(nav2.world.reading()[1].vx)
        nav2.step()
    assert max(speeds[True]) <= 0.301 and max(speeds[False]) > 0.8


def test_a_keep_out_across_the_path_is_a_wall(nav2):
    handle, gaps = nav2.afresh(keep_out=mask(100, x=(2, 3), y=(-0.6, 0.6))).send(nav2.goal((5, 0))), []
    box = X + 2, Y - 0.6, X + 3, Y + 0.6
    nav2.run_until(lambda: gaps.append(gap_to_box(*nav2.position, box)) or nav2.status == "arrived")
    assert nav2.outcome(handle)[0] == SUCCEEDED and min(gaps) > 0.3 + 0.1  # its radius, and the margin


def test_a_path_does_not_hang_while_the_robot_is_inside_a_keep_out(nav2):
    nav2.afresh(keep_out=mask(100, x=(-2, 2), y=(-2, 2)))
    status, _, reason = nav2.outcome(nav2.send(nav2.goal((5, 0))))
    assert status == ABORTED and "keep-out" in reason


def test_when_the_policy_node_is_killed_the_goal_fails_without_a_recovery(nav2):
    handle = nav2.afresh().under_way()
    nav2.stack.processes["policy"].kill()
    nav2.wait(handle.answer.done)
    assert nav2.outcome(handle) == (ABORTED, 107, "the policy node does not answer")
