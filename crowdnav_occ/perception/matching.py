"""Scan matching: the base's pose from the sweeps alone, for recordings without odometry."""

import math

import numpy as np

from crowdnav_occ.geometry import length, rotate, wrap_angle
from crowdnav_occ.jit import Record, finite_kernel, kernel
from crowdnav_occ.perception.landmarks import LANDMARKS, find_landmarks, nearest_landmark
from crowdnav_occ.perception.least_squares import add_residual, prior, solve_step
from crowdnav_occ.perception.outline import OUTLINE

Pose = tuple[float, float, float]  # x, y, yaw of the lidar

_STATE = np.dtype(
    [(name, "f8") for name in ("x", "y", "yaw", "vx", "vy", "wz", "key_x", "key_y", "key_yaw", "key_fit")]
)
_SCALES = (0.25, 0.15, 0.08, 0.05, 0.035, 0.03)  # m; the distance at which a pair counts for little, round by round
_RETRY_TURNS = (0.08, -0.08, 0.18, -0.18, 0.3, -0.3)  # rad
_POINT_WEIGHT = 0.15  # of a landmark that is not on a wall, and so may be on a walker
_LEAST_SUPPORT = 4.0  # matched weight, which a walker or two cannot supply
_COAST_TIME = 0.5  # s over which the velocity fades when there is nothing to match


class ScanMatcher:
    """Robust point-to-line ICP against a key sweep, from a constant-velocity guess."""

    def __init__(self) -> None:
        self._state = np.zeros(1, _STATE)
        self._landmarks = np.zeros(2, LANDMARKS)  # the key sweep's and the current one's
        self._outline = np.zeros(1, OUTLINE)

    def locate(self, sweeps: np.ndarray, previous: np.ndarray | None) -> None:
        """Write the pose into SWEEP[1]. After a reset it carries on from the pose of the `previous` sweep."""
        _locate(sweeps, sweeps if previous is None else previous, self._state, self._landmarks, self._outline)

    def reset(self) -> None:
        self._state[0] = 0
        self._landmarks["count"] = 0


@kernel
def _locate(
    sweeps: np.ndarray, earlier: np.ndarray, states: np.ndarray, landmarks: np.ndarray, outlines: np.ndarray
) -> None:
    sweep, previous, state, key, current = sweeps[0], earlier[0], states[0], landmarks[0], landmarks[1]
    dt = max(sweep.stamp - previous.stamp, 1e-3)
    x, y = rotate(previous.origin_x, previous.origin_y, math.cos(previous.yaw), math.sin(previous.yaw))
    state.x, state.y, state.yaw = previous.x + x, previous.y + y, previous.yaw
    find_landmarks(sweep, outlines[0], current)
    matched, fit = _advance(state, key, current, dt)
    moved = length(state.x - state.key_x, state.y - state.key_y) + 1.5 * abs(wrap_angle(state.yaw - state.key_yaw))
    state.key_fit = max(state.key_fit, fit)
    if not matched or moved > 0.4 or fit < 0.6 * state.key_fit:
        landmarks[0] = landmarks[1]
        state.key_x, state.key_y, state.key_yaw, state.key_fit = state.x, state.y, state.yaw, 0.0
    x, y = rotate(sweep.origin_x, sweep.origin_y, math.cos(state.yaw), math.sin(state.yaw))
    sweep.x, sweep.y, sweep.yaw = state.x - x, state.y - y, state.yaw


@finite_kernel
def _advance(state: Record, key: Record, current: Record, dt: float) -> tuple[bool, float]:
    """Move the state on by one sweep. Returns whether the match was trusted, and its share of the landmarks."""
    cos, sin = math.cos(state.key_yaw), math.sin(state.key_yaw)
    x, y = rotate(state.x + state.vx * dt - state.key_x, state.y + state.vy * dt - state.key_y, cos, -sin)
    guess = (x, y, state.yaw + state.wz * dt - state.key_yaw)
    stiffness = 0.002 / min(dt, 0.25) ** 2  # of the guess, as a weight of landmarks; it holds in a bare corridor
    total = 1e-9
    for index in range(current.count):
        total += 1.0 if current.on_wall[index] else _POINT_WEIGHT
    pose, support = _align(key, current, guess, stiffness)
    for turn in _RETRY_TURNS:
        if support > max(0.7 * state.key_fit, 0.4) * total or total < _LEAST_SUPPORT:
            break
        other, other_support = _align(key, current, (guess[0], guess[1], guess[2] + turn), stiffness)
        if other_support > 1.2 * support:
            pose, support = other, other_support
    matched = support > max(_LEAST_SUPPORT, 0.25 * total)
    pose = pose if matched else guess
    x, y = rotate(pose[0], pose[1], cos, sin)
    x, y, yaw = state.key_x + x, state.key_y + y, wrap_angle(state.key_yaw + pose[2])
    blend, keep = min(dt / 0.15, 1.0), 1.0 if matched else math.exp(-dt / _COAST_TIME)
    state.vx = keep * (state.vx + blend * ((x - state.x) / dt - state.vx))
    state.vy = keep * (state.vy + blend * ((y - state.y) / dt - state.vy))
    state.wz = keep * (state.wz + blend * (wrap_angle(yaw - state.yaw) / dt - state.wz))
    state.x, state.y, state.yaw = x, y, yaw
    return matched, support / total


@finite_kernel
def _align(key: Record, current: Record, guess: Pose, stiffness: float) -> tuple[Pose, float]:
    """The current lidar's pose in the key's frame, and the weight of the landmarks that then agree."""
    x, y, yaw = guess
    support = 0.0
    for scale in _SCALES:
        cos, sin = math.cos(yaw), math.sin(yaw)
        sums = prior(stiffness, stiffness, guess[0] - x, guess[1] - y, guess[2] - yaw)
        support = 0.0
        for index in range(current.count):
            arm_x, arm_y = rotate(float(current.x[index]), float(current.y[index]), cos, sin)
            match = nearest_landmark(key, x + arm_x, y + arm_y)
            if match < 0:
                continue
            dx, dy = x + arm_x - key.x[match], y + arm_y - key.y[match]
            tolerance = scale * (1 + 0.1 * length(arm_x, arm_y))
            if key.on_wall[match] and dx * dx + dy * dy < (0.25 + tolerance) ** 2:
                nx, ny = float(key.normal_x[match]), float(key.normal_y[match])
                error = nx * dx + ny * dy
                weight = (1.0 if current.on_wall[index] else _POINT_WEIGHT) / (1 + (error / tolerance) ** 2 / 2) ** 2
                sums = add_residual(sums, nx, ny, ny * arm_x - nx * arm_y, error, weight)
            else:
                weight = _POINT_WEIGHT / (1 + (dx * dx + dy * dy) / tolerance**2 / 4) ** 2
                sums = add_residual(add_residual(sums, 1.0, 0.0, -arm_y, dx, weight), 0.0, 1.0, arm_x, dy, weight)
            support += weight
        move_x, move_y, turn, _, _ = solve_step(sums)
        x, y, yaw = x + move_x, y + move_y, yaw + turn
    return (x, y, yaw), support
