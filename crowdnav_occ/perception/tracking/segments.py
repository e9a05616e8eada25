"""Segments: the stretches of the outline that could be a leg, a torso or part of one."""

import numpy as np

from crowdnav_occ.geometry import clamp, length
from crowdnav_occ.jit import finite_kernel, kernel
from crowdnav_occ.perception.sensing.outline import JUMP, Outline, int64
from crowdnav_occ.perception.sensing.sweep import Sweep, sees_all_round
from crowdnav_occ.perception.tracking.circles import fit_circle
from crowdnav_occ.records import Record

BODY_RADIUS = 0.25  # m, of a person whose torso is not measured
LEG_WIDTH = 0.24  # m; anything wider is two legs or a torso
TORSO_RADIUS = 0.12  # m at the least
THINNEST_LEG = 0.035  # m of radius
_WIDEST_TORSO = 0.72  # m, of a real one with its arms
_WIDEST_BODY = 1.15  # m, of the largest disc that is tracked
_WIDEST_SILHOUETTE = 0.88  # m, of someone in full stride
_LIMB_REACH, _LIMB_GAP = 0.45, 0.15  # m from a torso: along the beams, and across them
_LEG_RADIUS = 0.06  # m
_EDGE_DEPTH = 0.1  # m that the lidar must see past an end for it to be the object's own edge
_THINNEST = 0.035  # m between beams, below which a lone return is too thin for a leg
_LEAST_BULGE = 0.012  # m; anything flatter is not fitted with a circle
_UNMEASURED = 0.2  # m, the sigma of a radius that a shadow hides
_DETECTION_SIGMA = 0.07  # m, of another detector's centres


class Segment(Record):
    first: int  # points of the outline
    last: int
    rim_first: bool  # this end is the object's own edge, not that of a shadow or of the view
    rim_last: bool
    round: bool  # a circle the size of a torso fits it to within the noise
    taken: bool  # a track accounts for it
    x: float  # of the centre, in the odometry frame
    y: float
    sigma: float
    radius: float
    radius_sigma: float
    width: float  # from end to end
    distance: float  # from the lidar to its points
    bulge: float  # of its points towards the lidar, from the line between its ends
    misfit: float  # rms, from its circle
    standout: float  # how far it is in front of its nearer neighbour
    appeared: float  # shares of the earlier sweeps that saw through this place,
    passed: float  # had returns from behind it,
    stayed: float  # had a return from it,
    blank: float  # or had no reading in its direction


@finite_kernel
def is_whole(segment: Segment) -> bool:
    return segment.rim_first and segment.rim_last


@kernel
def find_segments(sweep: Sweep, outline: Outline, segments: np.ndarray) -> int:
    """Fill `segments`, leaving out walls and stray points. Returns how many there are."""
    count = first = run_first = run_start = int64(0)
    for last in range(outline.count):
        if not outline.ends[last]:
            continue
        count += _cut(sweep, outline, segments[count], first, last)
        if outline.ends[last] == JUMP:
            if first != run_first and _is_one_torso(outline, segments, run_start, count, run_first, last):
                count = run_start + _cut(sweep, outline, segments[run_start], run_first, last)
            run_first, run_start = last + 1, count
        first = last + 1
    return _join_limbs(sweep, outline, segments, count) if sweep.layered else count


@kernel
def _join_limbs(sweep: Sweep, outline: Outline, segments: np.ndarray, count: int) -> int:
    """A flattened cloud shows hands and feet in front of and behind the torso. Make one segment of each body."""
    kept, spare = 0, len(segments) - 1
    for index in range(count):
        segments[kept] = segments[index]
        if kept > 0 and _are_one_silhouette(outline, segments[kept - 1], segments[kept]):
            if _cut(sweep, outline, segments[spare], segments[kept - 1].first, segments[kept].last):
                segments[kept - 1] = segments[spare]
                continue
        kept += 1
    return kept


@finite_kernel
def _are_one_silhouette(outline: Outline, one: Segment, other: Segment) -> bool:
    spacing = min(one.distance, other.distance) * outline.step
    gap = (outline.beam[other.first] - outline.beam[one.last] - 1) * spacing
    across = (outline.beam[other.last] - outline.beam[one.first]) * spacing
    limb = min(one.width, other.width) <= LEG_WIDTH
    depth, widest = (_LIMB_REACH, _WIDEST_SILHOUETTE) if limb else (_LIMB_REACH / 2, _WIDEST_TORSO)
    return gap < max(_LIMB_GAP, 1.5 * spacing) and across < widest and abs(one.distance - other.distance) < depth


@finite_kernel
def segments_at(centres: np.ndarray, outline: Outline, segments: np.ndarray) -> int:
    """Fill `segments`, and the outline's points, with a clean torso for each of another detector's people."""
    for index in range(len(centres)):
        segment: Segment = segments[index]
        segment.first = segment.last = index
        segment.x, segment.y, segment.sigma = centres[index, 0], centres[index, 1], _DETECTION_SIGMA
        outline.x[index], outline.y[index] = segment.x - outline.lidar_x, segment.y - outline.lidar_y
        segment.radius, segment.radius_sigma, segment.width = BODY_RADIUS, 0.01, 2 * BODY_RADIUS
        segment.rim_first = segment.rim_last = segment.round = True
        segment.taken, segment.appeared, segment.stayed = False, 1.0, 0.0
    return len(centres)


@finite_kernel
def _is_one_torso(outline: Outline, segments: np.ndarray, start: int, end: int, first: int, last: int) -> bool:
    """Whether the notches in a run of points are those of arms and clothes, rather than between two legs or bodies."""
    if (outline.x[last] - outline.x[first]) ** 2 + (outline.y[last] - outline.y[first]) ** 2 > _WIDEST_TORSO**2:
        return False
    if end - start != 2:
        return end > start
    one, other = segments[start], segments[start + 1]
    return max(one.width, other.width) > LEG_WIDTH and not (one.round and other.round)


@kernel
def _cut(sweep: Sweep, outline: Outline, segment: Segment, first: int, last: int) -> bool:
    """Make a segment of these points. False if they cannot be part of a person."""
    chord_x, chord_y = np.float64(outline.x[last] - outline.x[first]), np.float64(outline.y[last] - outline.y[first])
    if chord_x**2 + chord_y**2 > _WIDEST_BODY**2:
        return False
    segment.first, segment.last, segment.taken = first, last, False
    before, after = _clearance(sweep, outline, first, int64(-1)), _clearance(sweep, outline, last, int64(1))
    segment.rim_first, segment.rim_last = before > _EDGE_DEPTH, after > _EDGE_DEPTH
    segment.standout = min(before, after)
    return _measure(outline, segment, chord_x, chord_y, sweep.upper)


@kernel
def _clearance(sweep: Sweep, outline: Outline, point: int, side: int) -> float:
    """How far the lidar sees past an end point, just beside it; at most 1 m."""
    distance, beam = np.float64(outline.range[point]), int64(outline.beam[point])
    for _ in range(2):  # the first may be a lost beam
        beam += side
        if not 0 <= beam < sweep.count:
            if not sees_all_round(sweep):
                return 0.0
            beam %= sweep.count
        if sweep.ranges[beam] < np.inf:
            return clamp(sweep.ranges[beam] - distance, -1.0, 1.0)
    return clamp(sweep.range_max - distance - 0.15, 0.0, 1.0)  # the limit of range cuts bodies too


@finite_kernel
def _measure(outline: Outline, segment: Segment, chord_x: float, chord_y: float, upper: bool) -> bool:
    """Work out a segment's shape and centre. `upper`: it is of a cloud's upper layer."""
    first, last, whole = segment.first, segment.last, is_whole(segment)
    points, chord = last - first + 1, length(chord_x, chord_y)
    x = y = 0.0
    for point in range(first, last + 1):
        x, y = x + outline.x[point], y + outline.y[point]
    x, y = x / points, y / points
    segment.distance = length(x, y) + 1e-6
    spacing = segment.distance * outline.step
    if points == 1 and not (whole and spacing > _THINNEST):
        return False  # a mixed pixel, a wall at a grazing angle, or too thin for a leg
    across = (outline.beam[last] - outline.beam[first] + 1) * spacing
    segment.width = max(across, chord) if across > LEG_WIDTH or chord > 1.5 * LEG_WIDTH else across
    segment.bulge = ((y - outline.y[first]) * chord_x - (x - outline.x[first]) * chord_y) / (chord + 1e-6)
    segment.round, segment.misfit = False, 0.0
    if segment.width <= LEG_WIDTH:
        segment.radius = across / 2 if whole else max(across / 2, _LEG_RADIUS)
        segment.radius_sigma = 0.01 + spacing / 4 if whole else _UNMEASURED
        depth, sigma = 0.8 * min(segment.radius, 0.08), 0.015 + spacing / 4  # an arc's mean is pi/4 r from its centre
    elif upper:  # shoulders are far wider than deep, so a circle through them has its centre behind the back
        segment.radius, segment.radius_sigma = segment.width / 2, 0.06 if whole else _UNMEASURED
        depth, sigma = clamp(1.2 * segment.bulge, 0.08, 0.2), 0.04 if whole else 0.1
    elif points >= 3 and segment.bulge > _LEAST_BULGE and _fit_torso(outline, segment):
        return True
    else:  # two legs together, or a torso that is no circle
        segment.radius, segment.radius_sigma = segment.width / 2, 0.06 if whole else _UNMEASURED
        depth, sigma = 0.08, 0.06 if whole else 0.12
    behind = 1 + depth / segment.distance
    segment.x, segment.y = outline.lidar_x + x * behind, outline.lidar_y + y * behind
    segment.sigma = sigma if whole else length(sigma, 0.03)
    return segment.width < (0.9 if whole else 0.6) or segment.bulge > 0.06  # what is wide and flat is wall


@finite_kernel
def _fit_torso(outline: Outline, segment: Segment) -> bool:
    guess = segment.width / 2 if is_whole(segment) else max(segment.width / 2, 0.33)
    arc = segment.first, segment.last, segment.rim_first, segment.rim_last
    x, y, sigma, radius, radius_sigma, misfit = fit_circle(outline, arc, segment.distance, guess, 0.15)
    segment.x, segment.y, segment.sigma = x, y, sigma
    segment.radius, segment.radius_sigma, segment.misfit = radius, radius_sigma, misfit
    # A line through the points would miss them by about half of the bulge.
    least = (1.5 if segment.rim_first or segment.rim_last else 2.5) * outline.noise
    curved = is_whole(segment) or segment.bulge > max(1.5 * misfit, least)
    segment.round = curved and TORSO_RADIUS < radius < _WIDEST_BODY / 2 + 0.025 and misfit < 1.4 * outline.noise + 0.004
    return segment.round
