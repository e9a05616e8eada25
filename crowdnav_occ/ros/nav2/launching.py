"""Starts Nav2 by its own launch files, with ours as the `follow_path` server. Only ROS's packages are imported."""

import atexit
import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from ament_index_python import get_package_prefix, get_package_share_path
from launch import Action, LaunchContext
from launch.actions import GroupAction, IncludeLaunchDescription, LogInfo
from launch.conditions import IfCondition
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node, PushRosNamespace, SetRemap

from crowdnav_occ.ros import STOCK_FOLLOW_PATH
from crowdnav_occ.ros.launching import command

_ACTION_PARTS = "send_goal", "cancel_goal", "get_result", "feedback", "status"  # Jazzy cannot remap a whole action


def start_nav2(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    namespace, robot = given["namespace"].strip("/"), f"--robot={given['robot']}"
    simulated, composed, rviz = (
        IfCondition(given[name]).evaluate(context) for name in ("use_sim_time", "use_composition", "rviz")
    )
    folder = Path(tempfile.mkdtemp(prefix="crowdnav_nav2_"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    notes = _fit(given, folder)
    facts = json.loads((folder / "fitted.json").read_text(encoding="utf-8"))
    timing = ["-p", f"use_sim_time:={simulated}"]
    rules = ["-r", "cmd_vel:=cmd_vel_nav", "-r", f"speed_limit:={facts['speed_limit_topic']}"]
    policy = [*rules, *timing, "--params-file", str(folder / "fitted_policy.yaml")]
    actions = [
        *(LogInfo(msg=note) for note in notes),
        command("follow_path", "nav2", "serve", f"--controller-id={facts['controller_id']}", namespace=namespace),
        # Nav2 outlives the policy: the goal fails, and the next is served once the policy is back.
        command(
            "crowdnav",
            "up",
            robot,
            vital=False,
            namespace=namespace,
            ros_arguments=policy,
            respawn=True,
            respawn_delay=2.0,
        ),
        _stock_nav2(given, facts, str(folder / "fitted_nav2.yaml"), simulated, composed),
    ]
    if rviz:
        view = ["rviz", robot, "--nav2", f"--fixed-frame={facts['global_frame']}"]
        actions.append(command("rviz", *view, vital=False, namespace=namespace, ros_arguments=timing))
    return actions


def _fit(given: dict[str, str], folder: Path) -> list[str]:
    """By a command, since the Python of `ros2 launch` lacks this package's dependencies."""
    if given["map"] and not Path(given["map"]).expanduser().is_file():
        raise RuntimeError(f"map: there is no file {given['map']}")
    stock = get_package_share_path("nav2_bringup") / "params" / "nav2_params.yaml"
    program = Path(get_package_prefix("crowdnav_occ"), "lib", "crowdnav_occ", "crowdnav-occ")
    options = [f"--{name.replace('_', '-')}={given[name]}" for name in ("robot", "namespace", "keep_out", "speed_mask")]
    source = ["--", given["params_file"]] if given["params_file"] else ["--stock", str(stock)]
    done = subprocess.run(
        [program, "nav2", "fit", f"--out={folder}", *options, *source], capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(done.stderr.strip())
    return done.stdout.splitlines()


def _stock_nav2(given: dict[str, str], facts: dict[str, Any], params: str, simulated: bool, composed: bool) -> Action:
    namespace = given["namespace"].strip("/")
    arguments = {"namespace": namespace, "params_file": params, "use_sim_time": str(simulated).lower()}
    rules = [
        (f"controller_server:follow_path/_action/{part}", f"{STOCK_FOLLOW_PATH}/_action/{part}")
        for part in _ACTION_PARTS
    ]
    rules += zip(("/tf", "/tf_static"), facts["tf"], strict=True)
    actions: list[Action] = [SetRemap(*rule) for rule in rules]
    if given["map"]:
        file, map_file = "bringup_launch.py", str(Path(given["map"]).expanduser().absolute())
        arguments |= {"map": map_file, "use_namespace": str(bool(namespace)), "use_composition": str(composed)}
    else:  # this one neither enters the namespace nor starts a container
        file, arguments["use_composition"] = "navigation_launch.py", "False"
    source = PythonLaunchDescriptionSource(str(get_package_share_path("nav2_bringup") / "launch" / file))
    entered = [PushRosNamespace(namespace)] if namespace and not given["map"] else []
    actions.append(GroupAction([*entered, IncludeLaunchDescription(source, launch_arguments=arguments.items())]))
    return GroupAction([*actions, *_mask_servers(facts["mask_servers"], namespace, simulated)])


def _mask_servers(servers: dict[str, dict[str, Any]], namespace: str, simulated: bool) -> list[Action]:
    def node(package: str, executable: str, name: str, parameters: dict[str, Any]) -> Node:
        settings = [{**parameters, "use_sim_time": simulated}]
        return Node(
            package=package, executable=executable, name=name, namespace=namespace, parameters=settings, output="screen"
        )

    nodes = [
        node("nav2_map_server", "map_server" if "yaml_filename" in each else "costmap_filter_info_server", name, each)
        for name, each in servers.items()
    ]
    managed = {"autostart": True, "node_names": list(servers)}
    return nodes and [*nodes, node("nav2_lifecycle_manager", "lifecycle_manager", "lifecycle_manager_masks", managed)]
