"""The guard's second rule: the body sweeps only space that a lidar has shown to be free."""

import math
from typing import Annotated

import numpy as np

from crowdnav_occ.control.motion import edge_speed
from crowdnav_occ.control.safety.braking import TICK, Rollout, pose_at, velocity_at
from crowdnav_occ.footprint import Footprint, gap_to_footprint
from crowdnav_occ.geometry import Pose, length, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.mapping.free_space import FreeSpace, Sight, sight_at
from crowdnav_occ.records import Record, dtype_of
from crowdnav_occ.robot import MAX_CORNERS

_MAX_SAMPLES = 320
_SPACING = 0.06  # m


class Outline(Record):
    """Points round the robot, just outside its edge."""

    count: int
    halo: float  # m outside
    x: Annotated[np.ndarray, "f8", _MAX_SAMPLES]
    y: Annotated[np.ndarray, "f8", _MAX_SAMPLES]


OUTLINE = dtype_of(Outline)


@kernel
def sample_outline(outline: Outline, footprint: Footprint, halo: float) -> None:
    outline.count, outline.halo = 0, halo
    if footprint.corners == 0:
        radius = footprint.rounding + halo
        outline.count = int(math.tau * radius / _SPACING) + 4
        for index in range(outline.count):
            angle = math.tau * index / outline.count
            outline.x[index], outline.y[index] = radius * math.cos(angle), radius * math.sin(angle)
    for corner in range(footprint.corners):
        following = (corner + 1) % footprint.corners
        x, y = footprint.x[corner], footprint.y[corner]
        dx, dy = footprint.x[following] - x, footprint.y[following] - y
        span = length(dx, dy)
        outward = halo if gap_to_footprint(footprint, x + dx / 2 + 1e-4 * dy, y + dy / 2 - 1e-4 * dx) > 0 else -halo
        parts = max(min(int(span / _SPACING) + 1, _MAX_SAMPLES - 3 * MAX_CORNERS - outline.count), 1)
        # A sharp corner's halo lies ahead of it, between its two edges' normals.
        outline.x[outline.count], outline.y[outline.count] = x - halo * dx / span, y - halo * dy / span
        outline.count += 1
        for part in range(parts + 1):
            outline.x[outline.count] = x + dx * part / parts + outward * dy / span
            outline.y[outline.count] = y + dy * part / parts - outward * dx / span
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
            if gap_to_footprint(footprint, own_x, own_y) > outline.halo + 1e-5:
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
        if travel >= _SPACING or tick == rollout.ticks - 1:
            travel = 0.0
            found = sight_from(space, sweeps, beams, footprint, outline, pose_at(rollout, 0), pose_at(rollout, tick))
            if found[0] == Sight.UNSEEN:
                return found
            worst = found if found[0] == Sight.TOO_NEAR else worst
    return worst
