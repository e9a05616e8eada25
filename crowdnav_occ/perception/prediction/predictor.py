"""The trajectory predictor: a learned correction to constant velocity, with an uncertainty."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from crowdnav_occ.geometry import rotate
from crowdnav_occ.inference.runner import Runner
from crowdnav_occ.jit import kernel
from crowdnav_occ.model_file import load_model, save_model
from crowdnav_occ.perception.prediction.inputs import (
    NEIGHBOURS,
    OWN_SIZE,
    PAIR_SIZE,
    SPEED,
    TrackHistory,
    count_filled,
    heading_of,
)
from crowdnav_occ.perception.tracking.tracks import FORECAST, FUTURE_STEPS, MAX_TRACKS, SAMPLE_PERIOD

AHEAD, LEFT, SPREAD = range(3)  # the network's outputs for each future step, all in m/s
MIN_SPREAD = 0.01
_PLAIN_SPREAD = 0.2  # about that of constant velocity
_REQUIRED = {"time_step": SAMPLE_PERIOD, "future_steps": FUTURE_STEPS, "inputs": [OWN_SIZE, NEIGHBOURS, PAIR_SIZE]}
_CHUNK, _TAPED = 1024, 24  # tracks


class PredictorNetwork(nn.Module):
    """`Inputs` to (n, 3, FUTURE_STEPS): the mean velocity up to each step less the present one, and its spread.

    The spread is signed; its size plus MIN_SPREAD, times the time ahead, is the position's standard deviation.
    """

    def __init__(self, pair_width: int = 24, width: int = 64) -> None:
        super().__init__()
        self.steps = FUTURE_STEPS
        self.pair = nn.Linear(PAIR_SIZE, pair_width, bias=False)  # no bias, so an absent neighbour adds nothing
        self.first = nn.Linear(OWN_SIZE + pair_width, width)
        self.second = nn.Linear(width, width)
        self.head = nn.Linear(width, 3 * FUTURE_STEPS)
        with torch.no_grad():  # start as constant velocity
            self.head.weight.zero_()
            self.head.bias.zero_().view(3, -1)[SPREAD] = _PLAIN_SPREAD

    def forward(self, own: Tensor, neighbours: Tensor) -> Tensor:
        crowd = self.pair(neighbours).relu_().sum(1)
        hidden = self.first(torch.cat((own, crowd), 1)).relu_()
        # With a ReLU here too, half of these units die in a long run.
        return self.head(nn.functional.silu(self.second(hidden))).view(-1, 3, self.steps)


class PlainPredictor(nn.Module):
    """The baselines, in a `PredictorNetwork`'s terms: people keep their velocity or, unless `moving`, their place."""

    def __init__(self, moving: bool) -> None:
        super().__init__()
        self.steps = FUTURE_STEPS
        self.linear = nn.Linear(OWN_SIZE, 3).requires_grad_(False)
        self.linear.weight.zero_()[AHEAD, SPEED] = 0.0 if moving else -1.0
        self.linear.bias.zero_()[SPREAD] = _PLAIN_SPREAD

    def forward(self, own: Tensor, neighbours: Tensor) -> Tensor:
        return self.linear(own)[:, :, None].repeat(1, 1, self.steps)


def save_predictor(network: nn.Module, path: Path, **facts: Any) -> None:
    save_model(network, path, "predictor", **_REQUIRED, **facts)


class Predictor:
    """Tracks in, forecasts out. It keeps its own history by track id, so any tracker will do."""

    def __init__(self, robots: int = 1, model: Path | None = None) -> None:
        network, _ = load_model("predictor", model, **_REQUIRED)
        self._history = TrackHistory(robots)
        self._forecasts = np.zeros((robots, MAX_TRACKS), FORECAST)
        blank = np.zeros((_TAPED, OWN_SIZE), np.float32), np.zeros((_TAPED, NEIGHBOURS, PAIR_SIZE), np.float32)
        self.forward = Runner(network.forward, blank, _CHUNK, trial=model is not None)

    def update(self, stamps: np.ndarray, tracks: np.ndarray) -> np.ndarray:
        """float64[robots] and TRACK[robots, MAX_TRACKS] to a reused FORECAST[robots, MAX_TRACKS], row for row."""
        (outputs,) = self.forward(*self._history.update(stamps, tracks))
        _write_forecasts(tracks, outputs, self._forecasts)
        return self._forecasts

    def reset(self, rows: Any = slice(None)) -> None:
        self._history.reset(rows)


@kernel
def _write_forecasts(tracks: np.ndarray, outputs: np.ndarray, forecasts: np.ndarray) -> None:
    row = 0
    for robot in range(len(tracks)):
        count = count_filled(tracks[robot])
        for index in range(count, count_filled(forecasts[robot])):
            forecasts[robot, index].id, forecasts[robot, index].person = 0, 0
        for index in range(count):
            track, forecast = tracks[robot, index], forecasts[robot, index]
            forecast.id, forecast.person, forecast.radius = track.id, track.person, track.radius
            forecast.x, forecast.y, forecast.vx, forecast.vy = track.x, track.y, track.vx, track.vy
            forecast.position_sigma, forecast.velocity_sigma = track.position_sigma, track.velocity_sigma
            forecast.age, forecast.hidden, forecast.probability = track.age, track.hidden, track.probability
            cos, sin = heading_of(track)
            for step in range(FUTURE_STEPS):
                time = (step + 1) * SAMPLE_PERIOD
                vx, vy = rotate(outputs[row, AHEAD, step], outputs[row, LEFT, step], cos, sin)
                forecast.dx[step], forecast.dy[step] = (track.vx + vx) * time, (track.vy + vy) * time
                forecast.sigma[step] = (abs(outputs[row, SPREAD, step]) + MIN_SPREAD) * time
            row += 1
