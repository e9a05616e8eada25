"""Where a command takes the robot if it is held for a while, and the robot then brakes to a stop."""

from typing import Annotated

import numpy as np

from crowdnav_occ.control.limits import accelerate
from crowdnav_occ.control.motion import STOP, edge_speed, speed_of
from crowdnav_occ.control.state import RobotState
from crowdnav_occ.geometry import Pose, Velocity, length, moved
from crowdnav_occ.jit import kernel
from crowdnav_occ.records import Record, dtype_of

TICK = 0.05  # s
CREEP = 0.3  # m/s; what ISO 3691-4 allows a truck whose detection of people is muted
REACTION = 0.1  # s that a command may stay in force beyond its period
BRAKING_SHARE = 0.9  # of the limit that the guard counts on
_MAX_TICKS = 400


class Rollout(Record):
    ticks: int
    poses: Annotated[np.ndarray, "f8", _MAX_TICKS, 3]
    velocities: Annotated[np.ndarray, "f8", _MAX_TICKS, 3]  # with which each pose is reached


ROLLOUT = dtype_of(Rollout)


@kernel
def pose_at(rollout: Rollout, tick: int) -> Pose:
    return rollout.poses[tick, 0], rollout.poses[tick, 1], rollout.poses[tick, 2]


@kernel
def velocity_at(rollout: Rollout, tick: int) -> Velocity:
    return rollout.velocities[tick, 0], rollout.velocities[tick, 1], rollout.velocities[tick, 2]


@kernel
def roll_out(rollout: Rollout, state: RobotState, command: Velocity, hold: float) -> None:
    limits, pose = state.limits, (state.x, state.y, state.yaw)
    velocity = accelerate(limits, (state.vx, state.vy, state.wz), command, state.period)
    # Odometry lags while the base speeds up, so a faster command counts as reached at once.
    if speed_of(command) > speed_of(velocity):
        velocity = command[0], command[1], velocity[2] if limits.footprint.corners else command[2]
    for tick in range(_MAX_TICKS):
        rollout.poses[tick, 0], rollout.poses[tick, 1], rollout.poses[tick, 2] = pose
        rollout.velocities[tick, 0], rollout.velocities[tick, 1], rollout.velocities[tick, 2] = velocity
        rollout.ticks = tick + 1
        if tick * TICK > hold - 1e-6:
            velocity = accelerate(limits, velocity, STOP, BRAKING_SHARE * TICK)
        if edge_speed(limits.footprint, velocity) < 1e-6:
            break
        pose = moved(pose, velocity, TICK)


@kernel
def stopping_distance(state: RobotState) -> float:
    """At most, for any command."""
    top = max(state.limits.max_speed, length(state.vx, state.vy))
    return top * (state.hold + REACTION + TICK) + top**2 / (2 * BRAKING_SHARE * state.limits.max_acceleration)
