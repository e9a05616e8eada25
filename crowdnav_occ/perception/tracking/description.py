"""Working out the tracks' `Features` from a sweep."""

import math

import numpy as np

from crowdnav_occ.geometry import clamp, length, rotate
from crowdnav_occ.jit import finite_kernel, kernel
from crowdnav_occ.perception.sensing.outline import Outline, int64
from crowdnav_occ.perception.sensing.sweep import TALLEST, Sweep, beam_towards, sees_all_round
from crowdnav_occ.perception.tracking.change import LidarHistory, View, past_view
from crowdnav_occ.perception.tracking.features import CUTOUT_OFFSETS, PROFILE_POINTS, Features, SegmentFeatures
from crowdnav_occ.perception.tracking.segments import LEG_WIDTH, Segment, is_whole
from crowdnav_occ.perception.tracking.track_state import TrackState, is_moving, travel
from crowdnav_occ.perception.tracking.wall_lines import WallLines, find_wall_lines, in_line_with

_LEAST_PERIOD = 0.06  # s between features, so that a fast lidar looks like those that the classifier learned from
_SETTLED_PERIOD, _SETTLED_AGE = 0.22, 1.5  # s; the same for a track that has been watched for so long
_DECIDED_PERIOD, _DECIDED = 0.45, 4.0  # s for one that the classifier is also sure of, and those log odds
_PLAINLY_STILL, _PLAINLY_MOVING = 0.02, 0.4  # s of evidence of motion, between which no track is settled
_LONGEST_STEP = 0.3  # s
_FRINGE = 0.15  # m beside a segment that may be a dark part of it
_CUTOUT_DEPTH = 0.3  # m from a track's centre at which the cutout reaches half of its range
_STATURE = 1.4, 2.05  # m, of the highest ring on an adult
_HEAD_HEIGHT, _HEAD_WIDTH, _SHOULDERS = 0.14, 0.28, 0.7  # m: least over the shoulders, and the widest of each


@kernel
def describe_tracks(
    tracks: np.ndarray,
    lidar: int,
    sweep: Sweep,
    outline: Outline,
    segments: np.ndarray,
    now: View,
    history: LidarHistory,
    walls: WallLines,
    blank: Features,
) -> None:
    """Write the features of the tracks that this lidar saw last, and mark them `described`.

    `walls` is scratch space, and `blank` is all zeros.
    """
    past = past_view(history, int64(2)) if history.kept else now
    elapsed = now.stamp - past.stamp + 1e-3
    robot_vx, robot_vy = (now.x - past.x) / elapsed, (now.y - past.y) / elapsed
    turn_rate = length(now.heading_cos - past.heading_cos, now.heading_sin - past.heading_sin) / elapsed
    steepest = 0.0  # slope of the highest ray that hit anything
    for point in range(outline.count if sweep.layered else 0):
        steepest = max(steepest, (sweep.top[outline.beam[point] % sweep.count] - sweep.height) / outline.range[point])
    appeared = stayed = 0.0
    for index in range(len(segments)):
        appeared, stayed = appeared + segments[index].appeared, stayed + segments[index].stayed
    scene_size, per_segment = math.log(len(segments) + 1) / 2, 2 / (len(segments) + 1)
    walls.count = -1  # until they are needed
    for index in range(len(tracks)):
        track: TrackState = tracks[index]
        dt, features = track.age - track.described_age, track.features
        too_soon = dt < _period(track) and track.age > 0
        elsewhere = track.excused or (track.lidar != lidar and track.lidar >= 0) or (sweep.upper and track.main < 0)
        if too_soon or track.id == 0 or elsewhere:
            continue
        track.described, track.described_age, track.features = True, track.age, blank
        features.dt, features.noise = 5 * min(dt, _LONGEST_STEP), 50 * outline.noise
        features.returns = outline.count * outline.step / 3
        features.robot_speed, features.robot_turn = min(length(robot_vx, robot_vy), 2.5), min(turn_rate, 2.0)
        features.relative_speed = min(length(track.vx - robot_vx, track.vy - robot_vy), 3.0)
        features.scene_size, features.whole, features.presence = scene_size, track.whole, 3 * (1 - track.presence)
        features.scene_appeared, features.scene_stayed = per_segment * appeared, per_segment * stayed
        along = (track.vx * robot_vx + track.vy * robot_vy) / (length(robot_vx, robot_vy) + 0.2)
        features.with_robot, features.mean_speed = clamp(along, -2.0, 2.0), min(travel(track) / (track.age + 0.1), 2.5)
        _describe_state(track, outline)
        _describe_elder(tracks, index)
        features.seen, features.layered = track.main >= 0, sweep.layered
        if track.main >= 0:
            main, other = segments[track.main], segments[track.other]
            _describe_sighting(track, main, other, outline, segments)
            _describe_segment(main, outline, past, sweep, features.main)
            if track.main == track.other:
                features.other = features.main
            else:
                _describe_segment(other, outline, past, sweep, features.other)
            _cut_out(track, sweep, now)
            if walls.count < 0:
                find_wall_lines(outline, walls)
            features.in_line = in_line_with(walls, main.x - outline.lidar_x, main.y - outline.lidar_y)
            if sweep.layered:
                _describe_height(track, main, sweep, outline, steepest)


@finite_kernel
def _period(track: TrackState) -> float:
    """Most of the classifier's time would go on tracks about which it will not change its mind."""
    still, moving = track.motion <= _PLAINLY_STILL, track.motion >= _PLAINLY_MOVING
    if track.age <= _SETTLED_AGE or not (still or moving):
        return _LEAST_PERIOD
    decided = track.log_odds > _DECIDED if moving else track.log_odds < -_DECIDED
    return _DECIDED_PERIOD if decided else _SETTLED_PERIOD


@finite_kernel
def _describe_state(track: TrackState, outline: Outline) -> None:
    features, distance = track.features, length(track.x - outline.lidar_x, track.y - outline.lidar_y)
    features.distance, features.spacing = min(distance, 12.0) / 4, min(20 * distance * outline.step, 3.0)
    features.hidden, features.absent, features.age = min(2 * track.hidden, 3.0), 4 * track.absent, min(track.age, 2.0)
    features.speed, features.speed_sigma = min(length(track.vx, track.vy), 3.0), 2 * math.sqrt(track.velocity_variance)
    features.travel, features.mean_width = min(travel(track), 2.0), 4 * track.width
    features.motion, features.paired, features.radius = 3 * track.motion, track.paired, 4 * track.radius


@finite_kernel
def _describe_elder(tracks: np.ndarray, index: int) -> None:
    track: TrackState = tracks[index]
    features, nearest = track.features, 1.0
    for older in range(index):
        elder: TrackState = tracks[older]
        squared = (elder.x - track.x) ** 2 + (elder.y - track.y) ** 2
        if squared < nearest and is_moving(elder) and elder.hidden == 0 and elder.id:
            nearest, features.elder_near, features.elder_width = squared, 3 * (1 - math.sqrt(squared)), 4 * elder.width
            features.elder_alike = max(1.5 - length(elder.vx - track.vx, elder.vy - track.vy), 0.0)
            features.elder_single = elder.legs_seen == 1


@finite_kernel
def _describe_sighting(
    track: TrackState, main: Segment, other: Segment, outline: Outline, segments: np.ndarray
) -> None:
    features, speed = track.features, length(track.vx, track.vy) + 0.05
    along_x, along_y = track.vx / speed, track.vy / speed
    apart_x, apart_y = main.x - other.x, main.y - other.y
    features.two, features.round, features.left_anchor = track.main != track.other, main.round, track.left_anchor
    features.passed_anchor = track.passed_anchor
    features.apart, features.apart_along = 4 * length(apart_x, apart_y), 4 * abs(apart_x * along_x + apart_y * along_y)
    features.error_along = clamp(8 * (track.error_x * along_x + track.error_y * along_y), -3.0, 3.0)
    features.error_across = min(8 * abs(track.error_y * along_x - track.error_x * along_y), 3.0)
    features.error = min(4 * math.sqrt(length(track.error_x, track.error_y)), 3.0)
    within, around, nearest = 0, 0, 1.5**2
    for index in range(len(segments)):
        squared = (segments[index].x - track.x) ** 2 + (segments[index].y - track.y) ** 2
        within, around = within + (squared < 1.0), around + (squared < 2.5**2)
        if squared < nearest and index != track.main and index != track.other:
            nearest, features.neighbour_width = squared, 4 * segments[index].width
    features.crowding, features.neighbour_near = (
        min((within - 2 + (track.main == track.other)) / 3, 2.0),
        1.5 - math.sqrt(nearest),
    )
    features.clutter = math.sqrt(max(around - 1 - (track.main != track.other), 0)) / 2
    nearest = 1.0
    x, y = track.x - outline.lidar_x, track.y - outline.lidar_y
    for point in (main.first - 2, main.last + 2, other.first - 2, other.last + 2):
        own = main.first <= point <= main.last or other.first <= point <= other.last
        if 0 <= point < outline.count and not own:
            nearest = min(nearest, (outline.x[point] - x) ** 2 + (outline.y[point] - y) ** 2)
    features.wall_near = 2 * (1 - math.sqrt(nearest))


@kernel
def _describe_segment(segment: Segment, outline: Outline, past: View, sweep: Sweep, features: SegmentFeatures) -> None:
    r, first, last = outline.range, segment.first, segment.last
    points, roughness = last - first + 1, np.float32(0)
    for point in range(np.uint64(first), np.uint64(max(last - 1, first))):
        roughness += abs(r[point] + r[point + np.uint64(2)] - np.float32(2) * r[point + np.uint64(1)])
    middle = first + points // 2
    features.width, features.depth = 4 * segment.width, min(8.0 * abs(r[last] - r[first]), 3.0)
    features.points, features.bulge = math.log(points) / 2, clamp(30 * segment.bulge, -3.0, 3.0)
    features.roughness = min(30 * float(roughness) / max(points - 2, 1), 3.0)
    features.rims, features.standout = 1.0 * segment.rim_first + segment.rim_last, segment.standout
    features.appeared, features.stayed, features.blank = 2 * segment.appeared, 2 * segment.stayed, 2 * segment.blank
    features.passed = 2 * segment.passed
    _describe_fringe(segment, outline, sweep, features)
    beam = outline.beam[middle] - sweep.count * (outline.beam[middle] >= sweep.count)
    features.rides = abs(past.ranges[min(beam, past.count - 1)] - r[middle]) < 0.04
    before, after = max(first - 1, 0), min(last + 1, outline.count - 1)
    dx, dy = np.float64(outline.x[after] - outline.x[before]), np.float64(outline.y[after] - outline.y[before])
    off = dx * (outline.y[middle] - outline.y[before]) - dy * (outline.x[middle] - outline.x[before])
    features.off_line = min(2 * math.sqrt(abs(off) / (length(dx, dy) + 1e-6)), 2.0)
    for index in range(PROFILE_POINTS):
        point = first + ((points - 1) * index + PROFILE_POINTS // 2) // (PROFILE_POINTS - 1)
        features.profile[index] = clamp(20 * (r[point] - segment.distance), -3.0, 3.0)


@kernel
def _describe_fringe(segment: Segment, outline: Outline, sweep: Sweep, features: SegmentFeatures) -> None:
    spacing = segment.distance * outline.step
    most, faint, shadow = int(_FRINGE / spacing) + 1, 0, 0
    for point, side in ((segment.first, -1), (segment.last, 1)):
        gap = abs(outline.beam[point + side] - outline.beam[point]) - 1 if 0 <= point + side < outline.count else 999
        shadow += gap * (gap <= most)
        for step in range(1, min(gap, most) + 1):
            if not math.isnan(sweep.ranges[(outline.beam[point] + side * step) % sweep.count]):
                break
            faint += 1
    features.faint, features.shadow = min(8 * faint * spacing, 2.5), min(8 * shadow * spacing, 2.5)


@kernel
def _cut_out(track: TrackState, sweep: Sweep, now: View) -> None:
    """A window of fixed width in metres, as in DROW (Beyer et al., 2017): -1 is far in front, 1 far behind or none."""
    x, y = rotate(track.x - now.x, track.y - now.y, now.heading_cos, -now.heading_sin)
    middle, distance = beam_towards(sweep, x, y), length(x - sweep.origin_x, y - sweep.origin_y)
    per_metre, wraps = 1 / (max(distance, 0.5) * sweep.angle_step), sees_all_round(sweep)
    for index in range(len(CUTOUT_OFFSETS)):
        beam = middle + math.floor(CUTOUT_OFFSETS[index] * per_metre + 0.5)
        beam += wraps * sweep.count * ((beam < 0) - int64(beam >= sweep.count))
        beyond = sweep.ranges[beam] - distance if middle >= 0 and 0 <= beam < sweep.count else np.inf
        track.features.cutout[index] = beyond / (abs(beyond) + _CUTOUT_DEPTH) if beyond < np.inf else 1.0


@finite_kernel
def _describe_height(track: TrackState, main: Segment, sweep: Sweep, outline: Outline, steepest: float) -> None:
    top = 0.0
    for point in range(main.first, main.last + 1):
        top = max(top, sweep.top[outline.beam[point] % sweep.count])
    track.features.top = min(top, TALLEST)
    track.features.headroom = clamp(sweep.height + steepest * main.distance - top, 0.0, 1.0)
    track.top = top if track.features.headroom > 0.1 else TALLEST
    if sweep.upper and is_whole(main):
        track.head += 0.3 * (_has_head(main, sweep, outline, track.top) - track.head)


@finite_kernel
def _has_head(segment: Segment, sweep: Sweep, outline: Outline, top: float) -> bool:
    """At an adult's height it narrows to a head's width, with shoulders to either side."""
    first, last = segment.last, segment.first
    for point in range(segment.first, segment.last + 1):
        if sweep.top[outline.beam[point] % sweep.count] > top - _HEAD_HEIGHT:
            first, last = min(first, point), point
    width = (outline.beam[last] - outline.beam[first] + 1) * segment.distance * outline.step
    shoulders = segment.first < first <= last < segment.last and LEG_WIDTH < segment.width < _SHOULDERS
    return shoulders and _STATURE[0] < top < _STATURE[1] and _HEAD_WIDTH / 4 < width < _HEAD_WIDTH
