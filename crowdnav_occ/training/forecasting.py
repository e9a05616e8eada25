"""Examples for the predictor, fitting a network to them, and scoring it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from crowdnav_occ.inference.runner import infer
from crowdnav_occ.perception.prediction.inputs import OWN_LEFTWARD, PAIR_LEFTWARD, STILL_SPEED, Inputs
from crowdnav_occ.perception.prediction.predictor import MIN_SPREAD, PredictorNetwork
from crowdnav_occ.perception.tracking.tracks import FUTURE_STEPS
from crowdnav_occ.training.optimise import minimise

BATCH = 512
SIGMAS = (1, 2, 3)  # a round Gaussian has 39.3%, 86.5% and 98.9% of its mass within these
SPREAD_WEIGHT = 0.03  # small, so that the network's capacity goes to the positions


class Examples(NamedTuple):
    own: np.ndarray  # as in `Inputs`
    neighbours: np.ndarray
    surprise: np.ndarray  # float32[n, 2, FUTURE_STEPS]: the truth less constant velocity, ahead and left; NaN: unknown
    moving: np.ndarray  # float32[n]: how much of the network's correction applies; 1 unless the track is at rest

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(*(column[rows] for column in self))


def join(parts: Sequence[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def times_ahead(period: float) -> np.ndarray:
    return period * np.arange(1, FUTURE_STEPS + 1, dtype=np.float32)


def label(inputs: Inputs, tracks: np.ndarray, futures: np.ndarray, period: float) -> Examples:
    """Pair the inputs of TRACK[n] with where they then were: complex[n, FUTURE_STEPS] of x + iy, NaN if unknown."""
    velocity = tracks["vx"] + 1j * tracks["vy"]
    surprise = futures - (tracks["x"] + 1j * tracks["y"])[:, None] - velocity[:, None] * times_ahead(period)
    surprise = surprise * np.exp(-1j * np.angle(velocity))[:, None]
    moving = np.minimum(np.abs(velocity) / STILL_SPEED, 1).astype(np.float32)
    return Examples(*inputs, np.stack([surprise.real, surprise.imag], 1).astype(np.float32), moving)


def _mirror(examples: Examples, rows: slice) -> None:
    examples.own[rows, OWN_LEFTWARD] *= -1
    examples.neighbours[rows, :, PAIR_LEFTWARD] *= -1
    examples.surprise[rows, 1] *= -1


def _misses(outputs: Tensor, surprise: Tensor, moving: Tensor, times: Tensor) -> tuple[Tensor, Tensor]:
    """The distance of each prediction from the truth, and its stated standard deviation; both (n, FUTURE_STEPS)."""
    ahead, left, spread = outputs.unbind(1)
    scale = moving[:, None] * times
    squared = (ahead * scale - surprise[:, 0]).square() + (left * scale - surprise[:, 1]).square()
    return (squared + 1e-6).sqrt(), (spread.abs() + MIN_SPREAD) * times


def fit(network: PredictorNetwork, examples: Examples, period: float, updates: int, seed: int, name: str) -> None:
    """Positions minimise the distance to the truth; sigmas maximise the Gaussian likelihood of what error is left."""
    rng = np.random.default_rng(seed)
    times = torch.from_numpy(times_ahead(period))
    emphasis = times.rsqrt()  # the next second or two decide a collision, but their errors are the smallest

    def loss_of_batch() -> Tensor:
        batch = examples.take(rng.integers(len(examples.own), size=BATCH))
        _mirror(batch, slice(BATCH // 2))
        own, neighbours, surprise, moving = map(torch.from_numpy, batch)
        miss, sigma = _misses(network(own, neighbours), surprise.nan_to_num(), moving, times)
        # Beyond four sigmas the penalty grows slowly, or a rare swap of identities would swamp a batch.
        misfit = torch.nn.functional.huber_loss(
            miss.detach() / sigma, torch.zeros_like(miss), reduction="none", delta=4.0
        )
        loss = emphasis * miss + SPREAD_WEIGHT * (misfit + 2 * sigma.log())
        return (loss * surprise[:, 0].isfinite()).mean()

    minimise(loss_of_batch, network.parameters(), updates, 6e-3, name)


class Score(NamedTuple):
    examples: int
    error: np.ndarray  # mean distance from the truth at each future step, m
    constant_velocity_error: np.ndarray
    calibration: dict[str, float]  # the share of errors within each of SIGMAS


def score(network: Any, examples: Examples, period: float) -> Score:
    (outputs,) = infer(network.forward, examples.own, examples.neighbours, chunk=4096)
    miss, sigma = map(
        Tensor.numpy,
        _misses(*map(torch.from_numpy, (outputs, examples.surprise, examples.moving, times_ahead(period)))),
    )
    known = np.isfinite(miss)
    counts = np.maximum(known.sum(0), 1)
    return Score(
        examples=len(miss),
        error=np.nansum(miss, 0) / counts,
        constant_velocity_error=np.nansum(np.linalg.norm(examples.surprise, axis=1), 0) / counts,
        calibration={f"in {count} sigma": (miss <= count * sigma).sum() / max(known.sum(), 1) for count in SIGMAS},
    )
