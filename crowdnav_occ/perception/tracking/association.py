"""Which pieces belong to which body. A body has two places, one for each leg; a torso fills the first."""

import math

import numpy as np

from crowdnav_occ.geometry import clamp, length
from crowdnav_occ.jit import Record, finite_kernel
from crowdnav_occ.perception.tracking.assignment import MAX_PAIRS, solve
from crowdnav_occ.perception.tracking.circles import fit_circle
from crowdnav_occ.perception.tracking.segments import LEG_WIDTH
from crowdnav_occ.perception.tracking.track_state import is_fixture, is_moving, is_torso

_LONGEST_STRIDE = 0.9  # m between one person's legs, along the line of travel
_WIDEST_STANCE = 0.36  # and across it
_NEW_BODY_COST = 11.0  # twice the negative log likelihood of a piece being something new
_GATE = 14.0  # squared sigmas
_FARTHEST = 1.6  # m from a body's predicted centre


@finite_kernel
def torso_centre(outline: Record, piece: Record, body: Record) -> tuple[float, float, float]:
    """The centre and sigma that a piece implies for a torso, whose known radius makes up for a hidden part."""
    if piece.radius_sigma > 0.02 and not (piece.rim_first and piece.rim_last and piece.width <= LEG_WIDTH):
        x, y, sigma, _, _, misfit = fit_circle(outline, piece, body.radius, math.sqrt(body.radius_variance) + 0.004)
        if misfit < 0.04:
            return x, y, sigma + 2 * max(misfit - outline.noise, 0.0) + 0.03 * (piece.last - piece.first < 2)
    return piece.x, piece.y, piece.sigma + 0.7 * max(abs(piece.radius - body.radius) - 0.02, 0.0)


@finite_kernel
def _cost(outline: Record, piece: Record, body: Record) -> float:
    """Twice the negative log likelihood, less that of a new body."""
    x, y, sigma = piece.x, piece.y, piece.sigma
    stride = extra = 0.0
    if is_torso(body):
        x, y, sigma = torso_centre(outline, piece, body)
        spread = 0.07
    elif is_fixture(body):
        spread = 0.06 + 0.06 * body.paired
    else:
        spread, stride = 0.12, 0.15
    if is_torso(body) or piece.round:
        doubt = body.radius_variance + piece.radius_sigma**2 + 0.025**2
        extra += min((piece.radius - body.radius) ** 2 / doubt, 6.0 if body.radius + piece.radius > 0.42 else 2.0)
    if is_fixture(body):
        extra += 4 * piece.appeared
    elif is_moving(body) and not piece.round:
        extra += 5 * piece.stayed**2 * (1 - body.stayed)
    variance = body.position_variance + sigma**2 + spread**2
    dx, dy = x - body.x, y - body.y
    # Legs swing along the line of travel, so the spread is longer that way.
    speed = length(body.vx, body.vy) + 1e-6
    along, across = (dx * body.vx + dy * body.vy) / speed, (dy * body.vx - dx * body.vy) / speed
    if speed < 0.01:
        along, across = dx, dy
    long_variance = variance + (stride * min(speed, 1.5)) ** 2
    surprise = along**2 / long_variance + across**2 / variance
    if surprise > _GATE:
        return 0.0
    # What is new, or judged to be a flicker, may not exist, and should not take a person's legs.
    unproven = 2.0 / body.sightings
    if body.sightings > 1 and not is_fixture(body):
        unproven += clamp(-body.belief, 0.0, 3.0)
    return surprise + math.log(variance * long_variance / 0.15**4) + extra + unproven - _NEW_BODY_COST


@finite_kernel
def associate(outline: Record, pieces: np.ndarray, bodies: np.ndarray, problem: Record) -> None:
    """Afterwards `problem.row_of[2 * k]` and `[2 * k + 1]` are the pieces of body k, or -1."""
    pairs = 0
    for row in range(len(pieces)):
        piece = pieces[row]
        problem.start[row] = pairs
        for index in range(len(bodies)):
            body = bodies[index]
            squared = (piece.x - body.x) ** 2 + (piece.y - body.y) ** 2
            if squared > _FARTHEST**2 or pairs + 2 > MAX_PAIRS:
                continue
            if squared > (0.5 + body.radius) ** 2 + 2 * _GATE * body.position_variance:
                continue
            cost = _cost(outline, piece, body)
            if cost < 0:
                problem.column[pairs], problem.cost[pairs] = 2 * index, cost
                pairs += 1
                if piece.width <= LEG_WIDTH and not is_torso(body):
                    problem.column[pairs], problem.cost[pairs] = 2 * index + 1, cost + 2.5 - 1.5 * body.paired
                    pairs += 1
    problem.start[len(pieces)] = pairs
    solve(problem, len(pieces), 2 * len(bodies))


@finite_kernel
def could_pair(body: Record, one: Record, other: Record) -> bool:
    """Whether two pieces can be a body's legs, or its torso and an arm."""
    dx, dy = one.x - other.x, one.y - other.y
    if max(one.width, other.width) > 1.5 * LEG_WIDTH:
        return length(dx, dy) < 0.4
    return within_stride(body, dx, dy)


@finite_kernel
def within_stride(body: Record, dx: float, dy: float) -> bool:
    """Legs part widely only along the line of travel. This is what tells apart two who walk side by side."""
    speed = length(body.vx, body.vy)
    if body.velocity_variance > 0.3:
        return length(dx, dy) < 0.65
    if speed < 0.5:
        return length(dx, dy) < 0.5 + 0.3 * speed
    return length(dx, dy) < _LONGEST_STRIDE and abs(dx * body.vy - dy * body.vx) < _WIDEST_STANCE * speed
