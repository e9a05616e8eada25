"""The rows of the outlook that read the occupancy forecast: how likely each manoeuvre is to meet somebody hidden."""

from typing import Annotated

import numpy as np

from crowdnav_occ.control.manner import PASSING_SPEED
from crowdnav_occ.control.policy.manoeuvres import COUNT, Paths, haste
from crowdnav_occ.jit import finite_inline_kernel, finite_kernel
from crowdnav_occ.perception.mapping.forecast import FORECAST_CELLS, FORECAST_RESOLUTION
from crowdnav_occ.records import Record

_STEPS = 4  # of a manoeuvre, in each of the forecast's two seconds
_BLIND_CORNER = 0.005  # chance times m/s, in passing one at speed
_f = np.float32


class Nearby(Record):
    """For each second, the chance of a hidden person in the three by three cells round each."""

    chance: Annotated[np.ndarray, "f4", 2, FORECAST_CELLS, FORECAST_CELLS]
    scratch: Annotated[np.ndarray, "f4", FORECAST_CELLS, FORECAST_CELLS]


@finite_kernel
def spread(nearby: Nearby, hidden: np.ndarray) -> None:
    for second in range(2):
        cells, rows = hidden[1 + second], nearby.scratch
        for i in range(1, FORECAST_CELLS - 1):
            for j in range(FORECAST_CELLS):
                rows[i, j] = cells[i - 1, j] + cells[i, j] + cells[i + 1, j]
            for j in range(1, FORECAST_CELLS - 1):
                nearby.chance[second, i, j] = rows[i, j - 1] + rows[i, j] + rows[i, j + 1]


@finite_inline_kernel
def _chance_at(chance: np.ndarray, paths: Paths, step: int, k: int) -> np.float32:
    middle, last = _f((FORECAST_CELLS - 1) / 2), _f(FORECAST_CELLS - 2.001)
    row = min(max(paths.x[step, k] / _f(FORECAST_RESOLUTION) + middle, _f(1)), last)
    column = min(max(paths.y[step, k] / _f(FORECAST_RESOLUTION) + middle, _f(1)), last)
    i, j = int(row), int(column)
    near = chance[i, j] + (column - j) * (chance[i, j + 1] - chance[i, j])
    far = chance[i + 1, j] + (column - j) * (chance[i + 1, j + 1] - chance[i + 1, j])
    return _f(max(near + (row - i) * (far - near), 0.0) * (paths.over[step, k] == 0))


@finite_kernel
def describe_hidden(out: np.ndarray, nearby: Nearby, paths: Paths, second: int) -> None:
    """Two rows for one second of the paths: the root of that chance, and the same weighted by haste."""
    chance = nearby.chance[second]
    for step in range(_STEPS * second + 2, _STEPS * (second + 1) + 1, 2):
        for k in range(COUNT):
            root = np.sqrt(_chance_at(chance, paths, step, k))
            out[0, k] += root
            out[1, k] += root * haste(paths, step - 1, k, PASSING_SPEED)


@finite_kernel
def describe_startling(out: np.ndarray, nearby: Nearby, paths: Paths) -> None:
    """One row: the haste at which each manoeuvre can expect to meet somebody hidden within a second, on a log scale."""
    chance = nearby.chance[0]
    for step in range(1, _STEPS + 1):
        for k in range(COUNT):
            out[k] += _chance_at(chance, paths, step, k) * haste(paths, step - 1, k, PASSING_SPEED)
    for k in range(COUNT):
        out[k] = np.log(_f(1) + out[k] / _f(_STEPS * _BLIND_CORNER))
