"""What RViz, diagnostics and `ros2 param` are shown."""

from collections import defaultdict
from functools import partial

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import OccupancyGrid, Path
from rcl_interfaces.srv import DescribeParameters, ListParameters
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import LaserScan, PointCloud2
from visualization_msgs.msg import Marker, MarkerArray

from crowdnav_occ import Cloud
from crowdnav_occ.config import read_yaml
from crowdnav_occ.paths import shipped
from crowdnav_occ.perception.sensing.messages import pose_from
from crowdnav_occ.sim.scene import Walker
from ros.rig import START, room

X, Y = START
VIEW = read_yaml(shipped("rviz") / "crowdnav.rviz")["Visualization Manager"]
KINDS = {
    "Map": OccupancyGrid,
    "LaserScan": LaserScan,
    "PointCloud2": PointCloud2,
    "Path": Path,
    "MarkerArray": MarkerArray,
}


FROM_THE_NODES = "scan", "points", "crowdnav/grid", "crowdnav/hidden_people", "crowdnav/markers"


def qos_of(topic):
    return QoSProfile(
        depth=topic["Depth"],
        reliability=ReliabilityPolicy[topic["Reliability Policy"].upper().replace(" ", "_")],
        durability=DurabilityPolicy[topic["Durability Policy"].upper().replace(" ", "_")],
    )


@pytest.fixture
def shown(composed):
    """The last message of each display, subscribed to as RViz would, while the robot drives towards a walker."""
    last, subscriptions = {}, []
    for display in VIEW["Displays"]:
        if (topic := display.get("Topic")) and topic["Value"] in FROM_THE_NODES:
            kind, name = KINDS[display["Class"].partition("/")[2]], topic["Value"]
            subscriptions.append(
                composed.create_subscription(kind, name, partial(last.__setitem__, name), qos_of(topic))
            )
    for kind, name in ((OccupancyGrid, "crowdnav/grid_estimate"), (Path, "crowdnav/route")):
        subscriptions.append(composed.create_subscription(kind, name, partial(last.__setitem__, name), 1))
    trail = [(X + 5, Y + 1), (X - 3, Y + 1)]
    composed.begin(room([(2, -1.5, 4, -1.5)], [Walker(trail[0], trail, 1, 0.8)], heading=0.5)).set_off().run(1.0)
    composed.publish_reading(composed.time, Cloud(0.0, np.ones((5, 3))))
    composed.run_until_reported(lambda: len(last) == len(subscriptions))
    yield last
    for subscription in subscriptions:
        composed.destroy_subscription(subscription)


def test_the_grid_shows_free_occupied_and_hidden_space_where_they_are(shown):
    grid = shown["crowdnav/grid"]

    def around(x, y):
        column, row = (pose_from(grid.info.origin).inverse().apply((X + x, Y + y)) / grid.info.resolution).astype(int)
        return set(np.reshape(grid.data, (grid.info.height, -1))[row - 1 : row + 2, column - 1 : column + 2].flat)

    assert grid.header.frame_id == VIEW["Global Options"]["Fixed Frame"]
    assert around(1.5, -0.3) == {0} and 100 in around(2.7, -1.5) and around(3.7, -2.3) == {-1}
    estimate = shown["crowdnav/grid_estimate"]
    assert estimate.info.width == grid.info.width and 0 <= min(estimate.data) < max(estimate.data) <= 100
    people = shown["crowdnav/hidden_people"].info
    assert people.width * people.resolution == pytest.approx(9.6) and people.width == 24


def test_the_markers_show_the_robot_the_walker_and_the_status(composed, shown):
    markers, by_name = shown["crowdnav/markers"].markers, defaultdict(list)
    for marker in markers[1:]:
        by_name[marker.ns].append(marker)
    assert markers[0].action == Marker.DELETEALL
    assert len({(marker.ns, marker.id) for marker in markers}) == len(markers)  # RViz reports duplicates as an error
    always = "robot command status goal route tracks ids velocities predictions uncertainty attention"
    assert set(by_name) - {"wanted", "cause", "hidden people"} == set(always.split())
    assert all(0 < marker.lifetime.sec <= 2 for marker in markers[1:])
    walker = composed.world.people[0, 0]
    places = [(marker.pose.position.x - walker["x"], marker.pose.position.y - walker["y"]) for marker in by_name["ids"]]
    assert np.hypot(*np.transpose(places)).min() < 0.4
    assert " ".join(by_name["status"][0].text.split()) in composed.statuses
    assert shown["crowdnav/route"].poses[-1].pose.position.x > composed.position[0] + 1


def test_the_goal_tool_matches_the_policys_subscription(composed):
    (topic,) = (tool["Topic"] for tool in VIEW["Tools"] if tool["Class"].endswith("/SetGoal"))
    (policy,) = composed.get_subscriptions_info_by_topic(f"{composed.stack.namespace}/{topic['Value']}")
    assert policy.topic_type == "geometry_msgs/msg/PoseStamped"
    assert policy.qos_profile.reliability == qos_of(topic).reliability
    assert policy.qos_profile.durability == qos_of(topic).durability


def test_diagnostics_give_rates_latency_and_guard_activity(composed):
    def figures(name):
        return {pair.key: float(pair.value) for pair in composed.diagnostics[name].values}

    composed.set_off()
    for _ in range(2):  # the first report covers the jump of the clock
        composed.diagnostics = {}
        composed.run_until_reported(lambda: composed.diagnostics)
    assert {status.level for status in composed.diagnostics.values()} == {DiagnosticStatus.OK}
    assert figures(f"{composed.stack.namespace}/scan")["rate (Hz)"] == pytest.approx(10, abs=3)
    assert figures("status")["median latency (ms)"] > 0 and 0 <= figures("status")["guarded steps (%)"] <= 100


def test_parameters_have_descriptions_and_ranges(composed):
    names = composed.call(ListParameters, "policy/list_parameters", ListParameters.Request()).result.names
    request = DescribeParameters.Request(names=[name for name in names if "." in name])
    described = {
        each.name: each for each in composed.call(DescribeParameters, "policy/describe_parameters", request).descriptors
    }
    assert all(each.description for each in described.values())
    assert [name for name, each in described.items() if not each.read_only] == ["control.speed_cap"]
    assert described["robot.radius"].floating_point_range[0].to_value == 2
