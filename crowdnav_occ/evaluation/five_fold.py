"""The predictor's architecture on the standard ETH/UCY protocol: leave one scene out, 8 steps seen, 12 predicted."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field

from crowdnav_occ.config import Config
from crowdnav_occ.errors import InputError
from crowdnav_occ.perception.prediction.inputs import PAST, PAST_STEPS, TrackHistory
from crowdnav_occ.perception.prediction.predictor import PredictorNetwork
from crowdnav_occ.perception.tracking.tracks import FUTURE_STEPS, MAX_TRACKS, TRACK
from crowdnav_occ.sim.recordings import read_walks
from crowdnav_occ.training.forecasting import Examples, fit, join, label, score

PERIOD = 0.4  # s between the rows of one person
FRAMES_PER_PERIOD = 10
MAX_TABLE = 20_000_000  # steps x people; the largest recording has under a million
FOLDS = {
    "eth": ["biwi_eth"],
    "hotel": ["biwi_hotel"],
    "univ": ["students001", "students003"],
    "zara1": ["crowds_zara01"],
    "zara2": ["crowds_zara02"],
}
SCENES = [*(scene for scenes in FOLDS.values() for scene in scenes), "crowds_zara03", "uni_examples"]
# Each training scene is also walked backwards, faster and slower, and with noise: (time's direction, scale, noise m).
VARIATIONS = [(1, 1.0, 0.0), (-1, 1.0, 0.0), (1, 1.3, 0.0), (-1, 0.8, 0.0), (1, 0.9, 0.02), (-1, 1.5, 0.04)]


class FiveFold(Config):
    data: Path = Field(description="the ETH/UCY folder that holds all_data, train and val")
    updates: int = Field(default=2000, ge=1, le=10**6, description="of each fold's network")
    seed: int = Field(default=0, ge=0, lt=2**32, description="of the weights, noise and batches")


def read_table(data: Path, name: str) -> np.ndarray:
    """A recording as complex[steps, people] of x + iy in metres, NaN where a person is absent."""
    frames, ids, x, y = read_walks(data, name).T
    steps = np.round((frames - frames.min()) / FRAMES_PER_PERIOD)
    people, columns = np.unique(ids, return_inverse=True)
    if not (steps.max() + 1) * len(people) <= MAX_TABLE:
        raise InputError(f"{name}.txt: its steps times its people exceed the limit of {MAX_TABLE}")
    walks = np.full((int(steps.max()) + 1, len(people)), complex(np.nan, np.nan))
    walks[steps.astype(int), columns] = x + 1j * y
    return walks


def examples_of(walks: np.ndarray) -> Examples:
    """Every run of 20 steps of one person. Velocity is the last step's; neighbours are those present at the time."""
    velocities = np.nan_to_num(np.diff(walks, axis=0, prepend=np.nan)) / PERIOD
    padded = np.pad(walks, ((0, FUTURE_STEPS), (0, 0)), constant_values=np.nan)
    history, parts = TrackHistory(period=PERIOD), []
    for step, places in enumerate(walks):
        present = np.flatnonzero(np.isfinite(places))[:MAX_TRACKS]
        tracks = np.zeros(len(present), TRACK)
        tracks["id"], tracks["person"], tracks["radius"], tracks["age"] = present + 1, 1, 0.25, PAST_STEPS * PERIOD
        tracks["x"], tracks["y"] = places[present].real, places[present].imag
        tracks["vx"], tracks["vy"] = velocities[step, present].real, velocities[step, present].imag
        inputs = history.update(np.array([step * PERIOD]), tracks[None])
        parts.append(label(inputs, tracks, padded[step + 1 : step + 1 + FUTURE_STEPS, present].T, PERIOD))
    examples = join(parts)
    return examples.take(examples.own[:, PAST::3].all(1) & np.isfinite(examples.surprise).all((1, 2)))


def _varied(walks: np.ndarray, rng: np.random.Generator) -> Examples:
    def noise(sigma: float) -> np.ndarray:
        return rng.normal(0, sigma, walks.shape) + 1j * rng.normal(0, sigma, walks.shape)

    return join([examples_of(walks[::direction] * scale + noise(sigma)) for direction, scale, sigma in VARIATIONS])


def _summary(network: PredictorNetwork, data: Path, scenes: list[str], suffix: str) -> dict[str, Any]:
    result = score(network, join([examples_of(read_table(data, scene + suffix)) for scene in scenes]), PERIOD)
    learned, constant = result.error, result.constant_velocity_error
    errors = {"ADE": learned.mean(), "FDE": learned[-1], "CV ADE": constant.mean(), "CV FDE": constant[-1]}
    return errors | result.calibration


def measure(config: FiveFold) -> dict[str, Any]:
    """Each fold's last weights are scored: nothing is selected on its test scene."""
    rng = np.random.default_rng(config.seed)
    training = {scene: _varied(read_table(config.data, f"{scene}_train"), rng) for scene in SCENES}
    validation, test = {}, {}
    for fold, held_out in FOLDS.items():
        others = [scene for scene in SCENES if scene not in held_out]
        parts = [training[scene] for scene in others]
        # The two student scenes hold most of the rows; repeating the small scenes evens that out in part.
        largest = max(len(part.own) for part in parts)
        examples = join([part for part in parts for _ in range(round((largest / max(len(part.own), 1)) ** 0.5))])
        torch.manual_seed(config.seed)
        network = PredictorNetwork()
        fit(network, examples, PERIOD, config.updates, config.seed, fold)
        validation[fold] = _summary(network, config.data, others, "_val")
        test[fold] = _summary(network, config.data, held_out, "")
    return {**test, "mean": _mean(test), "mean on validation": _mean(validation)}


def _mean(folds: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return {key: np.mean([row[key] for row in folds.values()]) for key in folds["eth"]}
