"""The occupancy VAE, and the stage that turns sweeps into its latent."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from crowdnav_occ.inference import infer
from crowdnav_occ.model_file import load_model, save_model
from crowdnav_occ.perception.mapping.forecast import LATENT_SIZE, Occupancy
from crowdnav_occ.perception.mapping.grids import BLOCK, CELLS, FRAMES, PATCH, GridHistory, as_squares
from crowdnav_occ.perception.tracking.tracks import SAMPLE_PERIOD

_REQUIRED = {"frames": FRAMES, "time_step": SAMPLE_PERIOD, "latent_size": LATENT_SIZE}
_CHUNK = 64


class GridEncoder(nn.Module):
    """uint8[n, cells in patch order, frames] to the latent's mean and log variance, (n, 2 * LATENT_SIZE)."""

    def __init__(self, cells: int, frames: int, patch_width: int = 16, block_width: int = 24, width: int = 96) -> None:
        super().__init__()
        self.patch = nn.Linear(PATCH**2 * frames, patch_width)
        self.block = nn.Linear(BLOCK**2 * patch_width, block_width)
        self.whole = nn.Linear((cells // (PATCH * BLOCK)) ** 2 * block_width, width)
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, 2 * LATENT_SIZE)
        with torch.no_grad():  # a latent that starts as noise would be ignored by the decoder
            self.head.bias[LATENT_SIZE:] = -5.0

    def forward(self, grids: Tensor) -> Tensor:
        patches = self.patch(grids.reshape(-1, self.patch.in_features).float()).relu_()
        blocks = self.block(patches.view(-1, self.block.in_features)).relu_()
        return self.head(nn.functional.silu(self.norm(self.whole(blocks.view(-1, self.whole.in_features)))))


def grid_decoder(cells: int = CELLS, width: int = 128, block_width: int = 32) -> nn.Module:
    """A latent to the log odds that each cell is occupied, (n, cells in patch order)."""
    blocks = (cells // (PATCH * BLOCK)) ** 2
    decoder = nn.Sequential(
        nn.Linear(LATENT_SIZE, width),
        nn.SiLU(),
        nn.Linear(width, blocks * block_width),
        nn.Unflatten(1, (blocks, block_width)),
        nn.ReLU(),
        nn.Linear(block_width, (PATCH * BLOCK) ** 2),
        nn.Flatten(),
    )
    nn.init.constant_(decoder.get_parameter("5.bias"), -3.0)  # few cells are occupied
    return decoder


class OccupancyVAE(nn.Module):
    """Encodes a history of partial grids; decodes the complete current grid from the latent alone."""

    def __init__(self, cells: int = CELLS) -> None:
        super().__init__()
        self.encoder = GridEncoder(cells, FRAMES)
        self.decoder = grid_decoder(cells)

    def forward(self, history: Tensor) -> Tensor:
        """The latent's mean, (n, LATENT_SIZE)."""
        return self.encoder(history).chunk(2, 1)[0]

    @torch.jit.export
    def decode(self, latents: Tensor) -> Tensor:
        """The probability that each cell is occupied, (n, cells in patch order)."""
        return self.decoder(latents).sigmoid()


def kl_from_prior(mean: Tensor, log_variance: Tensor) -> Tensor:
    """Nats in each dimension of the latent."""
    return (mean.square() + log_variance.exp() - 1 - log_variance) / 2


def save_occupancy(network: OccupancyVAE, path: Path, cells: int, resolution: float, **facts: Any) -> None:
    save_model(network, path, "occupancy", **_REQUIRED, cells=cells, resolution=resolution, **facts)


class OccupancyEncoder:
    """Sweeps in, latents out. The model file sets the grid's geometry."""

    def __init__(self, robots: int = 1, model: Path | None = None) -> None:
        self.network, header = load_model("occupancy", model, **_REQUIRED)
        self.cells: int = header["cells"]
        self.resolution: float = header["resolution"]
        self.history = GridHistory(robots, self.cells, self.resolution)
        self._nobody = Occupancy.zeros(robots)
        weights = b"".join(weight.numpy().tobytes() for weight in self.network.encoder.parameters())
        self.fingerprint = hashlib.sha256(weights + str(self.resolution).encode()).hexdigest()[:16]
        self.encode(np.zeros((1, self.cells**2, FRAMES), np.uint8))  # the first call is slow

    def update(self, sweeps: np.ndarray) -> Occupancy:
        """From SWEEP[robots * lidars]."""
        return self._nobody._replace(latents=self.encode(self.history.update(sweeps)))

    def encode(self, frames: np.ndarray) -> np.ndarray:
        """The latents of histories as `GridHistory.update` gives them."""
        return np.ascontiguousarray(infer(self.network.forward, frames, chunk=_CHUNK))

    def decode(self, latents: np.ndarray) -> np.ndarray:
        """The complete grids that latents stand for: float32[n, cells, cells] chances of being occupied."""
        return as_squares(infer(self.network.decode, np.array(latents, np.float32, ndmin=2), chunk=_CHUNK))

    @property
    def grids(self) -> np.ndarray:
        """The current partial grids, float32[robots, cells along x, cells along y] in the base frame."""
        return self.history.frame()

    def reset(self, rows: Any = slice(None)) -> None:
        self.history.reset(rows)
