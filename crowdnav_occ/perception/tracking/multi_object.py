"""Tracking every object that could be a person, furniture included, through a batch of robots' sweeps."""

import math
from typing import Annotated, Any

import numpy as np

from crowdnav_occ.datatypes import MAX_LIDARS
from crowdnav_occ.geometry import rotate
from crowdnav_occ.jit import finite_kernel, kernel
from crowdnav_occ.perception.sensing.landmarks import Landmarks
from crowdnav_occ.perception.sensing.outline import Outline, int64, trace_outline
from crowdnav_occ.perception.sensing.scan_matching import KeySweep, Pose, odometry_slip
from crowdnav_occ.perception.sensing.sweep import MAX_BEAMS, Sweep
from crowdnav_occ.perception.tracking.assignment import MAX_COLUMNS, Assignment
from crowdnav_occ.perception.tracking.association import associate, give_segments
from crowdnav_occ.perception.tracking.change import LidarHistory, View, compare_with_past, copy_view, remember
from crowdnav_occ.perception.tracking.description import describe_tracks
from crowdnav_occ.perception.tracking.features import Features
from crowdnav_occ.perception.tracking.identity import Identities, new_id
from crowdnav_occ.perception.tracking.lifetimes import (
    begin_track,
    begins_track,
    drop_ended,
    merge_doubles,
    miss,
    second_leg,
)
from crowdnav_occ.perception.tracking.segments import Segment, find_segments, segments_at
from crowdnav_occ.perception.tracking.sightings import observe
from crowdnav_occ.perception.tracking.track_state import TrackState, predict
from crowdnav_occ.perception.tracking.upper_layer import excuse_low_tracks, excuse_upper_tracks, upper_sweep
from crowdnav_occ.perception.tracking.wall_lines import WallLines
from crowdnav_occ.records import Record, dtype_of

MAX_STATES = MAX_COLUMNS // 2
LONGEST_GAP = 2.0  # s between sweeps, beyond which tracking starts afresh
_FIRST_PERIOD = 0.1  # s; stands in for a lidar's period until its second sweep
_ONLY, _UPPER, _LOWER = range(3)  # layers: a scan has one, and a cloud two
_NO_DETECTIONS = np.zeros((0, 2))

Layers = tuple[np.ndarray, np.ndarray]  # each lidar's `LidarHistory`: of its whole band, and of its upper layer


class Scene(Record):
    """What one robot's tracker keeps."""

    stamp: float
    count: int  # of `tracks`, which are oldest first
    key_lidar: int  # the one whose sweeps check the odometry
    identities: Identities
    key: KeySweep
    tracks: Annotated[np.ndarray, TrackState, MAX_STATES]


class Workspace(Record):
    """What is worked out from one sweep. It is left as the last sweep made it."""

    outline: Outline
    now: View
    landmarks: Landmarks
    assignment: Assignment
    walls: WallLines
    upper: Sweep
    blank: Features  # never written
    segments: Annotated[np.ndarray, Segment, MAX_BEAMS + 1]  # the last is a spare


class MultiObjectTracker:
    """Keeps a `Scene` for each robot. A robot's lidars update its tracks one after another."""

    def __init__(self, robots: int) -> None:
        self.scenes = np.zeros(robots, dtype_of(Scene))
        self.workspace = np.zeros(1, dtype_of(Workspace))
        self._histories = np.zeros((robots, 1), dtype_of(LidarHistory))
        self._upper_histories = self._histories[:, :0].copy()  # only for clouds
        self._stamps = self.scenes["stamp"]
        self.reset()

    def update(self, sweeps: np.ndarray, detections: np.ndarray | None = None) -> None:
        """SWEEP[robots * lidars]. `detections` are (n, 2) centres in the odometry frame, tracked in their place."""
        robots, known = self._histories.shape
        lidars, rest = divmod(len(sweeps), robots)
        if rest or not 1 <= lidars <= MAX_LIDARS:
            raise ValueError(f"{len(sweeps)} sweeps are not 1 to {MAX_LIDARS} for each of {robots} robots")
        if lidars > known:
            self._histories = np.hstack([self._histories, np.zeros((robots, lidars - known), self._histories.dtype)])
        if self._upper_histories.shape != self._histories.shape and sweeps["layered"].any():
            self._upper_histories = np.zeros_like(self._histories)
        given, centres = (False, _NO_DETECTIONS) if detections is None else (True, detections)
        _update(sweeps, given, centres, self.scenes, (self._histories, self._upper_histories), self.workspace)

    def reset(self, rows: Any = slice(None)) -> None:
        self._stamps[rows] = -np.inf


@kernel
def _update(
    sweeps: np.ndarray, given: bool, centres: np.ndarray, scenes: np.ndarray, histories: Layers, works: np.ndarray
) -> None:
    work: Workspace = works[0]
    lidars = len(sweeps) // len(scenes)
    for robot in range(len(scenes)):
        scene: Scene = scenes[robot]
        own, pasts = sweeps[robot * lidars : (robot + 1) * lidars], (histories[0][robot], histories[1][robot])
        _advance(scene, own, pasts)
        detected = False
        for lidar in range(lidars):
            sweep: Sweep = own[lidar]
            history: LidarHistory = pasts[0][lidar]
            if sweep.count == 0 or (sweep.repeated and history.kept > 0):
                continue
            dt = sweep.stamp - sweep.age - history.stamp
            if history.kept == 0 or not 0 <= dt <= LONGEST_GAP:
                history.kept, dt = 0, _FIRST_PERIOD
                if sweep.layered:
                    pasts[1][lidar].kept = 0
            trace_outline(sweep, work.outline)
            if lidar == scene.key_lidar:
                _carry(scene, pasts, odometry_slip(work.outline, sweep.yaw, scene.key, work.landmarks))
            if not given:
                two_layers = sweep.layered and upper_sweep(sweep, work.upper)
                if two_layers:
                    _track_layer(scene, work, work.upper, pasts[1][lidar], lidar, dt, _UPPER)
                    trace_outline(sweep, work.outline)
                _track_layer(scene, work, sweep, history, lidar, dt, _LOWER if two_layers else _ONLY)
                continue
            if not detected:
                detected = True
                copy_view(sweep, work.now)
                _take_sweep(scene, work, segments_at(centres, work.outline, work.segments), int64(-1), dt, 0.0, _ONLY)
            remember(history, sweep)
        scene.count = drop_ended(scene.tracks[: scene.count])


@kernel
def _track_layer(
    scene: Scene, work: Workspace, sweep: Sweep, history: LidarHistory, lidar: int, dt: float, layer: int
) -> None:
    if layer == _UPPER:
        trace_outline(sweep, work.outline)
        excuse_low_tracks(scene.tracks[: scene.count])
    copy_view(sweep, work.now)
    found = find_segments(sweep, work.outline, work.segments)
    compare_with_past(work.outline, work.segments, found, work.now, history)
    if layer == _LOWER:
        excuse_upper_tracks(scene.tracks[: scene.count], work.segments[:found])
    _take_sweep(scene, work, found, lidar, dt, sweep.age, layer)
    segments, tracks = work.segments[:found], scene.tracks[: scene.count]
    describe_tracks(tracks, lidar, sweep, work.outline, segments, work.now, history, work.walls, work.blank)
    remember(history, sweep)


@kernel
def _advance(scene: Scene, sweeps: np.ndarray, histories: Layers) -> None:
    """Bring the tracks up to the sweeps' stamp. A jump in time empties the scene."""
    stamp, key_lidar = sweeps[0].stamp, 0
    while key_lidar < len(sweeps) - 1 and sweeps[key_lidar].count == 0:
        key_lidar += 1
    dt = stamp - scene.stamp
    continues = 0 <= dt <= LONGEST_GAP
    if not continues:
        scene.count = scene.identities.written = 0
        for lidar in range(len(histories[0])):
            histories[0][lidar].kept = 0
    if not continues or key_lidar != scene.key_lidar:
        scene.key.landmarks.count, scene.key.fit, scene.key.usual_fit = 0, 0.0, 0.0
    scene.stamp, scene.key_lidar = stamp, key_lidar
    for index in range(scene.count):
        track: TrackState = scene.tracks[index]
        predict(track, dt)
        if track.lidar >= len(sweeps) or (track.lidar >= 0 and sweeps[track.lidar].count == 0):
            track.lidar, track.hidden = -1, track.unseen  # its lidar has fallen silent


@finite_kernel
def _carry(scene: Scene, histories: Layers, slip: Pose) -> None:
    """Move everything remembered along with a slip of the odometry frame."""
    shift_x, shift_y, turn = slip
    if shift_x == shift_y == turn == 0:
        return
    cos, sin = math.cos(turn), math.sin(turn)
    for index in range(scene.count):
        track: TrackState = scene.tracks[index]
        track.x, track.y = _moved(track.x, track.y, slip, cos, sin)
        track.first_x, track.first_y = _moved(track.first_x, track.first_y, slip, cos, sin)
        track.anchor_x, track.anchor_y = _moved(track.anchor_x, track.anchor_y, slip, cos, sin)
        track.vx, track.vy = rotate(track.vx, track.vy, cos, sin)
    for layer in histories:
        for lidar in range(len(layer)):
            for index in range(len(layer[lidar].views)):
                view: View = layer[lidar].views[index]
                view.x, view.y = _moved(view.x, view.y, slip, cos, sin)
                view.heading_cos, view.heading_sin = rotate(view.heading_cos, view.heading_sin, cos, sin)


@finite_kernel
def _moved(x: float, y: float, slip: Pose, cos: float, sin: float) -> tuple[float, float]:
    return slip[0] + cos * x - sin * y, slip[1] + sin * x + cos * y


@finite_kernel
def _take_sweep(scene: Scene, work: Workspace, found: int, lidar: int, dt: float, age: float, layer: int) -> None:
    """Correct, begin and merge tracks with the segments of a sweep that was taken `age` ago."""
    tracks, segments, known = scene.tracks, work.segments[:found], scene.count
    for index in range(known):
        track: TrackState = tracks[index]
        track.x, track.y, track.main, track.other = track.x - age * track.vx, track.y - age * track.vy, -1, -1
        track.excused &= layer != _ONLY
    associate(work.outline, segments, tracks[:known], work.assignment)
    for index in range(known):
        track = tracks[index]
        one, two = int64(work.assignment.row_of[2 * index]), int64(work.assignment.row_of[2 * index + 1])
        if max(one, two) >= 0:
            give_segments(track, segments, one if one >= 0 else two, two if two >= 0 else one)
            observe(track, work.outline, work.now, segments[track.main], segments[track.other], dt)
            track.lidar, track.in_upper = lidar, layer == _UPPER
        elif layer == _UPPER or track.excused:
            continue
        elif track.lidar == lidar or track.hidden > 0 or lidar < 0:  # otherwise another lidar has it in view
            miss(track, work.now, dt)
    for index in range(found):
        if (
            not segments[index].taken
            and scene.count < MAX_STATES
            and begins_track(segments[index], tracks, scene.count)
        ):
            track = tracks[scene.count]
            begin_track(track, new_id(scene.identities), segments[index], dt)
            give_segments(track, segments, index, second_leg(segments, index))
            observe(track, work.outline, work.now, segments[track.main], segments[track.other], dt)
            track.lidar, track.in_upper, scene.count = lidar, layer == _UPPER, scene.count + 1
    for index in range(scene.count):
        track = tracks[index]
        track.x, track.y = track.x + age * track.vx, track.y + age * track.vy
    merge_doubles(tracks[: scene.count])
