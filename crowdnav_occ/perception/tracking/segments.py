"""Pieces: the stretches of the outline that could be a leg, a torso or part of one."""

import math

import numpy as np

from crowdnav_occ.geometry import clamp, length
from crowdnav_occ.jit import Record, finite_kernel, kernel
from crowdnav_occ.perception.sensing.outline import JUMP
from crowdnav_occ.perception.sensing.sweep import sees_all_round
from crowdnav_occ.perception.tracking.circles import fit_circle

PIECE = np.dtype(
    [
        ("first", "i4"),  # points of the outline
        ("last", "i4"),
        ("rim_first", "?"),  # this end is the object's own edge, not that of a shadow or of the view
        ("rim_last", "?"),
        ("round", "?"),  # a circle the size of a torso fits it to within the noise
        ("taken", "?"),  # a track accounts for it
        ("x", "f8"),  # of the centre, in the odometry frame
        ("y", "f8"),
        ("sigma", "f8"),
        ("radius", "f8"),
        ("radius_sigma", "f8"),
        ("width", "f8"),  # from end to end
        ("distance", "f8"),  # from the lidar to its points
        ("bulge", "f8"),  # of its points towards the lidar, from the line between its ends
        ("misfit", "f8"),  # rms, from its circle
        ("standout", "f8"),  # how far it is in front of its nearer neighbour
        ("appeared", "f8"),  # shares of the earlier sweeps that saw through this place,
        ("stayed", "f8"),  # had a return from it,
        ("blank", "f8"),  # or had no reading in its direction
    ],
    align=True,
)

BODY_RADIUS = 0.25  # m, of a person whose torso is not measured
LEG_WIDTH = 0.24  # m; anything wider is two legs or a torso
_WIDEST_TORSO = 0.72  # m, of a real one with its arms
_WIDEST_BODY = 1.15
_LEG_RADIUS = 0.06


@finite_kernel
def is_whole(piece: Record) -> bool:
    return piece.rim_first and piece.rim_last


@kernel
def find_pieces(sweep: Record, outline: Record, pieces: np.ndarray) -> int:
    """Fill `pieces`, leaving out walls and stray points. Returns how many there are."""
    count = first = run_first = run_start = 0
    for last in range(outline.count):
        if not outline.ends[last]:
            continue
        count += _cut_piece(sweep, outline, pieces[count], first, last)
        first = last + 1
        if outline.ends[last] == JUMP:
            if pieces[run_start].last != last or pieces[run_start].first != run_first:
                if _is_one_torso(outline, pieces[run_start:count], run_first, last):
                    count = run_start + _cut_piece(sweep, outline, pieces[run_start], run_first, last)
            run_first, run_start = first, count
    return count


@finite_kernel
def given_pieces(centres: np.ndarray, outline: Record, pieces: np.ndarray) -> int:
    """Fill `pieces`, and the outline's points, with a clean torso for each of another detector's people."""
    for index in range(len(centres)):
        piece = pieces[index]
        piece.first = piece.last = index
        piece.x, piece.y, piece.sigma = centres[index, 0], centres[index, 1], 0.07
        outline.x[index], outline.y[index] = piece.x - outline.lidar_x, piece.y - outline.lidar_y
        piece.radius, piece.radius_sigma, piece.width = BODY_RADIUS, 0.01, 2 * BODY_RADIUS
        piece.rim_first = piece.rim_last = piece.round = True
        piece.taken, piece.appeared, piece.stayed = False, 1.0, 0.0
    return len(centres)


@finite_kernel
def _is_one_torso(outline: Record, parts: np.ndarray, first: int, last: int) -> bool:
    """Whether the notches in a run of points are those of arms and clothes, rather than between two legs or bodies."""
    if length(outline.x[last] - outline.x[first], outline.y[last] - outline.y[first]) > _WIDEST_TORSO:
        return False
    if len(parts) != 2:
        return len(parts) > 0
    return max(parts[0].width, parts[1].width) > LEG_WIDTH and not (parts[0].round and parts[1].round)


@kernel
def _cut_piece(sweep: Record, outline: Record, piece: Record, first: int, last: int) -> bool:
    piece.first, piece.last, piece.taken = first, last, False
    before, after = _clearance(sweep, outline, first, -1), _clearance(sweep, outline, last, 1)
    piece.rim_first, piece.rim_last, piece.standout = before > 0.1, after > 0.1, min(before, after)
    return _measure(outline, piece)


@kernel
def _clearance(sweep: Record, outline: Record, point: int, side: int) -> float:
    """How far the lidar sees past an end point, just beside it; at most 1 m."""
    distance = outline.range[point]
    beam = outline.beam[point]
    for _ in range(2):  # the first may be a lost beam
        beam += side
        if not (0 <= beam < sweep.count or sees_all_round(sweep)):
            return 0.0
        beside = sweep.ranges[beam % sweep.count]
        if beside < np.inf:
            return clamp(beside - distance, -1.0, 1.0)
    return clamp(sweep.range_max - distance - 0.15, 0.0, 1.0)  # the limit of range cuts bodies too


@finite_kernel
def _measure(outline: Record, piece: Record) -> bool:
    """Work out a piece's shape and centre. False if it cannot be part of a person."""
    first, last = piece.first, piece.last
    points = last - first + 1
    chord_x, chord_y = float(outline.x[last] - outline.x[first]), float(outline.y[last] - outline.y[first])
    chord = length(chord_x, chord_y)
    if chord > _WIDEST_BODY:
        return False
    x = y = 0.0
    for point in range(first, last + 1):
        x, y = x + outline.x[point], y + outline.y[point]
    x, y = x / points, y / points
    piece.distance = length(x, y) + 1e-6
    spacing = piece.distance * outline.step
    if points == 1 and not (is_whole(piece) and spacing > 0.035):
        return False  # a mixed pixel, a wall at a grazing angle, or too thin for a leg
    across = (outline.beam[last] - outline.beam[first] + 1) * spacing
    piece.width = max(across, chord) if across > LEG_WIDTH or chord > 1.5 * LEG_WIDTH else across
    piece.bulge = ((y - outline.y[first]) * chord_x - (x - outline.x[first]) * chord_y) / (chord + 1e-6)
    piece.round, piece.misfit = False, 0.0
    if piece.width <= LEG_WIDTH:
        piece.radius = across / 2 if is_whole(piece) else max(across / 2, _LEG_RADIUS)
        piece.radius_sigma = 0.01 + spacing / 4 if is_whole(piece) else 0.2
        _centre_behind(outline, piece, x, y, 0.8 * min(piece.radius, 0.08), 0.015 + spacing / 4)
        return True
    if points >= 3 and piece.bulge > 0.012 and _fit_torso(outline, piece):
        return True
    piece.radius, piece.radius_sigma = piece.width / 2, 0.06 if is_whole(piece) else 0.2
    _centre_behind(outline, piece, x, y, 0.08, 0.06 if is_whole(piece) else 0.12)
    return piece.width < (0.9 if is_whole(piece) else 0.6) or piece.bulge > 0.06


@finite_kernel
def _fit_torso(outline: Record, piece: Record) -> bool:
    guess = piece.width / 2 if is_whole(piece) else max(piece.width / 2, 0.33)
    x, y, sigma, radius, radius_sigma, misfit = fit_circle(outline, piece, guess, 0.15)
    piece.x, piece.y, piece.sigma = x, y, sigma
    piece.radius, piece.radius_sigma, piece.misfit = radius, radius_sigma, misfit
    # A line through the points would miss them by about half of the bulge.
    least = (1.5 if piece.rim_first or piece.rim_last else 2.5) * outline.noise
    curved = is_whole(piece) or piece.bulge > max(1.5 * misfit, least)
    piece.round = curved and 0.12 < radius < 0.6 and misfit < 1.4 * outline.noise + 0.004
    return piece.round


@finite_kernel
def _centre_behind(outline: Record, piece: Record, x: float, y: float, depth: float, sigma: float) -> None:
    scale = 1 + depth / piece.distance
    piece.x, piece.y = outline.lidar_x + x * scale, outline.lidar_y + y * scale
    piece.sigma = sigma if is_whole(piece) else math.sqrt(sigma**2 + 0.03**2)
