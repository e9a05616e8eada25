"""The guard's first rule: the body keeps its margin from whatever the lidars have hit."""

import math

import numpy as np

from crowdnav_occ.control.clearance import LEAVING_SLOPE, Points, add_point, least_gap
from crowdnav_occ.control.motion import edge_speed, speed_of
from crowdnav_occ.control.safety.braking import TICK, Rollout, pose_at, velocity_at
from crowdnav_occ.control.state import RobotState
from crowdnav_occ.footprint import Footprint
from crowdnav_occ.geometry import Pose, length, moved, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.mapping.beams import LONE, MOVING, WALKER
from crowdnav_occ.perception.mapping.obstacles import padding_of
from crowdnav_occ.perception.sensing.sweep import hit_point

PROBE = 0.15  # m
_CHECK_EVERY = 0.04  # m that any part of the body moves
_HEADING_ERROR = 0.06  # rad
_TOUCHING = 0.009  # m


@kernel
def gather_hazards(
    points: Points,
    state: RobotState,
    sweeps: np.ndarray,
    beams: np.ndarray,
    obstacles: np.ndarray,
    reach: float,
    padded: bool,
) -> None:
    """The returns and the map's obstacles within `reach`, but for dust, and walkers, whose forecasts stand for them.

    `padded` gives the legs of somebody who stands the room of their body.
    """
    points.count = 0
    for lidar in range(len(sweeps)):
        sweep, labels = sweeps[lidar], beams[lidar]
        for beam in range(sweep.count):
            if sweep.ranges[beam] < np.inf and not labels.label[beam] & (WALKER | LONE):
                x, y = hit_point(sweep, beam)
                if length(x - state.x, y - state.y) < reach:
                    add_point(points, x, y, 0.0)
    base = sweeps[0]
    cos, sin = math.cos(base.yaw), math.sin(base.yaw)
    for index in range(len(obstacles)):
        x, y = rotate(obstacles[index].x - base.x, obstacles[index].y - base.y, cos, -sin)
        if length(x - state.x, y - state.y) < reach and not obstacles[index].label & (MOVING | LONE):
            add_point(points, x, y, padding_of(obstacles[index], state.squeezing) * padded)


@kernel
def gains_room(points: Points, footprint: Footprint, end: Pose, travel: float, needed: float) -> bool:
    """Almost touching, the robot has to move clearly away: range noise would let it slide ever closer."""
    return needed > _TOUCHING or least_gap(points, footprint, end) >= needed + LEAVING_SLOPE * min(travel, PROBE)


@kernel
def first_contact(points: Points, footprint: Footprint, rollout: Rollout, needed: float, turning: float) -> int:
    """The tick at which the body comes nearer than `needed` to a point, or -1.

    When a turn begins and ends is uncertain, so `turning`, from 0 to 1, widens the gap along the way.
    """
    travel = distance = 0.0
    for tick in range(1, rollout.ticks):
        velocity = velocity_at(rollout, tick)
        step = edge_speed(footprint, velocity) * TICK
        parts, travel = int(step / _CHECK_EVERY) + 1, travel + step
        distance += speed_of(velocity) * TICK
        gap = needed + _HEADING_ERROR * turning * max(distance - PROBE, 0.0)
        for part in range(1, parts + 1):
            if least_gap(points, footprint, moved(pose_at(rollout, tick - 1), velocity, TICK * part / parts)) < gap:
                return tick
    last = rollout.ticks - 1
    return -1 if gains_room(points, footprint, pose_at(rollout, last), travel, needed) else last
