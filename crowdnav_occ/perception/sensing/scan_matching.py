"""Scan matching: the base's pose from the sweeps alone, where odometry is missing or wrong.

Robust point-to-line ICP against a key sweep.
"""

import math

import numpy as np

from crowdnav_occ.geometry import length, rotate, wrap_angle
from crowdnav_occ.jit import finite_kernel, kernel
from crowdnav_occ.perception.sensing.landmarks import Landmarks, find_landmarks, make_key, nearest_landmark
from crowdnav_occ.perception.sensing.least_squares import add_residual, prior, solve_step
from crowdnav_occ.perception.sensing.outline import OUTLINE, Outline, trace_outline
from crowdnav_occ.perception.sensing.sweep import Sweep
from crowdnav_occ.records import Record, dtype_of

Pose = tuple[float, float, float]  # x, y, yaw of the lidar
Schedule = tuple[int, int, int]  # the first of `_SCALES`, the one after the last, and the most landmarks to use

_SCALES = (0.25, 0.15, 0.08, 0.05, 0.035, 0.03)  # m; the distance at which a pair counts for little, round by round
_FULL, _ROUGH, _REFINE, _SCORE_ONLY, _SPOT_CHECK = (0, 6, 10_000), (0, 4, 48), (2, 6, 200), (5, 6, 200), (2, 3, 32)
_RETRY_TURNS = (0.08, -0.08, 0.18, -0.18, 0.3, -0.3)  # rad
_POINT_WEIGHT = 0.15  # of a landmark that is not on a wall, and so may be on a walker
_LEAST_SUPPORT = 4.0  # matched weight, which a walker or two cannot supply
_LEAST_FIT = 0.25  # share of the weight that must agree
_GOOD_FIT = 0.8  # of the usual
_ODOMETRY_STIFFNESS = 3.0  # as a weight of landmarks: walls outweigh it, walkers do not
_NEGLIGIBLE_SLIP = 0.012  # m, at `_LEVER` from the lidar
_LEVER = 3.0
_KEY_SPACING = 0.4  # m between key sweeps, a radian counting as 1.5 m
_COAST_TIME = 0.5  # s over which the velocity fades when there is nothing to match


class KeySweep(Record):
    x: float
    y: float
    yaw: float
    fit: float  # the best share of any later sweep's landmarks that has agreed with it
    usual_fit: float  # the running mean of that share, over key sweeps too
    landmarks: Landmarks


class _Matcher(Record):
    vx: float  # of the lidar, in the odometry frame
    vy: float
    wz: float
    key: KeySweep
    current: Landmarks


class ScanMatcher:
    """Stands in for odometry."""

    def __init__(self) -> None:
        self._state = np.zeros(1, dtype_of(_Matcher))
        self._outline = np.zeros(1, OUTLINE)

    def locate(self, sweeps: np.ndarray, previous: np.ndarray | None) -> None:
        """Write the pose into SWEEP[1], which has none, carrying on from the `previous` sweep at constant velocity."""
        _locate(sweeps, sweeps if previous is None else previous, self._state, self._outline)

    def reset(self) -> None:
        self._state.view(np.uint8).fill(0)


@finite_kernel
def _compose(outer: Pose, inner: Pose) -> Pose:
    x, y = rotate(inner[0], inner[1], math.cos(outer[2]), math.sin(outer[2]))
    return outer[0] + x, outer[1] + y, wrap_angle(outer[2] + inner[2])


@finite_kernel
def _invert(pose: Pose) -> Pose:
    x, y = rotate(-pose[0], -pose[1], math.cos(pose[2]), -math.sin(pose[2]))
    return x, y, -pose[2]


@kernel
def _locate(sweeps: np.ndarray, earlier: np.ndarray, states: np.ndarray, outlines: np.ndarray) -> None:
    sweep: Sweep = sweeps[0]
    state: _Matcher = states[0]
    before, key = earlier[0], state.key
    dt = max(sweep.stamp - before.stamp, 1e-3)
    x, y, yaw = _compose((before.x, before.y, before.yaw), (before.origin_x, before.origin_y, 0.0))
    key_pose = key.x, key.y, key.yaw
    trace_outline(sweep, outlines[0])
    find_landmarks(outlines[0], sweep.yaw, state.current)
    guess = _compose(_invert(key_pose), (x + state.vx * dt, y + state.vy * dt, yaw + state.wz * dt))
    stiffness = 0.002 / min(dt, 0.25) ** 2  # of the guess, as a weight of landmarks; it holds in a bare corridor
    found, fit = _search(key.landmarks, state.current, guess, stiffness, max(0.7 * key.fit, 0.4), _FULL)
    pose = _compose(key_pose, found)
    blend, keep = min(dt / 0.15, 1.0), 1.0 if fit > 0 else math.exp(-dt / _COAST_TIME)
    state.vx = keep * (state.vx + blend * ((pose[0] - x) / dt - state.vx))
    state.vy = keep * (state.vy + blend * ((pose[1] - y) / dt - state.vy))
    state.wz = keep * (state.wz + blend * (wrap_angle(pose[2] - yaw) / dt - state.wz))
    _renew_key(key, state.current, pose, found, fit)
    sweep.x, sweep.y, sweep.yaw = _compose(pose, (-sweep.origin_x, -sweep.origin_y, 0.0))


@finite_kernel
def odometry_slip(outline: Outline, yaw: float, key: KeySweep, current: Landmarks) -> Pose:
    """The turn and shift, in the odometry frame, that carry earlier sightings onto the walls of this outline.

    Wheels slip and stamps lag, which would otherwise set all the furniture moving. Good odometry is left exactly as
    it is. `yaw` is the base's, and `current` is scratch space.
    """
    find_landmarks(outline, yaw, current)
    slip, fit, total, old = (0.0, 0.0, 0.0), 0.0, _total_weight(current), key.landmarks
    if total < _POINT_WEIGHT * current.count + _LEAST_SUPPORT:  # there are no walls
        old.count = old.on_walls = 0
        key.fit = key.usual_fit = 0.0
        return slip
    pose, key_pose = (outline.lidar_x, outline.lidar_y, yaw), (key.x, key.y, key.yaw)
    guess = _compose(_invert(key_pose), pose)
    if old.count:
        found, support = _align(old, current, guess, _ODOMETRY_STIFFNESS, _SPOT_CHECK)
        fit = support / total
        shift = length(found[0] - guess[0], found[1] - guess[1]) + _LEVER * abs(found[2] - guess[2])
        if shift > _NEGLIGIBLE_SLIP or fit < _GOOD_FIT * key.usual_fit:
            _, before = _align(old, current, guess, _ODOMETRY_STIFFNESS, _SCORE_ONLY)
            if before < _GOOD_FIT * key.usual_fit * total:  # far out, as when a stamp lags in a turn
                found, _ = _search(old, current, guess, _ODOMETRY_STIFFNESS, _GOOD_FIT * key.usual_fit, _ROUGH)
            found, after = _align(old, current, found, _ODOMETRY_STIFFNESS, _REFINE)
            fit = max(before, after) / total
            if after > 1.03 * before + 1 and fit > _LEAST_FIT:
                slip = _compose(pose, _invert(_compose(key_pose, found)))
                key.x, key.y, key.yaw = _compose(slip, key_pose)
        key.usual_fit = max(key.usual_fit + 0.2 * (fit - key.usual_fit), 2 * _LEAST_FIT)
    _renew_key(key, current, pose, guess, fit)
    return slip


@finite_kernel
def _renew_key(key: KeySweep, current: Landmarks, pose: Pose, from_key: Pose, fit: float) -> None:
    """Make the current sweep the key once the two have too little in common."""
    key.fit = max(key.fit, fit)
    if fit <= 0.6 * key.fit or length(from_key[0], from_key[1]) + 1.5 * abs(from_key[2]) > _KEY_SPACING:
        make_key(current, key.landmarks)
        key.x, key.y, key.yaw = pose
        key.fit = 0.0


@finite_kernel
def _total_weight(landmarks: Landmarks) -> float:
    return landmarks.on_walls + _POINT_WEIGHT * (landmarks.count - landmarks.on_walls) + 1e-9


@finite_kernel
def _search(
    key: Landmarks, current: Landmarks, guess: Pose, stiffness: float, enough: float, schedule: Schedule
) -> tuple[Pose, float]:
    """Align, from other headings too until `enough` of the landmarks agree. Gives that share; 0 keeps the guess."""
    total = _total_weight(current)
    pose, support = _align(key, current, guess, stiffness, schedule)
    for turn in _RETRY_TURNS:
        if support > enough * total or total < _LEAST_SUPPORT:
            break
        other, other_support = _align(key, current, (guess[0], guess[1], guess[2] + turn), stiffness, schedule)
        if other_support > 1.2 * support:
            pose, support = other, other_support
    return (pose, support / total) if support > max(_LEAST_SUPPORT, _LEAST_FIT * total) else (guess, 0.0)


@finite_kernel
def _align(key: Landmarks, current: Landmarks, guess: Pose, stiffness: float, schedule: Schedule) -> tuple[Pose, float]:
    """The current lidar's pose in the key's frame, and the weight of the landmarks that then agree."""
    x, y, yaw = guess
    support, stride = 0.0, current.count // schedule[2] + 1
    for round_number in range(schedule[0], schedule[1]):
        scale = _SCALES[round_number]
        cos, sin = math.cos(yaw), math.sin(yaw)
        sums = prior(stiffness / stride, stiffness / stride, guess[0] - x, guess[1] - y, guess[2] - yaw)
        support = 0.0
        for index in range(0, current.count, stride):
            point = current.points[index]
            arm_x, arm_y = cos * point.x - sin * point.y, sin * point.x + cos * point.y
            nearest = nearest_landmark(key, x + arm_x, y + arm_y)
            if nearest < 0:
                continue
            match = key.points[nearest]
            dx, dy = x + arm_x - match.x, y + arm_y - match.y
            tolerance = scale * (1 + 0.1 * length(arm_x, arm_y))
            if match.on_wall and dx * dx + dy * dy < (0.25 + tolerance) ** 2:
                nx, ny = np.float64(match.normal_x), np.float64(match.normal_y)
                error = nx * dx + ny * dy
                weight = (1.0 if point.on_wall else _POINT_WEIGHT) / (1 + (error / tolerance) ** 2 / 2) ** 2
                sums = add_residual(sums, nx, ny, ny * arm_x - nx * arm_y, error, weight)
            else:
                weight = _POINT_WEIGHT / (1 + (dx * dx + dy * dy) / tolerance**2 / 4) ** 2
                sums = add_residual(add_residual(sums, 1.0, 0.0, -arm_y, dx, weight), 0.0, 1.0, arm_x, dy, weight)
            support += weight
        move_x, move_y, turn, _, _ = solve_step(sums)
        x, y, yaw = x + move_x, y + move_y, yaw + turn
    return (x, y, yaw), support * stride
