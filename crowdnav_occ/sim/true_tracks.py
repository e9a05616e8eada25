"""Tracks taken from the simulator's truth, to study visibility apart from the tracker's errors. No robot has these."""

import math
from typing import Any

import numpy as np

from crowdnav_occ.geometry import bearing, length, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.sensing.sweep import Sweep, hit_point
from crowdnav_occ.perception.tracking.tracks import MAX_TRACKS, TRACK
from crowdnav_occ.sim.lidar import beams_across
from crowdnav_occ.sim.state import SENSING_GAP
from crowdnav_occ.sim.world import World

# What the tracker reports for a person in plain view, so that the predictor meets nothing new.
_POSITION_SIGMA, _VELOCITY_SIGMA, _AGE = 0.01, 0.08, 3.0
_NOISE = 0.05  # m outside a body that a return from it may lie


class TrueTracks:
    """Stands in for the tracker, as the scenario's `tracks` asks."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._reach = math.inf if world.scenario.tracks == "all" else SENSING_GAP
        self._occluded = world.scenario.tracks == "in_view"
        self._tracks = np.zeros((len(world.episodes), MAX_TRACKS), TRACK)

    def update(self, sweeps: np.ndarray, *_: Any) -> np.ndarray:
        world = self._world
        state = world.episodes, world.bases, world.limits, world.people
        _list_people(*state, sweeps, self._reach, self._occluded, self._tracks)
        return self._tracks

    def reset(self, rows: Any = slice(None)) -> None:
        """It has no memory."""


@kernel
def _is_hit(sweep: Sweep, x: float, y: float, radius: float) -> bool:
    """Whether any beam ends on a body, given in the base frame."""
    dx, dy = x - sweep.origin_x, y - sweep.origin_y
    half = math.asin(min(radius / length(dx, dy), 1.0))
    for first, last in beams_across(sweep, bearing(dx, dy) - half, 2 * half):
        for beam in range(first, last):
            hit_x, hit_y = hit_point(sweep, beam)
            if length(hit_x - x, hit_y - y) < radius + _NOISE:
                return True
    return False


@kernel
def _list_people(
    episodes: np.ndarray,
    bases: np.ndarray,
    limits: np.ndarray,
    people: np.ndarray,
    sweeps: np.ndarray,
    reach: float,
    occluded: bool,
    tracks: np.ndarray,
) -> None:
    lidars = len(sweeps) // len(episodes)
    for row in range(len(episodes)):
        base, sweep, count = bases[row], sweeps[row * lidars], 0
        cos, sin, odom_cos, odom_sin = math.cos(base.yaw), math.sin(base.yaw), math.cos(sweep.yaw), math.sin(sweep.yaw)
        for index in range(episodes[row].people):
            walker, track = people[row, index], tracks[row, count]
            x, y = rotate(walker.x - base.x, walker.y - base.y, cos, -sin)
            if walker.id == 0 or length(x, y) - walker.radius - limits[row].radius > reach:
                continue
            seen = not occluded
            for lidar in range(row * lidars, (row + 1) * lidars):
                seen = seen or (sweeps[lidar].count > 0 and _is_hit(sweeps[lidar], x, y, walker.radius))
            if not seen:
                continue
            x, y = rotate(x, y, odom_cos, odom_sin)
            vx, vy = rotate(walker.last_vx, walker.last_vy, cos, -sin)  # the one just chosen would tell the future
            track.id, track.person, track.radius = walker.id, True, walker.radius
            track.probability = 1.0
            track.x, track.y = sweep.x + x, sweep.y + y
            track.vx, track.vy = rotate(vx, vy, odom_cos, odom_sin)
            track.position_sigma, track.velocity_sigma, track.age = _POSITION_SIGMA, _VELOCITY_SIGMA, _AGE
            count += 1
        while count < MAX_TRACKS and tracks[row, count].id:
            tracks[row, count].id = 0
            count += 1
