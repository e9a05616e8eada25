"""Following a manoeuvre by pure pursuit. Lookaheads and speeds are rolled out, and the best that is clear is taken."""

import math

import numpy as np

from crowdnav_occ.control.clearance import Points, least_gap
from crowdnav_occ.control.limits import accelerate
from crowdnav_occ.control.motion import STOP, approach_speed, turn_rate
from crowdnav_occ.control.planning.hybrid_search import FORWARD, MAX_POSES, PIVOT
from crowdnav_occ.control.planning.tight_places import TightPlace, pose_of
from crowdnav_occ.control.safety.braking import CREEP
from crowdnav_occ.control.state import RobotState
from crowdnav_occ.geometry import Pose, Velocity, clamp, length, moved, rotate, wrap_angle
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.sensing.sweep import Sweep

_LOOKAHEADS = (0.1, 0.2, 0.35, 0.6, 1.0)  # m
_SHORTEST_LOOK = 0.4  # s of travel; a nearer target would make it weave
_SHARES = (1.0, 0.75, 0.55, 0.38, 0.26)  # of the top speed
_SLOW = (0.85 * CREEP, 0.12)  # m/s
_TICK, _HORIZON = 0.1, 0.8  # s, beyond half of the time to brake
_GAP_FOR_SPEED = 0.025  # m beyond the margin, for each m/s
_COMFORT = 0.2  # m of gap
_THERE, _FACING = 0.03, 0.04  # m and rad at which a leg is over
_TURN_SHARE = 0.8  # of the turn rate that a curve may need
_OFF_COURSE = 0.8  # rad from the target at which it stops to turn


@kernel
def _leg_end(tight: TightPlace) -> int:
    """The last pose that is reached in the present gear."""
    manoeuvre, end = tight.manoeuvre, tight.passed + 1
    while end + 1 < manoeuvre.count and manoeuvre.gear[end + 1] == manoeuvre.gear[end]:
        end += 1
    return end


@kernel
def _along(leg: np.ndarray, count: int, near: int, x: float, y: float) -> tuple[int, float]:
    """The segment of a leg (rows of x, y, distance) that a point is beside, from `near` on, and how far along."""
    while True:
        span = leg[near + 1, 2] - leg[near, 2]
        dx, dy = leg[near + 1, 0] - leg[near, 0], leg[near + 1, 1] - leg[near, 1]
        ahead = ((x - leg[near, 0]) * dx + (y - leg[near, 1]) * dy) / span
        if ahead < span or near + 2 == count:
            return near, leg[near, 2] + ahead
        near += 1


@kernel
def _point_at(leg: np.ndarray, count: int, near: int, distance: float) -> tuple[float, float]:
    """Past the leg's end it carries straight on."""
    while near + 2 < count and leg[near + 1, 2] < distance:
        near += 1
    share = (distance - leg[near, 2]) / (leg[near + 1, 2] - leg[near, 2])
    return leg[near, 0] + share * (leg[near + 1, 0] - leg[near, 0]), leg[near, 1] + share * (
        leg[near + 1, 1] - leg[near, 1]
    )


@kernel
def _pursue(state: RobotState, pose: Pose, now: float, x: float, y: float, speed: float, gear: int) -> Velocity:
    """Along the arc to (x, y). `now` is the base's present speed, which the turn has to match."""
    limits = state.limits
    ahead, side = rotate(gear * (x - pose[0]), gear * (y - pose[1]), math.cos(pose[2]), -math.sin(pose[2]))
    distance = length(ahead, side) + 1e-9
    if abs(math.atan2(side, ahead)) > _OFF_COURSE:
        return 0.0, 0.0, turn_rate(limits, ahead / distance, side / distance)
    curvature = 2 * side / distance**2
    speed = min(speed, _TURN_SHARE * limits.max_turn_rate / (abs(curvature) + 1e-9))
    change = limits.max_acceleration * state.period
    soon = clamp(speed, abs(now) - change, abs(now) + change)
    return gear * speed, 0.0, clamp(soon * curvature, -limits.max_turn_rate, limits.max_turn_rate)


@kernel
def _try(
    state: RobotState,
    leg: np.ndarray,
    count: int,
    points: Points,
    bodies: Points,
    choice: tuple[float, float, int],
    needed: float,
    stops: bool,
) -> tuple[float, Velocity]:
    """The worth of a (lookahead, speed, gear), which is negative if it comes too near, and its first command."""
    (lookahead, top, gear), limits = choice, state.limits
    pose, velocity, first = (state.x, state.y, state.yaw), (state.vx, 0.0, state.wz), STOP
    near, start = _along(leg, count, 0, state.x, state.y)
    ticks = min(int((_HORIZON + max(top, abs(state.vx)) / (2 * limits.max_acceleration)) / _TICK), 40)
    along, discomfort, shortfall = start, 0.0, 0.0
    for tick in range(ticks):
        x, y = _point_at(leg, count, near, along + lookahead)
        room = leg[count - 1, 2] - along
        speed = min(top, approach_speed(state, room if stops else room + _COMFORT))
        wanted = _pursue(state, pose, velocity[0], x, y, speed, gear)
        first = wanted if tick == 0 else first
        velocity = accelerate(limits, velocity, wanted, _TICK)
        pose = moved(pose, velocity, _TICK)
        near, along = _along(leg, count, near, pose[0], pose[1])
        gap = least_gap(points, limits.footprint, pose)
        shortfall = max(shortfall, needed + _GAP_FOR_SPEED * max(abs(velocity[0]) - _SLOW[0], 0.0) - gap)
        body_gap = least_gap(bodies, limits.footprint, pose)
        shortfall = max(shortfall, -body_gap if top > CREEP else 0.0)
        discomfort += (max(1 - gap / _COMFORT, 0.0) ** 2 + max(-body_gap, 0.0) / _THERE) / ticks
    x, y = _point_at(leg, count, near, along)
    astray = length(x - pose[0], y - pose[1])
    if shortfall > 0:
        return -shortfall - 0.02 * top, first
    return (max(along - start, 0.0) / (ticks * _TICK) + 0.01) / (1 + 1.5 * discomfort + 3 * astray), first


@kernel
def follow(
    tight: TightPlace, state: RobotState, base: Sweep, points: Points, bodies: Points, margin: float
) -> Velocity:
    """The velocity that carries on along the manoeuvre; a stop at its end."""
    manoeuvre, limits, leg = tight.manoeuvre, state.limits, np.empty((MAX_POSES, 3))
    while tight.passed < manoeuvre.count - 1:
        end = _leg_end(tight)
        gear, count = manoeuvre.gear[end], end - tight.passed + 1
        if gear == PIVOT:
            # The short way round may be the one that is blocked, so count the turn from the last pose passed.
            turned = wrap_angle(state.yaw - pose_of(manoeuvre, tight.passed, base)[2])
            error = manoeuvre.yaw[end] - manoeuvre.yaw[tight.passed] - turned
            if abs(error) < _FACING:
                tight.passed = end
                continue
            step = manoeuvre.yaw[tight.passed + 1] - manoeuvre.yaw[tight.passed]
            tight.passed += turned / step > 1 and tight.passed + 1 < end
            error = clamp(error, -1.5, 1.5)
            return 0.0, 0.0, turn_rate(limits, math.cos(error), math.sin(error))

        for index in range(count):
            x, y, _ = pose_of(manoeuvre, tight.passed + index, base)
            before = leg[index - 1, 2] + length(x - leg[index - 1, 0], y - leg[index - 1, 1]) if index else 0.0
            leg[index, 0], leg[index, 1], leg[index, 2] = x, y, before
        near, along = _along(leg, count, 0, state.x, state.y)
        if along > leg[count - 1, 2] - _THERE:
            tight.passed = end
            continue
        tight.passed += near
        top = limits.max_speed if gear == FORWARD else limits.max_reverse_speed
        needed = min(margin, least_gap(points, limits.footprint, (state.x, state.y, state.yaw)) - 0.003)
        stops, best, command = tight.final or end < manoeuvre.count - 1, -np.inf, STOP
        for option in range(len(_SHARES) + len(_SLOW)):
            speed = _SHARES[option] * top if option < len(_SHARES) else min(_SLOW[option - len(_SHARES)], top)
            for lookahead in _LOOKAHEADS:
                if lookahead < min(_SHORTEST_LOOK * speed, _LOOKAHEADS[2]) or speed < best:
                    continue
                worth, first = _try(state, leg, count, points, bodies, (lookahead, speed, gear), needed, stops)
                if worth > best:
                    best, command = worth, first
        return command
    return STOP
