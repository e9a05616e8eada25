"""Trains the trajectory predictor on the tracker's output in the simulator."""

from pathlib import Path

import torch
from pydantic import Field

from crowdnav_occ.config import Config
from crowdnav_occ.perception.prediction.predictor import PredictorNetwork, save_predictor
from crowdnav_occ.perception.tracking.tracks import SAMPLE_PERIOD
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.world import World
from crowdnav_occ.training.forecasting import BATCH, fit
from crowdnav_occ.training.optimise import FIRST_TRAINING_EPISODE
from crowdnav_occ.training.tracked_walks import collect

_SCANS_PER_ROBOT, _MOST_ROBOTS = 400, 256


class PredictorTraining(Config):
    out: Path = Field(description="folder for predictor.pt")
    data: Path | None = Field(default=None, description="ETH/UCY folder; adds recorded walking to the simulated crowds")
    detector: Path | None = Field(default=None, description="detector model to track with; by default the shipped one")
    scans: int = Field(default=500_000, ge=_SCANS_PER_ROBOT, le=3_000_000, description="simulated scans to learn from")
    updates: int = Field(default=10_000, ge=1, le=10**7, description=f"of {BATCH} examples each")
    seed: int = Field(default=0, ge=0, lt=2**15, description="of the episodes, weights and batches")


def train(config: PredictorTraining) -> Path:
    config.out.mkdir(parents=True, exist_ok=True)
    robots = min(config.scans // _SCANS_PER_ROBOT, _MOST_ROBOTS)
    world = World(Scenario(place="mixed", data=config.data), robots, FIRST_TRAINING_EPISODE * (config.seed + 1))
    examples = collect(world, config.scans // robots, config.seed, config.detector)
    torch.manual_seed(config.seed)
    network = PredictorNetwork()
    fit(network, examples, SAMPLE_PERIOD, config.updates, config.seed, "predictor")
    path = config.out / "predictor.pt"
    save_predictor(network, path, training=config.model_dump(exclude={"out", "data", "detector"}))
    return path
