"""Re-identification: someone who is found again near where they were lost gets their old id back."""

from typing import Annotated

import numpy as np

from crowdnav_occ.geometry import length
from crowdnav_occ.jit import finite_kernel
from crowdnav_occ.perception.tracking.track_state import TrackState
from crowdnav_occ.records import Record

_REMEMBERED = 32  # people
_MEMORY = 3.0  # s
_COAST_TIME = 1.0  # s for which someone lost is expected to keep their velocity
_REACH, _DRIFT = 0.6, 0.35  # m from where they are expected, and m/s by which that grows
_OVERLAP = 0.7  # s that a new track may have run beside the old one; any longer, and they are two people
_UNLIKE = 1.3  # m/s between their velocities
_CLOUD_MEMORY, _ROAM, _FARTHEST = 5.0, 0.9, 2.2  # s, m/s and m, for someone who may have turned while hidden


class _LostPerson(Record):
    id: int  # 0 for none
    stamp: float  # when they were last both named and seen
    x: float
    y: float
    vx: float
    vy: float


class Identities(Record):
    last_id: int
    written: int  # to the ring so far
    lost: Annotated[np.ndarray, _LostPerson, _REMEMBERED]


@finite_kernel
def new_id(identities: Identities) -> int:
    identities.last_id = identities.last_id % (2**31 - 1) + 1
    return identities.last_id


@finite_kernel
def keep_identities(tracks: np.ndarray, identities: Identities, stamp: float) -> None:
    """Note who has just been lost, and give those who have just been named the id of someone who was."""
    for index in range(len(tracks)):
        track: TrackState = tracks[index]
        if track.followed and not (track.person and track.hidden == 0):
            lost: _LostPerson = identities.lost[identities.written % _REMEMBERED]
            lost.id, lost.stamp, lost.vx, lost.vy = track.id, stamp - track.hidden, track.vx, track.vy
            lost.x, lost.y = track.x - track.hidden * track.vx, track.y - track.hidden * track.vy
            track.followed, identities.written = False, identities.written + 1
    for index in range(len(tracks)):
        track = tracks[index]
        if track.person and track.hidden == 0 and not track.followed:
            number = _claim(track, identities, stamp)
            for other in range(len(tracks) if number != track.id else 0):
                if tracks[other].id == number:  # it is coasting, or has stuck to furniture
                    tracks[other].id = new_id(identities)
                    tracks[other].person = tracks[other].confirmed = False
            track.id, track.followed, track.was_named = number, True, True


@finite_kernel
def _claim(track: TrackState, identities: Identities, stamp: float) -> int:
    """The id that a track which has come into view as a person should have."""
    best, nearest = -1, 1.0
    for index in range(min(identities.written, _REMEMBERED)):
        lost: _LostPerson = identities.lost[index]
        gone = stamp - lost.stamp
        if lost.id == track.id:
            best, nearest = index, -1.0
        elif lost.id and not track.was_named and track.age < gone + _OVERLAP:
            share = min(_off_course(lost, track, gone), _out_of_reach(lost, track, gone))
            if share < nearest:
                best, nearest = index, share
    if best < 0:
        return track.id
    number, identities.lost[best].id = identities.lost[best].id, 0
    return number


@finite_kernel
def _off_course(lost: _LostPerson, track: TrackState, gone: float) -> float:
    """Under 1 if the track is where someone who kept going would be."""
    if gone >= _MEMORY or length(lost.vx - track.vx, lost.vy - track.vy) >= _UNLIKE:
        return 1.0
    coast = min(gone, _COAST_TIME)
    apart = length(lost.x + coast * lost.vx - track.x, lost.y + coast * lost.vy - track.y)
    apart = min(apart, length(lost.x + gone * lost.vx - track.x, lost.y + gone * lost.vy - track.y))
    return apart / (_REACH + _DRIFT * gone)


@finite_kernel
def _out_of_reach(lost: _LostPerson, track: TrackState, gone: float) -> float:
    """Under 1 if they could have walked there. Only in a cloud, where a name is seldom given to anything else."""
    if gone >= _CLOUD_MEMORY or not track.in_upper:
        return 1.0
    return length(lost.x - track.x, lost.y - track.y) / min(_REACH + _ROAM * gone, _FARTHEST)
