"""What is measured in an episode, in the same way in both simulators."""

import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from crowdnav_occ.datatypes import Command
from crowdnav_occ.drawing.frames import Frame
from crowdnav_occ.evaluation.metrics import RESULT, Meter, summarise
from crowdnav_occ.evaluation.replay.measures import TrackingAccuracy
from crowdnav_occ.sim.state import Outcome
from crowdnav_occ.sim.world import World

_COUNTS = ("truths", "misses", "false_positives", "id_switches")  # of CLEAR-MOT, over the people in sight
SCORE = np.dtype(
    [
        *RESULT.descr,
        *((name, "i8") for name in _COUNTS),
        ("track_error", "f8"),  # mean distance from a matched track to its person, m
        ("speed_error", "f8"),  # root mean square of the true velocity less the command that is due, m/s
        ("turn_error", "f8"),  # the same for turning, rad/s
        ("drift", "f8"),  # of the odometry by the end, m
    ]
)


class Answer(NamedTuple):
    """The stack's response to one scan."""

    command: Command
    guarded: bool
    tracks: np.ndarray  # the filled TRACK or FORECAST rows


class Scorer:
    """For the episode that the first row of `world` has just begun."""

    def __init__(self, world: World) -> None:
        self._world, self._meter, self._tracking = world, Meter(1), TrackingAccuracy()
        setup = world.setups[0]
        waiting = int(setup.robot.command_delay / setup.lidar.period + 1e-6)
        self._commands = deque([Command()] * waiting)
        self._errors: list[tuple[float, float]] = []
        self._map_from_odom = world.true_pose() @ world.believed_pose().inverse()

    def before_step(self, answer: Answer) -> None:
        world = self._world
        people = world.people[0, : world.episodes["people"][0]]
        people = people[people["id"] != 0]
        positions = world.true_pose().inverse().apply(np.stack([people["x"], people["y"]], axis=1))
        frame = Frame(float(world.episodes["time"][0]), world.sweeps, answer.tracks, answer.command, "")
        self._tracking.add(frame, dict(zip(people["id"].tolist(), positions.tolist(), strict=True)))

    def after_step(self, answer: Answer) -> None:
        self._meter.add(self._world, np.array([answer.guarded]))
        self._commands.append(answer.command)
        base, due = self._world.bases[0], self._commands.popleft()
        self._errors.append((math.hypot(base["vx"] - due.vx, base["vy"] - due.vy), base["wz"] - due.wz))

    def score(self) -> tuple:
        """The values of a `SCORE`."""
        tracking, world = self._tracking.summary()["in_sight"], self._world
        following = np.sqrt(np.mean(np.square(self._errors), axis=0))
        drift = math.dist((self._map_from_odom @ world.believed_pose())[:2], world.true_pose()[:2])
        counts = (tracking[name] for name in _COUNTS)
        return (*self._meter.result(world, 0), *counts, tracking["motp"] or 0.0, *following, drift)


def summarise_scores(scores: np.ndarray) -> dict[str, Any]:
    """`summarise`, with tracking and command following over all episodes."""
    truths, misses, false, switches = (int(scores[name].sum()) for name in _COUNTS)
    matches = scores["truths"] - scores["misses"]
    following = {
        name: math.sqrt(np.average(scores[name] ** 2, weights=scores["time"])) for name in ("speed_error", "turn_error")
    }
    return {
        **summarise(scores),
        "wall_contacts": int((scores["outcome"] == Outcome.HIT_OBSTACLE).sum()),
        "mota": 100 * (1 - (misses + false + switches) / truths) if truths else None,
        "recall": 100 * (1 - misses / truths) if truths else None,
        "precision": 100 * float(matches.sum() / (matches.sum() + false)) if matches.sum() + false else None,
        "track_error": float(np.average(scores["track_error"], weights=matches)) if matches.any() else None,
        **following,
        "drift": float(scores["drift"].mean()),
    }
