"""The robot's manners, from the truth. The reward and `evaluate` both read them."""

import math

import numpy as np

from crowdnav_occ.footprint import Footprint, gap_to_footprint
from crowdnav_occ.geometry import clamp, distance_to_segment, length, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.sim.state import Base, Conduct, Episode, Pedestrian

BRUSH_GAP, BRUSH_SPEED = 0.3, 0.5  # m and m/s: nearer than this to somebody who is not behind it, and faster
_BEHIND = -0.5  # cosine of the angle from its direction of travel
_ONCOMING = -0.85  # cosine of the angle between two courses
_MEETING_AHEAD, _MEETING_ASIDE = 3.0, 1.5  # m
_NOTHING_NEAR = 100.0  # m


@kernel
def _note_side(conduct: Conduct, walker: Pedestrian, x: float, y: float, vx: float, vy: float) -> None:
    """Of somebody at (x, y) from a robot that moves at (vx, vy)."""
    pace, speed = length(walker.vx, walker.vy), length(vx, vy)
    if pace < 0.3 or speed < 0.1 or vx * walker.vx + vy * walker.vy > _ONCOMING * pace * speed:
        return
    ahead, left = rotate(x, y, -walker.vx / pace, walker.vy / pace)
    if 0 < ahead < _MEETING_AHEAD and abs(left) < _MEETING_ASIDE:
        weight = clamp(2 * (_MEETING_ASIDE - abs(left)), 0.0, 1.0)
        conduct.keeping_left = max(conduct.keeping_left, weight * clamp(0.5 - left, 0.0, 1.0))
        conduct.keeping_right = max(conduct.keeping_right, weight * clamp(0.5 + left, 0.0, 1.0))


@kernel
def watch_conduct(episode: Episode, base: Base, footprint: Footprint, people: np.ndarray) -> None:
    """Set the parts of the episode's `conduct` that describe this moment."""
    conduct, cos, sin = episode.conduct, math.cos(base.yaw), math.sin(base.yaw)
    vx, vy = rotate(base.vx, base.vy, cos, sin)
    conduct.speed, conduct.keeping_left, conduct.keeping_right = length(vx, vy), 0.0, 0.0
    conduct.passing_gap = conduct.unaware_gap = conduct.party_gap = _NOTHING_NEAR
    for index in range(episode.people):
        walker = people[index]
        x, y = walker.x - base.x, walker.y - base.y
        if walker.id == 0 or length(x, y) > _MEETING_AHEAD + _MEETING_ASIDE:
            continue
        ahead, side = rotate(x, y, cos, -sin)
        gap = gap_to_footprint(footprint, ahead, side) - walker.radius
        if x * vx + y * vy >= _BEHIND * conduct.speed * length(x, y):
            conduct.passing_gap = min(conduct.passing_gap, gap)
        if not walker.aware and length(walker.vx, walker.vy) > 0.1:
            conduct.unaware_gap = min(conduct.unaware_gap, gap)
        _note_side(conduct, walker, x, y, vx, vy)
        for other in range(index if walker.party else 0):
            if people[other].party == walker.party:
                line = walker.x, walker.y, people[other].x, people[other].y
                conduct.party_gap = min(conduct.party_gap, distance_to_segment(base.x, base.y, *line))
