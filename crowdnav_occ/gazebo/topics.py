"""The list of bridged topics."""

from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from crowdnav_occ.datatypes import Command

COMMANDS, ODOMETRY = "/cmd_vel", "/odom"
LIDAR_TOPICS = {"2d": "/lidar_2d", "3d": "/lidar_3d/points"}
_LIST = Path(__file__).with_name("bridge.yaml")


class Route(NamedTuple):
    ros_topic: str
    ros_type: str
    gz_topic: str
    gz_type: str
    to_ros: bool


def topic_list(stamped_commands: bool = False) -> str:
    """As YAML for ros_gz_bridge."""
    text = _LIST.read_text()
    return text.replace("geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped") if stamped_commands else text


def read_routes(stamped_commands: bool = False) -> list[Route]:
    keys = ("ros_topic_name", "ros_type_name", "gz_topic_name", "gz_type_name")
    entries = YAML(typ="safe", pure=True).load(topic_list(stamped_commands))
    return [Route._make([*(entry[key] for key in keys), entry["direction"] == "GZ_TO_ROS"]) for entry in entries]


def command_fields(command: Command) -> dict[str, Any]:
    """Of a gz.msgs.Twist."""
    return {"linear": {"x": float(command.vx)}, "angular": {"z": float(command.wz)}}
