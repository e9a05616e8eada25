"""Scan matching: the base's pose from the sweeps alone, where odometry is missing or wrong."""

import math

import numpy as np

from crowdnav_occ.geometry import length, rotate, wrap_angle
from crowdnav_occ.jit import Record, finite_kernel, kernel
from crowdnav_occ.perception.sensing.landmarks import LANDMARKS, find_landmarks, nearest_landmark
from crowdnav_occ.perception.sensing.least_squares import add_residual, prior, solve_step
from crowdnav_occ.perception.sensing.outline import OUTLINE

Pose = tuple[float, float, float]  # x, y, yaw of the lidar

_STATE = np.dtype(
    [(name, "f8") for name in ("x", "y", "yaw", "vx", "vy", "wz", "key_x", "key_y", "key_yaw", "key_fit")]
)
_SCALES = (0.25, 0.15, 0.08, 0.05, 0.035, 0.03)  # m; the distance at which a pair counts for little, round by round
_RETRY_TURNS = (0.08, -0.08, 0.18, -0.18, 0.3, -0.3)  # rad
_POINT_WEIGHT = 0.15  # of a landmark that is not on a wall, and so may be on a walker
_LEAST_SUPPORT = 4.0  # matched weight, which a walker or two cannot supply
_ODOMETRY_STIFFNESS = 3.0  # as a weight of landmarks: walls outweigh it, walkers do not
_COAST_TIME = 0.5  # s over which the velocity fades when there is nothing to match


class ScanMatcher:
    """Robust point-to-line ICP against a key sweep."""

    def __init__(self) -> None:
        self._state = np.zeros(1, _STATE)
        self._landmarks = np.zeros(2, LANDMARKS)  # the key sweep's and the current one's
        self._outline = np.zeros(1, OUTLINE)

    def locate(self, sweeps: np.ndarray, previous: np.ndarray | None) -> None:
        """Write the pose into SWEEP[1], which has none, carrying on from the `previous` sweep at constant velocity."""
        _locate(sweeps, sweeps if previous is None else previous, self._state, self._landmarks, self._outline)

    def slip(self, sweeps: np.ndarray) -> Pose:
        """The turn and shift, in the odometry frame, that carry earlier sightings onto the walls of SWEEP[1].

        Wheels slip and stamps lag, which would otherwise set all the furniture moving.
        """
        return _slip(sweeps, self._state, self._landmarks, self._outline)

    def reset(self) -> None:
        self._state[0] = 0
        self._landmarks["count"] = 0


@finite_kernel
def _compose(outer: Pose, inner: Pose) -> Pose:
    x, y = rotate(inner[0], inner[1], math.cos(outer[2]), math.sin(outer[2]))
    return outer[0] + x, outer[1] + y, wrap_angle(outer[2] + inner[2])


@finite_kernel
def _invert(pose: Pose) -> Pose:
    x, y = rotate(-pose[0], -pose[1], math.cos(pose[2]), -math.sin(pose[2]))
    return x, y, -pose[2]


@finite_kernel
def _lidar_pose(sweep: Record) -> Pose:
    return _compose((sweep.x, sweep.y, sweep.yaw), (sweep.origin_x, sweep.origin_y, 0.0))


@kernel
def _locate(
    sweeps: np.ndarray, earlier: np.ndarray, states: np.ndarray, landmarks: np.ndarray, outlines: np.ndarray
) -> None:
    sweep, state = sweeps[0], states[0]
    dt = max(sweep.stamp - earlier[0].stamp, 1e-3)
    x, y, yaw = _lidar_pose(earlier[0])
    key = (state.key_x, state.key_y, state.key_yaw)
    find_landmarks(sweep, outlines[0], landmarks[1])
    guess = _compose(_invert(key), (x + state.vx * dt, y + state.vy * dt, yaw + state.wz * dt))
    stiffness = 0.002 / min(dt, 0.25) ** 2  # of the guess, as a weight of landmarks; it holds in a bare corridor
    found, fit = _search(landmarks[0], landmarks[1], guess, stiffness, max(0.7 * state.key_fit, 0.4))
    pose = _compose(key, found)
    blend, keep = min(dt / 0.15, 1.0), 1.0 if fit > 0 else math.exp(-dt / _COAST_TIME)
    state.vx = keep * (state.vx + blend * ((pose[0] - x) / dt - state.vx))
    state.vy = keep * (state.vy + blend * ((pose[1] - y) / dt - state.vy))
    state.wz = keep * (state.wz + blend * (wrap_angle(pose[2] - yaw) / dt - state.wz))
    _renew_key(state, landmarks, pose, found, fit)
    sweep.x, sweep.y, sweep.yaw = _compose(pose, (-sweep.origin_x, -sweep.origin_y, 0.0))


@kernel
def _slip(sweeps: np.ndarray, states: np.ndarray, landmarks: np.ndarray, outlines: np.ndarray) -> Pose:
    state, key, current = states[0], landmarks[0], landmarks[1]
    pose, key_pose = _lidar_pose(sweeps[0]), (state.key_x, state.key_y, state.key_yaw)
    find_landmarks(sweeps[0], outlines[0], current)
    guess = _compose(_invert(key_pose), pose)
    slip, fit, total = (0.0, 0.0, 0.0), 0.0, _total_weight(current)
    if (
        min(total, _total_weight(key)) > _POINT_WEIGHT * max(current.count, key.count) + _LEAST_SUPPORT
    ):  # there are walls
        _, before = _align(key, current, guess, _ODOMETRY_STIFFNESS, len(_SCALES) - 1)
        found, after = _align(key, current, guess, _ODOMETRY_STIFFNESS, 1)
        fit = after / total
        if after > 1.03 * before + 1 and fit > 0.25:  # good odometry is left exactly as it is
            slip = _compose(pose, _invert(_compose(key_pose, found)))
            state.key_x, state.key_y, state.key_yaw = _compose(slip, key_pose)
    _renew_key(state, landmarks, pose, guess, fit)
    return slip


@finite_kernel
def _renew_key(state: Record, landmarks: np.ndarray, pose: Pose, from_key: Pose, fit: float) -> None:
    """Make the current sweep the key once the two have too little in common."""
    state.key_fit = max(state.key_fit, fit)
    if fit <= 0.6 * state.key_fit or length(from_key[0], from_key[1]) + 1.5 * abs(from_key[2]) > 0.4:
        landmarks[0] = landmarks[1]
        state.key_x, state.key_y, state.key_yaw = pose
        state.key_fit = 0.0


@finite_kernel
def _total_weight(landmarks: Record) -> float:
    total = 1e-9
    for index in range(landmarks.count):
        total += 1.0 if landmarks.on_wall[index] else _POINT_WEIGHT
    return total


@finite_kernel
def _search(key: Record, current: Record, guess: Pose, stiffness: float, enough: float) -> tuple[Pose, float]:
    """Align, from other headings too until `enough` of the landmarks agree. Gives that share; 0 keeps the guess."""
    total = _total_weight(current)
    pose, support = _align(key, current, guess, stiffness, 0)
    for turn in _RETRY_TURNS:
        if support > enough * total or total < _LEAST_SUPPORT:
            break
        other, other_support = _align(key, current, (guess[0], guess[1], guess[2] + turn), stiffness, 0)
        if other_support > 1.2 * support:
            pose, support = other, other_support
    return (pose, support / total) if support > max(_LEAST_SUPPORT, 0.25 * total) else (guess, 0.0)


@finite_kernel
def _align(key: Record, current: Record, guess: Pose, stiffness: float, first_round: int) -> tuple[Pose, float]:
    """The current lidar's pose in the key's frame, and the weight of the landmarks that then agree."""
    x, y, yaw = guess
    support = 0.0
    for round_number in range(first_round, len(_SCALES)):
        scale = _SCALES[round_number]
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
