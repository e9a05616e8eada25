"""Sweeps in, tracks out."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.geometry import length
from crowdnav_occ.jit import finite_kernel
from crowdnav_occ.perception.sensing.sweep import Sweep
from crowdnav_occ.perception.tracking.classifier import PersonClassifier
from crowdnav_occ.perception.tracking.identity import keep_identities
from crowdnav_occ.perception.tracking.multi_object import MAX_STATES, MultiObjectTracker, Scene
from crowdnav_occ.perception.tracking.segments import BODY_RADIUS, LEG_WIDTH, THINNEST_LEG
from crowdnav_occ.perception.tracking.track_state import (
    TrackState,
    is_moving,
    is_static,
    is_torso,
    position_sigma,
    travel,
)
from crowdnav_occ.perception.tracking.tracks import LIKELY_PERSON, MAX_TRACKS, TRACK, Track

# The filter allows for more sway and swerving than most people show, so as not to lose those who do.
_SIGMA_SCALE = 0.7
_LIKELY_AT = math.log(LIKELY_PERSON / (1 - LIKELY_PERSON))  # log odds of being a person
_CLUTTER_AT = -3.0  # half of this is enough for something out of sight
_SURE_AT = 2.0  # under this, a name holds only in sight
_SETTING_OFF = 0.3  # m/s
_BRIEFLY = 0.3  # s; someone gone for longer is still avoided, but is named only if about to reappear


class Tracker:
    """Tracks the people, and whatever else moves or may be about to, for each of `robots`."""

    def __init__(self, robots: int = 1, model: Path | None = None) -> None:
        self._objects = MultiObjectTracker(robots)
        self._classifier = PersonClassifier(self._objects.scenes, model)
        self._tracks = np.zeros((robots, MAX_TRACKS), TRACK)

    def update(self, sweeps: np.ndarray, detections: ArrayLike | None = None, from_base: bool = False) -> np.ndarray:
        """TRACK[robots, MAX_TRACKS] for SWEEP[robots * lidars]; the next call overwrites it.

        `detections` is (n, 2) people from another detector, for a single robot: in the odometry frame, or with
        `from_base` in the base frame.
        """
        if detections is not None and len(self._tracks) != 1:
            raise ValueError("the tracker takes detections only for a single robot")
        self._objects.update(sweeps, None if detections is None else _centres(detections, sweeps[0], from_base))
        self._classifier.update()
        _report(self._objects.scenes, detections is not None, self._tracks)
        return self._tracks

    def reset(self, rows: Any = slice(None)) -> None:
        self._objects.reset(rows)


def _centres(detections: ArrayLike, sweep: Sweep, from_base: bool) -> np.ndarray:
    """The finite detections, (n, 2) in the odometry frame."""
    try:
        centres = np.array(detections, np.float64, order="C")
    except (TypeError, ValueError):
        raise UnusableReading("the detections are not pairs of numbers") from None
    if centres.size and (centres.ndim != 2 or centres.shape[1] != 2 or len(centres) > MAX_STATES):
        raise UnusableReading(f"the detections' shape is {centres.shape}; (n, 2) is needed, n up to {MAX_STATES}")
    centres = centres.reshape(-1, 2)
    centres = centres[(np.abs(centres) < 1e8).all(axis=1)]
    if from_base:
        return (centres.view(complex) * np.exp(1j * sweep["yaw"]) + complex(sweep["x"], sweep["y"])).view(np.float64)
    return centres


@finite_kernel
def _report(scenes: np.ndarray, given: bool, tracks: np.ndarray) -> None:
    for robot in range(len(scenes)):
        scene: Scene = scenes[robot]
        keep_identities(scene.tracks[: scene.count], scene.identities, scene.stamp)
        count = 0
        for index in range(scene.count):
            state: TrackState = scene.tracks[index]
            if given and is_torso(state):  # another detector's word is final
                state.person, state.log_odds = True, 20.0
            if count < MAX_TRACKS and _matters(state):
                _write(state, tracks[robot, count])
                count += 1
        while count < MAX_TRACKS and tracks[robot, count].id:
            tracks[robot, count].id, tracks[robot, count].person = 0, 0
            count += 1


@finite_kernel
def _has_legs(state: TrackState) -> bool:
    return state.paired > 0.4 and state.radius > THINNEST_LEG and state.whole > 0.15


@finite_kernel
def _is_body(state: TrackState) -> bool:
    """There may be a whole person over what the lidar sees."""
    return state.person or state.presumed or state.log_odds > _LIKELY_AT or is_moving(state) or _has_legs(state)


@finite_kernel
def _is_clutter(state: TrackState) -> bool:
    """The classifier is sure of it. Something that plainly travels, such as a dog or a trolley, never is."""
    travels = state.motion > 0.45 and travel(state) > 0.7 and state.presence > 0.8 and state.whole > 0.5
    return state.log_odds < (_CLUTTER_AT / 2 if state.hidden > 0 else _CLUTTER_AT) and not (
        travels or (is_torso(state) and is_moving(state))
    )


@finite_kernel
def _matters(state: TrackState) -> bool:
    """It moves, has the shape of someone standing, or is too new to tell."""
    if state.absent > (0.15 if is_torso(state) or not state.person else 0.3):
        return False
    if _is_clutter(state):
        return _has_legs(state) or is_torso(state)
    undecided = state.age < 0.6 and state.stayed < 0.3 and state.hidden == 0 and state.whole > 0.4
    return _is_body(state) or is_torso(state) or undecided


@finite_kernel
def _sets_off(state: TrackState) -> bool:
    """Somebody who has stood is well under way before they have left enough free space to count as moving."""
    return state.person and state.hidden == 0 and length(state.vx, state.vy) > _SETTING_OFF


@finite_kernel
def _write(state: TrackState, track: Track) -> None:
    torso = is_torso(state)
    track.id, track.x, track.y, track.age, track.hidden = state.id, state.x, state.y, state.age, state.hidden
    sure = state.confirmed or state.log_odds > _SURE_AT
    track.person = state.person and (state.hidden <= _BRIEFLY * sure or state.returning)
    track.person |= state.presumed and state.hidden == 0
    track.probability = 1 / (1 + math.exp(-state.log_odds))
    still = _is_clutter(state) or (is_static(state) and not torso and not _sets_off(state))
    track.vx, track.vy = (0.0, 0.0) if still else (state.vx, state.vy)
    track.radius = state.radius
    if (state.in_upper or not torso) and (_is_body(state) or state.radius > LEG_WIDTH / 2):
        track.radius = max(state.radius, BODY_RADIUS)
    scale = _SIGMA_SCALE if state.sightings > 1 and (torso or state.legs_seen == 2) else 1.0
    track.position_sigma = scale * position_sigma(state) + 0.04 * (state.legs_seen == 1)
    track.velocity_sigma = scale * math.sqrt(state.velocity_variance)
