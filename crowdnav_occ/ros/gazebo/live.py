"""The `gazebo` node: a world in real time, for goals from RViz."""

from collections.abc import Callable

from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from crowdnav_occ.gazebo.live import play
from crowdnav_occ.gazebo.worlds import GazeboScenario
from crowdnav_occ.ros.gazebo.messages import mount_message
from crowdnav_occ.ros.io.endpoints import LATCHED


def run_world(scenario: GazeboScenario, seed: int, gui: bool, partition: str, check: Callable[[], None]) -> None:
    """Until `check` raises."""
    node = Node("gazebo")
    node.create_publisher(TFMessage, "tf_static", LATCHED).publish(mount_message(scenario))
    play(scenario, seed, gui, partition, check, node.get_logger().info)
