"""A robot's limits as a record that kernels can read."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from crowdnav_occ.footprint import Footprint, footprint_of
from crowdnav_occ.geometry import clamp, length
from crowdnav_occ.jit import inline_kernel, kernel
from crowdnav_occ.records import Record, dtype_of
from crowdnav_occ.robot import Robot


class Limits(Record):
    """The fields of `Robot`."""

    holonomic: bool
    max_speed: float
    max_reverse_speed: float
    max_turn_rate: float
    max_acceleration: float
    max_turn_acceleration: float
    command_delay: float
    radius: float  # circumscribed
    footprint: Footprint


LIMITS = dtype_of(Limits)


class LocalLimits(NamedTuple):
    """Limits as plain values, which the compiler knows that no loop changes."""

    holonomic: bool
    max_speed: float
    max_reverse_speed: float
    max_turn_rate: float
    max_acceleration: float
    max_turn_acceleration: float


AnyLimits = Limits | LocalLimits


@lru_cache(maxsize=64)
def limits_of(robot: Robot) -> Limits:
    values = (getattr(robot, name) for name in (*LocalLimits._fields[1:], "command_delay", "circumscribed_radius"))
    return np.array([(robot.drive == "holonomic", *values, footprint_of(robot))], LIMITS)[0]


@kernel
def local_limits(limits: Limits) -> LocalLimits:
    speeds = limits.max_speed, limits.max_reverse_speed, limits.max_turn_rate
    return LocalLimits(limits.holonomic, *speeds, limits.max_acceleration, limits.max_turn_acceleration)


@inline_kernel
def accelerate(
    limits: AnyLimits, now: tuple[float, float, float], wanted: tuple[float, float, float], dt: float
) -> tuple[float, float, float]:
    """The velocity (vx, vy, wz) nearest to `wanted` that the base can reach from `now` in `dt` seconds."""
    dx, dy = wanted[0] - now[0], wanted[1] - now[1]
    share = min(1.0, limits.max_acceleration * dt / (length(dx, dy) + 1e-12))
    turn = limits.max_turn_acceleration * dt
    return wanted[0] - (1 - share) * dx, wanted[1] - (1 - share) * dy, clamp(wanted[2], now[2] - turn, now[2] + turn)


@inline_kernel
def within_limits(limits: AnyLimits, velocity: tuple[float, float, float]) -> tuple[float, float, float]:
    """`velocity`, slowed along its own direction until the base allows it."""
    vx, vy = velocity[0], velocity[1] if limits.holonomic else 0.0
    share = min(1.0, limits.max_speed / (length(vx, vy) + 1e-12))
    share = min(share, limits.max_reverse_speed / -vx) if vx < -1e-9 else share
    return share * vx, share * vy, clamp(velocity[2], -limits.max_turn_rate, limits.max_turn_rate)
