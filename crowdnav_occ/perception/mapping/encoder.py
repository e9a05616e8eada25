"""The occupancy stage: sweeps in, the latent and the forecast of people out."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from crowdnav_occ.inference.runner import Runner, infer
from crowdnav_occ.model_file import load_model, require, save_model
from crowdnav_occ.perception.mapping.forecast import (
    FORECAST_CELLS,
    FORECAST_RESOLUTION,
    FORECAST_SHAPE,
    HORIZONS,
    LATENT_SIZE,
    Occupancy,
)
from crowdnav_occ.perception.mapping.grids import as_squares
from crowdnav_occ.perception.mapping.history import FRAMES, GridHistory
from crowdnav_occ.perception.mapping.memory import LAYERS, SPAN, GridMemory
from crowdnav_occ.perception.mapping.networks import OccupancyVAE
from crowdnav_occ.perception.tracking.tracks import SAMPLE_PERIOD

_FORECAST = {"cells": FORECAST_CELLS, "resolution": FORECAST_RESOLUTION, "horizons": [list(span) for span in HORIZONS]}
_REQUIRED = {"layers": list(LAYERS), "span": SPAN, "latent_size": LATENT_SIZE, "forecast": _FORECAST}
_REQUIRED_OF_FORMAT_1 = {"frames": FRAMES, "time_step": SAMPLE_PERIOD, "latent_size": LATENT_SIZE}
_CHUNK = 64


def save_occupancy(network: OccupancyVAE, path: Path, cells: int, resolution: float, **facts: Any) -> None:
    save_model(network, path, "occupancy", **_REQUIRED, cells=cells, resolution=resolution, **facts)


def _fingerprint(network: Any, header: dict[str, Any]) -> str:
    weights = b"".join(weight.numpy().tobytes() for weight in network.encoder.parameters())
    return hashlib.sha256(weights + str(header.get("resolution")).encode()).hexdigest()[:16]


def fingerprint_of(model: Path | None) -> str:
    """What ties a policy to the encoder that it learned with."""
    return _fingerprint(*load_model("occupancy", model))


class OccupancyEncoder:
    """The model file sets the grid's geometry. One of format 1 reads a short history, and its forecast is zero."""

    def __init__(self, robots: int = 1, model: Path | None = None) -> None:
        self.network, header = load_model("occupancy", model)
        self.forecasts_people: bool = header["format_version"] > 1
        require(header, "occupancy", model, _REQUIRED if self.forecasts_people else _REQUIRED_OF_FORMAT_1)
        self.cells: int = header["cells"]
        self.resolution: float = header["resolution"]
        self.memory = (GridMemory if self.forecasts_people else GridHistory)(robots, self.cells, self.resolution)
        self.fingerprint = _fingerprint(self.network, header)
        depth = len(LAYERS) if self.forecasts_people else FRAMES
        blank = np.zeros((1, self.cells**2, depth), np.uint8)
        self.forward = Runner(self.network.forward, [blank], _CHUNK, trial=model is not None)

    def update(self, sweeps: np.ndarray) -> Occupancy:
        """From SWEEP[robots * lidars]."""
        return self.encode(self.memory.update(sweeps))

    def encode(self, layers: np.ndarray) -> Occupancy:
        """From what `memory.update` gives."""
        if not self.forecasts_people:
            return Occupancy.zeros(len(layers))._replace(latents=self.forward(layers)[0])
        latents, chances = self.forward(layers)
        anyone, hidden = chances.reshape(-1, 2, *FORECAST_SHAPE).swapaxes(0, 1).copy()
        return Occupancy(latents, anyone, hidden)

    def decode(self, latents: np.ndarray) -> np.ndarray:
        """The complete grids that latents stand for: float32[n, cells, cells] chances of being occupied."""
        return as_squares(infer(self.network.decode, np.array(latents, np.float32, ndmin=2), chunk=_CHUNK)[0])

    @property
    def grids(self) -> np.ndarray:
        """The current partial grids, float32[robots, cells along x, cells along y] in the base frame."""
        return self.memory.now.grids

    def reset(self, rows: Any = slice(None)) -> None:
        self.memory.reset(rows)
