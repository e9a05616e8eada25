"""Updating a body from the one or two pieces that were given to it."""

import math

from crowdnav_occ.geometry import length
from crowdnav_occ.jit import Record, finite_kernel
from crowdnav_occ.perception.tracking.association import torso_centre
from crowdnav_occ.perception.tracking.change import FREE, look_at
from crowdnav_occ.perception.tracking.segments import LEG_WIDTH, is_whole
from crowdnav_occ.perception.tracking.track_state import (
    MEMORY_SIZE,
    correct,
    correct_radius,
    is_moving,
    is_torso,
    running_share,
    start_filter,
)

_SWAY_TIME = 0.1  # s over which the errors that gait causes are alike, so that faster scans add nothing
_ANCHOR_LIFE = 1.5  # s


@finite_kernel
def begin_body(body: Record, number: int, piece: Record) -> None:
    """Make `body` one that has never been seen; `observe` follows."""
    body.id, body.sightings = number, 0.0
    start_filter(body, piece.x, piece.y, 1.0)
    body.radius, body.radius_variance = piece.radius, 1.0
    body.stance_x = body.stance_y = body.age = body.motion = 0.0
    body.round = body.paired = body.whole = body.stayed = body.girth = 0.0
    body.first_x, body.first_y, body.belief = piece.x, piece.y, 0.0
    body.person = body.proven = False
    for unit in range(MEMORY_SIZE):
        body.memory[unit] = 0.0


@finite_kernel
def observe(body: Record, outline: Record, view: Record, main: Record, other: Record, dt: float) -> None:
    """`main` is the wider piece; `other` is the second leg, or `main` again."""
    paired = main.first != other.first
    main.taken = other.taken = True
    x, y, sigma, sway = _centre(body, outline, main, other, paired)
    correct(body, x, y, math.sqrt(sigma**2 + sway**2 * max(_SWAY_TIME / max(dt, 0.01), 1.0)))
    correct_radius(body, main.radius, main.radius_sigma)
    body.sightings += 1
    body.hidden = body.absent = 0.0
    body.legs_seen = 2 if paired or main.width > LEG_WIDTH else 1

    share = running_share(body, dt, 1.0)
    if main.round or is_whole(main) or main.width > 0.45:  # a fragment says nothing of the shape
        body.round += max(share, 0.5 * (main.round and main.radius > 0.22)) * (main.round - body.round)
    body.girth += share * (main.width - body.girth)
    legs = paired and main.width <= LEG_WIDTH
    standing = length(body.vx, body.vy) < 0.3 and main.width <= LEG_WIDTH and body.age > 1  # a leg can stay hidden
    body.paired += (max(share, 0.3) if legs else share / (8 if standing else 2)) * (legs - body.paired)
    body.whole += running_share(body, dt, 0.5) * ((is_whole(main) or is_whole(other)) - body.whole)
    body.stayed += running_share(body, dt, 0.5) * (min(main.stayed, other.stayed) - body.stayed)
    _weigh_motion(body, outline, view, main, other, dt)


@finite_kernel
def _centre(
    body: Record, outline: Record, main: Record, other: Record, paired: bool
) -> tuple[float, float, float, float]:
    """The centre that the pieces imply, its sigma from the lidar, and its sigma from gait and shape."""
    if is_torso(body):
        x, y, sigma = torso_centre(outline, main, body)
        return x, y, sigma, 0.004 + 0.08 * (1 - body.round)
    if paired:
        share = 0.5 if main.width <= LEG_WIDTH else other.width / (main.width + other.width)
        body.stance_x, body.stance_y = (other.x - main.x) / 2, (other.y - main.y) / 2
        return main.x + 2 * share * body.stance_x, main.y + 2 * share * body.stance_y, main.sigma * 0.7, 0.035
    if main.width > LEG_WIDTH:
        return main.x, main.y, main.sigma, 0.01 if main.round and body.paired < 0.1 else 0.05
    # One leg: the other is where it was last seen, or, as that fades, most likely behind this one.
    side = 1.0 if (main.x - body.x) * body.stance_x + (main.y - body.y) * body.stance_y > 0 else -1.0
    behind = max(0.07 * body.paired - 0.7 * length(body.stance_x, body.stance_y), 0.0) / main.distance
    x = main.x - side * body.stance_x + behind * (main.x - outline.lidar_x)
    y = main.y - side * body.stance_y + behind * (main.y - outline.lidar_y)
    return x, y, main.sigma, 0.12


@finite_kernel
def _weigh_motion(body: Record, outline: Record, view: Record, main: Record, other: Record, dt: float) -> None:
    """Something moves if it stands where there was free space, or has left free the place where it stood."""
    first = body.sightings == 1
    left = not first and look_at(view, body.anchor_x, body.anchor_y, 0.03, 0.06 + 2 * outline.noise) == FREE
    body.left = left
    if first or left or body.anchor_age > _ANCHOR_LIFE:
        point = (main.first + main.last) // 2
        body.anchor_x, body.anchor_y = outline.lidar_x + outline.x[point], outline.lidar_y + outline.y[point]
        body.anchor_age = 0.0
    arrived = max(main.appeared - main.stayed, other.appeared - other.stayed, 0.0)
    evidence = min(2 * arrived, 1.0) * min(dt, 0.25) + 0.1 * left * (main.stayed < 0.5)
    if main.first == main.last and other.first == other.last and not is_moving(body):
        evidence *= 0.3  # something thin slips between the beams, and so seems to come and go
    memory = 1.5 if is_whole(main) or main.stayed < 0.5 else 0.3
    body.motion = min(body.motion / (1 + dt / memory) + evidence, 0.6)
