"""What each beam of a sweep hit, and how far it proves space free."""

import math
from typing import Annotated

import numpy as np

from crowdnav_occ.geometry import bearing, length
from crowdnav_occ.jit import inline_kernel, kernel
from crowdnav_occ.perception.sensing.sweep import MAX_BEAMS, Sweep, clear_ranges, sees_all_round, to_base
from crowdnav_occ.perception.tracking.tracks import LIKELY_PERSON, Forecast
from crowdnav_occ.records import Record, dtype_of, unsigned_range

# The bits of a label. A return with none is of something static.
LONE = 1  # nothing beside it, and not hit before: dust, until it is hit again
UNSETTLED = 2  # of a track too new to tell
STANDING = 4  # of a person who stands
MOVING = 8
WALKER = 16  # moving, and known to be a person, so that its forecast can stand for it
FENCE = 32  # no return at all, but the edge of an area to keep out of
HAS_WALKED = 64  # of somebody who stands, and was seen walking: surely no pair of posts

MOVING_SPEED = 0.25  # m/s
_SETTLING = 1.0  # s for which a track that does not move may yet be a person
_BODY_SLACK = 0.15  # m beyond a track's radius that its returns may lie
_STANDS_OUT = 0.15  # m in front of its neighbours that makes a return lone
_WIDEST_WEDGE = math.radians(22)
_SHADOW_WIDTH = 0.12  # m; a blind wedge counts as seen as far as it is narrower than this


class Beams(Record):
    clear: Annotated[np.ndarray, "f4", MAX_BEAMS]  # m from the lidar
    label: Annotated[np.ndarray, "u1", MAX_BEAMS]


BEAMS = dtype_of(Beams)


@kernel
def read_beams(beams: Beams, sweep: Sweep, forecasts: np.ndarray, walked: np.ndarray) -> None:
    """`walked` holds the ids of people who have been seen walking, each at its remainder."""
    clear_ranges(sweep, beams.clear)
    _mark_lone_returns(beams, sweep)
    _bridge_blind_wedges(beams, sweep)
    for row in range(len(forecasts)):
        track = forecasts[row]
        if track.id == 0:
            break
        label = _label_of(track)
        if track.person and length(float(track.vx), float(track.vy)) > 2 * MOVING_SPEED and track.age > _SETTLING / 2:
            walked[track.id % len(walked)] = track.id
        elif label == STANDING and walked[track.id % len(walked)] == track.id:
            label |= HAS_WALKED
        if label:
            x, y = to_base(sweep, track.x, track.y)
            _claim_returns(beams, sweep, x, y, track.radius + _BODY_SLACK, label)


@kernel
def is_moving(track: Forecast) -> bool:
    return length(float(track.vx), float(track.vy)) > MOVING_SPEED


@kernel
def is_likely_a_person(track: Forecast) -> bool:
    return track.person != 0 or track.probability >= LIKELY_PERSON


@kernel
def _label_of(track: Forecast) -> int:
    if is_moving(track):
        return MOVING | WALKER if track.person else MOVING
    return STANDING if is_likely_a_person(track) else UNSETTLED if track.age < _SETTLING else 0


@inline_kernel
def _nearest_beside(sweep: Sweep, beam: int, side: int) -> float:
    """The range beside a beam, looking past one that was lost."""
    for step in (side, 2 * side):
        other = beam + step
        other += sweep.count * (int(other < 0) - int(other >= sweep.count))
        if sweep.ranges[other] < np.inf:
            return float(sweep.ranges[other])
    return np.inf


@kernel
def _mark_lone_returns(beams: Beams, sweep: Sweep) -> None:
    for beam in range(sweep.count):
        beams.label[beam], behind = 0, sweep.ranges[beam] + np.float32(_STANDS_OUT)
        if behind < np.inf and not sweep.ranges[max(beam - 1, 0)] < behind * (beam > 0):
            beside = min(_nearest_beside(sweep, beam, -1), _nearest_beside(sweep, beam, 1))
            if beside > behind:
                beams.label[beam], beams.clear[beam] = LONE, min(beside, sweep.range_max)


@kernel
def _bridge_blind_wedges(beams: Beams, sweep: Sweep) -> None:
    """An untested beam without a return proves nothing. Masts, seams and lost beams leave wedges that hide little."""
    blind = 0
    for beam in range(sweep.count):
        unproven = (sweep.untested[beam] > 0) & (beams.clear[beam] >= np.float32(sweep.range_max))
        beams.clear[beam] = np.float32(0) if unproven else beams.clear[beam]
        blind += beams.clear[beam] == 0
    if blind in (0, sweep.count):
        return
    start = 0
    while beams.clear[start] == 0:
        start += 1
    last = start
    for turn in range(start + 1, start + sweep.count + 1 if sees_all_round(sweep) else sweep.count):
        if beams.clear[turn % sweep.count] > 0:
            if 0 < (turn - last - 1) * sweep.angle_step < _WIDEST_WEDGE:
                beside = min(beams.clear[last % sweep.count], beams.clear[turn % sweep.count])
                reach = min(beside, _SHADOW_WIDTH / ((turn - last - 1) * sweep.angle_step))
                for beam in range(last + 1, turn):
                    beams.clear[beam % sweep.count] = reach
            last = turn


@kernel
def _claim_returns(beams: Beams, sweep: Sweep, x: float, y: float, reach: float, label: int) -> None:
    dx, dy = x - sweep.origin_x, y - sweep.origin_y
    distance = length(dx, dy)
    half = reach / math.sqrt(distance**2 - reach**2) if distance > 1.05 * reach else math.pi
    turn = bearing(dx, dy) - half - sweep.angle_min
    turn -= math.tau * math.floor(turn / math.tau)
    centre_x, centre_y, square = np.float32(dx), np.float32(dy), np.float32(reach * reach)
    for start in (turn, turn - math.tau):
        last = min(int((start + 2 * half) / sweep.angle_step) + 2, sweep.count)
        for beam in unsigned_range(int(start / sweep.angle_step), last):
            off_x = sweep.ranges[beam] * sweep.cos[beam] - centre_x
            off_y = sweep.ranges[beam] * sweep.sin[beam] - centre_y
            beams.label[beam] |= np.uint8(label * (off_x * off_x + off_y * off_y < square))
