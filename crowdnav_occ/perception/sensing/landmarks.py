"""Landmarks for scan matching: the outline thinned to even spacing, with normals where it is straight."""

import math
from typing import Annotated

import numpy as np

from crowdnav_occ.geometry import bearing, length
from crowdnav_occ.jit import finite_kernel
from crowdnav_occ.perception.sensing.outline import Outline, int64
from crowdnav_occ.perception.sensing.sweep import MAX_BEAMS
from crowdnav_occ.records import Record, unsigned_range

_SECTORS = 360
_SPACING = 0.09  # m
_WALL_REACH = 3  # landmarks to either side that must lie on a line: more than the width of a torso
_WALL_ROUGHNESS = 0.035  # m from that line
_WALL_GAP = 0.4  # of its length, between two of its landmarks
_SEARCH = 5  # landmarks to either side of a bearing


class Landmark(Record):
    x: Annotated[float, "f4"]  # from the lidar, in the base's axes
    y: Annotated[float, "f4"]
    normal_x: Annotated[float, "f4"]
    normal_y: Annotated[float, "f4"]
    on_wall: bool


class Landmarks(Record):
    count: int
    on_walls: int  # how many of them
    in_sector: Annotated[np.ndarray, "i2", _SECTORS]  # of a key sweep: a landmark in or near each degree of bearing
    points: Annotated[np.ndarray, Landmark, MAX_BEAMS]


@finite_kernel
def _sector(x: float, y: float) -> int:
    return int((bearing(x, y) / math.tau + 1) * _SECTORS) % _SECTORS


@finite_kernel
def find_landmarks(outline: Outline, yaw: float, landmarks: Landmarks) -> None:
    """`yaw` is the base's heading in the outline's frame."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    count = points = 0
    x = y = first_x = first_y = np.float32(0)
    for point in unsigned_range(int64(0), outline.count):
        if points == 0:
            x, y, first_x, first_y = np.float32(0), np.float32(0), outline.x[point], outline.y[point]
        x, y, points = x + outline.x[point], y + outline.y[point], points + 1
        after = point + np.uint64(1)
        if outline.ends[point] or (outline.x[after] - first_x) ** 2 + (outline.y[after] - first_y) ** 2 > _SPACING**2:
            landmark = landmarks.points[count]
            landmark.x, landmark.y = (cos * x + sin * y) / points, (cos * y - sin * x) / points
            landmark.on_wall = False
            count, points = count + 1, 0
    landmarks.count, landmarks.on_walls = count, 0
    for index in range(_WALL_REACH, count - _WALL_REACH):
        _mark_wall(landmarks, index - _WALL_REACH, index + _WALL_REACH)


@finite_kernel
def _mark_wall(landmarks: Landmarks, first: int, last: int) -> None:
    points, start = landmarks.points, landmarks.points[first]
    dx, dy = np.float64(points[last].x - start.x), np.float64(points[last].y - start.y)
    squared = dx * dx + dy * dy + 1e-12
    before = start
    for index in unsigned_range(first + 1, last + 1):
        point = points[index]
        off_line = dx * (point.y - start.y) - dy * (point.x - start.x)
        gap = (point.x - before.x) ** 2 + (point.y - before.y) ** 2
        if off_line**2 > _WALL_ROUGHNESS**2 * squared or gap > _WALL_GAP**2 * squared:
            return
        before = point
    span = length(dx, dy) + 1e-6
    for index in range(first, last + 1):
        point = points[index]
        if not point.on_wall or 2 * index >= first + last:
            landmarks.on_walls += not point.on_wall
            point.on_wall, point.normal_x, point.normal_y = True, -dy / span, dx / span


@finite_kernel
def make_key(current: Landmarks, key: Landmarks) -> None:
    """Copy landmarks, and index them by bearing for `nearest_landmark`."""
    key.count, key.on_walls = current.count, current.on_walls
    for sector in range(_SECTORS):
        key.in_sector[sector] = -1
    latest = top = -1
    for index in range(current.count):
        key.points[index] = current.points[index]
        sector = _sector(np.float64(current.points[index].x), np.float64(current.points[index].y))
        key.in_sector[sector] = index
        if sector >= top:
            latest, top = index, sector  # the last landmark also serves the first sectors
    for sector in range(_SECTORS):
        latest = key.in_sector[sector] if key.in_sector[sector] >= 0 else latest
        key.in_sector[sector] = latest


@finite_kernel
def nearest_landmark(key: Landmarks, x: float, y: float) -> int:
    """The nearest of those at about the same bearing; -1 if none is within a metre."""
    if key.count == 0:
        return -1
    index = key.in_sector[_sector(x, y)] - _SEARCH
    while index < 0:
        index += key.count
    best, nearest = -1, 1.0
    for _ in range(2 * _SEARCH + 1):
        point = key.points[np.uint64(index)]
        squared = (point.x - x) ** 2 + (point.y - y) ** 2
        best, nearest = index if squared < nearest else best, min(squared, nearest)
        index = index + 1 if index + 1 < key.count else 0
    return best
