"""A user's predictor, in place of the shipped stage: it is shown one robot's tracks, and returns where they will be."""

from collections.abc import Callable
from typing import Any

import numpy as np

from crowdnav_occ.errors import InputError
from crowdnav_occ.perception.tracking.tracks import FORECAST, FUTURE_STEPS, MAX_TRACKS, SAMPLE_PERIOD
from crowdnav_occ.plugins import Plugin, checked_answer, for_episode, load_plugin

TIMES = SAMPLE_PERIOD * np.arange(1, FUTURE_STEPS + 1)  # s ahead, of the positions that it returns
_USUAL_SIGMA = 0.2 * TIMES  # m, where it states none


class CustomPredictor:
    def __init__(self, plugin: Plugin, robots: int) -> None:
        self._plugin = load_plugin(plugin, "predictor")
        self._predictors: dict[int, Callable[[float, np.ndarray], Any]] = {}
        self._forecasts = np.zeros((robots, MAX_TRACKS), FORECAST)

    def update(self, stamps: np.ndarray, tracks: np.ndarray) -> np.ndarray:
        """As `Predictor.update`."""
        self._forecasts["id"] = self._forecasts["person"] = 0
        for row, count in enumerate(np.count_nonzero(tracks["id"], axis=1).tolist()):
            if count:
                self._forecast(row, float(stamps[row]), tracks[row, :count])
        return self._forecasts

    def reset(self, rows: Any = slice(None)) -> None:
        for row in np.arange(len(self._forecasts))[rows].tolist():
            self._predictors.pop(row, None)

    def _forecast(self, row: int, stamp: float, tracks: np.ndarray) -> None:
        if row not in self._predictors:
            self._predictors[row] = for_episode(self._plugin)
        answer, forecasts, shape = self._predictors[row](stamp, tracks.copy()), self._forecasts[row], TIMES.shape
        stated = isinstance(answer, tuple) and len(answer) == 2
        positions = checked_answer(answer[0] if stated else answer, (len(tracks), *shape, 2), "predictor")
        sigmas = checked_answer(answer[1], (len(tracks), *shape), "predictor's sigmas") if stated else _USUAL_SIGMA
        if (sigmas < 0).any():
            raise InputError("the predictor's sigmas should not be negative")
        forecasts = forecasts[: len(tracks)]
        forecasts[list(tracks.dtype.names or ())] = tracks
        forecasts["dx"], forecasts["dy"] = (
            positions[..., axis] - tracks[name][:, None] for axis, name in enumerate("xy")
        )
        forecasts["sigma"] = sigmas
