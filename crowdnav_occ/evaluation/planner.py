"""The baseline to beat: a sampling planner on the same tracks, forecasts, route and robot model as the policy.

It tries every manoeuvre for a second, followed by each of eight ways to go on, and starts the cheapest of these
384 sequences.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from crowdnav_occ.control.config import Style
from crowdnav_occ.control.local_planner import LocalPlanner
from crowdnav_occ.control.policy.manoeuvres import COUNT, MANOEUVRES, PATHS, trace
from crowdnav_occ.control.policy.outlook import HELD_FEATURES, describe_manoeuvres
from crowdnav_occ.control.policy.trained_range import TrainedRange
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.mapping.forecast import Occupancy
from crowdnav_occ.perception.tracking.tracks import FUTURE_STEPS

# The weight of each outlook feature, from a small search for the best success on validation seeds.
WEIGHTS = (-18.0, -18.0, -18.0, -5.0, -4.0, -2.0, -6.0, -3.0, -0.7, -3.0, 1.5, 2.0, -0.5, 0.0)

_FIRST_PART = 4  # steps
_SECOND_PARTS = np.array(
    [
        np.argmin(np.abs(MANOEUVRES["share"] * (MANOEUVRES["cos"] + 1j * MANOEUVRES["sin"]) - velocity))
        for velocity in (0, *np.exp(1j * np.radians([0, -47, 47, -104, 104, 180])))
    ]
)


@kernel
def _score(
    states: np.ndarray,
    histories: np.ndarray,
    goals: np.ndarray,
    scenes: np.ndarray,
    paths: np.ndarray,
    weights: np.ndarray,
    scores: np.ndarray,
) -> None:
    outlook = np.empty((HELD_FEATURES, COUNT), np.float32)
    for row in range(len(states)):
        scores[row] = -np.inf
        for part in range(-1, len(_SECOND_PARTS)):  # first, the manoeuvre is simply held
            trace(paths[0], states[row], goals[row], FUTURE_STEPS if part < 0 else _FIRST_PART, _SECOND_PARTS[part])
            describe_manoeuvres(outlook, states[row], histories[row], goals[row], scenes[row], paths[0])
            for k in range(COUNT):
                total = 0.0
                for feature in range(HELD_FEATURES):
                    total += weights[feature] * outlook[feature, k]
                scores[row, k] = max(scores[row, k], total)


class SamplingPlanner:
    """A `Scorer`."""

    styles: Sequence[Style] = ("agile",)

    def __init__(self, robots: int) -> None:
        self.weights, self.trained_range = np.array(WEIGHTS), TrainedRange()
        self._paths = np.zeros(1, PATHS)
        self._scores = np.zeros((robots, COUNT), np.float32)

    def reset(self, rows: Any = slice(None)) -> None:
        """It has no memory."""

    def score(self, planner: LocalPlanner, occupancy: Occupancy) -> np.ndarray:
        _score(
            planner.states, planner.histories, planner.goals, planner.scenes, self._paths, self.weights, self._scores
        )
        return self._scores
