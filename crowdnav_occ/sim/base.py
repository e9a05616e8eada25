"""The robot's base: dead time, acceleration limits, a lagging speed loop and drifting odometry."""

import math

from crowdnav_occ.control.limits import Limits, accelerate, within_limits
from crowdnav_occ.geometry import length, rotate, wrap_angle
from crowdnav_occ.jit import kernel
from crowdnav_occ.sim.state import MAX_PENDING, Base


@kernel
def _follow(base: Base, limits: Limits, age: int, dt: float) -> None:
    """Move for `dt` seconds under the command that was sent `age` scans ago."""
    slot = (base.sent - 1 - age) % MAX_PENDING
    vx, vy, wz = within_limits(limits, (base.pending[slot, 0], base.pending[slot, 1], base.pending[slot, 2]))
    share = 1 - math.exp(-dt / base.lag) if base.lag > 0 else 1.0
    wanted = base.vx + share * (vx - base.vx), base.vy + share * (vy - base.vy), base.wz + share * (wz - base.wz)
    base.vx, base.vy, base.wz = accelerate(limits, (base.vx, base.vy, base.wz), wanted, dt)

    middle = base.yaw + base.wz * dt / 2
    dx, dy = rotate(base.vx * dt, base.vy * dt, math.cos(middle), math.sin(middle))
    base.x, base.y, base.yaw = base.x + dx, base.y + dy, wrap_angle(base.yaw + base.wz * dt)

    turn = (base.odom_turn_scale * base.wz + base.odom_veer * length(base.vx, base.vy)) * dt
    middle, scale = base.odom_yaw + turn / 2, base.odom_scale * dt
    dx, dy = rotate(base.vx * scale, base.vy * scale, math.cos(middle), math.sin(middle))
    base.odom_x, base.odom_y, base.odom_yaw = base.odom_x + dx, base.odom_y + dy, wrap_angle(base.odom_yaw + turn)


@kernel
def drive(base: Base, limits: Limits, vx: float, vy: float, wz: float, period: float) -> None:
    """Send a command and move on to the next scan."""
    slot = base.sent % MAX_PENDING
    base.pending[slot, 0], base.pending[slot, 1], base.pending[slot, 2] = vx, vy, wz
    base.sent += 1
    age = int(base.delay / period + 1e-6)
    overlap = base.delay - age * period
    if overlap > 1e-6:
        _follow(base, limits, age + 1, overlap)
    _follow(base, limits, age, period - max(overlap, 0.0))
    kept = base.odom_lag / (base.odom_lag + period)
    base.odom_vx = base.vx + kept * (base.odom_vx - base.vx)
    base.odom_vy = base.vy + kept * (base.odom_vy - base.vy)
    base.odom_wz = base.wz + kept * (base.odom_wz - base.wz)
