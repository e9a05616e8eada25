"""Which segments belong to which track. A track has two places, one for each leg; a torso fills the first."""

import math

import numpy as np

from crowdnav_occ.geometry import clamp, length
from crowdnav_occ.jit import finite_kernel
from crowdnav_occ.perception.sensing.outline import Outline
from crowdnav_occ.perception.tracking.assignment import MAX_PAIRS, Assignment, solve
from crowdnav_occ.perception.tracking.circles import fit_circle
from crowdnav_occ.perception.tracking.segments import LEG_WIDTH, Segment, is_whole
from crowdnav_occ.perception.tracking.track_state import TrackState, is_moving, is_static, is_torso

_LONGEST_STRIDE = 0.9  # m between one person's legs, along the line of travel
_WIDEST_STANCE = 0.36  # and across it
_FARTHEST = 1.6  # m from a track's predicted centre
_GATE = 14.0  # squared sigmas
# Standard deviations of a segment about its track's centre, m.
_TORSO_SPREAD, _STATIC_SPREAD, _LEG_SPREAD = 0.07, 0.06, 0.12
_SWING = 0.15  # s; times the speed, a leg's further spread along the line of travel
# Costs are twice a negative log likelihood.
_NEW_TRACK_COST = 11.0
_SECOND_LEG_COST, _USUAL_SECOND_LEG_COST = 2.5, 1.0  # for a track that has never shown two, and one that always does
_STATIC_APPEARS_COST = 4.0  # a static thing turns up where there was free space
_MOVER_STAYS_COST = 5.0  # a mover turns up where something has been standing


@finite_kernel
def torso_centre(outline: Outline, segment: Segment, track: TrackState) -> tuple[float, float, float]:
    """The centre and sigma that a segment implies for a torso, whose known radius makes up for a hidden part."""
    if segment.radius_sigma > 0.02 and not (is_whole(segment) and segment.width <= LEG_WIDTH):
        arc = segment.first, segment.last, segment.rim_first, segment.rim_last
        radius_sigma = math.sqrt(track.radius_variance) + 0.004
        x, y, sigma, _, _, misfit = fit_circle(outline, arc, segment.distance, track.radius, radius_sigma)
        if misfit < 0.04:
            return x, y, sigma + 2 * max(misfit - outline.noise, 0.0) + 0.03 * (segment.last - segment.first < 2)
    return segment.x, segment.y, segment.sigma + 0.7 * max(abs(segment.radius - track.radius) - 0.02, 0.0)


@finite_kernel
def _cost(outline: Outline, segment: Segment, track: TrackState) -> float:
    """Relative to starting a new track, so only a negative cost is a candidate."""
    x, y, sigma = segment.x, segment.y, segment.sigma
    torso, static = is_torso(track), is_static(track)
    swing = extra = 0.0
    if torso:
        x, y, sigma = torso_centre(outline, segment, track)
        spread = _TORSO_SPREAD
    elif static:
        spread = _STATIC_SPREAD + (_LEG_SPREAD - _STATIC_SPREAD) * track.paired
    else:
        spread, swing = _LEG_SPREAD, _SWING
    variance = track.position_variance + sigma**2 + spread**2
    dx, dy = x - track.x, y - track.y
    speed = length(track.vx, track.vy) + 1e-6
    along, across = (dx * track.vx + dy * track.vy) / speed, (dy * track.vx - dx * track.vy) / speed
    if speed < 0.01:
        along, across = dx, dy
    long_variance = variance + (swing * min(speed, 1.5)) ** 2
    surprise = along**2 / long_variance + across**2 / variance
    if surprise > _GATE:
        return 0.0
    if torso or segment.round:  # a change of size; capped, since real bodies turn
        size_variance = track.radius_variance + segment.radius_sigma**2 + 0.025**2
        cap = 6.0 if track.radius + segment.radius > 0.42 else 2.0
        extra += min((segment.radius - track.radius) ** 2 / size_variance, cap)
    if static:
        extra += _STATIC_APPEARS_COST * segment.appeared
    elif is_moving(track) and not segment.round:
        extra += _MOVER_STAYS_COST * segment.stayed**2 * (1 - track.stayed)
    # What is new, or classed as a flicker, may not exist, and should not take a person's legs.
    extra += 2.0 / track.sightings
    if track.sightings > 1 and not static:
        extra += clamp(-track.log_odds, 0.0, 3.0)
    return surprise + math.log(variance * long_variance / 0.15**4) + extra - _NEW_TRACK_COST


@finite_kernel
def associate(outline: Outline, segments: np.ndarray, tracks: np.ndarray, problem: Assignment) -> None:
    """Afterwards `problem.row_of[2 * k]` and `[2 * k + 1]` are the segments of track k, or -1."""
    pairs = 0
    for row in range(len(segments)):
        segment: Segment = segments[row]
        problem.start[row] = pairs
        for index in range(0 if segment.taken else len(tracks)):
            track: TrackState = tracks[index]
            squared = (segment.x - track.x) ** 2 + (segment.y - track.y) ** 2
            if squared > _FARTHEST**2 or pairs + 2 > MAX_PAIRS or track.id == 0 or track.excused:
                continue
            if squared > (0.5 + track.radius) ** 2 + 2 * _GATE * track.position_variance:
                continue
            cost = _cost(outline, segment, track)
            if cost < 0:
                problem.column[pairs], problem.cost[pairs] = 2 * index, cost
                pairs += 1
                if segment.width <= LEG_WIDTH and not is_torso(track):
                    cost += _SECOND_LEG_COST + (_USUAL_SECOND_LEG_COST - _SECOND_LEG_COST) * track.paired
                    problem.column[pairs], problem.cost[pairs] = 2 * index + 1, cost
                    pairs += 1
    problem.start[len(segments)] = pairs
    solve(problem, len(segments), 2 * len(tracks))


@finite_kernel
def give_segments(track: TrackState, segments: np.ndarray, one: int, two: int) -> None:
    """Set `main` to the wider and `other` to the narrower; or both to the nearer, if they cannot be one person's."""
    a, b = segments[one], segments[two]
    if max(a.width, b.width) > 1.5 * LEG_WIDTH:  # a torso and an arm
        together = length(a.x - b.x, a.y - b.y) < 0.4
    else:
        together = within_stride(track, a.x - b.x, a.y - b.y)
    if together:
        track.main, track.other = (one, two) if a.width >= b.width else (two, one)
    else:
        nearer = length(a.x - track.x, a.y - track.y) < length(b.x - track.x, b.y - track.y)
        track.main = track.other = one if nearer else two


@finite_kernel
def within_stride(track: TrackState, dx: float, dy: float) -> bool:
    """Legs part widely only along the line of travel. This is what tells apart two who walk side by side."""
    speed = length(track.vx, track.vy)
    if track.velocity_variance > 0.3:  # the line is not known yet
        return length(dx, dy) < 0.65
    if speed < 0.5:
        return length(dx, dy) < 0.5 + 0.3 * speed
    return length(dx, dy) < _LONGEST_STRIDE and abs(dx * track.vy - dy * track.vx) < _WIDEST_STANCE * speed
