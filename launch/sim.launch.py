"""The nodes drive a simulated robot through a crowd, away from any real one: ros2 launch crowdnav_occ sim.launch.py"""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument

from crowdnav_occ.ros.launching import command, options, stack


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("place", default_value="building", description="or aisles, plaza, lobby and so on"),
            DeclareLaunchArgument("people", default_value="", description="by default 10 in a building, else 20"),
            DeclareLaunchArgument("site", default_value="", description="a map's YAML, to use as the place"),
            DeclareLaunchArgument("lidars", default_value="1", description="or 2, on opposite corners"),
            DeclareLaunchArgument("seed", default_value="0"),
            DeclareLaunchArgument("then", default_value="stay", description="after the first goal: stay or exit"),
            *stack(sandbox=True),
            command("simulator", "feed", "sim", *options("robot", "place", "people", "site", "lidars", "seed", "then")),
        ]
    )
