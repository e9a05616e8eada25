"""The mix of scenes that the detector learns from and is measured on."""

import numpy as np

from crowdnav_occ.training.detector_clips import Clip, Population, populate, simulated_clip
from crowdnav_occ.training.detector_faults import (
    add_blips,
    add_gloss,
    darken,
    filter_median,
    glaze,
    limit_heights,
    resample,
    spoil_poses,
    spoil_ranges,
)
from crowdnav_occ.training.detector_figures import OUTDOOR_PROPS, SOLID_PROPS
from crowdnav_occ.training.detector_recordings import Recordings, excerpt

SIMULATED = {"indoors": 0.1, "offices": 0.11, "halls": 0.16, "corridors": 0.12, "outdoors": 0.09, "clouds": 0.09}
COMPOSED = {"real rooms": 0.16, "real building": 0.1}  # with people drawn in
RECORDED = {"real walkers": 0.07}

# These set the odds that the detector gives. Two things like legs are likelier a person in a hall than under a desk.
_POPULATIONS = {
    "indoors": Population(people=5, standing=0.25, props=12, companion=0.15, dim=0.4),
    "offices": Population(people=1.4, standing=0.1, props=70, companion=0.03, dim=0.3),
    "halls": Population(people=8, standing=0.45, props=6, companion=0.1, dim=0.85),
    "corridors": Population(people=6, standing=0.15, props=4, companion=0.03, dim=0.75),
    "outdoors": Population(people=3, standing=0.1, props=30, companion=0.7, dim=0.0, kinds=OUTDOOR_PROPS),
    "clouds": Population(people=5, standing=0.35, props=24, companion=0.15, dim=0.0, kinds=SOLID_PROPS),
    "real rooms": Population(people=1.6, standing=0.12, props=5, companion=0.05, dim=0.3),
    "real building": Population(people=2.5, standing=0.25, props=10, companion=0.05, dim=0.3),
}
_GLAZED = {"indoors": 0.15, "halls": 0.3, "corridors": 0.6}  # chances of a glass front


def make_clip(rng: np.random.Generator, kind: str, recordings: Recordings | None) -> Clip:
    if kind in SIMULATED:
        return _simulate(rng, kind, recordings)
    assert recordings is not None
    if kind in RECORDED:
        clip = excerpt(rng, recordings.fixed, (0.8, 1.2))
        if rng.random() < 0.3:
            darken(rng, clip)
        return clip
    clip = (
        excerpt(rng, recordings.empty, (0.7, 1.4))
        if kind == "real rooms"
        else excerpt(rng, recordings.driven, (0.8, 1.3))
    )
    dim = _dim(rng, clip, kind)
    before = clip.ranges
    populate(rng, clip, _POPULATIONS[kind], dim, recordings.cuttings)
    spoil_ranges(rng, clip, where=np.isfinite(clip.ranges) & (clip.ranges != before))
    if rng.random() < 0.15:
        resample(rng, clip)
    spoil_poses(rng, clip)
    return clip


def _dim(rng: np.random.Generator, clip: Clip, kind: str) -> bool:
    """Choose how the lidar reports weak echoes, and whether most things are dark to it."""
    clip.no_echo, clip.faint_echo = ((np.inf, np.inf), (np.inf, np.nan), (np.nan, np.nan))[rng.integers(5) // 2]
    if dim := rng.random() < _POPULATIONS[kind].dim:
        darken(rng, clip)
    return dim


def _simulate(rng: np.random.Generator, kind: str, recordings: Recordings | None) -> Clip:
    outdoors, cloud, clip = kind == "outdoors", kind == "clouds", simulated_clip(rng, kind)
    if kind in ("indoors", "corridors") and rng.random() < 0.15:
        add_gloss(rng, clip)
    dim = _dim(rng, clip, kind)
    if rng.random() < _GLAZED.get(kind, 0):
        glaze(rng, clip)
    populate(rng, clip, _POPULATIONS[kind], dim, recordings.cuttings if recordings else None)
    if cloud:
        limit_heights(rng, clip)
    spoil_ranges(rng, clip)
    add_blips(rng, clip, float(rng.choice([0, 0, 2, 6, 15] if outdoors else [0] if dim else [0, 0, 0.2, 0.6])))
    if not cloud and len(clip.angles) > 400 and rng.random() < 0.4:
        filter_median(clip)
    elif not cloud and rng.random() < 0.25:
        resample(rng, clip)
    spoil_poses(rng, clip)
    if outdoors and rng.random() < 0.8:  # no odometry, and nothing for scan matching to hold on to
        clip.position, clip.yaw = np.zeros_like(clip.position), np.zeros_like(clip.yaw)
    return clip
