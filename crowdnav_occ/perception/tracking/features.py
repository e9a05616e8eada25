"""Cues: what the judge is told about each body at each sweep. All are of order one and free of any frame."""

import math

import numpy as np

from crowdnav_occ.geometry import clamp, length
from crowdnav_occ.jit import Record, kernel
from crowdnav_occ.perception.tracking.change import KEPT_SWEEPS
from crowdnav_occ.perception.tracking.multi_object import MAX_BODIES, Follower
from crowdnav_occ.perception.tracking.track_state import is_moving, travel

_PIECE_CUES = (
    "width",
    "depth",
    "points",
    "bulge",
    "roughness",
    "rims",
    "standout",
    "appeared",
    "stayed",
    "blank",
    "rides",
)
_BODY_CUES = (
    *("dt", "seen", "two", "round", "apart", "apart_along", "hidden", "absent", "age"),
    *("speed", "speed_doubt", "travel", "error_along", "error_across", "left", "motion", "paired", "radius"),
    *("distance", "spacing", "noise", "crowding", "wall_near", "robot_speed", "robot_turn", "relative_speed"),
    *("returns", "girth", "elder_near", "elder_girth", "elder_alike", "elder_single"),
)
CUE_NAMES = (*_BODY_CUES, *(f"{piece}_{cue}" for piece in ("main", "other") for cue in _PIECE_CUES))
CUE_PERIOD = 0.06  # s at least between cues, so that a fast lidar looks like those that the judge learned from
_LONGEST_STEP = 0.3  # s

_CUES = np.dtype([(name, "f4") for name in CUE_NAMES])
_MAIN, _OTHER = len(_BODY_CUES), len(_BODY_CUES) + len(_PIECE_CUES)


class CueReader:
    """Reads the cues of a single robot's `Follower`."""

    def __init__(self, follower: Follower) -> None:
        self._follower = follower
        self._cues = np.zeros(MAX_BODIES, _CUES)
        self._table = self._cues.view(np.float32).reshape(MAX_BODIES, -1)
        self._stamp = -math.inf

    def read(self, stamp: float) -> np.ndarray:
        """(bodies, cues) after the follower's update; no rows if it is too soon after the last ones."""
        follower = self._follower
        dt = min(stamp - self._stamp, _LONGEST_STEP) if follower.tallies["sweeps"][0] > 1 else _LONGEST_STEP
        if dt < CUE_PERIOD:
            return self._table[:0]
        self._stamp = stamp
        seen = follower.tallies, follower.bodies, follower.pieces, follower.outline, follower.view, follower.views
        return self._table[: _read(*seen, dt, self._cues, self._table)]


@kernel
def _read(
    tallies: np.ndarray,
    bodies: np.ndarray,
    pieces: np.ndarray,
    outlines: np.ndarray,
    current: np.ndarray,
    views: np.ndarray,
    dt: float,
    cues: np.ndarray,
    table: np.ndarray,
) -> int:
    tally, outline, now = tallies[0], outlines[0], current[0]
    past = views[0, max(tally.views - 3, 0) % KEPT_SWEEPS]
    elapsed = now.stamp - past.stamp + 1e-3
    robot_vx, robot_vy = (now.x - past.x) / elapsed, (now.y - past.y) / elapsed
    turn_rate = length(now.heading_cos - past.heading_cos, now.heading_sin - past.heading_sin) / elapsed
    for index in range(tally.bodies):
        body, cue, row = bodies[0, index], cues[index], table[index]
        for column in range(len(row)):
            row[column] = 0.0
        cue.dt, cue.noise, cue.returns = 5 * dt, 50 * outline.noise, outline.count * outline.step / 3
        cue.robot_speed, cue.robot_turn = min(length(robot_vx, robot_vy), 2.5), min(turn_rate, 2.0)
        cue.relative_speed = min(length(body.vx - robot_vx, body.vy - robot_vy), 3.0)
        _describe_body(body, outline, cue)
        _describe_elder(body, bodies[0, :index], cue)
        if body.main >= 0:
            main, other = pieces[body.main], pieces[body.other]
            _describe_sighting(body, main, other, outline, pieces[: tally.pieces], cue)
            _describe_piece(main, outline, now, past, row[_MAIN:])
            _describe_piece(other, outline, now, past, row[_OTHER:])
    return tally.bodies


@kernel
def _describe_body(body: Record, outline: Record, cue: Record) -> None:
    distance = length(body.x - outline.lidar_x, body.y - outline.lidar_y)
    cue.distance, cue.spacing = min(distance, 12.0) / 4, min(20 * distance * outline.step, 3.0)
    cue.hidden, cue.absent, cue.age = min(2 * body.hidden, 3.0), 4 * body.absent, min(body.age, 2.0)
    cue.speed, cue.speed_doubt = min(length(body.vx, body.vy), 3.0), 2 * math.sqrt(body.velocity_variance)
    cue.travel = min(travel(body), 2.0)
    cue.girth = 4 * body.girth
    cue.motion, cue.paired, cue.radius = 3 * body.motion, body.paired, 4 * body.radius


@kernel
def _describe_elder(body: Record, older: np.ndarray, cue: Record) -> None:
    """The nearest older body that moves, whose hand, bag or other leg this one may be."""
    nearest = 1.0
    for index in range(len(older)):
        elder = older[index]
        squared = (elder.x - body.x) ** 2 + (elder.y - body.y) ** 2
        if squared < nearest and is_moving(elder) and elder.main >= 0:
            nearest, cue.elder_near, cue.elder_girth = squared, 3 * (1 - math.sqrt(squared)), 4 * elder.girth
            cue.elder_alike = max(1.5 - length(elder.vx - body.vx, elder.vy - body.vy), 0.0)
            cue.elder_single = elder.legs_seen == 1


@kernel
def _describe_sighting(
    body: Record, main: Record, other: Record, outline: Record, pieces: np.ndarray, cue: Record
) -> None:
    speed = length(body.vx, body.vy) + 0.05
    along_x, along_y = body.vx / speed, body.vy / speed
    apart_x, apart_y = main.x - other.x, main.y - other.y
    cue.seen, cue.two, cue.round, cue.left = 1.0, body.main != body.other, main.round, body.left
    cue.apart, cue.apart_along = 4 * length(apart_x, apart_y), 4 * abs(apart_x * along_x + apart_y * along_y)
    cue.error_along = clamp(8 * (body.error_x * along_x + body.error_y * along_y), -3.0, 3.0)
    cue.error_across = min(8 * abs(body.error_y * along_x - body.error_x * along_y), 3.0)
    neighbours = 0
    for index in range(len(pieces)):
        neighbours += (pieces[index].x - body.x) ** 2 + (pieces[index].y - body.y) ** 2 < 1.0
    cue.crowding = min((neighbours - 1 - cue.two) / 3, 2.0)
    nearest = 1.0  # of the other returns beside it
    x, y = body.x - outline.lidar_x, body.y - outline.lidar_y
    for point in (main.first - 2, main.last + 2, other.first - 2, other.last + 2):
        own = main.first <= point <= main.last or other.first <= point <= other.last
        if 0 <= point < outline.count and not own:
            nearest = min(nearest, length(outline.x[point] - x, outline.y[point] - y))
    cue.wall_near = 2 * (1 - nearest)


@kernel
def _describe_piece(piece: Record, outline: Record, now: Record, past: Record, row: np.ndarray) -> None:
    """In the order of `_PIECE_CUES`."""
    r, points = outline.range, piece.last - piece.first + 1
    roughness = 0.0
    for point in range(piece.first + 1, piece.last):
        roughness += abs(r[point - 1] + r[point + 1] - 2 * r[point]) / (points - 2)
    # A part of the robot keeps its range and beam while the robot moves.
    middle = piece.first + points // 2
    rides = abs(past.ranges[outline.beam[middle] % now.count % past.count] - r[middle]) < 0.04
    values = (
        *(4 * piece.width, min(8.0 * abs(r[piece.last] - r[piece.first]), 3.0), math.log(points) / 2),
        *(clamp(30 * piece.bulge, -3.0, 3.0), min(30 * roughness, 3.0), 1.0 * piece.rim_first + piece.rim_last),
        *(piece.standout, 2 * piece.appeared, 2 * piece.stayed, 2 * piece.blank, 1.0 * rides),
    )
    for column in range(len(values)):
        row[column] = values[column]
