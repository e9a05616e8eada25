"""The gap between the footprint, at any pose, and a set of points."""

import math
from typing import Annotated

import numpy as np

from crowdnav_occ.datatypes import MAX_LIDARS
from crowdnav_occ.footprint import Footprint, envelope_of, gap_to_envelope, gap_to_footprint
from crowdnav_occ.geometry import Pose, rotate
from crowdnav_occ.jit import finite_kernel, inline_kernel
from crowdnav_occ.perception.mapping.obstacles import MAX_OBSTACLES
from crowdnav_occ.perception.sensing.sweep import MAX_BEAMS
from crowdnav_occ.records import Record, dtype_of

LEAVING_SLOPE = 0.2  # m of gap for each m driven, that is clearly away from a wall
_CAPACITY = MAX_OBSTACLES + MAX_LIDARS * MAX_BEAMS
_EXACT_WITHIN = 0.12  # m; a larger gap may be understated
_LEEWAY = 0.002  # m
_f = np.float32


class Points(Record):
    """Scratch space, in the base frame."""

    count: int
    x: Annotated[np.ndarray, "f4", _CAPACITY]
    y: Annotated[np.ndarray, "f4", _CAPACITY]
    padding: Annotated[np.ndarray, "f4", _CAPACITY]  # each point's own radius


POINTS = dtype_of(Points)


@inline_kernel
def add_point(points: Points, x: float, y: float, padding: float) -> None:
    points.x[points.count], points.y[points.count], points.padding[points.count] = x, y, padding
    points.count += 1


@finite_kernel
def select_near(points: Points, x: float, y: float, reach: float, near: Points) -> None:
    near.count = 0
    for index in range(points.count):
        if (points.x[index] - _f(x)) ** 2 + (points.y[index] - _f(y)) ** 2 < (_f(reach) + points.padding[index]) ** 2:
            add_point(near, points.x[index], points.y[index], points.padding[index])


@finite_kernel
def least_gap(points: Points, footprint: Footprint, pose: Pose) -> float:
    envelope, least = envelope_of(footprint), _f(100)
    x, y, cos, sin = _f(pose[0]), _f(pose[1]), _f(math.cos(pose[2])), _f(math.sin(pose[2]))
    for index in range(points.count):
        dx, dy = points.x[index] - x, points.y[index] - y
        least = min(least, gap_to_envelope(envelope, cos * dx + sin * dy, cos * dy - sin * dx) - points.padding[index])
    if least > _EXACT_WITHIN or footprint.corners == 0:
        return float(least)
    exact = _EXACT_WITHIN
    for index in range(points.count):
        dx, dy = points.x[index] - x, points.y[index] - y
        ahead, side = cos * dx + sin * dy, cos * dy - sin * dx
        if gap_to_envelope(envelope, ahead, side) - points.padding[index] < exact:
            exact = min(exact, gap_to_footprint(footprint, float(ahead), float(side)) - points.padding[index])
    return exact


@finite_kernel
def nearest_point(points: Points, footprint: Footprint, pose: Pose) -> tuple[float, float]:
    least, nearest, cos, sin = 1e9, (pose[0], pose[1]), math.cos(pose[2]), math.sin(pose[2])
    for index in range(points.count):
        ahead, side = rotate(points.x[index] - pose[0], points.y[index] - pose[1], cos, -sin)
        gap = gap_to_footprint(footprint, ahead, side) - points.padding[index]
        if gap < least:
            least, nearest = gap, (float(points.x[index]), float(points.y[index]))
    return nearest


@finite_kernel
def fit_padding(points: Points, footprint: Footprint, pose: Pose, margin: float) -> None:
    """Shrink padding that the robot is already inside, so that it may carry on past but come no nearer."""
    most, cos, sin = 1e9, math.cos(pose[2]), math.sin(pose[2])
    for index in range(points.count):
        if points.padding[index] > 0:
            ahead, side = rotate(points.x[index] - pose[0], points.y[index] - pose[1], cos, -sin)
            most = min(most, max(gap_to_footprint(footprint, ahead, side) - margin - _LEEWAY, 0.0))
    for index in range(points.count):
        points.padding[index] = min(points.padding[index], most)
