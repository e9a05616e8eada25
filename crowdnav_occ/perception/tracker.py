"""Sweeps in, tracks out."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.jit import Record, kernel
from crowdnav_occ.perception.tracking.classifier import Judge
from crowdnav_occ.perception.tracking.multi_object import MAX_BODIES, Follower
from crowdnav_occ.perception.tracking.segments import BODY_RADIUS, LEG_WIDTH
from crowdnav_occ.perception.tracking.track_state import is_fixture, is_moving, is_torso, position_sigma, travel
from crowdnav_occ.perception.tracking.tracks import MAX_TRACKS, TRACK

# The filter allows for more sway and swerving than most people show, so as not to lose those who do.
_SIGMA_SCALE = 0.7
_DISMISSED_AT = -4.0  # log odds of being a person; half of this is enough for something out of sight
_BRIEFLY = 0.3  # s; someone gone for longer is still avoided, but is named only if about to reappear


class Tracker:
    """Tracks the people, and whatever else moves or may be about to, for each of `robots`.

    A single robot has the learned judge name people and dismiss clutter. A batch, which only simulation has,
    saves that time: it calls every mover a person.
    """

    def __init__(self, robots: int = 1, model: Path | None = None) -> None:
        self._follower = Follower(robots)
        self._judge = Judge(self._follower, model) if robots == 1 else None
        self._tracks = np.zeros((robots, MAX_TRACKS), TRACK)

    def update(self, sweeps: np.ndarray, detections: ArrayLike | None = None, from_base: bool = False) -> np.ndarray:
        """TRACK[robots, MAX_TRACKS] for SWEEP[robots]; the next call overwrites it.

        `detections` is (n, 2) people from another detector, for a single robot: in the odometry frame, or with
        `from_base` in the base frame.
        """
        follower = self._follower
        if len(sweeps) != len(self._tracks) or (detections is not None and len(sweeps) != 1):
            raise ValueError("the tracker takes one sweep for each robot, and detections only for a single robot")
        follower.update(sweeps, None if detections is None else _centres(detections, sweeps[0], from_base))
        if self._judge and detections is None:
            self._judge.update(float(sweeps["stamp"][0]))
        else:
            _call_movers_people(follower.tallies, follower.bodies, detections is not None)
        _report(follower.tallies, follower.bodies, self._tracks)
        return self._tracks

    def reset(self, rows: Any = slice(None)) -> None:
        self._follower.reset(rows)


def _centres(detections: ArrayLike, sweep: Record, from_base: bool) -> np.ndarray:
    """The finite detections, (n, 2) in the odometry frame."""
    try:
        centres = np.array(detections, np.float64, order="C")
    except (TypeError, ValueError):
        raise UnusableReading("the detections are not pairs of numbers") from None
    if centres.size and (centres.ndim != 2 or centres.shape[1] != 2 or len(centres) > MAX_BODIES):
        raise UnusableReading(f"the detections' shape is {centres.shape}; (n, 2) is needed, n up to {MAX_BODIES}")
    centres = centres.reshape(-1, 2)
    centres = centres[(np.abs(centres) < 1e8).all(axis=1)]
    if from_base:
        return (centres.view(complex) * np.exp(1j * sweep["yaw"]) + complex(sweep["x"], sweep["y"])).view(np.float64)
    return centres


@kernel
def _call_movers_people(tallies: np.ndarray, bodies: np.ndarray, given: bool) -> None:
    for row in range(len(tallies)):
        for index in range(tallies[row].bodies):
            body = bodies[row, index]
            body.person = body.motion > 0.25 or (given and is_torso(body))


@kernel
def _report(tallies: np.ndarray, bodies: np.ndarray, tracks: np.ndarray) -> None:
    for row in range(len(tallies)):
        count = 0
        for index in range(tallies[row].bodies):
            if count < MAX_TRACKS and _matters(bodies[row, index]):
                _write(bodies[row, index], tracks[row, count])
                count += 1
        while count < MAX_TRACKS and tracks[row, count].id:
            tracks[row, count].id, tracks[row, count].person = 0, 0
            count += 1


@kernel
def _has_legs(body: Record) -> bool:
    return body.paired > 0.4 and body.radius > 0.035 and body.whole > 0.15


@kernel
def _is_dismissed(body: Record) -> bool:
    """The judge is sure that it is clutter. Something that plainly travels, such as a dog or a trolley, never is."""
    travels = body.motion > 0.45 and travel(body) > 0.7
    return body.belief < (_DISMISSED_AT / 2 if body.hidden > 0 else _DISMISSED_AT) and not (travels or is_torso(body))


@kernel
def _matters(body: Record) -> bool:
    """It moves, has the shape of someone standing, or is too new to tell."""
    if body.absent > (0.15 if is_torso(body) or not body.person else 0.3):
        return False
    if _is_dismissed(body):
        return _has_legs(body)
    undecided = body.age < 0.6 and body.stayed < 0.3 and body.hidden == 0 and body.whole > 0.4
    return body.person or is_moving(body) or is_torso(body) or _has_legs(body) or undecided


@kernel
def _write(body: Record, track: Record) -> None:
    track.id, track.x, track.y, track.age, track.hidden = body.id, body.x, body.y, body.age, body.hidden
    track.person = body.person and (body.hidden <= _BRIEFLY or body.returning)
    still = _is_dismissed(body) or (is_fixture(body) and not is_torso(body))
    track.vx, track.vy = (0.0, 0.0) if still else (body.vx, body.vy)
    track.radius = body.radius
    if not is_torso(body) and (body.person or is_moving(body) or _has_legs(body) or body.radius > LEG_WIDTH / 2):
        track.radius = max(body.radius, BODY_RADIUS)
    scale = _SIGMA_SCALE if body.sightings > 1 and (is_torso(body) or body.legs_seen == 2) else 1.0
    track.position_sigma = scale * position_sigma(body) + 0.04 * (body.legs_seen == 1)
    track.velocity_sigma = scale * math.sqrt(body.velocity_variance)
