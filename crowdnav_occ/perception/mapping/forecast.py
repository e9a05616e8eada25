"""What the occupancy branch hands on: its latent, and its forecast of where people are and will be.

The forecast is in the base frame at the scan, centred on the robot: `[horizon, i, j]` has i along x and j along y.
"""

from typing import NamedTuple

import numpy as np

LATENT_SIZE = 32
FORECAST_CELLS = 24  # along each side
FORECAST_RESOLUTION = 0.4  # m
HORIZONS = ((0.0, 0.0), (0.0, 1.0), (1.0, 2.0))  # s after the scan: now, and at any time within each span
HORIZON_NAMES = ("now", "0-1 s", "1-2 s")
FORECAST_SHAPE = (len(HORIZONS), FORECAST_CELLS, FORECAST_CELLS)


class Occupancy(NamedTuple):
    """A cell holds a person who stands in it, or whose body covers its centre."""

    latents: np.ndarray  # float32[robots, LATENT_SIZE]
    anyone: np.ndarray  # float32[robots, *FORECAST_SHAPE]: the chance that a cell holds any person
    hidden: np.ndarray  # the same, for the people whom no beam hits at present

    @classmethod
    def zeros(cls, robots: int) -> "Occupancy":
        shapes = (LATENT_SIZE,), FORECAST_SHAPE, FORECAST_SHAPE
        return cls(*(np.zeros((robots, *shape), np.float32) for shape in shapes))
