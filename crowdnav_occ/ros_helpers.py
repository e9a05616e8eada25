"""The few names used from `sensor_msgs_py` and `tf_transformations`, with PyPI's equivalents where ROS is absent."""

from collections.abc import Sequence

__all__ = ["dtype_from_fields", "euler_from_quaternion", "quaternion_from_euler"]

try:
    from sensor_msgs_py.point_cloud2 import dtype_from_fields
except ImportError:
    from pointcloud2 import dtype_from_fields

try:
    from tf_transformations import euler_from_quaternion, quaternion_from_euler
except ImportError:
    from transforms3d.euler import euler2quat, quat2euler

    def euler_from_quaternion(quaternion: Sequence[float]) -> tuple[float, float, float]:
        """Roll, pitch and yaw of (x, y, z, w)."""
        x, y, z, w = quaternion
        return quat2euler((w, x, y, z))

    def quaternion_from_euler(roll: float, pitch: float, yaw: float) -> list[float]:
        """(x, y, z, w)."""
        w, x, y, z = euler2quat(roll, pitch, yaw)
        return [x, y, z, w]
