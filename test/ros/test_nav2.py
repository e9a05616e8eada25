"""The navigate_to_pose action, and a stand-in for Nav2's planner server."""

from collections import Counter
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import pytest

pytest.importorskip("nav2_msgs")

from action_msgs.msg import GoalStatus
from nav2_msgs.action import ComputePathToPose, NavigateToPose
from nav_msgs.msg import Path
from rclpy.action import ActionClient, ActionServer

from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.ros.io.outgoing import header_message, path_message, stamped_pose
from ros.rig import START, STOP, Rig, room
from ros.stack import Stack

X, Y = START
SUCCEEDED, CANCELED, ABORTED = GoalStatus.STATUS_SUCCEEDED, GoalStatus.STATUS_CANCELED, GoalStatus.STATUS_ABORTED


class Errand:
    def __init__(self, rig, client, x, y, frame="odom"):
        self.feedback, self._rig = [], rig
        goal = NavigateToPose.Goal(pose=stamped_pose(header_message(rig.time, frame), Transform(x, y)))
        acceptance = client.send_goal_async(goal, lambda message: self.feedback.append(message.feedback))
        rig.wait(acceptance.done)
        self.handle = acceptance.result()
        self.answer = self.handle.get_result_async()

    def outcome(self, seconds=30):
        self._rig.run_until(self.answer.done, seconds)
        return self.answer.result().status, getattr(self.answer.result().result, "error_msg", "")


@contextmanager
def errands(rig):
    client = ActionClient(rig, NavigateToPose, "navigate_to_pose")
    rig.run_until_reported(client.server_is_ready)
    yield lambda *goal: Errand(rig, client, *goal)
    client.destroy()


def test_a_goal_gives_feedback_in_its_own_frame_and_succeeds(rig):
    rig.map = Transform(X, Y)
    with errands(rig) as send:
        rig.run(0.3)
        errand = send(3.0, 0.0, "map")
        assert errand.outcome() == (SUCCEEDED, "")
    first, last = errand.feedback[0], errand.feedback[-1]
    assert first.distance_remaining > 2.5 and last.distance_remaining < 0.5
    assert last.current_pose.header.frame_id == "map" and last.current_pose.pose.position.x > 2.5
    assert last.navigation_time.sec >= 2


def test_twenty_goals_with_cancels_and_preemptions_each_end_once(rig):
    sent, expected = [], []
    with errands(rig) as send:
        for number in range(20):
            fate = (ABORTED, CANCELED, ABORTED, SUCCEEDED)[number % 4]
            sent.append(send(rig.position[0] + (0.6 if fate == SUCCEEDED else 8), Y))
            expected.append(fate)
            rig.run(0.1 * (number % 3))
            if fate == CANCELED:
                sent[-1].handle.cancel_goal_async()
            if fate != ABORTED:
                sent[-1].outcome()
                rig.run_until(lambda: rig.command == STOP, seconds=0.3)
        outcomes = [errand.outcome() for errand in sent]
    assert [status for status, _ in outcomes] == expected
    assert Counter(reason for _, reason in outcomes) == {"": 10, "pre-empted by a new goal": 10}


def test_a_goal_that_cannot_be_reached_is_aborted_with_the_reason(composed):
    with errands(composed) as send:
        status, reason = send(1.0, 1.0, "attic").outcome()
        assert status == ABORTED and "'attic'" in reason
        composed.begin(room(walls=[(-1, -1, 1, -1), (1, -1, 1, 1), (1, 1, -1, 1), (-1, 1, -1, -1)]))
        status, reason = send(X + 3, Y).outcome(seconds=60)
        assert status == ABORTED and "unreachable" in reason


def test_a_door_that_is_shut_for_a_while_does_not_lose_the_goal(composed):
    walls = [(-1, -1, 5, -1), (-1, 1, 5, 1), (-1, -1, -1, 1), (2, -1, 2, -0.55), (2, 0.55, 2, 1), (2, -0.55, 2, 0.55)]
    with errands(composed.begin(room(walls))) as send:
        errand = send(X + 4, Y)
        composed.run(8.0)
        composed.world.episodes["walls"] -= 1
        assert errand.outcome() == (SUCCEEDED, "")


def test_a_path_to_the_goal_of_an_action_does_not_preempt_it(composed):
    paths = composed.create_publisher(Path, "path", 1)
    composed.wait(paths.get_subscription_count)
    with errands(composed) as send:
        errand = send(X + 3, Y)
        paths.publish(path_message(header_message(0, "odom"), np.linspace(START, (X + 2.9, Y), 30)))
        assert errand.outcome() == (SUCCEEDED, "")
    composed.destroy_publisher(paths)


def test_with_a_planner_it_waits_for_a_path_follows_it_and_gives_up_without_one(ros):
    corners, asked, by_the_wall = [(0, 0), (0.7, 3.2), (2.5, 3.2), (3, 0)], [], []

    def plan(handle):
        asked.append(handle.request.goal)
        if handle.request.goal.pose.position.x > 10:
            handle.abort()
            return ComputePathToPose.Result(error_code=204)
        handle.succeed()
        by_the_wall.append(rig.position[1] - Y)
        points = np.vstack([np.linspace(a, b, 30) for a, b in pairwise(corners)])
        return ComputePathToPose.Result(path=path_message(header_message(rig.time, "map"), points))

    with Stack("ros.use_planner:=true") as stack, Rig(stack) as rig:
        server = ActionServer(rig, ComputePathToPose, "compute_path_to_pose", plan)
        rig.begin(room(walls=[(1.5, -5, 1.5, 2)])).map = Transform(X, Y)
        with errands(rig) as send:
            rig.run(0.3)
            status, reason = send(20.0, 0.0, "map").outcome()
            assert status == ABORTED and "no path from" in reason and "the goal is outside the map" in reason
            assert set(rig.commands_since(0)) == {STOP}
            assert send(3.0, 0.0, "map").outcome(seconds=40) == (SUCCEEDED, "")
        assert len(by_the_wall) >= 5 and max(by_the_wall) > 2
        assert {goal.header.frame_id for goal in asked} == {"map"}
        assert rig.count_publishers("cmd_vel") == 1
        server.destroy()
