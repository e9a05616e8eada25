"""This package's types to ROS messages. Floats are cast, since rclpy silently sends a NumPy float32 or an int as 0."""

import math
from array import array

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, TransformStamped, Twist, Vector3
from nav_msgs.msg import OccupancyGrid, Path
from nav_msgs.msg import Odometry as OdometryMessage
from numpy.typing import ArrayLike
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header

from crowdnav_occ.datatypes import Command, Odometry, Scan
from crowdnav_occ.perception.sensing.transforms import Transform


def time_message(seconds: float) -> Time:
    whole, nanoseconds = divmod(round(seconds * 1e9), 10**9)
    return Time(sec=whole, nanosec=nanoseconds)


def seconds_of(time: Time) -> float:
    return time.sec + time.nanosec / 1e9


def header_message(stamp: float, frame: str) -> Header:
    return Header(stamp=time_message(stamp), frame_id=frame)


def point_message(x: float, y: float, z: float = 0.0) -> Point:
    return Point(x=float(x), y=float(y), z=float(z))


def pose_message(pose: Transform) -> Pose:
    x, y, z, qx, qy, qz, qw = map(float, pose)
    return Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(x=qx, y=qy, z=qz, w=qw))


def stamped_pose(header: Header, pose: Transform) -> PoseStamped:
    return PoseStamped(header=header, pose=pose_message(pose))


def transform_message(header: Header, child: str, transform: Transform) -> TransformStamped:
    message = TransformStamped(header=header, child_frame_id=child)
    message.transform.translation = Vector3(x=float(transform.x), y=float(transform.y), z=float(transform.z))
    message.transform.rotation = pose_message(transform).orientation
    return message


def twist_message(velocity: Command | Odometry) -> Twist:
    return Twist(linear=Vector3(x=float(velocity.vx), y=float(velocity.vy)), angular=Vector3(z=float(velocity.wz)))


def odometry_message(header: Header, child: str, odometry: Odometry) -> OdometryMessage:
    message = OdometryMessage(header=header, child_frame_id=child)
    message.pose.pose = pose_message(Transform.planar(odometry.x, odometry.y, odometry.yaw))
    message.twist.twist = twist_message(odometry)
    return message


def scan_message(header: Header, scan: Scan) -> LaserScan:
    ranges = np.asarray(scan.ranges, np.float32)
    return LaserScan(
        header=header,
        angle_min=float(scan.angle_min),
        angle_max=float(scan.angle_min + (len(ranges) - 1) * scan.angle_increment),
        angle_increment=float(scan.angle_increment),
        time_increment=abs(float(scan.time_increment)),
        range_min=float(scan.range_min),
        range_max=float(scan.range_max),
        ranges=array("f", ranges.tobytes()),
    )


def path_message(header: Header, points: ArrayLike) -> Path:
    """From (n, 2) points."""
    return Path(header=header, poses=[stamped_pose(header, Transform(x, y)) for x, y in np.asarray(points).tolist()])


def grid_message(header: Header, percent: np.ndarray, resolution: float, centre: Odometry) -> OccupancyGrid:
    """From a square of 0 to 100, or -1 for unseen, indexed [along x, along y] of the base whose pose is `centre`."""
    message = OccupancyGrid(header=header, data=array("b", percent.T.astype(np.int8).tobytes()))
    message.info.width, message.info.height = percent.shape
    message.info.resolution = float(resolution)
    half, cos, sin = len(percent) * resolution / 2, math.cos(centre.yaw), math.sin(centre.yaw)
    corner = Transform.planar(centre.x - half * (cos - sin), centre.y - half * (sin + cos), centre.yaw)
    message.info.origin = pose_message(corner)
    return message
