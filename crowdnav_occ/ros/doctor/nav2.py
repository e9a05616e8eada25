"""The footprint and limits that a running Nav2 has been given, which is where an integrator has written them down."""

from typing import Any

from crowdnav_occ.errors import InputError
from crowdnav_occ.footprint import footprint_of, gap_to_footprint
from crowdnav_occ.robot import Robot
from crowdnav_occ.ros.doctor.advice import Advice
from crowdnav_occ.ros.nav2.command_chain import smoother_limits

NODES = "local_costmap/local_costmap", "global_costmap/global_costmap", "controller_server", "velocity_smoother"
_CONTROLLER_LIMITS = {  # as MPPI, DWB and regulated pure pursuit name them
    "max_speed": ("vx_max", "max_vel_x", "desired_linear_vel"),
    "max_reverse_speed": ("vx_min", "min_vel_x"),
    "max_turn_rate": ("wz_max", "max_vel_theta"),
    "max_acceleration": ("ax_max", "ax_min", "acc_lim_x", "decel_lim_x"),
    "max_turn_acceleration": ("az_max", "acc_lim_theta", "decel_lim_theta"),
}
_STICKS_OUT = 0.03  # m


def check_against_nav2(nodes: dict[str, dict[str, Any]], advice: Advice) -> None:
    """Nav2's figures replace a generic robot's. One that has been described keeps its own, unless it is smaller."""
    robot, generic = advice.settings.robot, Robot()
    if shape := _shape(nodes):
        key, value = shape
        advice.findings.append(f"Nav2's costmap has the {key} {value}.")
        try:
            outline = Robot(**{key: value}).outline
        except InputError as error:
            advice.problems.append(f"Nav2's {key} cannot be used: {error}.")
            outline = ()
        footprint = footprint_of(robot)
        if outline and (
            robot.radius == generic.radius or max(gap_to_footprint(footprint, *each) for each in outline) > _STICKS_OUT
        ):
            advice.set("robot", key, value)
    if limits := _limits(nodes, robot.drive):
        advice.findings.append(f"Nav2's limits are {', '.join(f'{name} {each:g}' for name, each in limits.items())}.")
    for name, limit in limits.items():
        if robot.radius == generic.radius and limit < getattr(robot, name):
            advice.set("robot", name, limit)


def _shape(nodes: dict[str, dict[str, Any]]) -> tuple[str, Any] | None:
    costmap = nodes.get(NODES[0]) or nodes.get(NODES[1]) or {}
    if str(costmap.get("footprint", "")).strip() not in ("", "[]"):
        return "footprint", costmap["footprint"]
    return ("radius", costmap["robot_radius"]) if "robot_radius" in costmap else None


def _limits(nodes: dict[str, dict[str, Any]], drive: str) -> dict[str, float]:
    """The tightest of the controller's and the smoother's."""
    smoother = smoother_limits(nodes["velocity_smoother"], drive) if "velocity_smoother" in nodes else {}
    controller, limits = nodes.get("controller_server", {}), {}
    for name, keys in _CONTROLLER_LIMITS.items():
        found = [abs(value) for key, value in controller.items() if key.partition(".")[2] in keys]
        found += [smoother[name]] if name in smoother else []
        if found := [value for value in found if value or name == "max_reverse_speed"]:
            limits[name] = min(found)
    return limits
