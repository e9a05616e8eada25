"""ROS messages to this package's types. Only attributes are read, so rclpy's and rosbags' messages both work.

A message that cannot be used raises `UnusableReading`.
"""

import math
from typing import Any

import numpy as np

from crowdnav_occ.datatypes import Cloud, Command, Odometry, Scan
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.sensing.transforms import IDENTITY, Transform, TransformBuffer
from crowdnav_occ.ros_helpers import dtype_from_fields

Message = Any

LONGEST_SWEEP = 0.3  # s; the slowest lidar that can be driven on turns at 4 Hz

_TIME_FIELDS = ("time", "t", "timestamp", "time_stamp", "offset_time")  # Velodyne, Ouster, Hesai and Livox, others
_TIME_TYPES = {5: "i4", 6: "u4", 7: "f4", 8: "f8"}  # by PointField's code
_FLOAT_BYTES = {7: 4, 8: 8}  # of PointField.FLOAT32 and FLOAT64
_UNIT_TOLERANCE = 0.01  # of a quaternion's squared length, as in tf2


def stamp_of(message: Message) -> float:
    """The header's stamp in seconds."""
    stamp = message.header.stamp
    return stamp.sec + stamp.nanosec / 1e9


def frame_of(message: Message) -> str:
    return message.header.frame_id.lstrip("/")


def lidar_name(topic: str, frame: str) -> str:
    """Several lidars may share a topic, and a scan and a cloud may share a frame."""
    return f"{frame} on {topic}" if frame else topic


def reading_from(message: Message, name: str = "") -> Scan | Cloud:
    """From a LaserScan or a PointCloud2, with the times of its beams as the driver states them."""
    return scan_from(message, name) if hasattr(message, "ranges") else cloud_from(message, name)


def scan_from(message: Message, name: str = "") -> Scan:
    """From a LaserScan, sharing its memory."""
    return Scan(
        stamp=stamp_of(message),
        ranges=np.asarray(message.ranges, dtype=np.float32),
        angle_min=message.angle_min,
        angle_increment=message.angle_increment,
        range_min=message.range_min,
        range_max=message.range_max,
        time_increment=message.time_increment,
        name=name,
    )


def cloud_from(message: Message, name: str = "") -> Cloud:
    """From a PointCloud2 of any layout: (n, 3) float32 points, with the driver's NaN or (0, 0, 0) left in."""
    fields = {field.name: field for field in message.fields}
    for axis in "xyz":
        if axis not in fields:
            raise UnusableReading(f"the cloud has no field {axis!r}, only {', '.join(fields) or 'none'}")
        if fields[axis].datatype not in _FLOAT_BYTES or fields[axis].count != 1:
            raise UnusableReading(f"the cloud's field {axis!r} is not one floating-point number")
    rows, columns, point_step = message.height, message.width, message.point_step
    if rows * columns == 0:
        return Cloud(stamp_of(message), np.empty((0, 3), np.float32), name=name)
    # Some drivers leave row_step at 0, or at its value before filtering; one row does not need it.
    row_step = message.row_step if rows > 1 and message.row_step else columns * point_step
    if any(fields[axis].offset + _FLOAT_BYTES[fields[axis].datatype] > point_step for axis in "xyz"):
        raise UnusableReading(f"the cloud's x, y and z reach past its point_step of {point_step} bytes")
    if row_step < columns * point_step:
        raise UnusableReading(f"the cloud's row_step of {row_step} bytes is too short for {columns} points")
    if len(message.data) < (rows - 1) * row_step + columns * point_step:
        raise UnusableReading(f"the cloud's {len(message.data)} bytes are too few for {rows} x {columns} points")
    layout = dtype_from_fields([fields[axis] for axis in "xyz"]).newbyteorder(">" if message.is_bigendian else "<")
    packed = np.ndarray((rows, columns), layout, message.data, strides=(row_step, point_step))
    points = np.empty((rows, columns, 3), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):  # a double too large for a float is no return
        for index, axis in enumerate("xyz"):
            points[..., index] = packed[axis]
    return Cloud(stamp_of(message), points.reshape(-1, 3), _point_times(message, row_step), name=name)


def _point_times(message: Message, row_step: int) -> np.ndarray | None:
    """Seconds after the stamp. Drivers count seconds or nanoseconds, from the stamp or from the clock's zero."""
    field = next((each for each in message.fields if each.name in _TIME_FIELDS and each.datatype in _TIME_TYPES), None)
    if field is None:
        return None
    kind = np.dtype(_TIME_TYPES[field.datatype]).newbyteorder(">" if message.is_bigendian else "<")
    if field.offset + kind.itemsize > message.point_step:
        return None
    shape, strides = (message.height, message.width), (row_step, message.point_step)
    with np.errstate(over="ignore", invalid="ignore"):
        stated = np.ndarray(shape, kind, message.data, field.offset, strides).astype(np.float64).ravel()
        sample = stated[:: len(stated) // 100 + 1]
        if not len(sample := sample[np.isfinite(sample) & (sample != 0)]):  # lost points often have no time either
            return None
        typical, stamp = float(np.median(sample)), stamp_of(message)
        for unit, zero in ((1.0, 0.0), (1.0, stamp), (1e-9, stamp), (1e-9, 0.0)):
            if abs(typical * unit - zero) <= LONGEST_SWEEP:
                times = (stated * unit - zero).astype(np.float32)
                times[~(abs(times) <= LONGEST_SWEEP)] = 0.0
                return times
    return None


def odometry_from(message: Message, base_from_child: Transform = IDENTITY) -> Odometry:
    """From a nav_msgs/Odometry: the base's pose and velocity in the plane, given where its child frame is mounted."""
    pose, twist = pose_from(message.pose.pose, "the odometry"), message.twist.twist
    velocity = command_from(twist, "the odometry")
    if base_from_child is IDENTITY:
        return Odometry(pose.x, pose.y, pose.yaw, velocity.vx, velocity.vy, velocity.wz)
    pose, (x, y, z) = pose @ base_from_child.inverse(), base_from_child[:3]
    vx, vy, _ = base_from_child.rotate(twist.linear.x, twist.linear.y, twist.linear.z)
    wx, wy, wz = base_from_child.rotate(twist.angular.x, twist.angular.y, twist.angular.z)
    if not math.isfinite(vx + wz):
        raise UnusableReading("the odometry has a velocity that is not finite")
    # The child also swings round the base: v_base = v_child - w x r.
    return Odometry(pose.x, pose.y, pose.yaw, vx - (wy * z - wz * y), vy - (wz * x - wx * z), wz)


def command_from(message: Message, name: str = "the command") -> Command:
    """From a Twist or a TwistStamped."""
    twist: Message = getattr(message, "twist", message)
    if not math.isfinite(twist.linear.x + twist.linear.y + twist.angular.z):
        raise UnusableReading(f"{name} has a velocity that is not finite")
    return Command(twist.linear.x, twist.linear.y, twist.angular.z)


def pose_from(pose: Message, name: str = "the pose") -> Transform:
    """From a geometry_msgs/Pose; `name` is for the error."""
    return _rigid(pose.position, pose.orientation, name)


def transform_from(link: Message) -> Transform:
    """From a TransformStamped."""
    return _rigid(link.transform.translation, link.transform.rotation, f"the transform to {link.child_frame_id!r}")


def positions_from(poses: list[Message]) -> np.ndarray:
    """(n, 3) positions of geometry_msgs/Pose messages, such as a PoseArray's."""
    points = np.array([(pose.position.x, pose.position.y, pose.position.z) for pose in poses]).reshape(-1, 3)
    if not np.isfinite(points).all():
        raise UnusableReading("a position is not finite")
    return points


def add_transforms(buffer: TransformBuffer, message: Message, static: bool = False) -> None:
    """Put a TFMessage in the buffer. One bad transform does not keep out the others; it is raised afterwards."""
    fault = None
    for link in message.transforms:
        try:
            buffer.add(
                link.header.frame_id, link.child_frame_id, transform_from(link), None if static else stamp_of(link)
            )
        except UnusableReading as error:
            fault = error
    if fault:
        raise fault


def _rigid(position: Message, rotation: Message, name: str) -> Transform:
    x, y, z, qx, qy, qz, qw = position.x, position.y, position.z, rotation.x, rotation.y, rotation.z, rotation.w
    square = qx * qx + qy * qy + qz * qz + qw * qw
    if not math.isfinite(x + y + z):
        raise UnusableReading(f"{name} has a position that is not finite")
    if not abs(square - 1) <= _UNIT_TOLERANCE:
        raise UnusableReading(f"{name} has an orientation that is not a unit quaternion")
    norm = math.sqrt(square)
    return Transform(x, y, z, qx / norm, qy / norm, qz / norm, qw / norm)
