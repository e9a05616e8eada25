"""Nav2, with the policy as its controller: ros2 launch crowdnav_occ nav2.launch.py map:=MAP params_file:=NAV2_PARAMS"""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from crowdnav_occ.ros.nav2.launching import start_nav2


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("map", default_value="", description="a map's YAML; without one, localise as you do"),
            DeclareLaunchArgument(
                "params_file", default_value="", description="your Nav2 parameters; or the stock ones"
            ),
            DeclareLaunchArgument("robot", default_value="differential", description="a preset's name or a YAML file"),
            DeclareLaunchArgument("keep_out", default_value="", description="a mask's YAML; black is never entered"),
            DeclareLaunchArgument("speed_mask", default_value="", description="a mask's YAML; darker is slower"),
            DeclareLaunchArgument("planner_only", default_value="false", description="Nav2 only localises and plans"),
            DeclareLaunchArgument("namespace", default_value="", description="the robot's namespace"),
            DeclareLaunchArgument("use_sim_time", default_value="false", description="follow /clock"),
            DeclareLaunchArgument("use_composition", default_value="false", description="Nav2's nodes in one process"),
            DeclareLaunchArgument("rviz", default_value="false", description="also start RViz, with Nav2's panel"),
            OpaqueFunction(function=start_nav2),
        ]
    )
