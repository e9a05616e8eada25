"""The bridge for where ros_gz_bridge is not installed. It reads the same list of topics."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from rclpy.node import Node

from crowdnav_occ.datatypes import Command
from crowdnav_occ.gazebo.install import find_gazebo
from crowdnav_occ.gazebo.topics import COMMANDS, command_fields, read_routes
from crowdnav_occ.gazebo.transport import connected
from crowdnav_occ.perception.sensing.messages import command_from
from crowdnav_occ.ros.gazebo.messages import TO_ROS
from crowdnav_occ.ros.io.endpoints import RELIABLE, Mailbox

_QUEUE = 10  # as ros_gz_bridge's


class Bridge:
    """The ROS half: `kinds` are the message classes by ROS topic, and `wanted` Gazebo's types by its topics."""

    def __init__(self, node: Node, stamped_commands: bool) -> None:
        self.kinds: dict[str, type] = {}
        self.wanted: dict[str, str] = {}
        self._publishers = {}
        for route in read_routes(stamped_commands):
            package, _, name = route.ros_type.split("/")
            self.kinds[route.ros_topic] = kind = getattr(import_module(f"{package}.msg"), name)
            if route.to_ros:
                self.wanted[route.gz_topic] = route.gz_type
                self._publishers[route.gz_topic] = node.create_publisher(kind, route.ros_topic, _QUEUE)
            else:
                self._commands = Mailbox(node, kind, route.ros_topic, RELIABLE)

    def forward(self, gz_topic: str, message: Any) -> None:
        self.publish(gz_topic, TO_ROS[self.wanted[gz_topic]](message))

    def publish(self, gz_topic: str, ros_message: Any) -> None:
        self._publishers[gz_topic].publish(ros_message)

    def new_command(self) -> Command | None:
        return next(map(command_from, self._commands), None)


def run_bridge(partition: str, stamped_commands: bool, check: Callable[[], None]) -> None:
    """Until `check` raises."""
    bridge = Bridge(Node("gazebo_bridge"), stamped_commands)
    with connected(find_gazebo(), partition, bridge.wanted, check) as transport:
        while True:
            if heard := transport.receive(0.01):
                bridge.forward(*heard)
            if command := bridge.new_command():
                transport.publish(COMMANDS, "Twist", **command_fields(command))
