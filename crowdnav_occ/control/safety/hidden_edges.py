"""The guard's fourth rule: it passes the edge of a wall's shadow slowly enough to stop for somebody who steps out."""

import math

import numpy as np

from crowdnav_occ.control.safety.braking import BRAKING_SHARE
from crowdnav_occ.control.state import RobotState
from crowdnav_occ.geometry import length, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.mapping.beams import LONE, Beams
from crowdnav_occ.perception.sensing.sweep import Sweep, hit_point

_HIDES_A_PERSON = 0.5  # m: the least width of an obstacle, and the least depth behind its edge
_WALKING_SPEED = 1.4  # m/s
_HIDES_A_WALK = 1.2  # m; whoever is behind something narrower would have been seen going there, or has been standing
_SETTING_OFF = 0.35  # s that somebody loses by starting from rest
_LEAST_SPEED = 0.45  # m/s; at an edge that it nearly touches no speed is low enough, and this one leaves them time
_BODY = 0.25  # m from a walker's centre to their side; they are taken to be seen once that centre is
_ALONG_WALL, _BEHIND_WALL = math.radians(6), 0.15  # rad of the sweep that give a wall's line, and m
_NOTICE_WITHIN = 4.0  # m
_ABREAST = 0.05  # m


@kernel
def _width(sweep: Sweep, beams: Beams, beam: int, inward: int) -> float:
    """How far an unbroken static surface runs from a beam's return, up to what hides a walk."""
    edge_x, edge_y = hit_point(sweep, beam)
    last, width = sweep.ranges[beam], 0.0
    for offset in range(1, sweep.count // 2):
        other = (beam + inward * offset) % sweep.count
        distance = beams.clear[other]
        if beams.label[other] & ~LONE or abs(distance - last) > _HIDES_A_PERSON or width > _HIDES_A_WALK:
            break
        if sweep.ranges[other] < np.inf and not beams.label[other]:
            x, y = hit_point(sweep, other)
            width = length(x - edge_x, y - edge_y)
        last = distance
    return width


@kernel
def _is_being_rounded(sweep: Sweep, beams: Beams, beam: int, outward: int) -> bool:
    """Whether the track beside a wall's return is behind that wall. They fill its shadow, at a pace not yet known."""
    inner = min(max(beam - outward * math.ceil(_ALONG_WALL / sweep.angle_step - 1e-3), 0), sweep.count - 1)
    if beams.label[inner] or not sweep.ranges[inner] < np.inf:
        return False
    (x, y), (inner_x, inner_y) = hit_point(sweep, beam), hit_point(sweep, inner)
    span = length(x - inner_x, y - inner_y)
    for other in range(beam + outward, sweep.count if outward > 0 else -1, outward):
        if not beams.label[other] & ~LONE:
            break
        other_x, other_y = hit_point(sweep, other)
        if outward * ((other_x - x) * (y - inner_y) - (other_y - y) * (x - inner_x)) > _BEHIND_WALL * span:
            return True
    return False


@kernel
def _passing_speed(state: RobotState, ahead: float, side: float, slope: float, width: float) -> float:
    """The speed from which it stops short of an edge, or before a walker who comes round it can reach its side.

    The shadow's boundary runs on from the edge by `slope` metres aside for each ahead, so the nearer the robot comes,
    the farther out it sees the walker.
    """
    footprint, braking = state.limits.footprint, BRAKING_SHARE * state.limits.max_acceleration
    walk = side + _BODY * (slope - 1) - footprint.half_width
    warning = walk / _WALKING_SPEED + _SETTING_OFF * (width <= _HIDES_A_WALK) - state.limits.command_delay - state.hold
    lag = braking * state.hold
    short = math.sqrt(lag * lag + 2 * braking * max(ahead - footprint.front, 0.0)) - lag
    return max(braking * warning, short, _LEAST_SPEED)


@kernel
def speed_past_edges(
    state: RobotState, sweeps: np.ndarray, beams: np.ndarray, direction: float
) -> tuple[float, float, float]:
    """The speed from which it can stop for whoever is behind an edge beside its way, and the edge that sets it."""
    limits, cos, sin = state.limits, math.cos(direction), math.sin(direction)
    cap = limits.max_speed + 1.0, 0.0, 0.0
    for lidar in range(len(sweeps)):
        sweep, seen = sweeps[lidar], beams[lidar]
        for beam in range(1, sweep.count - 1):
            if not sweep.ranges[beam] < _NOTICE_WITHIN or seen.label[beam]:
                continue
            for outward in (-1, 1):
                # A wall seen at a grazing angle also recedes quickly, but evenly.
                even = 3 * abs(sweep.ranges[beam] - seen.clear[beam - outward])
                deep = seen.clear[beam + outward] - sweep.ranges[beam] > _HIDES_A_PERSON + even
                if not (deep or (seen.label[beam + outward] and _is_being_rounded(sweep, seen, beam, outward))):
                    continue
                x, y = hit_point(sweep, beam)
                ahead, side = rotate(x - state.x, y - state.y, cos, -sin)
                ray_ahead, ray_side = rotate(x - sweep.origin_x, y - sweep.origin_y, cos, -sin)
                if min(ahead, ray_ahead) < _ABREAST:
                    continue
                width = _width(sweep, seen, beam, -outward)
                speed = _passing_speed(state, ahead, abs(side), abs(ray_side) / ray_ahead, width)
                if width > _HIDES_A_PERSON and speed < cap[0]:
                    cap = speed, x, y
    return cap
