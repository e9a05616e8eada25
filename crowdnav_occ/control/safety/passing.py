"""The guard's rule for a considerate robot: it is down to a passing speed before it comes near anybody."""

import math

from crowdnav_occ.control.manner import BERTH, PASSING_SPEED
from crowdnav_occ.control.motion import speed_of
from crowdnav_occ.control.safety.people import gap_from_pose, person_at, person_velocity
from crowdnav_occ.control.scene import Scene
from crowdnav_occ.control.state import RobotState
from crowdnav_occ.geometry import Velocity, clamp, length, moved, rotate
from crowdnav_occ.jit import kernel

_TICK = 0.1  # s
_BRAKING_SHARE = 0.6
_MARGIN, _SIGMAS = 0.05, 0.7  # m and sigmas of a forecast, beyond the berth
_SIDESTEP = 0.06  # s of their walking that somebody may turn towards it, besides
_BEHIND, _CATCHING_UP = -0.7, -0.85  # cosines of the angle from its direction of travel; the second for the faster
_HORIZON = 1.5  # s, if it does not brake
SPEED_STEP = 0.06  # m/s
_CROSSING, _ARC = 2.0, 0.45  # s that it looks ahead when crossing somebody's path, and for which it turns
_IN_THEIR_PATH = 0.1  # m of gap
_CROSSING_GAP, _ESCAPE_GAP = BERTH, 0.1  # m that its speed must leave them; the second in a crowd or the open


@kernel
def _intrusion(scene: Scene, state: RobotState, command: Velocity, speed: float, braking: float) -> tuple[float, int]:
    """How far it would get into somebody's berth too fast, and their slot or -1.

    It follows the command's arc at `speed` until the next scan, and then slows by `braking`, in m/s^2.
    """
    pose, time, wanted, footprint = (state.x, state.y, state.yaw), 0.0, speed_of(command), state.limits.footprint
    deepest, whose = 0.0, -1
    while speed > PASSING_SPEED and (braking > 0 or time < _HORIZON):
        pose, time = moved(pose, command, _TICK * speed / wanted), time + _TICK
        ahead_x, ahead_y = rotate(command[0] / wanted, command[1] / wanted, math.cos(pose[2]), math.sin(pose[2]))
        for slot in range(scene.tracks):
            x, y, sigma = person_at(scene, slot, time)
            reach, dx, dy = scene.track_radius[slot] + BERTH + _MARGIN + _SIGMAS * sigma, x - pose[0], y - pose[1]
            (vx, vy), distance = person_velocity(scene, slot), length(dx, dy)
            reach += _SIDESTEP * length(vx, vy)
            behind = _CATCHING_UP if vx * ahead_x + vy * ahead_y > speed else _BEHIND
            beside = dx * ahead_x + dy * ahead_y > behind * distance
            if scene.track_person[slot] and beside and distance < reach + footprint.circumscribed:
                depth = reach - gap_from_pose(footprint, pose, x, y)
                if depth > deepest:
                    deepest, whose = depth, slot
        if time > state.hold - 1e-6:
            speed -= braking * _TICK
    return deepest, whose


@kernel
def _least_gap(scene: Scene, state: RobotState, command: Velocity, wanted: float) -> float:
    """To anybody's forecast, if it took up the speed `wanted` along the command's arc, and then ran straight."""
    pose, speed, least = (state.x, state.y, state.yaw), length(state.vx, state.vy), math.inf
    change, limits = state.limits.max_acceleration * _TICK, state.limits
    for tick in range(1, round(_CROSSING / _TICK) + 1):
        speed, time = clamp(wanted, speed - change, speed + change), tick * _TICK
        share = speed / speed_of(command)
        pose = moved(pose, (share * command[0], share * command[1], command[2] * (time < _ARC)), _TICK)
        for slot in range(scene.tracks):
            x, y, _ = person_at(scene, slot, time)
            radius = scene.track_radius[slot]
            if scene.track_person[slot] and length(x - pose[0], y - pose[1]) < limits.radius + radius + 2 * BERTH:
                least = min(least, gap_from_pose(limits.footprint, pose, x, y) - radius)
    return least


@kernel
def must_get_across(scene: Scene, state: RobotState, command: Velocity, share: float) -> bool:
    """Slowing to this share of its speed would leave it in somebody's path, and keeping its speed would not."""
    gap = _ESCAPE_GAP if state.crowded or scene.obstacles == 0 else _CROSSING_GAP
    if speed_of(command) == 0 or _least_gap(scene, state, command, share * speed_of(command)) > _IN_THEIR_PATH:
        return False
    return _least_gap(scene, state, command, speed_of(command)) > gap


@kernel
def speed_past_people(scene: Scene, state: RobotState, command: Velocity) -> tuple[float, float, float]:
    """The most that the command's speed may be, and where the person is who sets that."""
    speed, slot, braking = speed_of(command), -1, state.limits.max_acceleration
    while speed > PASSING_SPEED:
        brushed = _intrusion(scene, state, command, speed, _BRAKING_SHARE * braking)[1]
        if brushed < 0:
            break
        speed, slot = max(speed - SPEED_STEP, PASSING_SPEED), brushed
    if slot < 0 or must_get_across(scene, state, command, PASSING_SPEED / speed_of(command)):
        return speed_of(command), 0.0, 0.0
    # Too late to slow down, it may do better to get across somebody's path than to brake in it.
    least = min(length(state.vx, state.vy) - braking * state.period, speed_of(command))
    if (
        _intrusion(scene, state, command, speed_of(command), 0.0)[0]
        < _intrusion(scene, state, command, least, braking)[0]
    ):
        speed = speed_of(command)
    return speed, float(scene.track_x[slot, 0]), float(scene.track_y[slot, 0])
