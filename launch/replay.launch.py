"""A bag through the live nodes, away from any real robot: ros2 launch crowdnav_occ replay.launch.py bag:=PATH"""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration

from crowdnav_occ.ros.launching import command, options, stack


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="a rosbag2 folder, or a .mcap, .db3 or ROS 1 .bag file"),
            DeclareLaunchArgument("lidar", default_value="", description="its lidar topic, if it has several"),
            DeclareLaunchArgument("odom", default_value="", description="its odometry topic, or none"),
            DeclareLaunchArgument("start", default_value="0", description="seconds into the bag"),
            DeclareLaunchArgument("rate", default_value="1", description="times real time"),
            DeclareLaunchArgument("then", default_value="loop", description="at the end: loop or exit"),
            *stack(sandbox=True, use_sim_time="true"),
            command(
                "player",
                "feed",
                "bag",
                LaunchConfiguration("bag"),
                *options("robot", "lidar", "odom", "start", "rate", "then"),
            ),
        ]
    )
