"""The way out: `cmd_vel`."""

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.duration import Duration
from rclpy.node import Node

from crowdnav_occ.datatypes import Command
from crowdnav_occ.ros.io.endpoints import RELIABLE
from crowdnav_occ.ros.io.outgoing import header_message, twist_message
from crowdnav_occ.ros.io.sensors import Sensors
from crowdnav_occ.settings import RosConfig

STOP = Command()
PARTING_SECONDS = 0.4  # of stop commands once the goal is gone, in case some are lost


class Base:
    """Publishes while there is a goal. Afterwards it stops the base and leaves the topic to teleoperation."""

    def __init__(self, node: Node, sensors: Sensors, config: RosConfig) -> None:
        self._node, self._sensors, self._config = node, sensors, config
        self._kind = TwistStamped if config.stamped_commands else Twist
        self._publisher = node.create_publisher(self._kind, "cmd_vel", RELIABLE)
        self._parting = 0  # stop commands still to send
        # Nav2's behaviours take the topic over at once, and a stream of stops would fight them.
        self._stops = 2 if config.nav2_controller else round(PARTING_SECONDS * config.command_rate)
        self.command = STOP

    def send(self, command: Command, engaged: bool) -> None:
        self.command = command if engaged else STOP
        if engaged:
            self._parting = self._stops
        elif self._parting:
            self._parting -= 1
        else:
            return
        twist = twist_message(Command(wz=self._config.stop_turn_rate) if self.command == STOP else self.command)
        if self._kind is TwistStamped:
            header = header_message(self._sensors.clock.stamp(), self._sensors.base_frame)
            twist = TwistStamped(header=header, twist=twist)
        self._publisher.publish(twist)

    def close(self) -> None:
        """The last word before the process ends."""
        self.send(STOP, engaged=False)
        self._publisher.wait_for_all_acked(Duration(seconds=0.3))

    def complaint(self) -> str | None:
        """Why the base may not be hearing, or obeying, these commands. It asks the graph, so call it seldom."""
        topic, own = self._publisher.topic_name, self._kind.__name__
        for listener in self._node.get_subscriptions_info_by_topic(topic):
            if (kind := listener.topic_type.rpartition("/")[2]) != own:
                hint = f"set ros.stamped_commands to {str(not self._config.stamped_commands).lower()}"
                return f"{listener.node_name} expects {kind} on {topic}, but {own} is sent; {hint}"
        return None if self._publisher.get_subscription_count() else f"nobody listens to {topic}"
