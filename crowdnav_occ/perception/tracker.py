"""Sweeps in, tracks out: detection and tracking for a batch of robots."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crowdnav_occ.jit import Record, kernel
from crowdnav_occ.perception.assignment import MAX_COLUMNS, PROBLEM
from crowdnav_occ.perception.association import associate, could_pair
from crowdnav_occ.perception.bodies import BODY, BODY_RADIUS, is_fixture, is_moving, is_torso, position_sigma, predict
from crowdnav_occ.perception.change import KEEP_PERIOD, KEPT_SWEEPS, VIEW, compare_with_past, copy_view
from crowdnav_occ.perception.lifetimes import begins_body, drop_ended, merge_doubles, miss, second_leg
from crowdnav_occ.perception.outline import OUTLINE, trace_outline
from crowdnav_occ.perception.pieces import LEG_WIDTH, PIECE, find_pieces
from crowdnav_occ.perception.sightings import begin_body, observe
from crowdnav_occ.perception.sweep import MAX_BEAMS
from crowdnav_occ.perception.tracks import MAX_TRACKS, TRACK

MAX_BODIES = MAX_COLUMNS // 2  # furniture is followed too, so that walkers are not confused with it
LONGEST_GAP = 2.0  # s between sweeps, beyond which tracking starts afresh

_ROBOT = np.dtype([("stamp", "f8"), ("bodies", "i8"), ("views", "i8"), ("tracks", "i8"), ("last_id", "i8")])


class Tracker:
    """Follows everything that is, or could be, a person."""

    def __init__(self, robots: int = 1, model: Path | None = None) -> None:
        self._robots = np.zeros(robots, _ROBOT)
        self._bodies = np.zeros((robots, MAX_BODIES), BODY)
        self._views = np.zeros((robots, KEPT_SWEEPS), VIEW)
        self._tracks = np.zeros((robots, MAX_TRACKS), TRACK)
        self._scratch = np.zeros(1, OUTLINE), np.zeros(1, VIEW), np.zeros(MAX_BEAMS, PIECE), np.zeros(1, PROBLEM)
        self.reset()

    def update(self, sweeps: np.ndarray, detections: ArrayLike | None = None) -> np.ndarray:
        """TRACK[robots, MAX_TRACKS] for SWEEP[robots]; the next call overwrites it."""
        _update(sweeps, self._robots, self._bodies, self._views, self._tracks, *self._scratch)
        return self._tracks

    def reset(self, rows: Any = slice(None)) -> None:
        self._robots["stamp"][rows] = -np.inf


@kernel
def _update(
    sweeps: np.ndarray,
    robots: np.ndarray,
    bodies: np.ndarray,
    views: np.ndarray,
    tracks: np.ndarray,
    outlines: np.ndarray,
    current: np.ndarray,
    pieces: np.ndarray,
    problems: np.ndarray,
) -> None:
    outline, view = outlines[0], current[0]
    for row in range(len(robots)):
        sweep, robot, past = sweeps[row], robots[row], views[row]
        dt = sweep.stamp - robot.stamp
        if not 0 <= dt <= LONGEST_GAP:
            robot.bodies, robot.views, dt = 0, 0, 0.1
        robot.stamp = sweep.stamp
        copy_view(sweep, view)
        trace_outline(sweep, outline)
        found = pieces[: find_pieces(sweep, outline, pieces)]
        for index in range(len(found)):
            compare_with_past(outline, found[index], past, robot.views)
        _follow(bodies[row, : robot.bodies], outline, view, found, problems[0], dt)
        _begin(robot, bodies[row], outline, view, found, dt)
        merge_doubles(bodies[row, : robot.bodies])
        robot.bodies = drop_ended(bodies[row, : robot.bodies])
        _report(robot, bodies[row], tracks[row])
        if robot.views == 0 or sweep.stamp - past[(robot.views - 1) % KEPT_SWEEPS].stamp >= KEEP_PERIOD:
            copy_view(sweep, past[robot.views % KEPT_SWEEPS])
            robot.views += 1


@kernel
def _follow(bodies: np.ndarray, outline: Record, view: Record, pieces: np.ndarray, problem: Record, dt: float) -> None:
    for index in range(len(bodies)):
        predict(bodies[index], dt)
    associate(outline, pieces, bodies, problem)
    for index in range(len(bodies)):
        body = bodies[index]
        one, two = problem.row_of[2 * index], problem.row_of[2 * index + 1]
        if max(one, two) < 0:
            miss(body, view, dt)
            continue
        main, other = pieces[one if one >= 0 else two], pieces[two if two >= 0 else one]
        if not could_pair(main, other):
            if (other.x - body.x) ** 2 + (other.y - body.y) ** 2 < (main.x - body.x) ** 2 + (main.y - body.y) ** 2:
                main = other
            other = main
        elif other.width > main.width:
            main, other = other, main
        observe(body, outline, view, main, other, dt)


@kernel
def _begin(robot: Record, bodies: np.ndarray, outline: Record, view: Record, pieces: np.ndarray, dt: float) -> None:
    for index in range(len(pieces)):
        piece = pieces[index]
        if not piece.taken and robot.bodies < MAX_BODIES and begins_body(piece, bodies[: robot.bodies]):
            robot.last_id = robot.last_id % (2**31 - 1) + 1
            begin_body(bodies[robot.bodies], robot.last_id, piece)
            observe(bodies[robot.bodies], outline, view, piece, pieces[second_leg(pieces, index)], dt)
            robot.bodies += 1


@kernel
def _report(robot: Record, bodies: np.ndarray, tracks: np.ndarray) -> None:
    count = 0
    for index in range(robot.bodies):
        body = bodies[index]
        moving, torso = is_moving(body), is_torso(body)
        legs = body.paired > 0.4 and body.radius > 0.035 and body.whole > 0.3
        undecided = body.age < 0.6 and body.stayed < 0.3 and body.hidden == 0 and body.whole > 0.4
        if count == MAX_TRACKS or body.absent > 0.15 or not (moving or torso or legs or undecided):
            continue
        track = tracks[count]
        count += 1
        track.id, track.x, track.y, track.age, track.hidden = body.id, body.x, body.y, body.age, body.hidden
        track.person = moving and body.motion > 0.25
        track.vx, track.vy = (0.0, 0.0) if is_fixture(body) and not torso else (body.vx, body.vy)
        track.radius = body.radius
        if not torso and (moving or legs or body.radius > LEG_WIDTH / 2):
            track.radius = max(body.radius, BODY_RADIUS)
        track.position_sigma, track.velocity_sigma = position_sigma(body), math.sqrt(body.velocity_variance)
    for index in range(count, robot.tracks):
        tracks[index].id, tracks[index].person = 0, 0
    robot.tracks = count
