"""The guard's third rule: the body does not move towards a predicted person whom it might touch."""

import math

import numpy as np

from crowdnav_occ.control.manner import PASSING_SPEED
from crowdnav_occ.control.motion import AT_REST, speed_of
from crowdnav_occ.control.safety.braking import REACTION, TICK, Rollout, pose_at, roll_out, velocity_at
from crowdnav_occ.control.scene import MOVER, Scene
from crowdnav_occ.control.state import RobotState
from crowdnav_occ.footprint import Footprint, gap_to_footprint
from crowdnav_occ.geometry import Pose, Velocity, length, moved, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.tracking.tracks import FUTURE_STEPS, SAMPLE_PERIOD

SIGMAS = 1.0  # of a forecast, kept as a gap
_CARRYING_ON, _CARRYING_ON_SIGMAS = 0.75, 2.0  # s
_INSTANT = 1e-3  # s


@kernel
def person_at(scene: Scene, slot: int, time: float) -> tuple[float, float, float]:
    """A forecast's x, y and sigma."""
    step = min(int(time / SAMPLE_PERIOD), FUTURE_STEPS - 1)
    share = time / SAMPLE_PERIOD - step
    x = (1 - share) * scene.track_x[slot, step] + share * scene.track_x[slot, step + 1]
    y = (1 - share) * scene.track_y[slot, step] + share * scene.track_y[slot, step + 1]
    return x, y, float(scene.track_sigma[slot, step + 1])


@kernel
def person_velocity(scene: Scene, slot: int) -> tuple[float, float]:
    xs, ys = scene.track_x[slot], scene.track_y[slot]
    return (xs[1] - xs[0]) / SAMPLE_PERIOD, (ys[1] - ys[0]) / SAMPLE_PERIOD


@kernel
def gap_from_pose(footprint: Footprint, pose: Pose, x: float, y: float) -> float:
    ahead, side = rotate(x - pose[0], y - pose[1], math.cos(pose[2]), -math.sin(pose[2]))
    return gap_to_footprint(footprint, ahead, side)


@kernel
def closes_on(
    footprint: Footprint, pose: Pose, velocity: Velocity, x: float, y: float, reach: float, least_speed: float
) -> bool:
    """Whether the body is within `reach` of a point, and moves towards it at over `least_speed`."""
    if length(x - pose[0], y - pose[1]) >= footprint.circumscribed + reach:
        return False
    gap = gap_from_pose(footprint, pose, x, y)
    return (
        gap < reach and gap - gap_from_pose(footprint, moved(pose, velocity, _INSTANT), x, y) > least_speed * _INSTANT
    )


@kernel
def neared(
    scene: Scene, footprint: Footprint, pose: Pose, velocity: Velocity, time: float, sigmas: float, kinds: int
) -> int:
    """The slot of somebody whom the body closes on while within `sigmas` of touching them, or -1."""
    for slot in range(scene.tracks):
        x, y, sigma = person_at(scene, slot, time)
        reach = scene.track_radius[slot] + sigmas * sigma
        if scene.track_kind[slot] & kinds and closes_on(footprint, pose, velocity, x, y, reach, AT_REST):
            return slot
    return -1


@kernel
def _neared_along(scene: Scene, footprint: Footprint, rollout: Rollout, clock: float, sigmas: float, kinds: int) -> int:
    """`neared`, at the first tick that has anybody. The forecasts advance by `clock` seconds at each."""
    for tick in range(1, rollout.ticks):
        slot = neared(scene, footprint, pose_at(rollout, tick), velocity_at(rollout, tick), tick * clock, sigmas, kinds)
        if slot >= 0:
            return slot
    return -1


@kernel
def driven_into(scene: Scene, state: RobotState, command: Velocity, rollout: Rollout, kinds: int) -> int:
    """The slot of a track of these `kinds` that a command would drive into, or -1."""
    if state.manner.considerate and speed_of(command) <= PASSING_SPEED + 1e-6:
        roll_out(rollout, state, command, state.hold)
        # Whoever is squeezing by may stop short where they are now.
        slot = _neared_along(scene, state.limits.footprint, rollout, 0.0, SIGMAS, MOVER)
        if slot >= 0:
            return slot
    slot = -1
    # Halfway across somebody's path, carrying on can be safe where braking is not.
    for hold, sigmas in ((max(state.hold, 2 * REACTION), SIGMAS), (_CARRYING_ON, _CARRYING_ON_SIGMAS)):
        roll_out(rollout, state, command, hold)
        met = _neared_along(scene, state.limits.footprint, rollout, TICK, sigmas, kinds)
        if met < 0:
            return -1
        slot = met if slot < 0 else slot
    return slot


@kernel
def gap_to_people(scene: Scene, state: RobotState, command: Velocity, rollout: Rollout) -> float:
    """The least that the forecasts leave while a command is held, whoever moves towards whom."""
    roll_out(rollout, state, command, _CARRYING_ON)
    gap = np.inf
    for tick in range(1, round(_CARRYING_ON / TICK) + 1):
        pose = pose_at(rollout, min(tick, rollout.ticks - 1))
        for slot in range(scene.tracks):
            x, y, _ = person_at(scene, slot, tick * TICK)
            gap = min(gap, gap_from_pose(state.limits.footprint, pose, x, y) - scene.track_radius[slot])
    return gap
