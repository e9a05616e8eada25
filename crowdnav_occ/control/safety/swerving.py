"""The guard's rule for a considerate robot: it can stop before it meets a walker who swerves or turns back."""

import math

from crowdnav_occ.control.motion import edge_speed
from crowdnav_occ.control.safety.braking import TICK, Rollout, pose_at, roll_out, velocity_at
from crowdnav_occ.control.safety.passing import SPEED_STEP, must_get_across
from crowdnav_occ.control.safety.people import SIGMAS, closes_on, person_at, person_velocity
from crowdnav_occ.control.scene import Scene
from crowdnav_occ.control.state import RobotState
from crowdnav_occ.geometry import Velocity, length
from crowdnav_occ.jit import kernel

_RELAXATION = 0.3  # s, the time constant with which a walker takes up a new direction
_UNNOTICED = 0.2  # s that a turn may be under way before the track shows it
_MOST_TURNED = 0.5  # s; without a bound, a base with weak brakes could follow nobody
_NUDGE = 0.1  # m/s towards somebody, which is always allowed


@kernel
def _turned_for(time: float) -> float:
    """How much of `time` a walker who turns at once has, in effect, walked in the new direction."""
    return min(time - _RELAXATION * (1 - math.exp(-time / _RELAXATION)), _MOST_TURNED)


@kernel
def _might_meet(scene: Scene, state: RobotState, command: Velocity, rollout: Rollout) -> int:
    """The slot of somebody who could be in its way before it has stopped, or -1."""
    roll_out(rollout, state, command, state.hold)
    for tick in range(1, rollout.ticks):
        pose, velocity = pose_at(rollout, tick), velocity_at(rollout, tick)
        turned = _turned_for(_UNNOTICED + state.limits.command_delay + tick * TICK)
        for slot in range(scene.tracks):
            # All the directions that they might take at their pace end on a circle, whose front is the forecast.
            (x, y, sigma), (vx, vy) = person_at(scene, slot, tick * TICK), person_velocity(scene, slot)
            x, y = x - turned * vx, y - turned * vy
            reach = scene.track_radius[slot] + turned * length(vx, vy) + SIGMAS * sigma
            if scene.track_person[slot] and closes_on(state.limits.footprint, pose, velocity, x, y, reach, _NUDGE):
                return slot
    return -1


@kernel
def share_near_walkers(
    scene: Scene, state: RobotState, command: Velocity, rollout: Rollout
) -> tuple[float, float, float]:
    """How much of the command's speed it may have, and where the person is who sets that."""
    footprint = state.limits.footprint
    wanted = edge_speed(footprint, command)
    speed, slot = wanted, -1
    while speed > _NUDGE:
        share = speed / wanted
        turn = share * command[2] if footprint.corners else command[2]
        met = _might_meet(scene, state, (share * command[0], share * command[1], turn), rollout)
        if met < 0:
            break
        speed, slot = max(speed - SPEED_STEP, _NUDGE), met
    if slot < 0 or must_get_across(scene, state, command, speed / wanted):
        return 1.0, 0.0, 0.0
    return speed / wanted, float(scene.track_x[slot, 0]), float(scene.track_y[slot, 0])
