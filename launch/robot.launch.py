"""The nodes, for a real robot: ros2 launch crowdnav_occ robot.launch.py robot:=turtlebot4"""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration

from crowdnav_occ.ros.launching import stack


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("namespace", default_value="", description="the robot's namespace"),
            DeclareLaunchArgument("use_sim_time", default_value="false", description="follow /clock"),
            *stack(
                sandbox=False,
                use_sim_time=LaunchConfiguration("use_sim_time"),
                namespace=LaunchConfiguration("namespace"),
            ),
        ]
    )
