"""Gazebo's messages as ROS messages, with the frame names that ros_gz_bridge gives."""

from array import array
from collections.abc import Callable
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from nav_msgs.msg import OccupancyGrid
from nav_msgs.msg import Odometry as OdometryMessage
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan, PointCloud2, PointField
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from crowdnav_occ.datatypes import KeepOut, Odometry, Scan
from crowdnav_occ.gazebo.models import pose_of
from crowdnav_occ.gazebo.transport import header_entry
from crowdnav_occ.gazebo.worlds import GazeboScenario
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.ros.io.outgoing import (
    header_message,
    odometry_message,
    pose_message,
    scan_message,
    transform_message,
)


def mount_message(scenario: GazeboScenario) -> TFMessage:
    """For tf_static, which Gazebo does not publish. It names a frame after the model, the link and the sensor."""
    header, mounts = header_message(0.0, "base_link"), scenario.lidars.mounts.items()
    links = [
        transform_message(header, f"robot/base_link/{name}", Transform.from_mount(mount)) for name, mount in mounts
    ]
    return TFMessage(transforms=links)


def mask_message(keep_out: KeepOut) -> OccupancyGrid:
    cells = 100 * np.asarray(keep_out.cells, np.int8)
    message = OccupancyGrid(header=header_message(0.0, "map"), data=array("b", cells.tobytes()))
    (message.info.height, message.info.width), message.info.resolution = cells.shape, keep_out.resolution
    message.info.origin = pose_message(Transform.planar(*map(float, keep_out.origin)))
    return message


def _frame(message: Any, key: str) -> str:
    return header_entry(message, key).replace("::", "/")


def _header(message: Any) -> Header:
    stamp = message.header.stamp
    return Header(stamp=Time(sec=stamp.sec, nanosec=stamp.nsec), frame_id=_frame(message, "frame_id"))


def _clock(message: Any) -> Clock:
    return Clock(clock=Time(sec=message.sim.sec, nanosec=message.sim.nsec))


def _odometry(message: Any) -> OdometryMessage:
    pose, linear = pose_of(message.pose), message.twist.linear
    odometry = Odometry(pose.x, pose.y, pose.yaw, linear.x, linear.y, message.twist.angular.z)
    return odometry_message(_header(message), _frame(message, "child_frame_id"), odometry)


def _transforms(message: Any) -> TFMessage:
    links = [transform_message(_header(pose), _frame(pose, "child_frame_id"), pose_of(pose)) for pose in message.pose]
    return TFMessage(transforms=links)


def _scan(message: Any) -> LaserScan:
    scan = Scan(0.0, message.ranges, message.angle_min, message.angle_step, message.range_min, message.range_max)
    return scan_message(_header(message), scan)


def _cloud(message: Any) -> PointCloud2:
    fields = [  # Gazebo numbers the same types from 0
        PointField(name=field.name, offset=field.offset, datatype=field.datatype + 1, count=field.count)
        for field in message.field
    ]
    layout = ("height", "width", "is_bigendian", "point_step", "row_step", "is_dense")
    sizes = {name: getattr(message, name) for name in layout}
    return PointCloud2(header=_header(message), fields=fields, data=array("B", message.data), **sizes)


TO_ROS: dict[str, Callable[[Any], Any]] = {
    "gz.msgs.Clock": _clock,
    "gz.msgs.Odometry": _odometry,
    "gz.msgs.Pose_V": _transforms,
    "gz.msgs.LaserScan": _scan,
    "gz.msgs.PointCloudPacked": _cloud,
}
