"""Trains the detector: the network that says, from a track's features over time, whether it is a person."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from tqdm import trange

from crowdnav_occ.config import Config
from crowdnav_occ.perception.tracking.features import FEATURE_NAMES, feature_columns
from crowdnav_occ.perception.tracking.multi_object import MultiObjectTracker
from crowdnav_occ.perception.tracking.network import PersonNetwork, save_detector
from crowdnav_occ.training.detector_clips import FIGURE, NOBODY, PERSON, UNSURE, Clip
from crowdnav_occ.training.detector_figures import draw_kind
from crowdnav_occ.training.detector_recordings import Recordings, read_recordings
from crowdnav_occ.training.detector_scenes import COMPOSED, RECORDED, SIMULATED, make_clip
from crowdnav_occ.training.optimise import minimise

RATE = 5e-3
_BATCH_STEPS = 4000
_FIRST_STAGE = 0.15  # share of the updates after which the easy lives are thinned out
_EASY_LOSS, _EASY_SHARE = 0.08, 0.08  # a life with a lower mean loss is kept in proportion, down to this share
_FEATURE_NOISE = 0.1  # so that it leans on no feature's exact value
_ELDER_NEAR = FEATURE_NAMES.index("elder_near")

Batch = tuple[Tensor, Tensor, Tensor]  # features, targets and weights, each starting (steps, lives)


class DetectorTraining(Config):
    out: Path = Field(description="folder for detector.pt")
    data: Path | None = Field(default=None, description="folder holding the recordings; without it, simulation only")
    clips: int = Field(default=4500, ge=4, le=30_000, description="of about eight seconds each, to learn from")
    updates: int = Field(default=5000, ge=1, le=10**6, description=f"of about {_BATCH_STEPS} sightings each")
    seed: int = Field(default=0, ge=0, description="of the clips, weights and batches")


class Life(NamedTuple):
    """One track from its first sighting to its end."""

    features: np.ndarray  # (steps, features)
    labels: np.ndarray  # (steps,)
    weight: float = 1.0


def train(config: DetectorTraining) -> Path:
    config.out.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(config.seed)
    torch.manual_seed(config.seed)
    lives = collect(rng, config.clips, read_recordings(config.data) if config.data else None)
    path, facts = config.out / "detector.pt", config.model_dump(exclude={"out", "data"})
    save_detector(fit(rng, lives, config.updates), path, training=facts, recordings=bool(config.data))
    return path


def collect(rng: np.random.Generator, clips: int, recordings: Recordings | None) -> list[Life]:
    objects, kinds = MultiObjectTracker(1), SIMULATED | COMPOSED | RECORDED if recordings else SIMULATED
    return [
        life
        for _ in trange(clips, desc="simulating", unit="clip", mininterval=1.0)
        for life in lives_in(make_clip(rng, draw_kind(rng, kinds), recordings), objects)
    ]


def lives_in(clip: Clip, objects: MultiObjectTracker) -> Iterator[Life]:
    """What the deployed tracker finds in a clip."""
    objects.reset()
    tracks, counts, work, rows = objects.scenes["tracks"][0], objects.scenes["count"], objects.workspace[0], []
    columns, ids, main, described = feature_columns(tracks), tracks["id"], tracks["main"], tracks["described"]
    first, last, beam_of = work["segments"]["first"], work["segments"]["last"], work["outline"]["beam"]
    for step, sweeps in enumerate(clip.sweeps()[:, None]):
        objects.update(sweeps)
        new = np.flatnonzero(described[: counts[0]])
        described[new], segments = False, main[new]
        labels = clip.labels[step, beam_of[(first[segments] + last[segments]) // 2] % len(clip.angles)]
        rows.append((np.full(len(new), step), ids[new], columns[new], np.where(segments >= 0, labels, UNSURE)))
    steps, ids, features, labels = map(np.concatenate, zip(*rows, strict=True))
    labels, features = _one_track_each(steps, labels, features[:, _ELDER_NEAR] > 0), features.astype(np.float16)
    order = np.argsort(ids, kind="stable")
    for life in np.split(order, np.flatnonzero(np.diff(ids[order])) + 1):
        known = np.flatnonzero(labels[life] != UNSURE)
        if len(known):
            yield Life(features[life[: known[-1] + 1]], labels[life[: known[-1] + 1]])


def _one_track_each(steps: np.ndarray, labels: np.ndarray, sees_elder: np.ndarray) -> np.ndarray:
    """Of the tracks on one made-up person, the oldest is that person. The rest are not, if they can know of it."""
    oldest = np.zeros(len(labels), bool)
    oldest[np.unique(256 * steps + labels, return_index=True)[1]] = True
    return np.select([labels < FIGURE, oldest, sees_elder], [labels.astype(int), PERSON, NOBODY], UNSURE).astype(
        np.uint8
    )


def fit(rng: np.random.Generator, lives: list[Life], updates: int) -> PersonNetwork:
    """Most lives are plainly wall. After a short first stage those are thinned, and weighted up to keep the odds."""
    network, first = PersonNetwork(), round(_FIRST_STAGE * updates)
    groups = _group(rng, lives)
    batches = [_pad(group) for group in groups]
    _descend(rng, network, batches, first)
    kept = []
    with torch.no_grad():
        for group, (features, targets, weights) in zip(groups, batches, strict=True):
            losses = binary_cross_entropy_with_logits(network(features.float()), targets, weights, reduction="none")
            shares = (losses.sum(0) / weights.sum(0) / _EASY_LOSS).clamp(_EASY_SHARE, 1).tolist()
            kept += [life._replace(weight=1 / p) for life, p in zip(group, shares, strict=True) if rng.random() < p]
    _descend(rng, network, [_pad(group) for group in _group(rng, kept or lives)], updates - first)
    return network


def _group(rng: np.random.Generator, lives: list[Life]) -> list[list[Life]]:
    """Half-batches of lives of about equal length, to save padding; the shortest first."""
    groups: list[list[Life]] = [[]]
    for life in sorted(lives, key=lambda life: (len(life.labels), rng.random())):
        if len(groups[-1]) * len(life.labels) >= _BATCH_STEPS // 2:
            groups.append([])
        groups[-1].append(life)
    return groups


def _descend(rng: np.random.Generator, network: PersonNetwork, groups: list[Batch], updates: int) -> None:
    half = len(groups) // 2
    noise = _FEATURE_NOISE * torch.randn(2 * _BATCH_STEPS * len(FEATURE_NAMES))

    def loss_of_batch() -> Tensor:
        total = torch.zeros(())
        for features, targets, weights in (groups[rng.integers(max(half, 1))], groups[rng.integers(half, len(groups))]):
            start = rng.integers(len(noise) - features[0].numel())
            features = features + noise[start : start + features[0].numel()].view(features.shape[1:])
            total += binary_cross_entropy_with_logits(network(features), targets, weights, reduction="sum")
        return total / _BATCH_STEPS

    minimise(loss_of_batch, network.parameters(), updates, RATE, "detector")


def _pad(lives: list[Life]) -> Batch:
    shape = len(lives[-1].labels), len(lives)
    features, labels = np.zeros((*shape, len(FEATURE_NAMES)), np.float16), np.full(shape, UNSURE)
    for column, life in enumerate(lives):
        features[: len(life.labels), column], labels[: len(life.labels), column] = life.features, life.labels
    weights = (labels != UNSURE) * np.array([life.weight for life in lives], np.float32)
    return torch.from_numpy(features), torch.from_numpy(labels == PERSON).float(), torch.from_numpy(weights)
