"""The robot's shape as kernels read it: a polygon, or a point, with a rounding."""

import math
from typing import Annotated

import numpy as np

from crowdnav_occ.geometry import length, offset_from_segment
from crowdnav_occ.jit import finite_kernel
from crowdnav_occ.records import Record, dtype_of
from crowdnav_occ.robot import MAX_CORNERS, Robot


class Footprint(Record):
    """In the base frame. A round robot has no corners, and its radius is the rounding."""

    corners: int
    rounding: float
    circumscribed: float  # radius of the circle that it sweeps when it turns on the spot
    half_width: float  # its farthest reach to either side of the base's x axis
    x: Annotated[np.ndarray, "f8", MAX_CORNERS]
    y: Annotated[np.ndarray, "f8", MAX_CORNERS]


FOOTPRINT = dtype_of(Footprint)


def footprint_of(robot: Robot) -> Footprint:
    footprint, corners = np.zeros(1, FOOTPRINT)[0], np.reshape(robot.footprint or (), (-1, 2))
    footprint["corners"], footprint["rounding"] = len(corners), robot.radius or 0.0
    footprint["circumscribed"] = robot.circumscribed_radius
    footprint["half_width"] = robot.radius or np.abs(corners[:, 1]).max()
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
