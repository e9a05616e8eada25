"""When tracks begin, merge and end."""

import numpy as np

from crowdnav_occ.geometry import length
from crowdnav_occ.jit import finite_kernel
from crowdnav_occ.perception.sensing.sweep import TALLEST
from crowdnav_occ.perception.tracking.association import within_stride
from crowdnav_occ.perception.tracking.change import FREE, HIDDEN, View, look_at
from crowdnav_occ.perception.tracking.segments import LEG_WIDTH, Segment, is_whole
from crowdnav_occ.perception.tracking.track_state import (
    MEMORY_SIZE,
    NEW_SPEED_SIGMA,
    PRESENCE_MEMORY,
    TrackState,
    is_low,
    is_moving,
    is_static,
    is_torso,
    position_sigma,
)

COAST_TIME = 2.0  # s that a hidden track is kept
_CLUTTER_COAST_TIME = 0.5  # s, if it neither moves nor has a person's shape
_PASSING_TIME = 1.5  # s that it takes to pass behind a person or a pillar
_ABSENT_TIME = 0.3  # s that it may be missing from free space: far legs and dark cloth drop out for a scan or two
_NEW_STRIDE, _NEW_STANCE = 0.6, 0.45  # m between the legs of a new track that moves, and of one that does not
_RELIABLE = 0.8  # presence
_MERGE_REACH = 0.8  # m
_ON_TOP = 0.25  # m between centres, within which there is no room for two people
_ARM_WIDTH, _ARM_LENGTH = 0.16, 0.7  # m
_YOUNG = 0.5  # s for which a track's velocity means little


@finite_kernel
def miss(track: TrackState, view: View, dt: float) -> None:
    """Account for a sweep without this track. `dt` is the lidar's period."""
    track.hidden, track.legs_seen = track.unseen, 0
    reach = (0.5 * track.radius if is_torso(track) else 0.2) + 0.5 * position_sigma(track)
    seen = look_at(view, track.x, track.y, reach, 0.35)
    track.absent = min(track.absent + dt * (seen >= FREE), track.hidden)
    track.presence /= 1 + dt * (seen != HIDDEN) / PRESENCE_MEMORY
    if is_static(track):
        track.vx = track.vy = 0.0
    track.returning = False
    if track.confirmed and track.presence > _RELIABLE and track.hidden < min(_PASSING_TIME, track.age - track.hidden):
        for share in (0.33, 0.67, 1.0):
            ahead = share * (1.5 * _PASSING_TIME - track.hidden)  # entering a shadow, a walker seems to slow down
            x, y = track.x + track.vx * ahead, track.y + track.vy * ahead
            track.returning |= look_at(view, x, y, 0.0, 0.0) != HIDDEN


@finite_kernel
def _is_lost(track: TrackState) -> bool:
    torso, known = is_torso(track), track.age - track.hidden
    if track.absent > _ABSENT_TIME * (2 if known > 1 and not torso else 1):
        return True
    patience = COAST_TIME if is_moving(track) or torso or track.paired > 0.5 else _CLUTTER_COAST_TIME
    return track.hidden > min(patience, 0.3 + 4 * known + torso)  # a glimpse earns only a short wait


@finite_kernel
def begins_track(segment: Segment, tracks: np.ndarray, count: int) -> bool:
    """Whether a segment that no track took is something new, rather than a bit of wall or of a known body."""
    if not (is_whole(segment) or segment.round or segment.appeared > segment.stayed):
        if segment.stayed > 0 or not (segment.rim_first or segment.rim_last):
            return False
    if segment.round and segment.radius > 0.2:
        return True
    for index in range(count):
        track: TrackState = tracks[index]
        inside = track.radius + 0.12 if track.radius > LEG_WIDTH / 2 else _ON_TOP
        if track.in_upper and segment.width < _ARM_WIDTH:
            inside = _ARM_LENGTH
        if track.legs_seen == 2 and (segment.x - track.x) ** 2 + (segment.y - track.y) ** 2 < inside**2:
            return False
    return True


@finite_kernel
def begin_track(track: TrackState, number: int, segment: Segment, dt: float) -> None:
    """Make `track` one that has never been seen; `observe` follows."""
    track.id, track.sightings, track.age, track.unseen, track.described_age = number, 0.0, 0.0, dt, -dt
    track.x, track.y, track.vx, track.vy = segment.x, segment.y, 0.0, 0.0
    track.position_variance, track.covariance, track.velocity_variance = 1.0, 0.0, NEW_SPEED_SIGMA**2
    track.radius, track.radius_variance = segment.radius, 1.0
    track.stance_x = track.stance_y = track.motion = 0.0
    track.presence = 1.0
    track.round = track.paired = track.whole = track.stayed = track.width = track.beams = track.uneven = 0.0
    track.first_x, track.first_y, track.log_odds = segment.x, segment.y, 0.0
    track.person = track.presumed = track.confirmed = track.returning = track.described = False
    track.was_named = track.followed = track.excused = False
    track.head, track.top = 0.0, TALLEST
    for unit in range(MEMORY_SIZE):
        track.memory[unit] = 0.0


@finite_kernel
def second_leg(segments: np.ndarray, index: int) -> int:
    """The nearest untaken segment that could be the other leg of a new track; `index` itself if there is none."""
    leg: Segment = segments[index]
    best, nearest = index, _NEW_STRIDE if leg.stayed < 0.5 else _NEW_STANCE
    if leg.width > LEG_WIDTH:
        return index
    for candidate in range(len(segments)):
        other: Segment = segments[candidate]
        if candidate == index or other.taken or other.width > LEG_WIDTH or abs(other.stayed - leg.stayed) > 0.7:
            continue
        apart = length(other.x - leg.x, other.y - leg.y)
        if apart < nearest and (is_whole(leg) or is_whole(other)):
            best, nearest = candidate, apart
    return best


@finite_kernel
def _are_one(older: TrackState, newer: TrackState) -> bool:
    apart = length(older.x - newer.x, older.y - newer.y)
    unlike = length(older.vx - newer.vx, older.vy - newer.vy)
    if newer.in_upper and is_low(older) and not is_moving(older):
        return False  # someone beside a chair
    if older.in_upper and is_low(newer) and is_static(newer):
        return False
    if is_torso(older) and is_torso(newer):
        return apart < 0.6 * max(older.radius, newer.radius) and (unlike < 0.7 or newer.sightings < 3)
    if (is_static(older) and is_moving(newer)) or (is_moving(older) and is_static(newer)):
        return False
    if max(older.radius, newer.radius) > 0.16 and min(older.paired, newer.paired) < 0.6:
        return apart < 0.4 and (unlike < 0.9 or newer.age < _YOUNG)  # a torso and its arm or bag
    if older.legs_seen + newer.legs_seen > 2 and apart > _ON_TOP:
        return False
    if min(older.paired, newer.paired) > 0.4 and newer.age > _YOUNG:  # each has shown two legs
        return apart < _ON_TOP and unlike < 0.6
    if not within_stride(older, newer.x - older.x, newer.y - older.y):
        return False
    if apart >= _NEW_STANCE:  # a leg each, in a long stride
        single = older.legs_seen == newer.legs_seen == 1 and newer.paired < 0.2
        return single and is_moving(older) and newer.stayed < 0.6 and length(older.vx, older.vy) > apart
    return unlike < 1.2 or newer.age < _YOUNG


@finite_kernel
def _absorb(older: TrackState, newer: TrackState) -> None:
    if older.hidden > newer.hidden:
        older.x, older.y, older.lidar = newer.x, newer.y, newer.lidar
        older.unseen, older.hidden, older.absent = newer.unseen, newer.hidden, newer.absent
        older.main, older.other, older.in_upper = newer.main, newer.other, newer.in_upper
    elif older.legs_seen == newer.legs_seen == 1 and min(older.main, newer.main) >= 0:
        older.stance_x, older.stance_y = (newer.x - older.x) / 2, (newer.y - older.y) / 2
        older.x, older.y, older.legs_seen = older.x + older.stance_x, older.y + older.stance_y, 2
        older.other = newer.main
    if newer.person and newer.log_odds > 0 and not older.person:  # users know it by the newer id
        older.id, older.person, older.confirmed, older.log_odds = newer.id, True, newer.confirmed, newer.log_odds
        older.was_named, older.followed = newer.was_named, newer.followed
        for unit in range(MEMORY_SIZE):
            older.memory[unit] = newer.memory[unit]
    newer.id = newer.legs_seen = 0


@finite_kernel
def merge_doubles(tracks: np.ndarray) -> None:
    """Where two tracks follow one person, a leg each or one coasting, keep the older. Older tracks come first."""
    for second in range(1, len(tracks)):
        newer: TrackState = tracks[second]
        for first in range(second):
            older: TrackState = tracks[first]
            if (older.x - newer.x) ** 2 + (older.y - newer.y) ** 2 <= _MERGE_REACH**2 and older.id and newer.id:
                if not _is_lost(older) and not _is_lost(newer) and _are_one(older, newer):
                    _absorb(older, newer)


@finite_kernel
def drop_ended(tracks: np.ndarray) -> int:
    """Drop the merged tracks and the lost ones, keeping the order. Returns how many remain."""
    count = 0
    for index in range(len(tracks)):
        if tracks[index].id and not _is_lost(tracks[index]):
            if count != index:
                tracks[count] = tracks[index]
            count += 1
    return count
