"""The stages in order, for a batch of robots: one on a real robot, hundreds in training. It is wired nowhere else."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from crowdnav_occ.control.local_planner import LocalPlanner, Orders, Scorer
from crowdnav_occ.control.policy.network import PolicyDesign
from crowdnav_occ.control.policy.scorer import PolicyScorer
from crowdnav_occ.perception.mapping.encoder import OccupancyEncoder
from crowdnav_occ.perception.mapping.forecast import Occupancy
from crowdnav_occ.perception.mapping.local_map import LocalMap
from crowdnav_occ.perception.prediction.predictor import Predictor
from crowdnav_occ.perception.tracker import Tracker
from crowdnav_occ.perception.tracking.tracks import FORECAST, MAX_TRACKS, TRACK
from crowdnav_occ.settings import NavigatorConfig


class Pipeline:
    """`scorer` is the configured policy, a baseline, or None for a learner, which gives its `design`.

    Stages that neither that design nor the route and the guard read are not run.
    """

    def __init__(
        self,
        config: NavigatorConfig,
        robots: int = 1,
        scorer: Scorer | Literal["policy"] | None = "policy",
        *,
        design: PolicyDesign | None = None,
        routing: bool = True,
        guarded: bool = True,
    ) -> None:
        self.tracker = Tracker(robots, config.models.detector)
        self.occupancy = OccupancyEncoder(robots, config.models.encoder)
        self.predictor = Predictor(robots, config.models.predictor)
        self.local_map = LocalMap(robots, free_space=guarded)
        if isinstance(scorer, str):
            scorer = PolicyScorer(self.occupancy.fingerprint, robots, config.models.policy)
            design = PolicyDesign(**scorer.header["design"])
        design = design or PolicyDesign()
        switches = {"routing": routing, "guarded": guarded, "outlook": design.outlook}
        self.planner = LocalPlanner(config.control, self.local_map, scorer, **switches)
        self._tracking, self.encoding = design.motion or any(switches.values()), design.occupancy != "none"
        self.tracks, self.forecasts = np.zeros((robots, MAX_TRACKS), TRACK), np.zeros((robots, MAX_TRACKS), FORECAST)
        self.encoded = Occupancy.zeros(robots)

    @property
    def latents(self) -> np.ndarray:
        return self.encoded.latents

    def perceive(self, sweeps: np.ndarray, detections: ArrayLike | None = None, from_base: bool = False) -> None:
        """From SWEEP[robots * lidars] to `tracks`, `forecasts` and `encoded`. The ROS nodes run one each."""
        if self._tracking:
            self.tracks = self.tracker.update(sweeps, detections, from_base)
            self.forecasts = self.predictor.update(sweeps["stamp"][:: len(sweeps) // len(self.tracks)], self.tracks)
        if self.encoding:
            self.encoded = self.occupancy.update(sweeps)

    def remember(self, limits: np.ndarray, sweeps: np.ndarray) -> None:
        """Add the sweeps to the local map. A robot does so with or without a goal."""
        self.local_map.update(sweeps, self.forecasts, limits["footprint"])

    def decide(
        self, limits: np.ndarray, sweeps: np.ndarray, velocities: np.ndarray, orders: Orders, age: float = 0.0
    ) -> np.ndarray:
        """(robots, 3) commands, after `perceive` and `remember`."""
        return self.planner.step(limits, sweeps, velocities, self.forecasts, self.encoded, orders, age)

    def reset(self, rows: Any = slice(None)) -> None:
        for stage in (self.tracker, self.occupancy, self.predictor, self.local_map, self.planner):
            stage.reset(rows)
