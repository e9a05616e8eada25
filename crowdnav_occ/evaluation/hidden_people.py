"""What does the occupancy branch know of people whom no beam hits? Its forecast is scored against simple rules."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import Field
from scipy.ndimage import binary_dilation, distance_transform_edt
from scipy.stats import rankdata

from crowdnav_occ.config import Config
from crowdnav_occ.drawing.forecast_sheet import draw_forecasts
from crowdnav_occ.perception.mapping.encoder import OccupancyEncoder
from crowdnav_occ.perception.mapping.forecast import FORECAST_CELLS, FORECAST_RESOLUTION, HORIZON_NAMES
from crowdnav_occ.perception.mapping.grids import FREE, OCCUPIED, UNSEEN, as_squares, cell_centres
from crowdnav_occ.perception.mapping.history import GridHistory
from crowdnav_occ.perception.mapping.memory import LAYERS, GridMemory
from crowdnav_occ.perception.mapping.networks import kl_from_prior
from crowdnav_occ.sim.scenario import Hardware, Place, Scenario
from crowdnav_occ.sim.world import World
from crowdnav_occ.training.grids import complete_grids
from crowdnav_occ.training.occupancy_examples import chances_of, examples_from

_ROBOTS = 64
_WARM_UP = 8  # examples of each robot, so that the crowd has left its circle
_REACH = 4.0  # m; every person within it would be seen but for occlusion
_BEHIND_A_HIT = 0.7  # m; nearer to a hit than this, a cell may simply be the back of a visible body
_ACTIVE = 0.01  # variance of a latent's mean across scenes, below which that dimension has collapsed
_DISTANCE_BANDS = (0.1, 0.3, 0.5, 0.7, 1.0, 1.4, 2.0, 2.8)  # m from the edge of hidden space
_SHADOW_BANDS = (100, 125, 150, 180, 220, 254)  # of that layer of the memory: 0.3, 0.8, 1.6, 3, 5 and 8 s unseen
_CHANCE_BANDS = (0.003, 0.01, 0.03, 0.1, 0.3)


class HiddenPeople(Config):
    model: Path | None = Field(default=None, description="occupancy model file; by default the shipped one")
    place: Place = Field(default="benchmark", description="as for simulate")
    hardware: Hardware | None = Field(default=None, description="by default what suits the place")
    people: int | None = Field(default=None, ge=1, le=60, description="by default what suits the place")
    grids: int = Field(default=8192, ge=2 * _ROBOTS, le=32768, description="half fit the baselines, half are scored")
    picture: Path | None = Field(default=None, description="PNG file for some examples")
    seed: int = Field(default=0, ge=0, lt=2**30, description="of the first episode")


class _Scenes(NamedTuple):
    """Each is (n, cells, cells) of the encoder's grid, but for the first and the last."""

    inputs: np.ndarray  # as the encoder takes them
    now: np.ndarray  # FREE, UNSEEN or OCCUPIED
    last_seen: np.ndarray  # the newest of those other than UNSEEN in the last 0.75 s, if there is one
    shadow: np.ndarray  # that layer of the memory
    complete: np.ndarray
    partly_seen: np.ndarray  # the same without the people whom no beam hits
    hidden: np.ndarray  # bool[n, *FORECAST_SHAPE]: where those people are and will be


def _simulate(encoder: OccupancyEncoder, config: HiddenPeople, seed: int) -> _Scenes:
    options = config.model_dump(include={"place", "hardware", "people"})
    world = World(Scenario(**options, global_path=config.place != "benchmark"), _ROBOTS, seed)
    geometry = encoder.cells, encoder.resolution
    memory, history = GridMemory(_ROBOTS, *geometry), GridHistory(_ROBOTS, *geometry)

    def note(rows: np.ndarray, in_sight: np.ndarray) -> list[np.ndarray]:
        frames, layers = history.layers[rows], memory.layers[rows]
        last_seen = np.take_along_axis(frames, (frames != UNSEEN).argmax(2, keepdims=True), 2)
        grids = (
            as_squares(frames[..., 0]),
            as_squares(last_seen[..., 0]),
            as_squares(layers[..., LAYERS.index("shadow")], 1),
        )
        truths = complete_grids(world, *geometry, rows), complete_grids(world, *geometry, rows, in_sight != 0)
        return [layers if encoder.forecasts_people else frames, *grids, *truths]

    wanted, found, parts = slice(_WARM_UP * _ROBOTS, _WARM_UP * _ROBOTS + config.grids // 2), 0, []
    for notes, visits in examples_from(world, seed, [memory, history], note):
        parts.append([*notes, chances_of(visits)[:, 1] > 0])
        if (found := found + len(visits)) >= wanted.stop:
            break
    return _Scenes(*(np.concatenate(field)[wanted] for field in zip(*parts, strict=True)))


def _radii(cells: int, resolution: float) -> np.ndarray:
    return np.hypot(*np.meshgrid(*[cell_centres(cells, resolution)] * 2))


def _rings(scenes: _Scenes, resolution: float) -> np.ndarray:
    return np.broadcast_to((_radii(scenes.now.shape[-1], resolution) / 0.4).astype(int), scenes.now.shape)


def _rule_classes(scenes: _Scenes, resolution: float) -> np.ndarray:
    """By a cell's state, its distance from the edge of hidden space, and how long it, or that edge, has been hidden.

    The edge is where hidden space meets free space with no surface between.
    """
    classes = np.zeros(scenes.now.shape, int)
    for grid, shadow, out in zip(scenes.now, scenes.shadow, classes, strict=True):
        edge = (grid == UNSEEN) & binary_dilation(grid == FREE)
        distances, nearest = distance_transform_edt(~edge, resolution, return_indices=True)
        age = np.digitize(np.where(grid == UNSEEN, shadow, shadow[tuple(nearest)]), _SHADOW_BANDS)
        shape = 3, len(_DISTANCE_BANDS) + 1, len(_SHADOW_BANDS) + 1
        out[:] = np.ravel_multi_index((grid, np.digitize(distances, _DISTANCE_BANDS), age), shape)
    return classes


def _frequency(known: np.ndarray, truth: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """How often cells of each class in `asked` were occupied, among the cells whose classes are `known`."""
    classes = int(max(known.max(initial=0), asked.max(initial=0))) + 1
    occupied, cells = np.bincount(known, truth, classes), np.bincount(known, minlength=classes)
    return ((occupied + truth.sum() / max(len(truth), 1)) / (cells + 1))[asked]


def _scores(chance: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    positives, negatives = int(truth.sum()), int((~truth).sum())
    chance = chance.astype(float)
    ranked_above = rankdata(chance)[truth].sum() - positives * (positives + 1) / 2
    bands = np.digitize(chance, _CHANCE_BANDS)
    return {
        "cells": len(truth),
        "occupied %": 100 * truth.mean(),
        "Brier x 100": 100 * np.mean((chance - truth) ** 2),
        "calibration error %": 100 * np.abs(np.bincount(bands, chance - truth)).sum() / max(len(truth), 1),
        "AUC": ranked_above / (positives * negatives) if positives * negatives else np.nan,
    }


def _forecast_cells(encoder: OccupancyEncoder) -> np.ndarray:
    """The forecast's cell in which each of the grid's lies, along either axis."""
    along = cell_centres(encoder.cells, encoder.resolution) / FORECAST_RESOLUTION + FORECAST_CELLS / 2
    return along.clip(0, FORECAST_CELLS - 1).astype(int)


def _score_forecast(encoder: OccupancyEncoder, fitted: _Scenes, scored: _Scenes, hidden: np.ndarray) -> dict[str, Any]:
    """In the forecast's cells. A baseline is fitted in the grid's, which are finer, and averaged."""
    within = _forecast_cells(encoder)
    members = within == np.arange(FORECAST_CELLS)[:, None]
    mean = members / members.sum(1, keepdims=True).clip(1)
    near = (_radii(FORECAST_CELLS, FORECAST_RESOLUTION) < _REACH) & np.outer(members.any(1), members.any(1))
    known = near[within[:, None], within]
    regions = {
        "": np.broadcast_to(near, hidden[:, 0].shape),
        " in free cells": near & (mean @ (scored.now != FREE) @ mean.T == 0),
    }
    both = fitted, scored
    baselines = {
        "last seen, calibrated": [
            9 * _rings(each, encoder.resolution) + 3 * each.now + each.last_seen for each in both
        ],
        "rule": [_rule_classes(each, encoder.resolution) for each in both],
    }
    rows = {}
    for horizon, span in enumerate(HORIZON_NAMES):
        truth = fitted.hidden[:, horizon][:, within[:, None], within][:, known].ravel()
        chances = {
            name: mean @ _frequency(a[:, known].ravel(), truth, b) @ mean.T for name, (a, b) in baselines.items()
        }
        for region, asked in list(regions.items())[: 2 if horizon else 1]:  # nobody is hidden in a free cell now
            for name, chance in (chances | {"forecast": hidden[:, horizon]}).items():
                rows[f"{span}{region}: {name}"] = _scores(chance[asked], scored.hidden[:, horizon][asked])
    print(_reliability(hidden[:, :, near], scored.hidden[:, :, near]))
    return rows


def _shadows(scenes: _Scenes, resolution: float) -> dict[str, np.ndarray]:
    unseen = (scenes.now == UNSEEN) & (_radii(scenes.now.shape[-1], resolution) < _REACH)
    from_a_hit = np.stack([distance_transform_edt(grid != OCCUPIED, resolution) for grid in scenes.now])
    return {"unseen cells": unseen, "deep shadow": unseen & (from_a_hit > _BEHIND_A_HIT) & ~scenes.partly_seen}


def _score_grids(
    fitted: _Scenes, scored: _Scenes, resolution: float, estimates: dict[str, np.ndarray]
) -> dict[str, Any]:
    """In the grid's cells, against the complete grid. The forecast is of people, so deep shadow alone suits it."""
    rows: dict[str, Any] = {}
    known_regions = _shadows(fitted, resolution)
    rings, rings_scored = _rings(fitted, resolution), _rings(scored, resolution)
    for region, asked in _shadows(scored, resolution).items():
        known = known_regions[region]
        truth = fitted.complete[known]
        chances = {
            "prior by distance": _frequency(rings[known], truth, rings_scored[asked]),
            "last seen, calibrated": _frequency(
                (3 * rings + fitted.last_seen)[known], truth, (3 * rings_scored + scored.last_seen)[asked]
            ),
        }
        chances |= {
            name: grids[asked] for name, grids in estimates.items() if name == "latent" or region == "deep shadow"
        }
        rows |= {f"{region}: {name}": _scores(chance, scored.complete[asked]) for name, chance in chances.items()}
    return rows


def measure(config: HiddenPeople) -> dict[str, Any]:
    encoder = OccupancyEncoder(model=config.model)
    fitted, scored = (_simulate(encoder, config, seed) for seed in (config.seed + 2**30, config.seed))
    latents, _, hidden = encoder.encode(scored.inputs)
    print(_latent_use(encoder, scored.inputs))
    rows, estimates, within = {}, {"latent": encoder.decode(latents)}, _forecast_cells(encoder)
    if encoder.forecasts_people:
        rows, estimates["forecast"] = (
            _score_forecast(encoder, fitted, scored, hidden),
            hidden[:, 0, within[:, None], within],
        )
    if config.picture:
        # At random from the scenes with somebody hidden nearby, so not picked for how well they come out.
        nearby = (scored.hidden[:, 0] & (_radii(FORECAST_CELLS, FORECAST_RESOLUTION) < _REACH)).any((1, 2))
        chosen = np.random.default_rng(0).permutation(np.flatnonzero(nearby))[:4]
        grids = (each[chosen] for each in (scored.now, scored.shadow, estimates["latent"], hidden, scored.hidden))
        draw_forecasts(config.picture, encoder.cells * encoder.resolution, *grids)
    return rows | _score_grids(fitted, scored, encoder.resolution, estimates)


def _reliability(chances: np.ndarray, truth: np.ndarray) -> str:
    bands = np.digitize(chances, _CHANCE_BANDS)
    pairs = (f"{chances[bands == band].mean():.2%} / {truth[bands == band].mean():.2%}" for band in np.unique(bands))
    return f"Forecast / how often it came true, over all horizons: {', '.join(pairs)}\n"


def _latent_use(encoder: OccupancyEncoder, inputs: np.ndarray) -> str:
    encoded = encoder.network.encoder(torch.from_numpy(inputs[:: max(len(inputs) // 1024, 1)].copy()))
    mean, log_variance = (encoded[0] if encoder.forecasts_people else encoded).chunk(2, 1)
    nats = kl_from_prior(mean, log_variance).mean(0)
    active = int((mean.var(0) > _ACTIVE).sum())
    return (
        f"{active} of {len(nats)} dimensions are in use; KL {nats.sum():.1f} nats, at least {nats.min():.2f} in each\n"
    )
