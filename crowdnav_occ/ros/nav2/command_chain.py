"""Whether Nav2's velocity smoother and collision monitor pass on the commands that the guard counts on."""

from collections.abc import Iterator

from crowdnav_occ.errors import InputError
from crowdnav_occ.robot import Robot
from crowdnav_occ.ros.nav2.params_file import Nodes, Parameters

SMOOTHING_FREQUENCY = 50.0  # Hz at least; a command waits for the smoother's next turn
VELOCITY_TIMEOUT = 0.2  # s at most for which a dead controller's command is held
SERVER_TIMEOUT = 1000  # ms at least; a tree that tires of waiting for an answer fails without cancelling
_SMOOTHER_DEFAULTS = {
    "max_velocity": [0.5, 0.0, 2.5],
    "min_velocity": [-0.5, 0.0, -2.5],
    "max_accel": [2.5, 0.0, 3.2],
    "max_decel": [-2.5, 0.0, -3.2],
    "deadband_velocity": [0.0, 0.0, 0.0],
}


def smoother_limits(smoother: Parameters, drive: str) -> dict[str, float]:
    """What it lets through, by `Robot`'s names."""
    top, bottom, accel, decel = (_axes(smoother, name) for name in list(_SMOOTHER_DEFAULTS)[:4])
    slides = drive == "holonomic"
    return {
        "max_speed": min([top[0], *([top[1], bottom[1]] * slides)]),
        "max_reverse_speed": bottom[0],
        "max_turn_rate": min(top[2], bottom[2]),
        "max_acceleration": min([accel[0], decel[0], *([accel[1], decel[1]] * slides)]),
        "max_turn_acceleration": min(accel[2], decel[2]),
    }


def smoother_for(robot: Robot) -> Parameters:
    """Limits that never bind. It brakes twice as hard as the robot, so that a stop is not spread out twice."""
    slides = float(robot.drive == "holonomic")
    return {
        "max_velocity": [robot.max_speed, slides * robot.max_speed, robot.max_turn_rate],
        "min_velocity": [-robot.max_reverse_speed, -slides * robot.max_speed, -robot.max_turn_rate],
        "max_accel": [robot.max_acceleration, slides * robot.max_acceleration, robot.max_turn_acceleration],
        "max_decel": [
            -2 * robot.max_acceleration,
            -2 * slides * robot.max_acceleration,
            -2 * robot.max_turn_acceleration,
        ],
    }


def disagreements(nodes: Nodes, robot: Robot, stamped_commands: bool) -> Iterator[str]:
    """One line for each, with its remedy. Nodes that are not in `nodes` are not judged."""
    if "velocity_smoother" in nodes:
        yield from (f"velocity_smoother {line}" for line in _smoother_faults(nodes["velocity_smoother"], robot))
    if "collision_monitor" in nodes:
        yield from (f"collision_monitor {line}" for line in _monitor_faults(nodes["collision_monitor"]))
    for name in ("velocity_smoother", "collision_monitor"):
        if nodes.get(name, {}).get("enable_stamped_cmd_vel", stamped_commands) != stamped_commands:
            yield f"{name} and the policy differ on TwistStamped: match enable_stamped_cmd_vel and ros.stamped_commands"
    if "bt_navigator" in nodes and (wait := nodes["bt_navigator"].get("default_server_timeout", 20)) < SERVER_TIMEOUT:
        yield f"bt_navigator gives a path {wait} ms to be accepted: set default_server_timeout to {SERVER_TIMEOUT}"


def _smoother_faults(smoother: Parameters, robot: Robot) -> Iterator[str]:
    slides = min(smoother_limits(smoother, "holonomic")[name] for name in ("max_speed", "max_acceleration")) > 0
    if robot.drive == "holonomic" and not slides:
        yield "zeroes sideways commands: give it limits along y, or set robot.drive to differential"
    for name, limit in smoother_limits(smoother, robot.drive if slides else "differential").items():
        if limit < (own := getattr(robot, name)):
            yield f"allows {limit:g} where robot.{name} is {own:g}: raise its limit or lower the robot's"
    if (timeout := smoother.get("velocity_timeout", 1.0)) > VELOCITY_TIMEOUT:
        yield f"holds a dead controller's command for {timeout:g} s: set velocity_timeout to {VELOCITY_TIMEOUT:g}"
    if (frequency := smoother.get("smoothing_frequency", 20.0)) < SMOOTHING_FREQUENCY:
        yield f"runs at {frequency:g} Hz, which delays commands: set smoothing_frequency to {SMOOTHING_FREQUENCY:.1f}"
    if smoother.get("feedback") == "CLOSED_LOOP":
        yield "ramps from the odometry, which lags, so it brakes slowly: set feedback to OPEN_LOOP"
    if smoother.get("scale_velocities"):
        yield "puts off braking to keep to its arc: set scale_velocities to false"
    if any(_axes(smoother, "deadband_velocity")):
        yield "drops slow commands, so the robot may stall in tight places: set deadband_velocity to zeros"


def _monitor_faults(monitor: Parameters) -> Iterator[str]:
    for polygon in monitor.get("polygons", ()):
        action = monitor.get(f"{polygon}.action_type")
        if monitor.get(f"{polygon}.enabled", True) and action == "limit":
            yield f"caps speed and turn rate separately in {polygon}, which bends the guard's arc: use slowdown"
        elif monitor.get(f"{polygon}.enabled", True) and action == "stop":
            yield (
                f"stops for anything in {polygon}, which the policy does not steer round: "
                "keep it within control.safety_margin of the footprint, or use approach"
            )


def _axes(smoother: Parameters, name: str) -> list[float]:
    """Sizes along x, along y and about z."""
    values = smoother.get(name, _SMOOTHER_DEFAULTS[name])
    if not (isinstance(values, list) and len(values) in (3, 6) and all(type(each) in (int, float) for each in values)):
        raise InputError(f"velocity_smoother.{name} should be three numbers, not {values!r:.60}")
    return [abs(float(value)) for value in (*values[:2], values[-1])]
