"""When bodies begin, merge and end."""

import numpy as np

from crowdnav_occ.geometry import length
from crowdnav_occ.jit import Record, finite_kernel
from crowdnav_occ.perception.tracking.association import within_stride
from crowdnav_occ.perception.tracking.change import FREE, HIDDEN, look_at
from crowdnav_occ.perception.tracking.segments import LEG_WIDTH, is_whole
from crowdnav_occ.perception.tracking.track_state import is_fixture, is_moving, is_torso, position_sigma

COAST_TIME = 2.0  # s that a hidden body is kept
_PASSING_TIME = 1.5  # s that it takes to pass behind a person or a pillar
_ABSENT_TIME = 0.3  # s that it may be missing from free space: far legs and dark cloth drop out for a scan or two


@finite_kernel
def miss(body: Record, view: Record, dt: float) -> None:
    """Account for a sweep without this body, and clear its id if that ends it."""
    reach = (0.5 * body.radius if is_torso(body) else 0.2) + 0.5 * position_sigma(body)
    if look_at(view, body.x, body.y, reach, 0.35) == FREE:
        body.absent += dt
    patience = COAST_TIME if is_moving(body) or is_torso(body) or body.paired > 0.5 else 0.5
    known = body.age - body.hidden
    gone = body.absent > _ABSENT_TIME * (2 if known > 1 and not is_torso(body) else 1)
    if gone or body.hidden > min(patience, 0.3 + 4 * known + is_torso(body)):
        body.id = 0
    elif is_fixture(body):
        body.vx = body.vy = 0.0
    body.returning = body.proven and body.hidden < min(_PASSING_TIME, known) and _will_reappear(body, view)


@finite_kernel
def _will_reappear(body: Record, view: Record) -> bool:
    for share in (0.33, 0.67, 1.0):
        ahead = share * (1.5 * _PASSING_TIME - body.hidden)  # entering a shadow, a walker seems to slow down
        if look_at(view, body.x + body.vx * ahead, body.y + body.vy * ahead, 0.0, 0.0) != HIDDEN:
            return True
    return False


@finite_kernel
def begins_body(piece: Record, bodies: np.ndarray) -> bool:
    """Whether a piece that no body took is something new, rather than a bit of wall or of a known body."""
    if not (is_whole(piece) or piece.round or piece.appeared > piece.stayed):
        if piece.stayed > 0 or not (piece.rim_first or piece.rim_last):
            return False
    for index in range(len(bodies)):
        body = bodies[index]
        if body.legs_seen == 2 and not (piece.round and piece.radius > 0.2):
            inside = body.radius + 0.12 if body.radius > LEG_WIDTH / 2 else 0.25
            if (piece.x - body.x) ** 2 + (piece.y - body.y) ** 2 < inside**2:
                return False
    return True


@finite_kernel
def second_leg(pieces: np.ndarray, index: int) -> int:
    """The nearest untaken piece that could be the other leg of a new body; `index` itself if there is none."""
    leg = pieces[index]
    best, nearest = index, 0.6 if leg.stayed < 0.5 else 0.45
    if leg.width > LEG_WIDTH:
        return index
    for candidate in range(len(pieces)):
        other = pieces[candidate]
        if candidate == index or other.taken or other.width > LEG_WIDTH or abs(other.stayed - leg.stayed) > 0.7:
            continue
        apart = length(other.x - leg.x, other.y - leg.y)
        if apart < nearest and (is_whole(leg) or is_whole(other)):
            best, nearest = candidate, apart
    return best


@finite_kernel
def _are_one(older: Record, newer: Record) -> bool:
    apart = length(older.x - newer.x, older.y - newer.y)
    unlike = length(older.vx - newer.vx, older.vy - newer.vy)
    if is_torso(older) and is_torso(newer):
        return apart < 0.6 * max(older.radius, newer.radius) and (unlike < 0.7 or newer.sightings < 3)
    if (is_fixture(older) and is_moving(newer)) or (is_moving(older) and is_fixture(newer)):
        return False
    if max(older.radius, newer.radius) > 0.16 and min(older.paired, newer.paired) < 0.6:
        return apart < 0.4 and (unlike < 0.9 or newer.age < 0.5)  # a torso and its arm or bag
    if older.legs_seen + newer.legs_seen > 2 and apart > 0.25:
        return False
    if min(older.paired, newer.paired) > 0.4 and newer.age > 0.5:
        return apart < 0.25 and unlike < 0.6
    if not within_stride(older, newer.x - older.x, newer.y - older.y):
        return False
    if apart >= 0.45:  # a leg each, in a long stride
        single = older.legs_seen == newer.legs_seen == 1 and newer.paired < 0.2
        return single and is_moving(older) and newer.stayed < 0.6 and length(older.vx, older.vy) > apart
    return unlike < 1.2 or newer.age < 0.5


@finite_kernel
def merge_doubles(bodies: np.ndarray) -> None:
    """Where two bodies follow one person, a leg each or one coasting, keep the older id. Older bodies come first."""
    for second in range(1, len(bodies)):
        newer = bodies[second]
        for first in range(second):
            older = bodies[first]
            if (older.x - newer.x) ** 2 + (older.y - newer.y) ** 2 > 0.8**2 or older.id == 0 or newer.id == 0:
                continue
            if not _are_one(older, newer):
                continue
            if older.hidden > newer.hidden:
                older.x, older.y, older.hidden, older.absent = newer.x, newer.y, newer.hidden, newer.absent
                older.main, older.other = newer.main, newer.other
            elif older.legs_seen == newer.legs_seen == 1:
                older.stance_x, older.stance_y = (newer.x - older.x) / 2, (newer.y - older.y) / 2
                older.x, older.y, older.legs_seen = older.x + older.stance_x, older.y + older.stance_y, 2
                older.other = newer.main
            if newer.person and newer.belief > 0 and not older.person:
                _inherit_name(older, newer)
            newer.id = 0


@finite_kernel
def _inherit_name(heir: Record, named: Record) -> None:
    heir.id, heir.person, heir.proven, heir.belief = named.id, True, named.proven, named.belief
    for unit in range(len(heir.memory)):
        heir.memory[unit] = named.memory[unit]


@finite_kernel
def drop_ended(bodies: np.ndarray) -> int:
    """Close the gaps, keeping the order. Returns how many remain."""
    count = 0
    for index in range(len(bodies)):
        if bodies[index].id:
            if count != index:
                bodies[count] = bodies[index]
            count += 1
    return count
