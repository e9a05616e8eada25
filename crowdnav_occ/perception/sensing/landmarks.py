"""Landmarks for scan matching: the outline thinned to even spacing, with normals where it is straight."""

import math

import numpy as np

from crowdnav_occ.geometry import bearing, length, rotate
from crowdnav_occ.jit import Record, finite_kernel, kernel
from crowdnav_occ.perception.sensing.outline import trace_outline
from crowdnav_occ.perception.sensing.sweep import MAX_BEAMS

_SECTORS = 360
LANDMARKS = np.dtype(
    [
        ("count", "i8"),
        *((name, "f4", MAX_BEAMS) for name in ("x", "y", "normal_x", "normal_y")),  # from the lidar, in base axes
        ("on_wall", "u1", MAX_BEAMS),
        ("in_sector", "i4", _SECTORS),  # a landmark in or near each degree of bearing
    ],
    align=True,
)

_SPACING = 0.09  # m
_WALL_REACH = 3  # landmarks to either side that must lie on a line: more than the width of a torso
_SEARCH = 5  # landmarks to either side of a bearing


@finite_kernel
def _sector(x: float, y: float) -> int:
    return int((bearing(x, y) / math.tau + 1) * _SECTORS) % _SECTORS


@kernel
def find_landmarks(sweep: Record, outline: Record, landmarks: Record) -> None:
    trace_outline(sweep, outline)
    cos, sin = math.cos(sweep.yaw), math.sin(sweep.yaw)
    count = first = 0
    x = y = 0.0
    for point in range(outline.count):
        x, y = x + outline.x[point], y + outline.y[point]
        following = min(point + 1, outline.count - 1)
        span = length(outline.x[following] - outline.x[first], outline.y[following] - outline.y[first])
        if outline.ends[point] or span > _SPACING:
            points = point - first + 1
            landmarks.x[count], landmarks.y[count] = rotate(x / points, y / points, cos, -sin)
            count, first, x, y = count + 1, point + 1, 0.0, 0.0
    landmarks.count = count
    for index in range(count):
        landmarks.on_wall[index] = False
    for index in range(_WALL_REACH, count - _WALL_REACH):
        _mark_wall(landmarks, index - _WALL_REACH, index + _WALL_REACH)
    _index_by_bearing(landmarks)


@finite_kernel
def _mark_wall(landmarks: Record, first: int, last: int) -> None:
    dx, dy = landmarks.x[last] - landmarks.x[first], landmarks.y[last] - landmarks.y[first]
    span = length(dx, dy) + 1e-6
    nx, ny = -dy / span, dx / span
    for index in range(first + 1, last + 1):
        x, y = landmarks.x[index], landmarks.y[index]
        off_line = abs(nx * (x - landmarks.x[first]) + ny * (y - landmarks.y[first]))
        if off_line > 0.035 or length(x - landmarks.x[index - 1], y - landmarks.y[index - 1]) > 0.4 * span:
            return
    for index in range(first, last + 1):
        if not landmarks.on_wall[index] or 2 * index >= first + last:
            landmarks.on_wall[index], landmarks.normal_x[index], landmarks.normal_y[index] = True, nx, ny


@finite_kernel
def _index_by_bearing(landmarks: Record) -> None:
    for sector in range(_SECTORS):
        landmarks.in_sector[sector] = -1
    for index in range(landmarks.count):
        landmarks.in_sector[_sector(landmarks.x[index], landmarks.y[index])] = index
    latest = -1
    for turn in range(2 * _SECTORS):  # twice, to carry the last landmark over to the first sectors
        sector = turn % _SECTORS
        latest = landmarks.in_sector[sector] if landmarks.in_sector[sector] >= 0 else latest
        landmarks.in_sector[sector] = latest


@finite_kernel
def nearest_landmark(landmarks: Record, x: float, y: float) -> int:
    """The nearest of those at about the same bearing; -1 if none is within a metre."""
    if landmarks.count == 0:
        return -1
    index = (landmarks.in_sector[_sector(x, y)] - _SEARCH) % landmarks.count
    best, nearest = -1, 1.0
    for _ in range(2 * _SEARCH + 1):
        squared = (landmarks.x[index] - x) ** 2 + (landmarks.y[index] - y) ** 2
        if squared < nearest:
            best, nearest = index, squared
        index = index + 1 if index + 1 < landmarks.count else 0
    return best
