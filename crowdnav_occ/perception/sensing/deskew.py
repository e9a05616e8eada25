"""Allowing for the robot's motion: during a sweep, and between one lidar's sweep and another's."""

import math

import numpy as np

from crowdnav_occ.geometry import Velocity, bearing, length, moved, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.sensing.sweep import (
    Sweep,
    aim_beams,
    copy_beam,
    hit_point,
    sees_all_round,
    to_base,
    to_odometry,
)


@kernel
def _beam_for(sweep: Sweep, x: float, y: float) -> int:
    """The beam in the direction (x, y), or -1."""
    turn = bearing(x, y) - sweep.angle_min + sweep.angle_step / 2
    beam = int((turn - math.tau * math.floor(turn / math.tau)) / sweep.angle_step)
    return beam if beam < sweep.count else -1


@kernel
def deskew(sweeps: np.ndarray, times: np.ndarray, velocity: Velocity) -> None:
    """Move each beam of SWEEP[1], taken `times` after the stamp, to where it would have been at the stamp."""
    sweep, taken = sweeps[0], sweeps.copy()[0]
    filled = np.zeros(sweep.count, np.bool_)
    for beam in range(sweep.count):
        sweep.ranges[beam] = np.nan
    for beam in range(sweep.count):
        x, y, yaw = moved((0.0, 0.0, 0.0), velocity, times[beam])
        cos, sin, distance = math.cos(yaw), math.sin(yaw), float(taken.ranges[beam])
        if distance < np.inf:
            hit_x, hit_y = hit_point(taken, beam)
            dx, dy = rotate(hit_x, hit_y, cos, sin)
            dx, dy = x + dx - sweep.origin_x, y + dy - sweep.origin_y
            distance = length(dx, dy)
        else:
            dx, dy = rotate(float(taken.cos[beam]), float(taken.sin[beam]), cos, sin)
        target = _beam_for(sweep, dx, dy)
        if target >= 0 and (distance < sweep.ranges[target] or math.isnan(sweep.ranges[target])):
            copy_beam(taken, beam, sweep, target)
            sweep.ranges[target], filled[target] = distance, True
    # Where the beams have spread apart, the gaps between them are no blind spots.
    for beam in range(0 if sees_all_round(sweep) else 1, sweep.count - 1):
        before, after = (beam - 1) % sweep.count, beam + 1
        if not filled[beam] and filled[before] and filled[after]:
            copy_beam(sweep, before if sweep.ranges[before] > sweep.ranges[after] else after, sweep, beam)


@kernel
def carry(sweeps: np.ndarray, stamp: float, x: float, y: float, yaw: float) -> None:
    """Put sweeps in the base frame that the robot has at `stamp`. Their beams stay where they were in the world."""
    for index in range(len(sweeps)):
        sweep = sweeps[index]
        lidar_x, lidar_y = to_odometry(sweep, sweep.origin_x, sweep.origin_y)
        if (sweep.x, sweep.y, sweep.yaw) != (x, y, yaw):
            aim_beams(sweep, sweep.angle_min + sweep.yaw - yaw, sweep.angle_step, sweep.count)
            sweep.x, sweep.y, sweep.yaw = x, y, yaw
            sweep.origin_x, sweep.origin_y = to_base(sweep, lidar_x, lidar_y)
        sweep.age, sweep.stamp = stamp - sweep.stamp, stamp
