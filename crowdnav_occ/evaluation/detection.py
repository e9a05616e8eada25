"""How well the tracker names people, on fresh scenes of the kinds that the detector learns from."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from pydantic import Field
from tqdm import trange

from crowdnav_occ.config import Config
from crowdnav_occ.perception.tracker import Tracker
from crowdnav_occ.training.detector_clips import FIGURE, NOBODY, Clip
from crowdnav_occ.training.detector_figures import draw_kind
from crowdnav_occ.training.detector_recordings import read_recordings
from crowdnav_occ.training.detector_scenes import COMPOSED, SIMULATED, make_clip

THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9)
_NEAR = 6.0  # m from the lidar
_LEAST_BEAMS = 3  # on a person who counts as in view
_GATE = 0.5  # m from the middle of a person's returns to their track
_FIRST_SEED = 2**32  # beyond any that training is given

_PERSON = np.dtype(
    [("standing", "?"), ("in_view", "f4"), ("probability", "f4"), ("named", "?"), ("id", "i8"), ("who", "i8")]
)
_TRACK = np.dtype([("true", "?"), ("probability", "f4"), ("named", "?"), ("moving", "?")])


class Detection(Config):
    clips: int = Field(default=400, ge=2, le=10**5, description="of about eight seconds each")
    data: Path | None = Field(default=None, description="folder holding the recordings; without it, simulation only")
    model: Path | None = Field(default=None, description="in place of the shipped detector")
    seed: int = Field(default=0, ge=0, description="of the clips")


def measure(config: Detection) -> dict[str, dict[str, float]]:
    recordings = read_recordings(config.data) if config.data else None
    rng, kinds = np.random.default_rng(_FIRST_SEED + config.seed), SIMULATED | COMPOSED if recordings else SIMULATED
    clips = (make_clip(rng, draw_kind(rng, kinds), recordings) for _ in trange(config.clips, unit="clip"))
    tracker = Tracker(model=config.model)
    return summarise([score(tracker, clip) for clip in clips])


def score(tracker: Tracker, clip: Clip) -> tuple[np.ndarray, np.ndarray, int]:
    """A row for each near person in view at each scan, one for each near track in view, and the number of scans."""
    tracker.reset()
    people, found, in_view = [], [], defaultdict(float)  # type: ignore[var-annotated]
    for step, sweeps in enumerate(clip.sweeps()[:, None]):
        tracks = tracker.update(sweeps)[0]
        tracks = tracks[: np.count_nonzero(tracks["id"])]
        beams = np.flatnonzero((clip.labels[step] > NOBODY) & np.isfinite(clip.ranges[step]))
        labels, hits = clip.labels[step, beams], clip.points(np.array(step), beams, clip.ranges[step, beams])
        places, taken = tracks["x"] + 1j * tracks["y"], np.zeros(len(tracks), bool)
        for label in np.unique(labels[labels >= FIGURE]).tolist():
            own = hits[labels == label]
            apart = np.abs(places - own.mean())
            rank = np.where(taken | (apart > _GATE), np.inf, apart - tracks["person"] * 0.3)
            best = tracks[rank.argmin()] if np.isfinite(rank).any() else np.zeros(1, tracks.dtype)[0]
            taken |= tracks["id"] == best["id"]
            if len(own) >= _LEAST_BEAMS:
                if abs(own.mean() - clip.position[step]) < _NEAR:
                    people.append(
                        (label in clip.standing, in_view[label], best["probability"], best["person"], best["id"], label)
                    )
                in_view[label] += clip.dt
        unknown = (np.abs(places[:, None] - hits[labels < FIGURE]) < _GATE).any(axis=1)  # a recording's own people
        counted = (np.abs(places - clip.position[step]) < _NEAR) & (tracks["hidden"] == 0) & ~unknown
        moving = np.hypot(tracks["vx"], tracks["vy"]) > 0.25
        found += zip(
            *(column[counted] for column in (taken, tracks["probability"], tracks["person"], moving)), strict=True
        )
    return np.array(people, _PERSON), np.array(found, _TRACK), len(clip.yaw)


def summarise(scores: list[tuple[np.ndarray, np.ndarray, int]]) -> dict[str, dict[str, float]]:
    """A row for those who are named, and one for each threshold on the probability."""
    people, tracks = (np.concatenate([each[part] for each in scores]) for part in (0, 1))
    scans = sum(each[2] for each in scores)
    new_walker = ~people["standing"] & (np.abs(people["in_view"] - 0.4) <= 0.1)

    def row(recalled: np.ndarray, chosen: np.ndarray) -> dict[str, float]:
        return {
            "precision": _mean(tracks["true"][chosen]),
            "mean probability": _mean(tracks["probability"][chosen]),
            "recall": _mean(recalled),
            "standing": _mean(recalled[people["standing"]]),
            "walking": _mean(recalled[~people["standing"]]),
            "walking, by 0.5 s": _mean(recalled[new_walker]),
            "false a scan": (chosen & ~tracks["true"]).sum() / scans,
        }

    rows = {f"p >= {p}": row(people["probability"] >= p, tracks["probability"] >= p) for p in THRESHOLDS}
    named = [each[0][each[0]["named"]] for each in scores]
    ids = sum(len(np.unique(each[["who", "id"]])) for each in named) / max(
        sum(len(set(each["who"])) for each in named), 1
    )
    extra = {"ids a person": ids, "false movers a scan": (tracks["moving"] & ~tracks["true"]).sum() / scans}
    return {"named": row(people["named"], tracks["named"]) | extra, **rows}


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else np.nan
