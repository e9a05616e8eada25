"""The policy's actions, and what each would lead to if it were held for three seconds.

A manoeuvre is a direction of travel, measured from the sub-goal's, at a share of the top speed. The same set
serves every robot: its limits, drive and delay show in the paths that the manoeuvres trace.
"""

import math

import numpy as np

from crowdnav_occ.control.limits import accelerate
from crowdnav_occ.control.motion import steer
from crowdnav_occ.control.situation import INTENT
from crowdnav_occ.geometry import length, rotate
from crowdnav_occ.jit import Record, finite_kernel
from crowdnav_occ.perception.tracks import FUTURE_STEPS, SAMPLE_PERIOD

_RINGS = {  # share of the top speed: degrees to either side
    1.0: (0, 10, 21, 33, 47, 63, 82, 104, 128, 154, 180),
    0.62: (0, 16, 35, 58, 85, 115, 148, 180),
    0.3: (0, 22, 48, 76, 105, 135, 165),
    0.0: (0,),  # turns on the spot to face the sub-goal
}
MANOEUVRES = np.array(
    [
        (math.cos(math.radians(angle)), math.sin(math.radians(angle)), share)
        for share, angles in _RINGS.items()
        for angle in sorted({*angles, *(-angle for angle in angles if angle < 180)})
    ],
    INTENT,
)
COUNT = len(MANOEUVRES)
_COS, _SIN, _SHARE = (np.ascontiguousarray(MANOEUVRES[name]) for name in ("cos", "sin", "share"))

# Where each manoeuvre is at each step. `over` is large once it has reached the goal, and is added to later gaps.
PATHS = np.dtype(
    [
        *((name, "f4", (FUTURE_STEPS + 1, COUNT)) for name in ("x", "y", "over")),
        *((name, "f8", COUNT) for name in ("cos", "sin", "vx", "vy", "wz")),
    ]
)
_ARRIVAL = 0.2  # m


@finite_kernel
def _turned(cos: float, sin: float, angle: float) -> tuple[float, float]:
    """A heading after a turn of up to half a radian, without trigonometry."""
    square = angle * angle
    return rotate(cos, sin, 1 - square * (0.5 - square / 24), angle * (1 - square * (1 / 6 - square / 120)))


@finite_kernel
def trace(paths: Record, situation: Record) -> None:
    """Roll every manoeuvre forward with the robot's own steering and limits."""
    limits, dt = situation.limits, SAMPLE_PERIOD
    cos, sin = math.cos(situation.yaw), math.sin(situation.yaw)
    for k in range(COUNT):
        paths.x[0, k], paths.y[0, k], paths.over[0, k], paths.cos[k], paths.sin[k] = (
            situation.x,
            situation.y,
            0,
            cos,
            sin,
        )
        paths.vx[k], paths.vy[k], paths.wz[k] = situation.vx, situation.vy, situation.wz
    # Commands that come faster than the steps spread each change of speed over the step.
    lag = 0.5 * max(1 - situation.period / dt, 0.0)
    for step in range(FUTURE_STEPS):
        for k in range(COUNT):
            cos, sin, now = paths.cos[k], paths.sin[k], (paths.vx[k], paths.vy[k], paths.wz[k])
            goal_way = rotate(situation.ahead_x, situation.ahead_y, cos, -sin)
            way = rotate(goal_way[0], goal_way[1], _COS[k], _SIN[k])
            wanted = steer(limits, way, goal_way, _SHARE[k], _SHARE[k] * limits.max_speed, dt)
            vx, vy, wz = accelerate(limits, now, wanted, dt)
            paths.vx[k], paths.vy[k], paths.wz[k] = vx, vy, wz
            half_turn = (wz + lag * (now[2] - wz)) * dt / 2
            cos, sin = _turned(cos, sin, half_turn)
            dx, dy = rotate((vx + lag * (now[0] - vx)) * dt, (vy + lag * (now[1] - vy)) * dt, cos, sin)
            paths.cos[k], paths.sin[k] = _turned(cos, sin, half_turn)
            x, y = paths.x[step, k] + dx, paths.y[step, k] + dy
            there = length(x - situation.goal_x, y - situation.goal_y) < _ARRIVAL
            paths.x[step + 1, k], paths.y[step + 1, k] = x, y
            paths.over[step + 1, k] = 100.0 if there else paths.over[step, k]
