"""What the launch files share. `ros2 launch` runs in the system's Python, so only ROS's own packages are imported."""

from typing import Any

from launch import Action, LaunchContext, SomeSubstitutionsType
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from crowdnav_occ.ros import NODES, SANDBOX_NAMESPACE


def options(*names: str) -> list[SomeSubstitutionsType]:
    """Launch arguments, as command-line options of the same names."""
    return [[f"--{name}=", LaunchConfiguration(name)] for name in names]


def command(
    label: str,
    *arguments: SomeSubstitutionsType,
    vital: bool = True,
    namespace: SomeSubstitutionsType = SANDBOX_NAMESPACE,
    **settings: Any,
) -> Node:
    """Runs `crowdnav-occ`. When a `vital` process ends, so does the launch."""
    return Node(
        package="crowdnav_occ",
        executable="crowdnav-occ",
        exec_name=label,
        arguments=list(arguments),
        output="screen",
        namespace=namespace,
        on_exit=[Shutdown(reason=f"{label} has ended")] if vital else None,
        **settings,
    )


def stack(
    sandbox: bool, use_sim_time: SomeSubstitutionsType = "false", namespace: SomeSubstitutionsType = SANDBOX_NAMESPACE
) -> list[Action]:
    """The nodes and RViz, with the arguments that choose them."""
    arguments = [*options("robot"), *(["--sandbox"] if sandbox else [])]

    def start(context: LaunchContext) -> list[Action]:
        def is_true(value: SomeSubstitutionsType) -> bool:
            return IfCondition(value).evaluate(context)

        timing = ["-p", f"use_sim_time:={is_true(use_sim_time)}"]
        file = LaunchConfiguration("params_file").perform(context)
        settings = [*timing, *(["--params-file", file] if file else [])]

        def up(label: str, *names: str) -> Node:
            # The policy holds the robot while another node is down, and sets off again once that is back.
            words, vital = ["up", *arguments, "--nodes", *names], "policy" in names
            restart = {} if vital else {"respawn": True, "respawn_delay": 1.0}
            return command(label, *words, vital=vital, namespace=namespace, ros_arguments=settings, **restart)

        actions = [up("crowdnav", *NODES)] if is_true(LaunchConfiguration("composed")) else [up(n, n) for n in NODES]
        if is_true(LaunchConfiguration("rviz")):
            actions.append(command("rviz", "rviz", *arguments, vital=False, namespace=namespace, ros_arguments=timing))
        return actions

    return [
        DeclareLaunchArgument("robot", default_value="differential", description="a preset's name or a YAML file"),
        DeclareLaunchArgument("rviz", default_value=str(sandbox).lower(), description="also start RViz"),
        DeclareLaunchArgument("composed", default_value="true", description="false gives each node its own process"),
        DeclareLaunchArgument("params_file", default_value="", description="ROS parameters to lay over the robot's"),
        OpaqueFunction(function=start),
    ]
