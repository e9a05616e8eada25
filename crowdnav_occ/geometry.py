"""Planar geometry, callable from Python and from kernels."""

import math

from crowdnav_occ.jit import kernel

Pose = tuple[float, float, float]  # x, y, yaw
Velocity = tuple[float, float, float]  # vx, vy, wz in the base's own frame


@kernel
def wrap_angle(angle: float) -> float:
    """The same direction in [-pi, pi)."""
    return angle - math.tau * math.floor(angle / math.tau + 0.5)


@kernel
def rotate(x: float, y: float, cos: float, sin: float) -> tuple[float, float]:
    """Turn a vector anticlockwise by the angle with this cosine and sine; pass -sin to turn it back."""
    return cos * x - sin * y, sin * x + cos * y


@kernel
def length(x: float, y: float) -> float:
    """Several times faster than `math.hypot`, which guards against overflow."""
    return math.sqrt(x * x + y * y)


@kernel
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel
def bearing(x: float, y: float) -> float:
    """atan2(y, x) to within 2e-5 rad, in a form that loops can vectorise."""
    ratio = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + 1e-20)
    square = ratio * ratio
    # Abramowitz and Stegun, 4.4.47.
    angle = ratio * (0.999866 + square * (-0.3302995 + square * (0.180141 + square * (-0.085133 + square * 0.0208351))))
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    angle = math.pi - angle if x < 0 else angle
    return -angle if y < 0 else angle


@kernel
def moved(pose: Pose, velocity: Velocity, dt: float) -> Pose:
    """The pose after `dt` seconds."""
    middle = pose[2] + velocity[2] * dt / 2
    dx, dy = rotate(velocity[0] * dt, velocity[1] * dt, math.cos(middle), math.sin(middle))
    return pose[0] + dx, pose[1] + dy, pose[2] + velocity[2] * dt


@kernel
def offset_from_segment(x: float, y: float, x1: float, y1: float, x2: float, y2: float) -> tuple[float, float]:
    """The vector to (x, y) from the nearest point of a segment."""
    dx, dy = x2 - x1, y2 - y1
    share = clamp(((x - x1) * dx + (y - y1) * dy) / (dx * dx + dy * dy + 1e-12), 0.0, 1.0)
    return x - x1 - share * dx, y - y1 - share * dy


@kernel
def distance_to_segment(x: float, y: float, x1: float, y1: float, x2: float, y2: float) -> float:
    dx, dy = offset_from_segment(x, y, x1, y1, x2, y2)
    return length(dx, dy)


@kernel
def _parts(x1: float, y1: float, x2: float, y2: float, ax: float, ay: float, bx: float, by: float) -> bool:
    """Whether the line through the first two points has the other two on opposite sides."""
    return ((x2 - x1) * (ay - y1) > (y2 - y1) * (ax - x1)) != ((x2 - x1) * (by - y1) > (y2 - y1) * (bx - x1))


@kernel
def crosses(x1: float, y1: float, x2: float, y2: float, ax: float, ay: float, bx: float, by: float) -> bool:
    """Whether two segments do."""
    return _parts(x1, y1, x2, y2, ax, ay, bx, by) and _parts(ax, ay, bx, by, x1, y1, x2, y2)
