"""The rules that name a track a person, given the classifier's log odds.

As in a radar with a constant false alarm rate, the bar rises with the number of things that could be mistaken.
"""

import math

import numpy as np

from crowdnav_occ.geometry import clamp, length
from crowdnav_occ.jit import finite_kernel
from crowdnav_occ.perception.tracking.segments import LEG_WIDTH, THINNEST_LEG
from crowdnav_occ.perception.tracking.track_state import TrackState, is_moving, travel

_FEW, _MANY = 12, 36  # tracks, furniture included, in an open scene and in a cluttered one
_FEW_BEAMS = 3.5  # on a track; with one fewer it has the bar of a cluttered scene
# Log odds.
_OPEN_BAR, _CLUTTERED_BAR = -0.8, 0.9  # over two sightings
_IN_ONE = 1.2  # more, for one sighting
_HYSTERESIS = 1.0
_PRESUMED_AT = -1.2  # in the made scenes, a third of the glimpses with these odds are of people
_UNMISTAKABLE = 2.5
_CONFIRMED_AT = 3.5  # for someone who has walked
_ROUND_WALKER = 3.6  # at least, for a round torso that crosses free space; the clips hold few shapes so plain
_LONE_POST = -1.5  # at most
_HEAD = 4.0  # more, for a head over shoulders, which the network is not told of
_CHAIR_BACK = -1.5  # at most
_UNCONFIRMED_AT = -3.0  # so that someone who stops stays a person
# Few beams fall on what is far, and there is time to make sure. In clutter, each metre beyond _NEAR adds to the bar.
_NEAR, _CAUTION, _MOST_CAUTION = 3.0, 0.6, 2.0
_CLOSE = 1.8  # m, within which it is better to take two posts for someone than someone for two posts
_POST_WIDTH = 0.18  # m; anything wider may be one leg half hiding the other
_CHAIR_HEIGHT = 1.35  # m, with a headrest
_GLIMPSE = 0.09  # s; nothing younger gets a name that lasts
_WATCHED = 0.4  # s
_UNEVEN = 0.15  # share of the sightings
_UNDER_WAY, _STROLL = 0.05, 0.4  # m/s
_WALKED = 0.5  # m
_AT_REST = 0.04  # s of evidence of motion, to which a walker's fades about four seconds after they stop
_ARMS_REACH, _STRIDE = 0.8, 0.6  # m
_SHOULDER_TO_SHOULDER = 0.4  # m
_PARALLAX = 0.3  # a sine; a leg that was behind the other shows by then


@finite_kernel
def is_waiting(track: TrackState) -> bool:
    """It is someone who has walked and now stands."""
    return track.confirmed and track.log_odds > 0 and track.motion < _AT_REST


@finite_kernel
def name_track(tracks: np.ndarray, index: int, log_odds: float, by_shape: bool) -> None:
    """Set `log_odds`, `confirmed`, `person` and `presumed`. `by_shape`: the classifier knows of people who stand."""
    track: TrackState = tracks[index]
    earlier = track.log_odds
    log_odds = track.log_odds = _corrected(track, log_odds)
    if track.confirmed:
        track.confirmed = log_odds > _UNCONFIRMED_AT
    else:
        track.confirmed = log_odds > _CONFIRMED_AT and is_moving(track) and travel(track) > _WALKED
    clutter = clamp(math.log(len(tracks) / _FEW) / math.log(_MANY / _FEW), 0.0, 1.0)
    if track.beams < _FEW_BEAMS:  # grass, dust and the scraps of far walls give as many
        clutter = max(clutter, min(_FEW_BEAMS - track.beams, 1.0))
    if _keeps_pace(track):
        clutter = 1.0
    caution = min(_CAUTION * max(4 * track.features.distance - _NEAR, 0.0), _MOST_CAUTION)
    bar = _OPEN_BAR + clutter * (_CLUTTERED_BAR - _OPEN_BAR + caution)
    if track.person:
        track.person = track.confirmed or log_odds > bar - _HYSTERESIS
    elif track.age >= _GLIMPSE and (min(log_odds, (log_odds + earlier) / 2) > bar or log_odds > bar + _IN_ONE):
        told = _has_stirred(track, clutter) or (by_shape and _shape_tells(track, clutter))
        track.person = told and not _is_double(tracks, index)
    track.presumed = not track.person and _is_presumed(track) and not _is_double(tracks, index)


@finite_kernel
def _keeps_pace(track: TrackState) -> bool:
    """With the moving robot, as the glints on a glass front do."""
    speed = track.features.robot_speed
    return speed > _STROLL and track.features.with_robot > 0.4 * speed and track.features.relative_speed < 0.8 * speed


@finite_kernel
def _is_presumed(track: TrackState) -> bool:
    """It has just turned up in free space, or is crossing it, and the robot is moving.

    Dark legs show for only a few scans before they are alongside. A robot that stands can wait and see.
    """
    if track.log_odds < _PRESUMED_AT or track.features.robot_speed < _STROLL or _keeps_pace(track):
        return False
    stepping = track.age < _WATCHED or (is_moving(track) and length(track.vx, track.vy) > _STROLL)
    return stepping and track.motion > _AT_REST and track.beams >= _FEW_BEAMS - 1


@finite_kernel
def _corrected(track: TrackState, log_odds: float) -> float:
    """The network's log odds, with what it does not know."""
    log_odds += _HEAD * track.head
    if track.round > 0.7 and track.motion > 0.3 and track.presence > 0.8 and travel(track) > _WALKED / 2:
        log_odds = max(log_odds, _ROUND_WALKER)
    if log_odds < _UNMISTAKABLE and _is_lone_post(track):
        log_odds = min(log_odds, _LONE_POST)
    if track.top < _CHAIR_HEIGHT and not (track.person or is_moving(track)):
        log_odds = min(log_odds, _CHAIR_BACK)
    return log_odds


@finite_kernel
def _is_lone_post(track: TrackState) -> bool:
    """One thin thing in a plane that has never stirred or faded.

    A robot under way must first have seen it from two sides: somebody who stands side on shows only one leg.
    """
    if track.parallax < _PARALLAX and track.radius > THINNEST_LEG and track.features.robot_speed > _UNDER_WAY:
        return False
    rigid = track.motion < 0.01 and travel(track) < 0.1 and track.presence > 0.9 and track.age > _WATCHED
    return rigid and track.paired < 0.1 and track.width <= _POST_WIDTH and not (track.person or track.features.layered)


@finite_kernel
def _has_stirred(track: TrackState, clutter: float) -> bool:
    """What is rigid may have a person's very shape, as two posts or a bin have. It gets room, but no name."""
    if track.width > LEG_WIDTH and track.log_odds < _UNMISTAKABLE:  # a pillar seems to shift as the view of it does
        return is_moving(track) and travel(track) > _WALKED / 2 and length(track.vx, track.vy) > 0.3
    return track.motion >= 0.01 + 0.1 * clutter or (travel(track) > _WALKED / 2 and track.stayed < 0.3)


@finite_kernel
def _shape_tells(track: TrackState, clutter: float) -> bool:
    """A cloud shows its height. In a plane it must be close, or less regular than posts and bins are."""
    if track.features.layered > 0:
        return track.log_odds > _CLUTTERED_BAR
    if track.paired > 0.6:
        lifelike = track.uneven > _UNEVEN and track.log_odds > _CLUTTERED_BAR + clutter * _UNMISTAKABLE
        return track.radius > THINNEST_LEG and (lifelike or 4 * track.features.distance < _CLOSE)
    irregular = track.width > LEG_WIDTH and track.round < 0.3 and track.paired < 0.2 and track.age > _WATCHED
    return irregular and track.log_odds > _UNMISTAKABLE + clutter * _IN_ONE


@finite_kernel
def _is_double(tracks: np.ndarray, index: int) -> bool:
    """Whether it may be part of someone who has a name already."""
    track: TrackState = tracks[index]
    for older in range(index):
        elder: TrackState = tracks[older]
        apart = length(elder.x - track.x, elder.y - track.y)
        room = _SHOULDER_TO_SHOULDER if track.log_odds > _UNMISTAKABLE else _STRIDE
        if elder.person and apart < room and elder.hidden == 0:
            return True
        if elder.person and apart < _ARMS_REACH and elder.width > max(LEG_WIDTH, 2 * track.width):
            return True  # a small thing beside a torso
    return False
