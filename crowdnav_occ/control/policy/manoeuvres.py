"""The policy's actions, and what each would lead to if it were held for three seconds.

A manoeuvre is a direction of travel, measured from the sub-goal's, at a share of the top speed. The same set
serves every robot: its limits, drive and delay show in the paths that the manoeuvres trace.
"""

import math

import numpy as np

from crowdnav_occ.control.limits import accelerate, local_limits
from crowdnav_occ.control.motion import steer
from crowdnav_occ.control.situation import INTENT
from crowdnav_occ.geometry import rotate
from crowdnav_occ.jit import Record, finite_kernel
from crowdnav_occ.perception.tracking.tracks import FUTURE_STEPS, SAMPLE_PERIOD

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
STRAIGHT_ON = int(np.argmax(MANOEUVRES["share"] * MANOEUVRES["cos"]))

# Where each manoeuvre is at each step. `over` is large once it has reached the goal, and is added to later gaps.
PATHS = np.dtype(
    [
        *((name, "f4", (FUTURE_STEPS + 1, COUNT)) for name in ("x", "y", "over")),
        *((name, "f8", COUNT) for name in ("cos", "sin", "vx", "vy", "wz", "dx", "dy", "way_cos", "way_sin", "share")),
        *((name, "f4", COUNT) for name in ("worst", "total")),  # scratch; within one record, loops need no alias checks
    ],
    align=True,
)
_ARRIVAL = 0.2  # m


@finite_kernel
def _turned(cos: float, sin: float, angle: float) -> tuple[float, float]:
    """A heading after a turn of up to half a radian, without trigonometry."""
    square = angle * angle
    return rotate(cos, sin, 1 - square * (0.5 - square / 24), angle * (1 - square * (1 / 6 - square / 120)))


@finite_kernel
def trace(paths: Record, situation: Record, held: int, then: int) -> None:
    """Roll every manoeuvre forward for `held` steps, and manoeuvre `then` after it, with the robot's own steering."""
    # With everything it reads in locals, the loop over manoeuvres vectorises.
    limits, dt = local_limits(situation.limits), SAMPLE_PERIOD
    ahead_x, ahead_y, goal_x, goal_y = situation.ahead_x, situation.ahead_y, situation.goal_x, situation.goal_y
    paths.x[0], paths.y[0], paths.over[0] = situation.x, situation.y, 0
    paths.cos[:], paths.sin[:] = math.cos(situation.yaw), math.sin(situation.yaw)
    paths.vx[:], paths.vy[:], paths.wz[:] = situation.vx, situation.vy, situation.wz
    # Commands that come faster than the steps spread each change of speed over the step.
    lag = 0.5 * max(1 - situation.period / dt, 0.0)
    for step in range(FUTURE_STEPS):
        if step == 0 or step == held:
            for k in range(COUNT):
                intent = MANOEUVRES[k if step == 0 else then]
                paths.way_cos[k], paths.way_sin[k], paths.share[k] = intent.cos, intent.sin, intent.share
        for k in range(COUNT):
            cos, sin, now = paths.cos[k], paths.sin[k], (paths.vx[k], paths.vy[k], paths.wz[k])
            goal_way = rotate(ahead_x, ahead_y, cos, -sin)
            way = rotate(goal_way[0], goal_way[1], paths.way_cos[k], paths.way_sin[k])
            wanted = steer(limits, way, goal_way, paths.share[k], paths.share[k] * limits.max_speed, dt)
            vx, vy, wz = accelerate(limits, now, wanted, dt)
            paths.vx[k], paths.vy[k], paths.wz[k] = vx, vy, wz
            half_turn = (wz + lag * (now[2] - wz)) * dt / 2
            cos, sin = _turned(cos, sin, half_turn)
            paths.dx[k], paths.dy[k] = rotate(
                (vx + lag * (now[0] - vx)) * dt, (vy + lag * (now[1] - vy)) * dt, cos, sin
            )
            paths.cos[k], paths.sin[k] = _turned(cos, sin, half_turn)
        for k in range(COUNT):
            x, y = paths.x[step, k] + paths.dx[k], paths.y[step, k] + paths.dy[k]
            there = (x - goal_x) ** 2 + (y - goal_y) ** 2 < _ARRIVAL**2
            paths.x[step + 1, k], paths.y[step + 1, k] = x, y
            paths.over[step + 1, k] = 100.0 if there else paths.over[step, k]
