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
from nav2_common.launch import RewrittenYaml

from crowdnav_occ.ros import STOCK_FOLLOW_PATH
from crowdnav_occ.ros.launching import command

_ACTION_PARTS = "send_goal", "cancel_goal", "get_result", "feedback", "status"  # Jazzy cannot remap a whole action


def start_nav2(context: LaunchContext) -> list[Action]:
    launch = _Nav2Launch(context)
    return [*launch.notes, *launch.own_nodes(), launch.nav2()]


class _Nav2Launch:
    def __init__(self, context: LaunchContext) -> None:
        self._given = given = dict(context.launch_configurations)
        self._namespace = given["namespace"].strip("/")
        self._simulated, self._composed, self._rviz, self._planner_only = (
            IfCondition(given[name]).evaluate(context)
            for name in ("use_sim_time", "use_composition", "rviz", "planner_only")
        )
        self._map = given["map"] and str(Path(given["map"]).expanduser().absolute())
        if self._map and not Path(self._map).is_file():
            raise RuntimeError(f"map: there is no file {self._map}")
        self._folder = Path(tempfile.mkdtemp(prefix="crowdnav_nav2_"))
        atexit.register(shutil.rmtree, self._folder, ignore_errors=True)
        self.notes = [LogInfo(msg=line) for line in self._fit().splitlines()]
        self._facts = json.loads((self._folder / "fitted.json").read_text(encoding="utf-8"))

    def own_nodes(self) -> list[Action]:
        robot, space, facts = f"--robot={self._given['robot']}", self._namespace, self._facts
        timing = ["-p", f"use_sim_time:={self._simulated}"]
        policy = [*timing, "--params-file", str(self._folder / "fitted_policy.yaml")]
        if self._planner_only:
            nodes = [command("crowdnav", "up", robot, namespace=space, ros_arguments=policy)]
        else:
            policy += ["-r", "cmd_vel:=cmd_vel_nav", "-r", f"speed_limit:={facts['speed_limit_topic']}"]
            # Nav2 outlives the policy: the goal fails, and the next is served once the policy is back.
            restart = {"respawn": True, "respawn_delay": 2.0}
            nodes = [
                command("crowdnav", "up", robot, vital=False, namespace=space, ros_arguments=policy, **restart),
                command("follow_path", "nav2", "serve", f"--controller-id={facts['controller_id']}", namespace=space),
            ]
        if self._rviz:
            view = [
                "rviz",
                robot,
                f"--fixed-frame={facts['global_frame']}",
                *([] if self._planner_only else ["--nav2"]),
            ]
            nodes.append(command("rviz", *view, vital=False, namespace=space, ros_arguments=timing))
        return nodes

    def nav2(self) -> Action:
        rules = [
            (f"controller_server:follow_path/_action/{part}", f"{STOCK_FOLLOW_PATH}/_action/{part}")
            for part in _ACTION_PARTS
        ]
        rules += zip(("/tf", "/tf_static"), self._facts["tf"], strict=True)
        if self._planner_only:
            parts = [self._include("localization_launch.py")] if self._map else []
            parts += self._managed("planner", [("nav2_planner", "planner_server", "planner_server")])
        elif self._map:
            parts = [self._include("bringup_launch.py", use_composition=str(self._composed))]
        else:
            parts = [self._include("navigation_launch.py")]
        servers = [
            ("nav2_map_server", "costmap_filter_info_server" if name.endswith("_info_server") else "map_server", name)
            for name in self._facts["mask_servers"]
        ]
        parts += self._managed("masks", servers) if servers else []
        entry = [PushRosNamespace(self._namespace)] if self._namespace else []
        return GroupAction([*entry, *(SetRemap(*rule) for rule in rules), *parts])

    def _fit(self) -> str:
        """By a command, since the Python of `ros2 launch` lacks this package's dependencies."""
        given, stock = self._given, get_package_share_path("nav2_bringup") / "params" / "nav2_params.yaml"
        program = Path(get_package_prefix("crowdnav_occ"), "lib", "crowdnav_occ", "crowdnav-occ")
        words = [
            f"--{name.replace('_', '-')}={given[name]}" for name in ("robot", "namespace", "keep_out", "speed_mask")
        ]
        words += ["--planner-only"] * self._planner_only
        words += ["--", given["params_file"]] if given["params_file"] else ["--stock", str(stock)]
        done = subprocess.run([program, "nav2", "fit", f"--out={self._folder}", *words], capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr.strip())
        return done.stdout

    def _include(self, file: str, **arguments: str) -> Action:
        """Nav2's files put the parameters under the namespace, but only one of them can also enter it."""
        arguments = {
            "namespace": self._namespace,
            "use_namespace": "false",
            "map": self._map,
            "params_file": str(self._folder / "fitted_nav2.yaml"),
            "use_sim_time": str(self._simulated).lower(),
            "use_composition": "False",
        } | arguments
        source = PythonLaunchDescriptionSource(str(get_package_share_path("nav2_bringup") / "launch" / file))
        return GroupAction([IncludeLaunchDescription(source, launch_arguments=arguments.items())])

    def _managed(self, group: str, programs: list[tuple[str, str, str]]) -> list[Action]:
        """Lifecycle nodes, each given by its package, executable and name, and a manager for them."""

        def node(package: str, executable: str, name: str, parameters: Any) -> Node:
            settings = [parameters, {"use_sim_time": self._simulated}]
            return Node(package=package, executable=executable, name=name, parameters=settings, output="screen")

        parameters = RewrittenYaml(str(self._folder / "fitted_nav2.yaml"), {}, root_key=self._namespace)
        managed = {"autostart": True, "node_names": [name for *_, name in programs]}
        manager = node("nav2_lifecycle_manager", "lifecycle_manager", f"lifecycle_manager_{group}", managed)
        return [*(node(*program, parameters) for program in programs), manager]
