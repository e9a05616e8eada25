"""Updating a track from the one or two segments that were given to it."""

import math

from crowdnav_occ.geometry import length
from crowdnav_occ.jit import finite_kernel
from crowdnav_occ.perception.sensing.outline import Outline
from crowdnav_occ.perception.tracking.association import torso_centre
from crowdnav_occ.perception.tracking.change import FREE, HIDDEN, PASSED, View, look_at, same_surface
from crowdnav_occ.perception.tracking.segments import LEG_WIDTH, Segment, is_whole
from crowdnav_occ.perception.tracking.track_state import (
    PRESENCE_MEMORY,
    TrackState,
    correct,
    correct_radius,
    is_moving,
    is_torso,
)

_SWAY_TIME = 0.1  # s over which the errors that gait causes are alike, so that faster scans add nothing
# How far gait and shape put the apparent centre from the true one, m.
_TWO_LEGS_SWAY, _ONE_LEG_SWAY, _MERGED_SWAY, _ROUND_SWAY = 0.035, 0.12, 0.05, 0.01
_ANCHOR_LIFE = 1.5  # s
_SHAPE_MEMORY, _PLACE_MEMORY = 1.0, 0.5  # s over which the running shares are taken
_MOTION_MEMORY = 1.5  # s over which evidence of motion fades
_MOST_MOTION = 0.6  # s of it


@finite_kernel
def observe(track: TrackState, outline: Outline, view: View, main: Segment, other: Segment, dt: float) -> None:
    """`main` is the wider segment; `other` is the second leg, or `main` again. `dt` is the lidar's period."""
    paired = main.first != other.first
    main.taken = other.taken = True
    if paired and is_whole(main) and is_whole(other):
        track.uneven += min(dt / _PLACE_MEMORY, 0.2) * (_are_uneven(track, outline, main, other) - track.uneven)
    x, y, sigma, sway = _centre(track, outline, main, other, paired)
    correct(track, x, y, math.sqrt(sigma**2 + sway**2 * max(_SWAY_TIME / max(dt, 0.01), 1.0)))
    correct_radius(track, main.radius, main.radius_sigma)
    dt = min(dt, track.unseen)  # two lidars that see it at once are not twice the evidence
    track.sightings += 1
    track.presence += (1 - track.presence) * dt / (dt + PRESENCE_MEMORY)
    track.unseen = track.hidden = track.absent = 0.0
    track.legs_seen = 2 if paired or main.width > LEG_WIDTH else 1

    share = max(1 / track.sightings, min(dt / _SHAPE_MEMORY, 1.0))
    if main.round or is_whole(main) or main.width > 0.45:  # a fragment says nothing of the shape
        track.round += max(share, 0.5 * (main.round and main.radius > 0.22)) * (main.round - track.round)
    track.width += share * (main.width - track.width)
    legs = paired and main.width <= LEG_WIDTH
    standing = length(track.vx, track.vy) < 0.3 and main.width <= LEG_WIDTH and track.age > 1  # a leg can stay hidden
    track.paired += (max(share, 0.3) if legs else share / (8 if standing else 2)) * (legs - track.paired)
    share = max(1 / track.sightings, min(dt / _PLACE_MEMORY, 1.0))
    track.whole += share * ((is_whole(main) or is_whole(other)) - track.whole)
    track.beams += share * (main.last - main.first + 1 + paired * (other.last - other.first + 1) - track.beams)
    track.stayed += share * (min(main.stayed, other.stayed) - track.stayed)
    _weigh_motion(track, outline, view, main, other, dt)
    _note_view(track, (main.x - outline.lidar_x) / main.distance, (main.y - outline.lidar_y) / main.distance)


@finite_kernel
def _note_view(track: TrackState, x: float, y: float) -> None:
    if track.sightings == 1:
        track.view_x, track.view_y, track.parallax = x, y, 0.0
    track.parallax = max(track.parallax, abs(x * track.view_y - y * track.view_x))


@finite_kernel
def _are_uneven(track: TrackState, outline: Outline, main: Segment, other: Segment) -> bool:
    """Two legs differ in width, or are not as far apart as they were, by more than the beams explain."""
    spacing = max(main.distance, other.distance) * outline.step
    shift = length(other.x - main.x, other.y - main.y) - 2 * length(track.stance_x, track.stance_y)
    shifted = track.paired > 0.9 and abs(shift) > 0.7 * spacing + 1.5 * outline.noise
    return shifted or main.width - other.width > 1.5 * spacing


@finite_kernel
def _centre(
    track: TrackState, outline: Outline, main: Segment, other: Segment, paired: bool
) -> tuple[float, float, float, float]:
    """The centre that the segments imply, its sigma from the lidar, and its sigma from gait and shape."""
    if is_torso(track):
        x, y, sigma = torso_centre(outline, main, track)
        return x, y, sigma, 0.004 + 0.08 * (1 - track.round)
    if paired:
        share = 0.5 if main.width <= LEG_WIDTH else other.width / (main.width + other.width)
        track.stance_x, track.stance_y = (other.x - main.x) / 2, (other.y - main.y) / 2
        x, y = main.x + 2 * share * track.stance_x, main.y + 2 * share * track.stance_y
        return x, y, main.sigma * 0.7, _TWO_LEGS_SWAY
    if main.width > LEG_WIDTH:
        return main.x, main.y, main.sigma, _ROUND_SWAY if main.round and track.paired < 0.1 else _MERGED_SWAY
    # One leg: the other is where it was last seen, or, as that fades, most likely behind this one.
    side = 1.0 if (main.x - track.x) * track.stance_x + (main.y - track.y) * track.stance_y > 0 else -1.0
    behind = max(0.07 * track.paired - 0.7 * length(track.stance_x, track.stance_y), 0.0) / main.distance
    x = main.x - side * track.stance_x + behind * (main.x - outline.lidar_x)
    y = main.y - side * track.stance_y + behind * (main.y - outline.lidar_y)
    return x, y, main.sigma, _ONE_LEG_SWAY


@finite_kernel
def _weigh_motion(track: TrackState, outline: Outline, view: View, main: Segment, other: Segment, dt: float) -> None:
    """Something moves if it stands where there was free space, or has left free the place where it stood."""
    first = track.sightings == 1
    seen = HIDDEN if first else look_at(view, track.anchor_x, track.anchor_y, 0.03, same_surface(outline))
    left = seen >= FREE
    track.left_anchor, track.passed_anchor = left, seen == PASSED
    if first or left or track.anchor_age > _ANCHOR_LIFE:
        point = (main.first + main.last) // 2
        track.anchor_x, track.anchor_y = outline.lidar_x + outline.x[point], outline.lidar_y + outline.y[point]
        track.anchor_age = 0.0
    arrived = max(main.appeared - main.stayed, other.appeared - other.stayed, 0.0)
    evidence = min(2 * arrived, 1.0) * min(dt, 0.25) + 0.1 * left * (main.stayed < 0.5)
    if main.first == main.last and other.first == other.last and not is_moving(track):
        evidence *= 0.3  # something thin slips between the beams, and so seems to come and go
    memory = _MOTION_MEMORY if is_whole(main) or main.stayed < 0.5 else _MOTION_MEMORY / 5  # a bit of wall, by now
    track.motion = min(track.motion / (1 + dt / memory) + evidence, _MOST_MOTION)
