"""Does the occupancy latent know about hidden people? Its decoded grid is scored in the cells the lidar cannot see."""

from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from matplotlib.figure import Figure
from pydantic import Field
from scipy.ndimage import distance_transform_edt
from scipy.stats import rankdata

from crowdnav_occ.config import Config
from crowdnav_occ.files import replacing
from crowdnav_occ.model_file import load_model
from crowdnav_occ.perception.mapping.encoder import OccupancyEncoder, kl_from_prior
from crowdnav_occ.perception.mapping.grids import FRAMES, OCCUPIED, UNSEEN, as_squares, cell_centres
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.world import World
from crowdnav_occ.training.grids import complete_grids, drive

_ROBOTS = 64
_WARM_UP = 8  # rounds, so that the crowd has left its circle
_REACH = 4.0  # m; every person within it would be seen but for occlusion
_BEHIND_A_HIT = 0.7  # m; nearer to a hit than this, a cell may simply be the back of a visible body
_ACTIVE = 0.01  # variance of a latent's mean across scenes, below which that dimension has collapsed


class HiddenPeople(Config):
    model: Path | None = Field(default=None, description="occupancy model file; by default the shipped one")
    people: int = Field(default=20, ge=1, le=60, description="in the benchmark's circle crossing")
    grids: int = Field(default=4096, ge=2 * _ROBOTS, le=16384, description="half fit the baselines, half are scored")
    picture: Path | None = Field(default=None, description="PNG file for some examples")
    seed: int = Field(default=0, ge=0, lt=2**30, description="of the first episode")


class _Scenes(NamedTuple):
    frames: np.ndarray  # as the encoder takes them
    history: np.ndarray  # uint8[n, FRAMES, cells, cells]
    complete: np.ndarray  # bool[n, cells, cells]
    hidden: np.ndarray  # the same, with only the people whom no beam hits


def _unlit_people(world: World) -> np.ndarray:
    """bool[robots, people]: present, and hit by no beam."""
    sweeps, people = world.sweeps, world.people[:, : world.episodes["people"].max()]
    beams = slice(sweeps["count"].max())
    ranges = np.nan_to_num(sweeps["ranges"][:, beams], nan=1e3, posinf=1e3)
    hits = ranges * (sweeps["cos"][:, beams] + 1j * sweeps["sin"][:, beams])
    bases = world.bases[:, None]
    centres = (people["x"] - bases["x"] + 1j * (people["y"] - bases["y"])) * np.exp(-1j * bases["yaw"])
    gaps = np.abs(centres.astype(np.complex64)[:, :, None] - hits[:, None]).min(2) - people["radius"]
    unlit = np.zeros(world.people.shape, bool)
    unlit[:, : people.shape[1]] = (people["id"] != 0) & (gaps > 0.05)
    return unlit


def _simulate(encoder: OccupancyEncoder, config: HiddenPeople, seed: int) -> _Scenes:
    world, geometry = World(Scenario(people=config.people), _ROBOTS, seed), (encoder.cells, encoder.resolution)
    encoder.reset()
    rounds = [
        (frames.copy(), complete_grids(world, *geometry), complete_grids(world, *geometry, _unlit_people(world)))
        for frames in islice(drive(world, encoder.history), _WARM_UP, _WARM_UP + config.grids // (2 * _ROBOTS))
    ]
    frames, complete, hidden = map(np.concatenate, zip(*rounds, strict=True))
    return _Scenes(frames, as_squares(frames.transpose(0, 2, 1)), complete, hidden)


def _last_seen(history: np.ndarray) -> np.ndarray:
    """Each cell's newest value other than unseen, if it has one."""
    return np.take_along_axis(history, (history != UNSEEN).argmax(1, keepdims=True), 1)[:, 0]


def _regions(scenes: _Scenes, distances: np.ndarray, resolution: float) -> dict[str, np.ndarray]:
    now = scenes.history[:, 0]
    unseen = (now == UNSEEN) & (distances < _REACH)
    from_a_hit = np.stack([distance_transform_edt(grid != OCCUPIED, resolution) for grid in now])
    partly_seen_bodies = scenes.complete & ~scenes.hidden
    return {"unseen cells": unseen, "deep shadow": unseen & (from_a_hit > _BEHIND_A_HIT) & ~partly_seen_bodies}


def _frequency(known: np.ndarray, truth: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """How often cells of each class in `asked` were occupied, among the cells whose classes are `known`."""
    classes = int(max(known.max(initial=0), asked.max(initial=0))) + 1
    occupied, cells = np.bincount(known, truth, classes), np.bincount(known, minlength=classes)
    return ((occupied + truth.sum() / max(len(truth), 1)) / (cells + 1))[asked]


def _levels(chances: np.ndarray) -> np.ndarray:
    return (20 * np.sqrt(chances)).astype(int)


def _scores(chance: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    positives, negatives = int(truth.sum()), int((~truth).sum())
    ranked_above = rankdata(chance)[truth].sum() - positives * (positives + 1) / 2
    return {
        "cells": len(truth),
        "occupied %": 100 * truth.mean(),
        "Brier x 100": 100 * np.mean((chance - truth) ** 2),
        "AUC": ranked_above / (positives * negatives) if positives * negatives else np.nan,
    }


def measure(config: HiddenPeople) -> dict[str, Any]:
    encoder = OccupancyEncoder(_ROBOTS, config.model)
    fitted, scored = (_simulate(encoder, config, seed) for seed in (config.seed + 2**30, config.seed))
    centres = cell_centres(encoder.cells, encoder.resolution)
    distances = np.hypot(*np.meshgrid(centres, centres))
    rings = np.broadcast_to((distances / 0.4).astype(int), scored.complete.shape)
    decoded = encoder.decode(encoder.encode(scored.frames))
    levels_fitted, levels_scored = _levels(encoder.decode(encoder.encode(fitted.frames))), _levels(decoded)
    frozen = encoder.decode(encoder.encode(scored.frames[:, :, :1].repeat(FRAMES, 2)))
    last_fitted, last_scored = _last_seen(fitted.history), _last_seen(scored.history)

    rows: dict[str, Any] = {}
    fitted_regions = _regions(fitted, distances, encoder.resolution)
    for region, asked in _regions(scored, distances, encoder.resolution).items():
        known = fitted_regions[region]
        truth = fitted.complete[known]
        prior = _frequency(rings[known], truth, rings[asked])
        chances = {
            "prior by distance": prior,
            "last seen value": np.where(last_scored[asked] == UNSEEN, prior, last_scored[asked] == OCCUPIED),
            "last seen, calibrated": _frequency(
                (3 * rings + last_fitted)[known], truth, (3 * rings + last_scored)[asked]
            ),
            "latent, no history": frozen[asked],
            "latent": decoded[asked],
            "latent, calibrated": _frequency(levels_fitted[known], truth, levels_scored[asked]),
        }
        rows |= {f"{region}: {name}": _scores(chance, scored.complete[asked]) for name, chance in chances.items()}
    print(_latent_use(config.model, scored.frames))
    if config.picture:
        _draw(scored, decoded, (scored.hidden & (distances < _REACH)).sum((1, 2)), centres, config.picture)
    return rows


def _latent_use(model: Path | None, frames: np.ndarray) -> str:
    network, _ = load_model("occupancy", model)
    mean, log_variance = network.encoder(torch.from_numpy(frames[:: max(len(frames) // 1024, 1)].copy())).chunk(2, 1)
    nats = kl_from_prior(mean, log_variance).mean(0)
    active = int((mean.var(0) > _ACTIVE).sum())
    return (
        f"{active} of {len(nats)} dimensions are in use; KL {nats.sum():.1f} nats, at least {nats.min():.2f} in each\n"
    )


def _draw(scenes: _Scenes, decoded: np.ndarray, hidden_cells: np.ndarray, centres: np.ndarray, path: Path) -> None:
    """Four scenes drawn at random from those with somebody hidden, so not picked for how well they decode."""
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(hidden_cells > 8))[:4]
    figure = Figure(figsize=(9, 9.2), layout="constrained")
    extent = (centres[0] * 1.5 - centres[1] / 2, centres[-1] * 1.5 - centres[-2] / 2) * 2
    for axes, scene in zip(figure.subplots(4, 4, sharex=True, sharey=True), chosen, strict=False):
        panels = {
            "seen 0.75 s ago": scenes.history[scene, -1] / 2,
            "seen now": scenes.history[scene, 0] / 2,
            "decoded from the latent": decoded[scene],
            "truth": scenes.complete[scene],
        }
        for axis, (title, grid) in zip(axes, panels.items(), strict=True):
            axis.imshow(grid.T, cmap="gray_r", vmin=0, vmax=1, origin="lower", extent=extent)
            axis.contour(centres, centres, scenes.hidden[scene].T, [0.5], colors="tab:red", linewidths=1)
            axis.plot(0, 0, ">", color="tab:blue")
            axis.set_title(title if scene == chosen[0] else "", fontsize=10)
    figure.supxlabel("metres from the robot (blue); red outlines people whom no beam hits now", fontsize=10)
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=80)
