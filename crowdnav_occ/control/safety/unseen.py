"""The guard's second rule: the body sweeps only space that a lidar has shown to be free."""

import math
from typing import Annotated

import numpy as np

from crowdnav_occ.control.motion import edge_speed
from crowdnav_occ.control.safety.braking import TICK, Rollout, pose_at, velocity_at
from crowdnav_occ.footprint import Footprint, gap_to_footprint
from crowdnav_occ.geometry import Pose, length, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.mapping.free_space import CELL, FreeSpace, Sight, sight_at
from crowdnav_occ.records import Record, dtype_of
from crowdnav_occ.robot import MAX_CORNERS

_MAX_SAMPLES = 256
_GLANCING = 0.15  # of its own movement that a point of the edge may move outwards, unchecked


class Outline(Record):
    """Points along the robot's edge, about a cell of the map apart."""

    count: int
    x: Annotated[np.ndarray, "f8", _MAX_SAMPLES]
    y: Annotated[np.ndarray, "f8", _MAX_SAMPLES]


OUTLINE = dtype_of(Outline)


@kernel
def sample_outline(outline: Outline, footprint: Footprint) -> None:
    if footprint.corners == 0:
        outline.count = int(math.tau * footprint.rounding / CELL) + 4
        for index in range(outline.count):
            angle = math.tau * index / outline.count
            outline.x[index], outline.y[index] = (
                footprint.rounding * math.cos(angle),
                footprint.rounding * math.sin(angle),
            )
        return
    outline.count = 0
    for corner in range(footprint.corners):
        following = (corner + 1) % footprint.corners
        dx, dy = footprint.x[following] - footprint.x[corner], footprint.y[following] - footprint.y[corner]
        parts = max(min(int(length(dx, dy) / CELL) + 1, _MAX_SAMPLES - MAX_CORNERS - outline.count), 1)
        for part in range(parts):
            outline.x[outline.count] = footprint.x[corner] + dx * part / parts
            outline.y[outline.count] = footprint.y[corner] + dy * part / parts
            outline.count += 1


@kernel
def sight_from(
    space: FreeSpace,
    sweeps: np.ndarray,
    beams: np.ndarray,
    footprint: Footprint,
    outline: Outline,
    start: Pose,
    pose: Pose,
) -> tuple[int, float, float]:
    """The worst `Sight` of the ground that the edge has newly covered at `pose`, and where that is."""
    # Turning a round robot's outline would only shuffle its points.
    cos, sin = (math.cos(pose[2]), math.sin(pose[2])) if footprint.corners else (1.0, 0.0)
    start_cos, start_sin = (math.cos(start[2]), math.sin(start[2])) if footprint.corners else (1.0, 0.0)
    worst = Sight.FREE.value, 0.0, 0.0
    for index in range(outline.count):
        x, y = rotate(outline.x[index], outline.y[index], cos, sin)
        x, y = pose[0] + x, pose[1] + y
        sight = sight_at(space, sweeps, beams, footprint, x, y)
        if sight != Sight.FREE:
            own_x, own_y = rotate(x - start[0], y - start[1], start_cos, -start_sin)
            allowed = _GLANCING * min(length(own_x - outline.x[index], own_y - outline.y[index]), 2 * CELL)
            if gap_to_footprint(footprint, own_x, own_y) > allowed + 1e-6:
                worst = sight, x, y
                if sight == Sight.UNSEEN:
                    break
    return worst


@kernel
def sight_along(
    space: FreeSpace, sweeps: np.ndarray, beams: np.ndarray, footprint: Footprint, outline: Outline, rollout: Rollout
) -> tuple[int, float, float]:
    worst, travel = (Sight.FREE.value, 0.0, 0.0), 0.0
    for tick in range(1, rollout.ticks):
        travel += edge_speed(footprint, velocity_at(rollout, tick)) * TICK
        if travel >= CELL or tick == rollout.ticks - 1:
            travel = 0.0
            found = sight_from(space, sweeps, beams, footprint, outline, pose_at(rollout, 0), pose_at(rollout, tick))
            if found[0] == Sight.UNSEEN:
                return found
            worst = found if found[0] == Sight.TOO_NEAR else worst
    return worst
