"""Runs a policy file, which scores the manoeuvres."""

from pathlib import Path
from typing import Any

import numpy as np

from crowdnav_occ.control.local_planner import LocalPlanner
from crowdnav_occ.control.policy.features import PEOPLE, Observation
from crowdnav_occ.control.policy.loading import open_policy
from crowdnav_occ.control.policy.manoeuvres import COUNT
from crowdnav_occ.control.policy.outlook import STARTLING, WRONG_SIDE
from crowdnav_occ.control.policy.trained_range import TrainedRange
from crowdnav_occ.inference.runner import Runner
from crowdnav_occ.perception.mapping.forecast import Occupancy

_CHUNK = 128
_LEFT_SIDE_WEIGHT = 6.0  # a policy learns the left a third as often as the right, and keeps to it less well


class PolicyScorer:
    """`encoder` is the fingerprint of the occupancy encoder, which must be the one that the policy learned with."""

    def __init__(self, encoder: str, robots: int = 1, model: Path | None = None) -> None:
        network, self.header = open_policy(model, encoder)
        self.trained_range = TrainedRange(self.header["robot_range"])
        self.styles = self.header["styles"]
        self.hidden = np.zeros((robots, self.header["design"]["hidden"]), np.float32)
        self.scores = np.zeros((robots, COUNT), np.float32)
        self.attention = np.zeros((robots, PEOPLE), np.float32)
        blank = *Observation.zeros(1, outlook=network.uses_outlook), Occupancy.zeros(1).latents, self.hidden[:1]
        self.act = Runner(network.eval().requires_grad_(False).act, blank, _CHUNK, trial=False)

    def reset(self, rows: Any = slice(None)) -> None:
        self.hidden[rows] = 0

    def score(self, planner: LocalPlanner, occupancy: Occupancy) -> np.ndarray:
        due = planner.states["due"]
        if due.any():
            outputs = self.act(*planner.observe(occupancy.hidden), occupancy.latents, self.hidden)
            for kept, new in zip((self.scores, self.hidden, self.attention), outputs, strict=True):
                np.copyto(kept, new, where=due[:, None])
            if planner.config.caution and planner.observation.outlook.size:
                self.scores[due] -= planner.config.caution * planner.observation.outlook[due, STARTLING]
            if planner.config.keep == "left" and planner.observation.outlook.size:
                few = due & ~planner.states["crowded"]  # in a crowd, a gap counts for more than its side
                self.scores[few] -= _LEFT_SIDE_WEIGHT * planner.observation.outlook[few][:, WRONG_SIDE].sum(1)
        return self.scores
