"""Pretrains the occupancy VAE: the memory of partial grids in; complete grids and where people go next out."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from tqdm import tqdm

from crowdnav_occ.config import Config
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.mapping.encoder import save_occupancy
from crowdnav_occ.perception.mapping.forecast import FORECAST_CELLS, FORECAST_RESOLUTION, HORIZONS
from crowdnav_occ.perception.mapping.grids import BLOCK, CELLS, PATCH, RESOLUTION, as_squares, cell_centres, patch_order
from crowdnav_occ.perception.mapping.memory import LAYERS, GridMemory
from crowdnav_occ.perception.mapping.networks import GridEncoder, OccupancyVAE, kl_from_prior
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.world import World
from crowdnav_occ.training.grids import complete_grids
from crowdnav_occ.training.occupancy_examples import Examples, chances_of, examples_from
from crowdnav_occ.training.optimise import FIRST_TRAINING_EPISODE, minimise

BATCH = 64
RATE = 8e-3
_ROBOTS = 64
_EXAMPLES_A_ROBOT = 50  # at least, so that a small set too has robots with a long memory
_NEAR = 2.5  # m from the robot, at which a cell counts half as much as one beside it
_FORECAST_NEAR = 4.0  # the same for the forecast
_FORECAST_WEIGHTS = ((1.5, 1.5, 1.5), (20.0, 16.0, 16.0))  # `anyone` and `hidden` by horizon; the complete grid has 1
_IN_VIEW = 4.0  # times as much counts `hidden` in a cell that is in view: that is where the robot drives
# The share of the examples that each scenario gives.
_SOURCES: tuple[tuple[float, dict[str, Any]], ...] = (
    (0.42, {"place": "mixed"}),
    (0.18, {"place": "benchmark"}),
    (0.18, {"place": "aisles"}),
    (0.12, {"place": "aisles", "hardware": "varied"}),
    (0.03, {"place": "aisles", "hardware": "cart"}),
    (0.03, {"place": "building", "hardware": "cart"}),
    (0.04, {"place": "corner", "hardware": "varied", "global_path": True}),
)


class OccupancyTraining(Config):
    out: Path = Field(description="folder for occupancy.pt")
    data: Path | None = Field(default=None, description="ETH/UCY folder; adds recorded walking to the simulated crowds")
    examples: int = Field(
        default=160_000, ge=1, le=4_000_000, description="simulated moments to learn from, 10 kB each"
    )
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
    network = OccupancyVAE(config.cells, config.resolution)
    fit(network, collect(config), config)
    path = config.out / "occupancy.pt"
    recipe = config.model_dump(exclude={"out", "data", "cells", "resolution"})
    save_occupancy(network, path, config.cells, config.resolution, training=recipe)
    return path


class Batch(NamedTuple):
    layers: Tensor  # as the encoder reads them
    complete: Tensor  # float32[n, cells in patch order]
    people: Tensor  # float32[n, MAPS * cells of the forecast]


class GridExamples:
    def __init__(self, count: int, cells: int) -> None:
        self._layers = np.empty((count, cells * cells, len(LAYERS)), np.uint8)
        self._complete = np.empty((count, cells * cells // 8), np.uint8)
        self._visits = np.empty((count, FORECAST_CELLS, FORECAST_CELLS), np.uint8)
        self._layer_views, self._complete_views = (
            _views(cells, order) for order in (patch_order(cells, 1), patch_order(cells))
        )
        self._layer_views = np.argsort(patch_order(cells, 1))[self._layer_views].astype(np.uint16)
        self.count = 0

    def add(self, examples: Examples, most: int) -> int:
        """Store them until there are `most`, and return how many that was."""
        (layers, complete), added = examples.notes, min(len(examples.visits), most - self.count)
        rows = slice(self.count, self.count + added)
        self._layers[rows], self._visits[rows] = layers[:added], examples.visits[:added]
        self._complete[rows] = np.packbits(complete[:added].reshape(added, layers.shape[1]), 1)
        self.count += added
        return added

    def batch(self, rows: np.ndarray) -> Batch:
        """Every other one is mirrored."""
        layers = _take(self._layers.view(np.uint32).reshape(len(self._layers), -1), rows, self._layer_views)
        complete = _take(np.unpackbits(self._complete[rows], 1), np.arange(len(rows)), self._complete_views)
        visits = self._visits[rows]
        visits[1::2] = visits[1::2, :, ::-1]
        return Batch(
            torch.from_numpy(layers.view(np.uint8).reshape(len(rows), -1, len(LAYERS))),
            torch.from_numpy(complete).float(),
            torch.from_numpy(chances_of(visits)).flatten(1).float(),
        )


def _views(cells: int, order: np.ndarray) -> np.ndarray:
    """The flat indices of a grid's cells in some order, and those of its mirror image."""
    places = np.arange(cells * cells).reshape(cells, cells)
    return np.stack([view.ravel()[order] for view in (places, places[:, ::-1])]).astype(np.uint16)


@kernel
def _take(grids: np.ndarray, rows: np.ndarray, views: np.ndarray) -> np.ndarray:
    taken = np.empty((len(rows), grids.shape[1]), grids.dtype)
    for index in range(len(rows)):
        grid, view, out = grids[rows[index]], views[index % 2], taken[index]
        for cell in range(len(view)):
            out[cell] = grid[view[cell]]
    return taken


def collect(config: OccupancyTraining) -> GridExamples:
    examples = GridExamples(config.examples, config.cells)
    totals = np.rint(np.cumsum([share for share, _ in _SOURCES]) * config.examples).astype(int)
    with tqdm(total=config.examples, desc="simulating", unit="grid", mininterval=1.0) as progress:
        for number, ((_, options), total) in enumerate(zip(_SOURCES, totals, strict=True)):
            scenario = Scenario(**options, data=config.data)
            robots = min(_ROBOTS, 1 + (total - examples.count) // _EXAMPLES_A_ROBOT)
            seed = FIRST_TRAINING_EPISODE * (config.seed + 1) + number * 2**24
            source = _simulate(World(scenario, robots, seed), seed, config)
            while examples.count < total:
                progress.update(examples.add(next(source), total))
    return examples


def _simulate(world: World, seed: int, config: OccupancyTraining) -> Iterator[Examples]:
    memory = GridMemory(len(world.bases), config.cells, config.resolution)

    def note(rows: np.ndarray, _: np.ndarray) -> list[np.ndarray]:
        return [memory.layers[rows], complete_grids(world, config.cells, config.resolution, rows)]

    return examples_from(world, seed, [memory], note)


def _nearness(cells: int, resolution: float, near: float) -> np.ndarray:
    """Weights for a grid's cells that favour those by the robot. Their mean is 1."""
    centres = cell_centres(cells, resolution)
    weights = 1 / (1 + (np.hypot(*np.meshgrid(centres, centres)) / near) ** 3)
    return (weights / weights.mean()).astype(np.float32)


def _forecast_weights(config: OccupancyTraining) -> Tensor:
    covered = np.abs(cell_centres(FORECAST_CELLS, FORECAST_RESOLUTION)) < config.cells * config.resolution / 2
    cells = _nearness(FORECAST_CELLS, FORECAST_RESOLUTION, _FORECAST_NEAR) * np.outer(covered, covered)
    return torch.tensor(np.reshape(_FORECAST_WEIGHTS, (2, len(HORIZONS), 1, 1)) * cells, dtype=torch.float32).flatten(2)


def _nearest_cells(config: OccupancyTraining) -> np.ndarray:
    """The grid's cell at the centre of each of the forecast's, along either axis."""
    along = cell_centres(FORECAST_CELLS, FORECAST_RESOLUTION) / config.resolution + config.cells / 2
    return along.clip(0, config.cells - 1).astype(int)


def fit(network: OccupancyVAE, examples: GridExamples, config: OccupancyTraining) -> None:
    rng, forecast_weights = np.random.default_rng(config.seed), _forecast_weights(config)
    extra, within = torch.tensor([0.0, _IN_VIEW - 1]).view(2, 1, 1), _nearest_cells(config)
    samples = torch.from_numpy(as_squares(np.arange(config.cells**2), block=1)[within[:, None], within].ravel())
    # 32 numbers cannot hold the whole grid, so they are spent on the cells near the robot.
    weights = torch.from_numpy(_nearness(config.cells, config.resolution, _NEAR).ravel()[patch_order(config.cells)])
    teacher = GridEncoder(config.cells, frames=1) if config.objective == "teacher" else None

    def draw() -> Batch:
        return examples.batch(rng.integers(examples.count, size=BATCH))

    def vae_loss(latent: Tensor, complete: Tensor) -> Tensor:
        mean, log_variance = latent.chunk(2, 1)
        logits = network.decoder(mean + torch.randn_like(mean) * (log_variance / 2).exp())
        return _misfit(logits, complete, weights) + config.kl_weight * kl_from_prior(mean, log_variance).sum() / BATCH

    def teacher_loss() -> Tensor:
        assert teacher
        complete = draw().complete
        return vae_loss(teacher(2 * complete), complete)

    def loss() -> Tensor:
        layers, complete, people = draw()
        latent, odds = network.encoder(layers)
        in_view = layers[:, samples, LAYERS.index("shadow")] == 0  # known from the input, so calibration is kept
        missed = _misfit(odds, people, (forecast_weights * (1 + extra * in_view[:, None, None])).flatten(1))
        if teacher:
            return missed + (latent - teacher(2 * complete)).square().sum() / BATCH
        return missed + vae_loss(latent, complete)

    if teacher:
        minimise(teacher_loss, [*teacher.parameters(), *network.decoder.parameters()], config.updates, RATE, "teacher")
        teacher.requires_grad_(False)
    minimise(loss, (network.encoder if teacher else network).parameters(), config.updates, RATE, "VAE")


def _misfit(logits: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    return nn.functional.binary_cross_entropy_with_logits(logits, truth, weights, reduction="sum") / len(truth)
