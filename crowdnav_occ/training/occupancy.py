"""Pretrains the occupancy VAE: partial histories in, complete grids out."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from tqdm import tqdm

from crowdnav_occ.config import Config
from crowdnav_occ.perception.mapping.encoder import GridEncoder, OccupancyVAE, kl_from_prior, save_occupancy
from crowdnav_occ.perception.mapping.grids import (
    BLOCK,
    CELLS,
    PATCH,
    RESOLUTION,
    GridHistory,
    cell_centres,
    patch_order,
)
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.world import World
from crowdnav_occ.training.grids import GridExamples, complete_grids, drive
from crowdnav_occ.training.optimise import FIRST_TRAINING_EPISODE, minimise

BATCH = 128
RATE = 7e-3
_ROBOTS = 256
_NEAR = 2.5  # m from the robot, at which a cell counts half as much as one beside it


class OccupancyTraining(Config):
    out: Path = Field(description="folder for occupancy.pt")
    data: Path | None = Field(default=None, description="ETH/UCY folder; adds recorded walking to the simulated crowds")
    examples: int = Field(default=300_000, ge=1, le=4_000_000, description="simulated histories to learn from")
    updates: int = Field(default=12_000, ge=1, le=10**7, description=f"of {BATCH} examples each")
    objective: Literal["reconstruct", "teacher"] = Field(
        default="reconstruct",
        description="reconstruct the complete grid, or match the latent of a teacher that sees it, in the style of PaS",
    )
    kl_weight: float = Field(default=0.1, ge=0, le=100, description="against the cross-entropy summed over cells")
    cells: int = Field(default=CELLS, ge=16, le=128, multiple_of=PATCH * BLOCK, description="along a side of the grid")
    resolution: float = Field(default=RESOLUTION, ge=0.02, le=1, description="side of a cell, m")
    seed: int = Field(default=0, ge=0, lt=2**15, description="of the episodes, weights and batches")


def train(config: OccupancyTraining) -> Path:
    config.out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(config.seed)
    network = OccupancyVAE(config.cells)
    fit(network, collect(config), config)
    path = config.out / "occupancy.pt"
    recipe = config.model_dump(exclude={"out", "data", "cells", "resolution"})
    save_occupancy(network, path, config.cells, config.resolution, training=recipe)
    return path


def collect(config: OccupancyTraining) -> GridExamples:
    scenario = Scenario(place="mixed", data=config.data)
    world = World(scenario, min(_ROBOTS, config.examples), FIRST_TRAINING_EPISODE * (config.seed + 1))
    histories = drive(world, GridHistory(len(world.bases), config.cells, config.resolution))
    examples = GridExamples(config.examples, config.cells)
    with tqdm(total=config.examples, desc="simulating", unit="grid", mininterval=1.0) as progress:
        while examples.count < config.examples:
            progress.update(examples.add(next(histories), complete_grids(world, config.cells, config.resolution)))
    return examples


def cell_weights(cells: int, resolution: float) -> Tensor:
    """32 numbers cannot hold the whole grid, so they are spent on the cells near the robot. The mean weight is 1."""
    centres = cell_centres(cells, resolution)
    weights = 1 / (1 + (np.hypot(*np.meshgrid(centres, centres)) / _NEAR) ** 3)
    return torch.tensor(weights.ravel()[patch_order(cells)] / weights.mean(), dtype=torch.float32)


def fit(network: OccupancyVAE, examples: GridExamples, config: OccupancyTraining) -> None:
    rng = np.random.default_rng(config.seed)
    weights = cell_weights(config.cells, config.resolution)

    def draw() -> tuple[Tensor, Tensor]:
        frames, complete = examples.batch(rng.integers(examples.count, size=BATCH))
        return torch.from_numpy(frames), torch.from_numpy(complete)

    def vae_loss(encode: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
        frames, complete = draw()
        mean, log_variance = encode(frames, complete).chunk(2, 1)
        logits = network.decoder(mean + torch.randn_like(mean) * (log_variance / 2).exp())
        misfit = nn.functional.binary_cross_entropy_with_logits(logits, complete, weights, reduction="sum")
        return (misfit + config.kl_weight * kl_from_prior(mean, log_variance).sum()) / BATCH

    if config.objective == "reconstruct":
        minimise(
            lambda: vae_loss(lambda frames, _: network.encoder(frames)),
            network.parameters(),
            config.updates,
            RATE,
            "VAE",
        )
        return

    teacher = GridEncoder(config.cells, frames=1)
    taught = [*teacher.parameters(), *network.decoder.parameters()]
    minimise(lambda: vae_loss(lambda _, complete: teacher(2 * complete)), taught, config.updates, RATE, "teacher")

    def mismatch() -> Tensor:
        frames, complete = draw()
        with torch.no_grad():
            wanted = teacher(2 * complete)
        return (network.encoder(frames) - wanted).square().mean()

    minimise(mismatch, network.encoder.parameters(), config.updates, RATE, "student")
