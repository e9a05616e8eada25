"""A cancellation does not wait for the path that the `follow_path` server is reading."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

pytest.importorskip("nav2_msgs")

from action_msgs.msg import GoalStatus
from nav2_msgs.action import FollowPath
from rclpy.action import ActionClient
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from crowdnav_occ.ros.io.outgoing import header_message, path_message
from crowdnav_occ.ros.nav2 import controller, prompt_server
from crowdnav_occ.ros.nav2.handover import IN_ORDER, REQUESTS, Request
from crowdnav_occ.ros.spinning import spin_until


def test_a_cancellation_stops_the_robot_while_a_path_is_being_read_and_drops_that_path(ros, monkeypatch):
    is_reading, may_finish, is_over = Event(), Event(), Event()

    class SlowReader(ThreadPoolExecutor):
        def submit(self, take, kind):
            return super().submit(lambda: (take(kind), is_reading.set(), may_finish.wait())[0])

    def wait(condition):
        deadline = time.monotonic() + 20
        spin_until(lambda: condition() or time.monotonic() > deadline, tree)
        assert condition()

    def awaited(future):
        wait(future.done)
        return future.result()

    monkeypatch.setattr(prompt_server, "ThreadPoolExecutor", SlowReader)
    monkeypatch.setattr(controller, "POLICY_PATIENCE", 60.0)
    server, tree, tickets = controller.ControllerNode("FollowPath"), Node("tree"), []
    tree.create_timer(0.02, lambda: None)
    tree.create_subscription(PointCloud2, REQUESTS, lambda each: tickets.append(Request.read(each).ticket), IN_ORDER)
    client = ActionClient(tree, FollowPath, "follow_path")
    goal = FollowPath.Goal(path=path_message(header_message(0, "map"), np.eye(2)))
    with ThreadPoolExecutor(1) as thread:
        serving = thread.submit(spin_until, is_over.is_set, server)
        try:
            may_finish.set()
            assert client.wait_for_server(20)
            first = awaited(client.send_goal_async(goal))
            wait(lambda: tickets)
            is_reading.clear()
            may_finish.clear()
            acceptance = client.send_goal_async(goal)
            assert is_reading.wait(20)
            assert awaited(first.cancel_goal_async()).goals_canceling
            wait(lambda: tickets[-1] == 0)
            assert not acceptance.done()
            may_finish.set()
            assert awaited(awaited(acceptance).get_result_async()).status == GoalStatus.STATUS_ABORTED
            assert awaited(first.get_result_async()).status == GoalStatus.STATUS_CANCELED
            assert set(tickets) == {tickets[0], 0}
            awaited(client.send_goal_async(goal))
            wait(lambda: tickets[-1] > tickets[0])
        finally:
            may_finish.set()
            is_over.set()
    serving.result()
    server.destroy_node()
    tree.destroy_node()
