"""Finding the floor in a cloud, whatever the robot's pitch and the lidar's height."""

import math
from typing import NamedTuple

import numpy as np

from crowdnav_occ.geometry import bearing, length
from crowdnav_occ.jit import kernel

MAX_SLOPE = math.tan(math.radians(12))
_SAMPLES = 12_000  # points are plenty to find a plane
_SECTORS, _RINGS, _RING_WIDTH = 36, 16, 0.7
_FLAT = 0.15  # m between the lowest and highest points of a patch of bare floor
_ON_PLANE = 0.05  # m
_LEAST_PATCHES = 8
_TRIPLES = np.random.default_rng(0).random((64, 3))  # fixed, so that a cloud always gives the same floor


class Floor(NamedTuple):
    """z = height + slope_x * x + slope_y * y, from the lidar along the base's axes."""

    height: float
    slope_x: float = 0.0
    slope_y: float = 0.0


def find_floor(points: np.ndarray, rotation: np.ndarray, highest: float) -> Floor | None:
    """The plane that most bare patches lie on and few lie under, at a height of at most `highest`."""
    stride = len(points) // _SAMPLES | 1  # odd, so that it visits every ring
    lowest, bare = _lowest_points(points[::stride] @ rotation.T, highest)
    patches = lowest[bare]
    if len(patches) < _LEAST_PATCHES:
        return None
    a, b, c = patches[(_TRIPLES * len(patches)).astype(int)].transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    with np.errstate(divide="ignore", invalid="ignore"):
        planes = np.column_stack([(normals * a).sum(1), -normals[:, :2]]) / normals[:, 2:]
    planes = planes[(planes[:, 0] <= highest) & (np.hypot(planes[:, 1], planes[:, 2]) <= MAX_SLOPE)]
    if len(planes) == 0:
        return None
    terms = np.column_stack([np.ones(len(lowest)), lowest[:, :2]])
    above = lowest[:, 2] - planes @ terms.T
    on_plane = (np.abs(above) < _ON_PLANE) & bare
    # Things under a plane show it to be a table top; a few are reflections in the floor.
    support = on_plane.sum(1) - (above < -2 * _ON_PLANE).sum(1)
    if support.max() < _LEAST_PATCHES:
        return None
    chosen = on_plane[support.argmax()]
    return Floor(*np.linalg.lstsq(terms[chosen], lowest[chosen, 2], rcond=None)[0].tolist())


@kernel
def _lowest_points(points: np.ndarray, highest: float) -> tuple[np.ndarray, np.ndarray]:
    """The lowest point of each polar patch that has any, (n, 3), and whether nothing stands on that patch."""
    lowest = np.full((_SECTORS * _RINGS, 3), np.inf)
    top = np.full(len(lowest), -np.inf)
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        distance = length(x, y)
        if 0.3 < distance < _RINGS * _RING_WIDTH and -10 < z < highest + 0.5 + 0.1 * distance:
            sector = int((bearing(x, y) / math.tau + 1) * _SECTORS) % _SECTORS
            patch = sector * _RINGS + min(int(distance / _RING_WIDTH), _RINGS - 1)
            top[patch] = max(top[patch], z)
            if z < lowest[patch, 2]:
                lowest[patch, 0], lowest[patch, 1], lowest[patch, 2] = x, y, z
    bare, count = np.zeros(len(lowest), np.bool_), 0
    for patch in range(len(lowest)):
        if top[patch] > -np.inf:
            bare[count] = top[patch] - lowest[patch, 2] < _FLAT
            for axis in range(3):
                lowest[count, axis] = lowest[patch, axis]
            count += 1
    return lowest[:count], bare[:count]
