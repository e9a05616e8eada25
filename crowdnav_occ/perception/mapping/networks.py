"""The occupancy VAE with its forecast, and the parts that the study's designs share with it."""

import numpy as np
import torch
from torch import Tensor, nn

from crowdnav_occ.perception.mapping.forecast import FORECAST_CELLS, FORECAST_RESOLUTION, HORIZONS, LATENT_SIZE
from crowdnav_occ.perception.mapping.grids import BLOCK, CELLS, PATCH, RESOLUTION, cell_centres
from crowdnav_occ.perception.mapping.memory import LAYERS

MAPS = 2 * len(HORIZONS)  # `anyone` at each horizon, then `hidden`
_SPLIT = 2  # a patch is forecast in this many parts each way


def _latent_head(width: int) -> nn.Linear:
    head = nn.Linear(width, 2 * LATENT_SIZE)
    with torch.no_grad():  # a latent that starts as noise would be ignored by the decoder
        head.bias[LATENT_SIZE:] = -5.0
    return head


class GridEncoder(nn.Module):
    """uint8[n, cells in patch order, frames] to the latent's mean and log variance, (n, 2 * LATENT_SIZE)."""

    def __init__(self, cells: int, frames: int, patch_width: int = 16, block_width: int = 24, width: int = 96) -> None:
        super().__init__()
        self.patch = nn.Linear(PATCH**2 * frames, patch_width)
        self.block = nn.Linear(BLOCK**2 * patch_width, block_width)
        self.whole = nn.Linear((cells // (PATCH * BLOCK)) ** 2 * block_width, width)
        self.norm = nn.LayerNorm(width)
        self.head = _latent_head(width)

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


class _Convolution(nn.Linear):
    """Over channels-last maps. Its weights are kept as a matrix, which is the form that the optimiser can rotate."""

    def __init__(self, inputs: int, outputs: int, size: int = 1, stride: int = 1, gain: float = 1.0) -> None:
        super().__init__(size * size * inputs, outputs)
        self.size, self.stride, self.gain = size, stride, gain

    def forward(self, maps: Tensor) -> Tensor:
        weight = self.weight if self.gain == 1.0 else self.gain * self.weight  # cheaper than scaling the maps
        kernel = weight.view(self.out_features, self.size, self.size, -1).permute(0, 3, 1, 2)
        return nn.functional.conv2d(maps, kernel, self.bias, self.stride, self.size // 2)


class MemoryEncoder(nn.Module):
    """A small U-net over the memory's patches. The latent comes from its waist, and the forecast from its far end."""

    def __init__(self, cells: int, resolution: float, width: int = 32, fine_width: int = 16) -> None:
        super().__init__()
        self.patches = cells // PATCH
        self.patch = _Convolution(PATCH**2 * len(LAYERS), width, gain=1 / 128)
        self.down = _Convolution(width, width, 3, BLOCK)
        self.wide = _Convolution(width, width, 3)
        whole = nn.Linear((self.patches // BLOCK) ** 2 * width, 96)
        self.latent = nn.Sequential(whole, nn.LayerNorm(96), nn.SiLU(), _latent_head(96))
        self.up = _Convolution(width, BLOCK**2 * fine_width)
        self.fine = _Convolution(fine_width, fine_width, 3)
        self.head = _Convolution(fine_width, _SPLIT**2 * MAPS)
        nn.init.constant_(self.head.bias, -3.5)  # few cells hold anybody
        self.register_buffer("sources", _forecast_sources(cells, resolution))

    def forward(self, layers: Tensor) -> tuple[Tensor, Tensor]:
        """uint8[n, cells in patch order, LAYERS] to the latent's mean and log variance, and the forecast's log odds."""
        count, side = layers.shape[0], self.patches
        patches = self.patch(layers.float().view(count, side, side, -1).permute(0, 3, 1, 2)).relu_()
        blocks = self.down(patches).relu_()
        blocks = self.wide(blocks).add_(blocks).relu_()
        spread = self.up(blocks).permute(0, 2, 3, 1).unflatten(3, (2, -1)).transpose(2, 3)
        local = spread.reshape(count, side, side, -1).permute(0, 3, 1, 2)
        local = (local + patches[:, : local.shape[1]]).relu_()
        odds = self.head(self.fine(local).add_(local).relu_()).permute(0, 2, 3, 1).flatten(1)
        return self.latent(blocks.permute(0, 2, 3, 1).flatten(1)), odds.index_select(1, self.sources)


def _forecast_sources(cells: int, resolution: float) -> Tensor:
    """Which of the head's outputs each cell of each map takes. Beyond a small grid, that is the nearest."""
    parts = cells // PATCH * _SPLIT
    nearest = cell_centres(FORECAST_CELLS, FORECAST_RESOLUTION) / (cells * resolution) * parts + parts / 2
    nearest = nearest.clip(0, parts - 1).astype(int)
    outputs = np.arange(parts**2 * MAPS).reshape(cells // PATCH, cells // PATCH, _SPLIT, _SPLIT, MAPS)
    maps = outputs.transpose(4, 0, 2, 1, 3).reshape(MAPS, parts, parts)
    return torch.from_numpy(maps[:, nearest[:, None], nearest].ravel())


class OccupancyVAE(nn.Module):
    """Encodes the memory of partial grids and forecasts people; decodes the complete grid from the latent alone."""

    def __init__(self, cells: int = CELLS, resolution: float = RESOLUTION) -> None:
        super().__init__()
        self.encoder = MemoryEncoder(cells, resolution)
        self.decoder = grid_decoder(cells)

    def forward(self, layers: Tensor) -> tuple[Tensor, Tensor]:
        """The latent's mean, (n, LATENT_SIZE), and the forecast's chances, (n, MAPS * cells of the forecast)."""
        latent, odds = self.encoder(layers)
        return latent.chunk(2, 1)[0], odds.sigmoid_()

    @torch.jit.export
    def decode(self, latents: Tensor) -> Tensor:
        """The probability that each cell is occupied, (n, cells in patch order)."""
        return self.decoder(latents).sigmoid()


def kl_from_prior(mean: Tensor, log_variance: Tensor) -> Tensor:
    """Nats in each dimension of the latent."""
    return (mean.square() + log_variance.exp() - 1 - log_variance) / 2
