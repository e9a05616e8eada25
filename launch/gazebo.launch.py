"""The nodes drive a robot through a crowd in Gazebo, to goals from RViz: ros2 launch crowdnav_occ gazebo.launch.py"""

import os

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument

from crowdnav_occ.ros.launching import command, options, stack


def generate_launch_description() -> LaunchDescription:
    shared = [*options("robot"), f"--partition=crowdnav_{os.getpid()}"]  # apart from any other Gazebo
    return LaunchDescription(
        [
            DeclareLaunchArgument("world", default_value="plaza", description="or corridor, lobby, narrow"),
            DeclareLaunchArgument("scenario", default_value="", description="a scenario file, in place of the world"),
            DeclareLaunchArgument("people", default_value="", description="up to 30; by default what suits the world"),
            DeclareLaunchArgument(
                "crowd", default_value="varied", description="or ignoring, yielding, groups, runners"
            ),
            DeclareLaunchArgument("seed", default_value="0", description="chooses the layout and the crowd"),
            DeclareLaunchArgument("lidar", default_value="2d", description="or 3d, with 16 rings"),
            DeclareLaunchArgument("gui", default_value="true", description="open Gazebo's window"),
            DeclareLaunchArgument("bridge", default_value="auto", description="own, to do without ros_gz_bridge"),
            *stack(sandbox=True, use_sim_time="true"),
            command(
                "gazebo",
                "gazebo",
                "world",
                *shared,
                *options("world", "scenario", "people", "crowd", "seed", "lidar", "gui"),
            ),
            command("bridge", "gazebo", "bridge", *shared, *options("bridge")),
        ]
    )
