"""Trains the detector: the network that judges, from a body's cues over time, whether it is a person."""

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
from crowdnav_occ.training.detector_clips import FIGURE, NOBODY, PERSON, UNSURE, Clip, populate, simulated_clip
from crowdnav_occ.training.detector_faults import add_blips, add_gloss, spoil_poses, spoil_ranges
from crowdnav_occ.training.detector_recordings import EMPTY, WALKED, excerpt, label_foreground, read_clips
from crowdnav_occ.training.optimise import minimise

RATE = 6e-3
_BATCH_STEPS = 4000
_MIX = {"indoors": 0.33, "outdoors": 0.17, "empty rooms": 0.32, "real walkers": 0.18}
_DULL_SHARE = 0.25  # of the bodies that never seemed to move, which are kept and weighted up
_MOTION, _TRAVEL = FEATURE_NAMES.index("motion"), FEATURE_NAMES.index("travel")


class DetectorTraining(Config):
    out: Path = Field(description="folder for detector.pt")
    data: Path | None = Field(
        default=None, description="folder holding leg_tracker's bags; without it, simulation only"
    )
    clips: int = Field(default=2400, ge=4, le=50_000, description="of about ten seconds each, to learn from")
    updates: int = Field(default=4000, ge=1, le=10**6, description=f"of about {_BATCH_STEPS} sightings each")
    seed: int = Field(default=0, ge=0, description="of the clips, weights and batches")


class Life(NamedTuple):
    """One body from its first sighting to its end."""

    cues: np.ndarray  # (steps, cues)
    labels: np.ndarray  # (steps,)
    weight: float


def train(config: DetectorTraining) -> Path:
    config.out.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(config.seed)
    torch.manual_seed(config.seed)
    network = PersonNetwork()
    fit(rng, network, collect(rng, config), config.updates)
    path = config.out / "detector.pt"
    save_detector(network, path, training=config.model_dump(exclude={"out", "data"}), recordings=bool(config.data))
    return path


def collect(rng: np.random.Generator, config: DetectorTraining) -> list[Life]:
    empty, walked = (read_clips(config.data, sources) if config.data else [] for sources in (EMPTY, WALKED))
    for clip in walked:
        label_foreground(clip)
    kinds = list(_MIX)[: None if config.data else 2]
    shares = np.array([_MIX[kind] for kind in kinds])
    follower, lives = MultiObjectTracker(1), []
    for _ in trange(config.clips, desc="simulating", unit="clip", mininterval=1.0):
        kind = rng.choice(kinds, p=shares / shares.sum())
        for cues, labels in follow(follower, _make_clip(rng, kind, empty, walked)):
            if kind == "real walkers" and cues[:, _TRAVEL].max() < 1.0:  # foreground, but perhaps a door or a flicker
                labels[labels == PERSON] = UNSURE
            dull = cues[:, _MOTION].max() < 0.1 and not (labels == PERSON).any()
            if (labels != UNSURE).any() and (not dull or rng.random() < _DULL_SHARE):
                lives.append(Life(cues, labels, 1 / _DULL_SHARE if dull else 1.0))
    return lives


def _make_clip(rng: np.random.Generator, kind: str, empty: list[Clip], walked: list[Clip]) -> Clip:
    if kind == "real walkers":
        lengths = np.sqrt([len(clip.yaw) for clip in walked])
        return excerpt(rng, walked[rng.choice(len(walked), p=lengths / lengths.sum())], (0.85, 1.25))
    if kind == "empty rooms":
        clip = excerpt(rng, empty[rng.integers(len(empty))], (0.7, 1.6))
        before = clip.ranges
        populate(rng, clip, props=int(rng.integers(5)), companion=rng.random() < 0.1)
        spoil_ranges(rng, clip, where=np.isfinite(clip.ranges) & (clip.ranges != before))
        spoil_poses(rng, clip)
        return clip
    outdoors = kind == "outdoors"
    clip = simulated_clip(rng, outdoors)
    if not outdoors and rng.random() < 0.25:
        add_gloss(rng, clip)
    populate(
        rng, clip, props=int(rng.integers(4 if outdoors else 20)), companion=rng.random() < (0.7 if outdoors else 0.2)
    )
    spoil_ranges(rng, clip)
    add_blips(rng, clip, rng.choice([0, 2, 6, 15] if outdoors else [0, 0, 0.5]))
    spoil_poses(rng, clip)
    if outdoors and rng.random() < 0.6:  # no odometry, and nothing for scan matching to hold on to
        clip.position, clip.yaw = np.zeros_like(clip.position), np.zeros_like(clip.yaw)
    return clip


def follow(follower: MultiObjectTracker, clip: Clip) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The cues and labels of each body that the deployed follower finds in a clip."""
    follower.reset()
    sweeps, rows, tracks, work = clip.sweeps(), [], follower.scenes["tracks"][0], follower.workspace[0]
    columns, first, last = feature_columns(tracks), work["segments"]["first"], work["segments"]["last"]
    for step in range(len(sweeps)):
        follower.update(sweeps[step : step + 1])
        new = np.flatnonzero(tracks["described"][: follower.scenes["count"][0]])
        tracks["described"][new], main = False, tracks["main"][new]
        labels = clip.labels[step, work["outline"]["beam"][(first[main] + last[main]) // 2] % len(clip.angles)]
        rows.append(
            (tracks["id"][new], columns[new].astype(np.float16), _one_body_each(np.where(main >= 0, labels, UNSURE)))
        )
    ids, cues, labels = map(np.concatenate, zip(*rows, strict=True))
    order = np.argsort(ids, kind="stable")
    for life in np.split(order, np.flatnonzero(np.diff(ids[order])) + 1) if len(order) else ():
        life = life[: np.flatnonzero(labels[life] != UNSURE).max(initial=0) + 1]
        yield cues[life], labels[life]


def _one_body_each(labels: np.ndarray) -> np.ndarray:
    """Of the bodies on one made-up person, only the oldest is that person."""
    oldest = np.zeros(len(labels), bool)
    oldest[np.unique(labels, return_index=True)[1]] = True
    return np.where(labels < FIGURE, labels, np.where(oldest, PERSON, NOBODY))


def fit(rng: np.random.Generator, network: PersonNetwork, lives: list[Life], updates: int) -> None:
    """Each batch has a group of short lives and a group of long ones, each of about equal length to save padding."""
    groups, group = [], []
    for life in sorted(lives, key=lambda life: (len(life.labels), rng.random())):
        group.append(life)
        if len(group) * len(life.labels) >= _BATCH_STEPS // 2:
            groups.append(_pad(group))
            group = []
    groups += [_pad(group)] if group else []
    half = len(groups) // 2

    def loss_of_batch() -> Tensor:
        total = torch.zeros(())
        for cues, targets, weights in (groups[rng.integers(max(half, 1))], groups[rng.integers(half, len(groups))]):
            noisy = cues.float() + 0.03 * torch.randn(cues.shape[1:])  # so that it leans on no cue's exact value
            total += binary_cross_entropy_with_logits(network(noisy), targets, weights, reduction="sum")
        return total / _BATCH_STEPS

    minimise(loss_of_batch, network.parameters(), updates, RATE, "detector")


def _pad(lives: list[Life]) -> tuple[Tensor, Tensor, Tensor]:
    shape = len(lives[-1].labels), len(lives)
    cues, labels = np.zeros((*shape, len(FEATURE_NAMES)), np.float16), np.full(shape, UNSURE)
    for column, life in enumerate(lives):
        cues[: len(life.cues), column], labels[: len(life.cues), column] = life.cues, life.labels
    weights = np.isin(labels, (NOBODY, PERSON)) * np.array([life.weight for life in lives])
    return torch.from_numpy(cues), torch.tensor(labels == PERSON).float(), torch.tensor(weights).float()
