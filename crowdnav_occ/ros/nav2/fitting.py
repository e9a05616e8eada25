"""Makes Nav2's parameters and the robot's settings agree."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crowdnav_occ.errors import InputError
from crowdnav_occ.robot import Robot
from crowdnav_occ.ros.nav2 import command_chain
from crowdnav_occ.ros.nav2.params_file import COMMANDERS, GLOBAL_COSTMAP, LOCAL_COSTMAP, Nodes, Parameters
from crowdnav_occ.settings import Settings

_COSTMAPS = LOCAL_COSTMAP, GLOBAL_COSTMAP
_FILTERS = "KeepoutFilter", "SpeedFilter"
_SAME_SIZE = 0.02  # m
_SERVICE_TIMEOUT = 10_000  # ms at least; Python is slow to start beside a dozen other nodes
_BEHAVIOUR_FREQUENCY = 20.0  # Hz at least, to stay clear of the smoother's timeout


@dataclass
class Fitting:
    """Changes `nodes` in place. `settings` follows, and `notes` has a line for each change that a user should know."""

    nodes: Nodes
    settings: Settings
    namespace: str = ""
    notes: list[str] = field(default_factory=list)
    policy: Parameters = field(default_factory=dict)  # the changes to `settings`, as ROS parameters

    def describe_robot(self) -> None:
        """For Nav2's stock file, which describes somebody else's robot."""
        topics, nodes = self.settings.topics, self.nodes
        self._give_shape(self.settings.robot)
        nodes["velocity_smoother"].update(command_chain.smoother_for(self.settings.robot))
        nodes["collision_monitor"]["base_shift_correction"] = False  # it holds each command until the next odometry
        scan = topics.named("scan")["scan"]
        names = {"scan": scan, "odom": topics.odom, "cmd_vel": topics.cmd_vel}
        for parameters in nodes.values():
            for key, value in parameters.items():
                if key.endswith("topic") and isinstance(value, str) and (value[:1] == "/" or value in names):
                    parameters[key] = self._resolved(names.get(value.lstrip("/"), value.lstrip("/")))
                elif value == "base_footprint":  # the rest of that file needs base_link, and many robots have no other
                    parameters[key] = "base_link"

    def add_mask(self, kind: str, file: Path) -> list[str]:
        """Serve a `keep_out` or a `speed_mask`, and have the costmaps obey it. Returns the nodes to start."""
        if not file.is_file():
            raise InputError(f"{kind}: there is no file {file}")
        info, mask, is_keep_out = self._resolved(f"{kind}_info"), self._resolved(f"{kind}_grid"), kind == "keep_out"
        frame = self.nodes["bt_navigator"].get("global_frame", "map")
        meaning = (
            {"type": 0, "base": 0.0, "multiplier": 1.0}
            if is_keep_out
            else {"type": 1, "base": 100.0, "multiplier": -1.0}
        )
        self.nodes[f"{kind}_server"] = {"yaml_filename": str(file.absolute()), "topic_name": mask, "frame_id": frame}
        self.nodes[f"{kind}_info_server"] = {"filter_info_topic": info, "mask_topic": mask, **meaning}
        if is_keep_out:  # for the planner and the recoveries
            for costmap in (self.nodes[name] for name in _COSTMAPS):
                costmap["filters"] = [*costmap.get("filters", ()), kind]
                costmap |= {f"{kind}.plugin": "nav2_costmap_2d::KeepoutFilter", f"{kind}.filter_info_topic": info}
            # Filters come after the layers' inflation, so plans would otherwise run along the very edge.
            costmap["filters"].append(f"{kind}_inflation")
            costmap[f"{kind}_inflation.plugin"] = "nav2_costmap_2d::InflationLayer"
            costmap[f"{kind}_inflation.inflation_radius"] = self.settings.robot.circumscribed_radius + 0.4
            costmap[f"{kind}_inflation.cost_scaling_factor"] = 3.0
        self._set("ros.costmap_filters", sorted({*self.settings.ros.costmap_filters, info}))
        return [f"{kind}_server", f"{kind}_info_server"]

    def agree(self, robot_is_named: bool) -> None:
        """Where both describe the robot, the larger shape and the lower limits hold."""
        self._set("ros.nav2_controller", True)
        self._set("ros.use_planner", False)
        self._agree_on_shape(robot_is_named)
        self._agree_on_limits()
        self._agree_on_stamps()
        self._take_checkers()
        self._take_patience()
        self._take_filters()
        self._quicken()
        robot, stamped = self.settings.robot, self.settings.ros.stamped_commands
        self.notes += command_chain.disagreements(self.nodes, robot, stamped)

    def agree_on_planning(self, robot_is_named: bool) -> None:
        """For Nav2's planner alone. With no recoveries to clear them, people in its costmap would block the plan."""
        self._set("ros.nav2_controller", False)
        self._set("ros.use_planner", True)
        self._agree_on_shape(robot_is_named)
        self._take_filters()
        costmap = self.nodes[GLOBAL_COSTMAP]
        for layer in costmap.get("plugins", ()):
            if str(costmap.get(f"{layer}.plugin")).endswith(("ObstacleLayer", "VoxelLayer")):
                costmap["plugins"] = [each for each in costmap["plugins"] if each != layer]

    @property
    def controller_id(self) -> str:
        """Of the controller that is replaced."""
        names = self.nodes["controller_server"].get("controller_plugins") or ["FollowPath"]
        return "FollowPath" if "FollowPath" in names else str(names[0])

    def _agree_on_shape(self, robot_is_named: bool) -> None:
        own = self.settings.robot
        for costmap in (self.nodes[name] for name in _COSTMAPS):
            if (corners := costmap.get("footprint") or "[]") != "[]":
                name, value = "footprint", corners if isinstance(corners, str) else json.dumps(corners)
            elif "robot_radius" in costmap:
                name, value = "radius", costmap["robot_radius"]
            else:
                continue
            size = own.updated({name: value}).circumscribed_radius
            if not robot_is_named or size >= own.circumscribed_radius - _SAME_SIZE:
                self._set(f"robot.{name}", value)
                return
            self.notes.append(f"Nav2's robot reaches {size:g} m, less than the robot's own shape, which both now use")
            break
        self._give_shape(own)

    def _give_shape(self, robot: Robot) -> None:
        for name in _COSTMAPS:
            self.nodes[name] |= {
                "robot_radius": robot.circumscribed_radius,
                "footprint": json.dumps(robot.footprint or []),
            }

    def _agree_on_limits(self) -> None:
        smoother = self.nodes["velocity_smoother"]
        if self.settings.robot.drive == "holonomic" and 0 in (
            command_chain.smoother_limits(smoother, "holonomic")[name] for name in ("max_speed", "max_acceleration")
        ):
            self._set("robot.drive", "differential")
            self.notes.append("the robot will not slide, since velocity_smoother allows nothing along y")
        for name, limit in command_chain.smoother_limits(smoother, self.settings.robot.drive).items():
            if limit < getattr(self.settings.robot, name):
                self._set(f"robot.{name}", limit)
                self.notes.append(f"robot.{name} is lowered to velocity_smoother's {limit:g}")

    def _agree_on_stamps(self) -> None:
        key = "enable_stamped_cmd_vel"
        given = [self.nodes[name][key] for name in reversed(COMMANDERS[:4]) if key in self.nodes[name]]
        self._set("ros.stamped_commands", given[0] if given else self.settings.ros.stamped_commands)
        for name in COMMANDERS:
            self.nodes[name].setdefault(key, self.settings.ros.stamped_commands)

    def _take_checkers(self) -> None:
        """The strictest goal checker satisfies them all."""
        server = self.nodes["controller_server"]
        for key, name, least, most in (
            ("xy_goal_tolerance", "goal_tolerance", 0.02, 2.0),
            ("yaw_goal_tolerance", "heading_tolerance", 0.02, 3.2),
        ):
            checkers = server.get("goal_checker_plugins", ["goal_checker"])
            if given := [float(server[f"{each}.{key}"]) for each in checkers if f"{each}.{key}" in server]:
                self._set(f"control.{name}", min(max(min(given), least), most))
                if min(given) < least:
                    self.notes.append(f"{key} {min(given):g} is finer than the policy's least, {least:g}")

    def _take_patience(self) -> None:
        """Nav2's recoveries should start as soon as they would have."""
        server = self.nodes["controller_server"]
        checker = (server.get("progress_checker_plugins") or ["progress_checker"])[0]
        self._set("control.blocked_patience", float(server.get(f"{checker}.movement_time_allowance", 10.0)))

    def _take_filters(self) -> None:
        topics = set(self.settings.ros.costmap_filters)
        for name in _COSTMAPS:
            costmap = self.nodes[name]
            for layer in (*costmap.get("plugins", ()), *costmap.get("filters", ())):
                if str(costmap.get(f"{layer}.plugin")).endswith(_FILTERS) and costmap.get(f"{layer}.enabled", True):
                    if not (topic := costmap.get(f"{layer}.filter_info_topic")):
                        raise InputError(f"{name}: {layer} has no filter_info_topic")
                    # A costmap has a namespace of its own, in which Jazzy resolves a relative name.
                    costmap[f"{layer}.filter_info_topic"] = self._resolved(topic)
                    topics.add(self._resolved(topic))
        if topics:
            self._set("ros.costmap_filters", sorted(topics))

    def _quicken(self) -> None:
        """Timings only: none of them lets the robot go faster."""
        smoother, navigator = self.nodes["velocity_smoother"], self.nodes["bt_navigator"]
        for parameters, key, least in (
            (smoother, "smoothing_frequency", command_chain.SMOOTHING_FREQUENCY),
            (navigator, "default_server_timeout", command_chain.SERVER_TIMEOUT),
            (navigator, "wait_for_service_timeout", _SERVICE_TIMEOUT),
            (self.nodes["behavior_server"], "cycle_frequency", _BEHAVIOUR_FREQUENCY),
        ):
            parameters[key] = max(least, parameters.get(key, least))
        smoother["velocity_timeout"] = min(smoother.get("velocity_timeout", 1.0), command_chain.VELOCITY_TIMEOUT)
        smoother |= {"feedback": "OPEN_LOOP", "scale_velocities": False}

    def _set(self, name: str, value: Any) -> None:
        group, key = name.split(".")
        self.settings = self.settings.updated({group: {key: value}})
        self.policy[name] = value

    def _resolved(self, topic: str) -> str:
        return topic if topic.startswith("/") else f"/{self.namespace}/{topic}".replace("//", "/")
