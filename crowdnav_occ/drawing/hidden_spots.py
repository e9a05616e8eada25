"""How every view shows the forecast of hidden people: a square in each cell, larger where somebody is likelier."""

import numpy as np

from crowdnav_occ.perception.mapping.forecast import FORECAST_CELLS, FORECAST_RESOLUTION
from crowdnav_occ.perception.mapping.grids import cell_centres

CHANCES = (0.02, 0.06, 0.2)  # from which a cell gets a square of each size
SIDES = (0.1, 0.2, 0.32)  # m
_CENTRES = cell_centres(FORECAST_CELLS, FORECAST_RESOLUTION)


def hidden_spots(hidden: np.ndarray) -> np.ndarray:
    """(n, 3) of x, y and side in the base frame, from one robot's `Occupancy.hidden` at its likeliest horizon."""
    sizes = np.digitize(hidden.max(0), CHANCES)
    i, j = np.nonzero(sizes)
    return np.column_stack([_CENTRES[i], _CENTRES[j], np.take(SIDES, sizes[i, j] - 1)])
