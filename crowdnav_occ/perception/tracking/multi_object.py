"""Following every object that could be a person, furniture included, through a batch of robots' sweeps."""

import math
from typing import Any

import numpy as np

from crowdnav_occ.geometry import length, rotate
from crowdnav_occ.jit import Record, kernel
from crowdnav_occ.perception.sensing.outline import OUTLINE, trace_outline
from crowdnav_occ.perception.sensing.scan_matching import ScanMatcher
from crowdnav_occ.perception.sensing.sweep import MAX_BEAMS
from crowdnav_occ.perception.tracking.assignment import MAX_COLUMNS, PROBLEM
from crowdnav_occ.perception.tracking.association import associate, could_pair
from crowdnav_occ.perception.tracking.change import KEEP_PERIOD, KEPT_SWEEPS, VIEW, compare_with_past, copy_view
from crowdnav_occ.perception.tracking.lifetimes import begins_body, drop_ended, merge_doubles, miss, second_leg
from crowdnav_occ.perception.tracking.segments import PIECE, find_pieces, given_pieces
from crowdnav_occ.perception.tracking.sightings import begin_body, observe
from crowdnav_occ.perception.tracking.track_state import BODY, predict

MAX_BODIES = MAX_COLUMNS // 2
LONGEST_GAP = 2.0  # s between sweeps, beyond which following starts afresh

_TALLY = np.dtype([("stamp", "f8"), *((name, "i8") for name in ("sweeps", "bodies", "pieces", "views", "last_id"))])
_NOTHING_GIVEN = np.zeros((0, 2))


class Follower:
    """Holds `bodies` (robots, MAX_BODIES), of which `tallies["bodies"]` are in use, oldest first.

    `outline`, `view` and `pieces` are left as the last robot's sweep made them.
    A single robot is taken to be a real one, so its odometry is checked against the walls.
    """

    def __init__(self, robots: int) -> None:
        self.tallies = np.zeros(robots, _TALLY)
        self.bodies = np.zeros((robots, MAX_BODIES), BODY)
        self.views = np.zeros((robots, KEPT_SWEEPS), VIEW)
        self.outline, self.view, self.pieces = np.zeros(1, OUTLINE), np.zeros(1, VIEW), np.zeros(MAX_BEAMS, PIECE)
        self._problem = np.zeros(1, PROBLEM)
        self._stamps = self.tallies["stamp"]
        self._matcher = ScanMatcher() if robots == 1 else None
        self.reset()

    def update(self, sweeps: np.ndarray, given: np.ndarray | None = None) -> None:
        """`given` is (n, 2) centres of people in the odometry frame, to follow in place of what the sweep shows."""
        if self._matcher:
            if not 0 <= sweeps["stamp"][0] - self._stamps[0] <= LONGEST_GAP:
                self._matcher.reset()
            slip = self._matcher.slip(sweeps)
            if any(slip):
                _carry(self.bodies[0], self.views[0], *slip)
        scratch = self.outline, self.view, self.pieces, self._problem
        centres = _NOTHING_GIVEN if given is None else given
        _update(sweeps, given is None, centres, self.tallies, self.bodies, self.views, *scratch)

    def reset(self, rows: Any = slice(None)) -> None:
        self._stamps[rows] = -np.inf


@kernel
def _carry(bodies: np.ndarray, views: np.ndarray, shift_x: float, shift_y: float, turn: float) -> None:
    """Move everything remembered along with a slip of the odometry frame."""
    cos, sin = math.cos(turn), math.sin(turn)
    for index in range(len(bodies)):
        body = bodies[index]
        body.x, body.y = _moved(body.x, body.y, shift_x, shift_y, cos, sin)
        body.anchor_x, body.anchor_y = _moved(body.anchor_x, body.anchor_y, shift_x, shift_y, cos, sin)
        body.vx, body.vy = rotate(body.vx, body.vy, cos, sin)
    for index in range(len(views)):
        view = views[index]
        view.x, view.y = _moved(view.x, view.y, shift_x, shift_y, cos, sin)
        view.heading_cos, view.heading_sin = rotate(view.heading_cos, view.heading_sin, cos, sin)


@kernel
def _moved(x: float, y: float, shift_x: float, shift_y: float, cos: float, sin: float) -> tuple[float, float]:
    x, y = rotate(x, y, cos, sin)
    return x + shift_x, y + shift_y


@kernel
def _update(
    sweeps: np.ndarray,
    detected: bool,
    given: np.ndarray,
    tallies: np.ndarray,
    bodies: np.ndarray,
    views: np.ndarray,
    outlines: np.ndarray,
    current: np.ndarray,
    pieces: np.ndarray,
    problems: np.ndarray,
) -> None:
    outline, view = outlines[0], current[0]
    for row in range(len(tallies)):
        sweep, tally, past = sweeps[row], tallies[row], views[row]
        dt = sweep.stamp - tally.stamp
        if not 0 <= dt <= LONGEST_GAP:
            tally.sweeps, tally.bodies, tally.views, dt = 0, 0, 0, 0.1
        tally.stamp, tally.sweeps = sweep.stamp, tally.sweeps + 1
        copy_view(sweep, view)
        trace_outline(sweep, outline)
        tally.pieces = find_pieces(sweep, outline, pieces) if detected else given_pieces(given, outline, pieces)
        found = pieces[: tally.pieces]
        for index in range(len(found) if detected else 0):
            compare_with_past(outline, found[index], view, past, tally.views)
        _follow(bodies[row, : tally.bodies], outline, view, found, problems[0], dt)
        _begin(tally, bodies[row], outline, view, found, dt)
        merge_doubles(bodies[row, : tally.bodies])
        tally.bodies = drop_ended(bodies[row, : tally.bodies])
        if tally.views == 0 or sweep.stamp - past[(tally.views - 1) % KEPT_SWEEPS].stamp >= KEEP_PERIOD:
            copy_view(sweep, past[tally.views % KEPT_SWEEPS])
            tally.views += 1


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
        body.main, body.other = _sort_pair(body, pieces, one if one >= 0 else two, two if two >= 0 else one)
        observe(body, outline, view, pieces[body.main], pieces[body.other], dt)


@kernel
def _sort_pair(body: Record, pieces: np.ndarray, one: int, two: int) -> tuple[int, int]:
    """The wider piece first; or twice the nearer, if they cannot both be this body's."""
    a, b = pieces[one], pieces[two]
    if could_pair(body, a, b):
        return (one, two) if a.width >= b.width else (two, one)
    nearer = one if length(a.x - body.x, a.y - body.y) < length(b.x - body.x, b.y - body.y) else two
    return nearer, nearer


@kernel
def _begin(tally: Record, bodies: np.ndarray, outline: Record, view: Record, pieces: np.ndarray, dt: float) -> None:
    for index in range(len(pieces)):
        piece = pieces[index]
        if not piece.taken and tally.bodies < MAX_BODIES and begins_body(piece, bodies[: tally.bodies]):
            tally.last_id = tally.last_id % (2**31 - 1) + 1
            body = bodies[tally.bodies]
            begin_body(body, tally.last_id, piece)
            body.main, body.other = _sort_pair(body, pieces, index, second_leg(pieces, index))
            observe(body, outline, view, pieces[body.main], pieces[body.other], dt)
            tally.bodies += 1
