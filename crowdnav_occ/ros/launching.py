"""What the launch files share. `ros2 launch` runs in the system's Python, so only ROS's own packages are imported."""

from typing import Any

from launch import Action, LaunchContext, SomeSubstitutionsType
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from crowdnav_occ.ros.nodes import NODES


def options(*names: str) -> list[SomeSubstitutionsType]:
    """Launch arguments, as command-line options of the same names."""
    return [[f"--{name}=", LaunchConfiguration(name)] for name in names]


def command(label: str, *arguments: SomeSubstitutionsType, vital: bool = True, **settings: Any) -> Node:
    """Runs `crowdnav-occ`. When a `vital` process ends, so does the launch."""
    return Node(
        package="crowdnav_occ",
        executable="crowdnav-occ",
        exec_name=label,
        arguments=list(arguments),
        output="screen",
        namespace=settings.pop("namespace", "/sandbox"),  # given outright, so that an including file cannot move it
        on_exit=[Shutdown(reason=f"{label} has ended")] if vital else None,
        **settings,
    )


def stack(
    sandbox: bool, use_sim_time: SomeSubstitutionsType = "false", namespace: SomeSubstitutionsType = "/sandbox"
) -> list[Action]:
    """The nodes and RViz, with the arguments that choose them."""
    arguments = [*options("robot"), *(["--sandbox"] if sandbox else [])]

    def start(context: LaunchContext) -> list[Action]:
        files = [file] if (file := LaunchConfiguration("params_file").perform(context)) else []
        timing = ["-p", f"use_sim_time:={str(IfCondition(use_sim_time).evaluate(context)).lower()}"]
        common = {"namespace": namespace, "ros_arguments": timing}
        ours = {**common, "ros_arguments": [*timing, *(word for file in files for word in ("--params-file", file))]}
        rviz = command(
            "rviz", "rviz", *arguments, vital=False, condition=IfCondition(LaunchConfiguration("rviz")), **common
        )
        if IfCondition(LaunchConfiguration("composed")).evaluate(context):
            return [command("crowdnav", "up", *arguments, **ours), rviz]
        # The policy holds the robot while another node is down, and sets off again once it is back.
        restarting = {"vital": False, "respawn": True, "respawn_delay": 1.0}
        return [
            *(
                command(name, "up", *arguments, "--nodes", name, **ours, **({} if name == "policy" else restarting))
                for name in NODES
            ),
            rviz,
        ]

    return [
        DeclareLaunchArgument("robot", default_value="differential", description="a preset's name or a YAML file"),
        DeclareLaunchArgument("rviz", default_value=str(sandbox).lower(), description="also start RViz"),
        DeclareLaunchArgument("composed", default_value="true", description="false gives each node its own process"),
        DeclareLaunchArgument("params_file", default_value="", description="ROS parameters to lay over the robot's"),
        OpaqueFunction(function=start),
    ]
