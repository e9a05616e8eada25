"""The robot's shape as kernels read it: a polygon, or a point, with a rounding."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from crowdnav_occ.geometry import length, offset_from_segment
from crowdnav_occ.jit import finite_inline_kernel, finite_kernel
from crowdnav_occ.records import Record, dtype_of
from crowdnav_occ.robot import MAX_CORNERS, Robot


class Footprint(Record):
    """In the base frame. A round robot has no corners, and its radius is the rounding."""

    corners: int
    rounding: float
    circumscribed: float  # radius of the circle that it sweeps when it turns on the spot
    half_width: float  # its farthest reach to either side of the base's x axis
    front: float  # the box round it: its greatest x, least x, greatest y and least y
    back: float
    left: float
    right: float
    x: Annotated[np.ndarray, "f8", MAX_CORNERS]
    y: Annotated[np.ndarray, "f8", MAX_CORNERS]


FOOTPRINT = dtype_of(Footprint)


def footprint_of(robot: Robot) -> Footprint:
    footprint, corners = np.zeros(1, FOOTPRINT)[0], np.reshape(robot.footprint or (), (-1, 2))
    footprint["corners"], footprint["rounding"] = len(corners), robot.radius or 0.0
    footprint["circumscribed"] = robot.circumscribed_radius
    footprint["front"], footprint["left"] = np.max(robot.outline, 0)
    footprint["back"], footprint["right"] = np.min(robot.outline, 0)
    footprint["half_width"] = max(footprint["left"], -footprint["right"])
    footprint["x"][: len(corners)], footprint["y"][: len(corners)] = corners.T
    return footprint


@finite_kernel
def gap_to_footprint(footprint: Footprint, x: float, y: float) -> float:
    """From a point in the base frame to the robot's edge; negative inside it."""
    if footprint.corners == 0:
        return length(x, y) - footprint.rounding
    least, inside = 1e18, False
    x1, y1 = footprint.x[footprint.corners - 1], footprint.y[footprint.corners - 1]
    for corner in range(footprint.corners):
        x2, y2 = footprint.x[corner], footprint.y[corner]
        dx, dy = offset_from_segment(x, y, x1, y1, x2, y2)
        least = min(least, dx * dx + dy * dy)
        # The even-odd rule, with a ray along the x axis.
        inside ^= ((y1 > y) != (y2 > y)) and (((x2 - x1) * (y - y1) > (x - x1) * (y2 - y1)) == (y2 > y1))
        x1, y1 = x2, y2
    return -math.sqrt(least) if inside else math.sqrt(least)


class Envelope(NamedTuple):
    """Where the footprint's box and its circumscribed circle overlap. Loops over it vectorise."""

    front: np.float32
    back: np.float32
    left: np.float32
    right: np.float32
    radius: np.float32


@finite_kernel
def envelope_of(footprint: Footprint) -> Envelope:
    f = np.float32
    return Envelope(
        f(footprint.front), f(footprint.back), f(footprint.left), f(footprint.right), f(footprint.circumscribed)
    )


@finite_inline_kernel
def gap_to_envelope(envelope: Envelope, x: np.float32, y: np.float32) -> np.float32:
    """At most `gap_to_footprint` outside the robot; the same for a circle, and beside a rectangle."""
    box = max(max(x - envelope.front, envelope.back - x), max(y - envelope.left, envelope.right - y))
    return max(box, np.sqrt(x * x + y * y) - envelope.radius)
