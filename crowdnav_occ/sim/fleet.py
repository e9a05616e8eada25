"""Simulated robots that run the real stages, as `Navigator` does for one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import Field

from crowdnav_occ.config import Config
from crowdnav_occ.control.controller import Controller
from crowdnav_occ.control.policy.network import PolicyDesign
from crowdnav_occ.control.situation import GOAL
from crowdnav_occ.perception.mapping.encoder import LATENT_SIZE, OccupancyEncoder
from crowdnav_occ.perception.prediction.predictor import Predictor
from crowdnav_occ.perception.tracker import Tracker
from crowdnav_occ.perception.tracking.tracks import FORECAST, MAX_TRACKS, TRACK
from crowdnav_occ.settings import NavigatorConfig
from crowdnav_occ.sim.true_tracks import TrueTracks
from crowdnav_occ.sim.world import World


class StageOptions(Config):
    """The perception models that a command which simulates may replace."""

    predictor_model: Path | None = Field(default=None, description="in place of the shipped predictor")
    occupancy_model: Path | None = Field(default=None, description="in place of the shipped occupancy encoder")


class _OwnTrackers:
    """A tracker for each robot, exactly as a real one runs it: with the learned judge and the odometry check."""

    def __init__(self, robots: int, model: Path | None) -> None:
        self._trackers = [Tracker(model=model) for _ in range(robots)]
        self._tracks = np.zeros((robots, MAX_TRACKS), TRACK)

    def update(self, sweeps: np.ndarray) -> np.ndarray:
        copied = self._tracks.view(np.uint8)  # NumPy copies records field by field, which is slow
        for row, tracker in enumerate(self._trackers):
            copied[row] = tracker.update(sweeps[row : row + 1]).view(np.uint8)
        return self._tracks

    def reset(self, rows: np.ndarray) -> None:
        for row in rows:
            self._trackers[row].reset()


class Fleet:
    """The stages read only what a robot has: sweeps, odometry, its limits and its goal.

    `batched_tracker` is for training: it is several times faster, and differs as `Tracker` describes.
    Stages that neither a policy of this `design` nor the route and guard read are not run.

    fleet.perceive()
    ended = fleet.world.step(driver.drive(fleet.controller, fleet.latents))
    fleet.reset(ended)
    """

    def __init__(
        self,
        world: World,
        config: NavigatorConfig | None = None,
        *,
        routing: bool = True,
        guarded: bool = True,
        batched_tracker: bool = False,
        design: PolicyDesign | None = None,
    ) -> None:
        config, design, robots = config or NavigatorConfig(), design or PolicyDesign(), len(world.episodes)
        self._gridding = design.occupancy != "none"
        self._tracking = design.motion or design.outlook or routing or guarded
        self.world = world
        self.occupancy = OccupancyEncoder(robots, config.models.encoder)
        lidar_tracker = Tracker if batched_tracker else _OwnTrackers
        from_lidar = world.scenario.tracks == "lidar"
        self.tracker = lidar_tracker(robots, config.models.detector) if from_lidar else TrueTracks(world)
        self.predictor = Predictor(robots, config.models.predictor)
        self.controller = Controller(config.control, robots, routing=routing, guarded=guarded, outlook=design.outlook)
        self.latents = np.zeros((robots, LATENT_SIZE), np.float32)
        self.forecasts = np.zeros((robots, MAX_TRACKS), FORECAST)
        self._goals = np.zeros(robots, GOAL)
        self._goals["heading"] = np.nan

    def perceive(self) -> None:
        """Run the current sweeps through every stage before the policy. Call it once for each step."""
        world = self.world
        if self._gridding:
            self.latents = self.occupancy.update(world.sweeps)
        if self._tracking:
            self.forecasts = self.predictor.update(world.sweeps["stamp"], self.tracker.update(world.sweeps))
        self._goals["x"], self._goals["y"] = world.goals().T
        self.controller.situate(world.limits, world.sweeps, world.velocities(), self.forecasts, self._goals)

    def reset(self, rows: np.ndarray, seeds: Sequence[int] | None = None) -> None:
        """Start new episodes in these rows."""
        if len(rows):
            self.world.reset(rows, seeds)
            for stage in (self.occupancy, self.tracker, self.predictor, self.controller):
                stage.reset(rows)
