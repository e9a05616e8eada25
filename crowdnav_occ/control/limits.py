"""A robot's limits as a record that kernels can read."""

import numpy as np

from crowdnav_occ.geometry import clamp, length
from crowdnav_occ.jit import Record, kernel
from crowdnav_occ.robot import Robot

_SIZES = (
    "radius",
    "max_speed",
    "max_reverse_speed",
    "max_turn_rate",
    "max_acceleration",
    "max_turn_acceleration",
    "command_delay",
)
LIMITS = np.dtype([("holonomic", "?"), *((name, "f8") for name in _SIZES)], align=True)


def limits_of(robot: Robot) -> tuple:
    """The values of one `LIMITS` record."""
    return (robot.drive == "holonomic", *(getattr(robot, name) for name in _SIZES))


@kernel
def accelerate(
    limits: Record, now: tuple[float, float, float], wanted: tuple[float, float, float], dt: float
) -> tuple[float, float, float]:
    """The velocity (vx, vy, wz) nearest to `wanted` that the base can reach from `now` in `dt` seconds."""
    dx, dy = wanted[0] - now[0], wanted[1] - now[1]
    share = min(1.0, limits.max_acceleration * dt / (length(dx, dy) + 1e-12))
    turn = limits.max_turn_acceleration * dt
    return wanted[0] - (1 - share) * dx, wanted[1] - (1 - share) * dy, clamp(wanted[2], now[2] - turn, now[2] + turn)


@kernel
def within_limits(limits: Record, velocity: tuple[float, float, float]) -> tuple[float, float, float]:
    """`velocity`, slowed along its own direction until the base allows it."""
    vx, vy = velocity[0], velocity[1] if limits.holonomic else 0.0
    share = min(1.0, limits.max_speed / (length(vx, vy) + 1e-12))
    if vx < -1e-9:
        share = min(share, limits.max_reverse_speed / -vx)
    return share * vx, share * vy, clamp(velocity[2], -limits.max_turn_rate, limits.max_turn_rate)
