"""Turning on the spot to see ground that the guard will not enter unseen, and to test beams that never returned."""

import math

import numpy as np

from crowdnav_occ.control.safety.braking import CREEP
from crowdnav_occ.control.state import RobotState
from crowdnav_occ.control.status import Objection, Verdict
from crowdnav_occ.geometry import length
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.mapping.free_space import FreeSpace, Sight, sight_at
from crowdnav_occ.perception.sensing.sweep import to_base
from crowdnav_occ.records import Record, dtype_of

_TURN_RATE = 1.2  # rad/s
_REFUSED_FOR = 0.15  # s
_FURTHER = 0.4  # rad that it turns on after the last thing learned
_REST = 4.0  # s after a look that showed nothing


class Look(Record):
    turn_rate: float  # 0 while it is not looking
    refused_for: float
    turned: float  # rad that it has asked for
    learned_at: float  # by `turned`
    untested: int  # beams
    x: float  # what it wants to see, in the odometry frame
    y: float


LOOK = dtype_of(Look)


@kernel
def _untested(sweeps: np.ndarray) -> int:
    count = 0
    for lidar in range(len(sweeps)):
        for beam in range(sweeps[lidar].count):
            count += int(sweeps[lidar].untested[beam])
    return count


@kernel
def update_look(
    look: Look, state: RobotState, verdict: Verdict, space: FreeSpace, sweeps: np.ndarray, beams: np.ndarray
) -> None:
    """`verdict` is the guard's on the last command."""
    if look.turn_rate == 0:
        refused = verdict.objection == Objection.UNSEEN and length(state.vx, state.vy) < CREEP
        if refused or look.refused_for < 0:
            look.refused_for += state.period
        else:  # inching up to the unseen, it is refused only every few scans
            look.refused_for = max(look.refused_for - state.period / 5, 0.0)
        if look.refused_for > _REFUSED_FOR:
            look.x, look.y, look.untested = verdict.cause_x, verdict.cause_y, _untested(sweeps)
            side = 1.0 if to_base(sweeps[0], look.x, look.y)[1] > -0.05 else -1.0
            look.turn_rate = side * min(_TURN_RATE, state.limits.max_turn_rate)
            look.turned = look.learned_at = look.refused_for = 0.0
        return
    x, y = to_base(sweeps[0], look.x, look.y)
    untested = _untested(sweeps)
    if untested < look.untested or sight_at(space, sweeps, beams, state.limits.footprint, x, y) == Sight.UNSEEN:
        look.learned_at = look.turned
    look.turned, look.untested = look.turned + abs(look.turn_rate) * state.period, min(untested, look.untested)
    cannot_turn = verdict.objection != Objection.NONE and verdict.objection != Objection.TOO_NEAR
    if look.turned > math.tau + _FURTHER or (cannot_turn and look.turned > _FURTHER):
        look.turn_rate, look.refused_for = 0.0, -_REST
    elif look.turned > look.learned_at + _FURTHER:
        look.turn_rate = 0.0
