"""A node that stands in for a robot's drivers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.node import Node
from sensor_msgs.msg import LaserScan, PointCloud2
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from crowdnav_occ.datatypes import MAX_LIDARS, Cloud, Odometry, Scan
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.ros.io.endpoints import LATCHED, RELIABLE, subscribe
from crowdnav_occ.ros.io.outgoing import header_message, odometry_message, scan_message, stamped_pose, transform_message
from crowdnav_occ.ros.io.records import records_message
from crowdnav_occ.ros.spinning import spin_until

ODOM, BASE, LIDAR = "odom", "base_link", "lidar"
_XYZ = np.dtype([(axis, "f4") for axis in "xyz"])


class Feed(Node):
    """Publishes sensors and goals in the frames above; `status` is the policy's, and None until it has started."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.scans = self.create_publisher(LaserScan, "scan", MAX_LIDARS)
        self.clouds = self.create_publisher(PointCloud2, "points", MAX_LIDARS)
        self.odometry = self.create_publisher(OdometryMessage, "odom", 10)
        self.transforms = self.create_publisher(TFMessage, "tf", 100)
        self.static_transforms = self.create_publisher(TFMessage, "tf_static", LATCHED)
        self.goals = self.create_publisher(PoseStamped, "goal_pose", RELIABLE)
        self.status: str | None = None
        self._mounts: dict[str, Transform] = {}
        subscribe(self, String, "crowdnav/status", self.take_status, LATCHED)

    def spin_until(self, condition: Callable[[], object], *others: Node) -> None:
        spin_until(condition, self, *others)

    def take_status(self, message: String) -> None:
        self.status = message.data

    def publish_mount(self, mount: Transform, frame: str = LIDAR) -> None:
        if mount != self._mounts.get(frame):
            self._mounts[frame] = mount
            links = [transform_message(header_message(0.0, BASE), *link) for link in self._mounts.items()]
            self.static_transforms.publish(TFMessage(transforms=links))

    def publish_odometry(self, stamp: float, odometry: Odometry) -> None:
        header, pose = header_message(stamp, ODOM), Transform.planar(odometry.x, odometry.y, odometry.yaw)
        self.odometry.publish(odometry_message(header, BASE, odometry))
        self.transforms.publish(TFMessage(transforms=[transform_message(header, BASE, pose)]))

    def publish_reading(self, stamp: float, reading: Scan | Cloud, frame: str = LIDAR) -> None:
        header = header_message(stamp, frame)
        if isinstance(reading, Scan):
            self.scans.publish(scan_message(header, reading))
        else:
            points = np.ascontiguousarray(reading.points, np.float32).view(_XYZ).ravel()
            self.clouds.publish(records_message(header, points))

    def publish_goal(self, stamp: float, pose: Transform, frame: str = ODOM) -> None:
        self.goals.publish(stamped_pose(header_message(stamp, frame), pose))
