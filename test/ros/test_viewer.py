"""What is done for RViz: its frames, the gaps in TF, the estimate, and the wording of a long fault."""

import math
import time
from array import array

import numpy as np
import pytest
from nav_msgs.msg import OccupancyGrid
from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.node import Node
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from crowdnav_occ import Odometry
from crowdnav_occ.perception.mapping.forecast import FORECAST_SHAPE
from crowdnav_occ.perception.sensing.messages import pose_from
from crowdnav_occ.ros.io.markers import FAULT, Sketch
from crowdnav_occ.ros.io.outgoing import header_message, odometry_message
from crowdnav_occ.ros.spinning import spin_until
from crowdnav_occ.ros.tools.view import VIEW, fitted_view
from crowdnav_occ.ros.tools.viewer import Viewer


@pytest.fixture
def watch(ros):
    """A viewer, and a function that publishes messages until the one awaited on a topic has come."""
    viewer, robot = Viewer((0.3, 0, 0, 0, 0, 0)), Node("robot")

    def exchange(messages, kind, topic, is_awaited=bool):
        publishers = {name: robot.create_publisher(type(each), name, 1) for name, each in messages.items()}
        heard, deadline = [], time.monotonic() + 20
        subscription = robot.create_subscription(kind, topic, lambda each: is_awaited(each) and heard.append(each), 9)
        timer = robot.create_timer(0.05, lambda: [publishers[name].publish(each) for name, each in messages.items()])
        spin_until(lambda: heard or time.monotonic() > deadline, viewer, robot)
        robot.destroy_timer(timer)
        robot.destroy_subscription(subscription)
        return heard[0]

    yield viewer, exchange
    viewer.destroy_node()
    robot.destroy_node()


def test_a_robot_without_tf_gets_its_own_frames_and_a_view_that_follows_it(watch):
    viewer, exchange = watch
    odometry = odometry_message(header_message(5, "r1/odom"), "r1/base_footprint", Odometry(2, 3, 0))
    sensors = {"odom": odometry, "scan": LaserScan(header=header_message(5, "r1/laser"))}
    exchange(sensors, OdometryMessage, "odom", lambda _: viewer.odometry)
    assert viewer.frames == ("r1/odom", "r1/base_footprint") and viewer.complete_tf()
    links = exchange(sensors, TFMessage, f"{VIEW}/tf", lambda message: len(message.transforms) == 2).transforms
    assert {(link.header.frame_id, link.child_frame_id, link.transform.translation.x) for link in links} == {
        ("r1/odom", "r1/base_footprint", 2.0),
        ("r1/base_footprint", "r1/laser", 0.3),
    }
    view = fitted_view(*viewer.frames, ["scan", "scan_2"], nav2=False)["Visualization Manager"]
    assert (view["Global Options"]["Fixed Frame"], view["Views"]["Current"]["Target Frame"]) == viewer.frames
    assert view["Displays"][-1]["Topic"]["Value"] == "scan_2"


def test_only_likely_hidden_cells_are_painted_and_not_once_the_nodes_are_silent(watch, monkeypatch):
    _, exchange = watch
    grids = {"crowdnav/grid": [0, 100, -1, -1], "crowdnav/grid_estimate": [60, 90, 20, 70]}
    grids = {topic: OccupancyGrid(data=array("b", cells)) for topic, cells in grids.items()}
    assert list(exchange(grids, OccupancyGrid, f"{VIEW}/estimate").data) == [0, 0, 0, 99]
    grids["crowdnav/hidden_people"] = OccupancyGrid(data=array("b", [0, 7]))
    assert list(exchange(grids, OccupancyGrid, f"{VIEW}/hidden_people").data) == [0, 7]
    monkeypatch.setattr("crowdnav_occ.ros.tools.viewer.SILENCE", 1.0)
    exchange({}, OccupancyGrid, f"{VIEW}/hidden_people", lambda grid: list(grid.data) == [-1])
    exchange(grids, OccupancyGrid, f"{VIEW}/estimate", lambda grid: any(grid.data))
    exchange({}, OccupancyGrid, f"{VIEW}/estimate", lambda grid: not any(grid.data))
    assert "is not running" in exchange({}, MarkerArray, f"{VIEW}/markers").markers[-1].text


def test_the_forecast_of_hidden_people_is_drawn_round_the_pose_of_its_scan():
    sketch, hidden = Sketch("odom"), np.zeros(FORECAST_SHAPE, np.float32)
    hidden[1, 17, 14], hidden[0, 6, 14] = 0.3, 0.01
    sketch.hidden_people(hidden, Odometry(10, 20, math.pi / 2))
    (marker,) = sketch.message.markers[1:]
    (point,) = marker.points
    assert pose_from(marker.pose).apply((point.x, point.y)) == pytest.approx((9, 22.2))


def test_a_long_fault_is_wrapped_with_spaces_narrower_than_letters():
    sketch = Sketch("odom")
    sketch.status(Odometry(0, 0, 0), 0.3, "stopped: " + "its stamps are behind this node's clock; " * 9, FAULT)
    text = sketch.message.markers[-1]
    assert max(map(len, text.text.splitlines())) <= 40 and 0 < text.scale.x < text.scale.z / 2
