"""The mix of scenes that the detector learns from and is measured on."""

import numpy as np

from crowdnav_occ.training.detector_clips import Clip, Population, populate, simulated_clip
from crowdnav_occ.training.detector_faults import (
    add_blips,
    add_gloss,
    darken,
    limit_heights,
    resample,
    spoil_poses,
    spoil_ranges,
)
from crowdnav_occ.training.detector_figures import OUTDOOR_PROPS, SOLID_PROPS
from crowdnav_occ.training.detector_recordings import Recordings, excerpt

SIMULATED = {"indoors": 0.12, "offices": 0.12, "halls": 0.22, "outdoors": 0.11, "clouds": 0.08}
COMPOSED = {"real rooms": 0.18, "real building": 0.1}  # with people drawn in
RECORDED = {"real walkers": 0.09}

# These set the odds that the detector gives. Two things like legs are likelier a person in a hall than under a desk.
_POPULATIONS = {
    "indoors": Population(people=5, standing=0.25, props=12, companion=0.15, dim=0.4),
    "offices": Population(people=1.4, standing=0.1, props=70, companion=0.03, dim=0.3),
    "halls": Population(people=8, standing=0.45, props=6, companion=0.1, dim=0.85),
    "outdoors": Population(people=3, standing=0.1, props=30, companion=0.7, dim=0.0, kinds=OUTDOOR_PROPS),
    "clouds": Population(people=5, standing=0.35, props=24, companion=0.15, dim=0.0, kinds=SOLID_PROPS),
    "real rooms": Population(people=1.6, standing=0.12, props=5, companion=0.05, dim=0.3),
    "real building": Population(people=2.5, standing=0.25, props=10, companion=0.05, dim=0.3),
}


def make_clip(rng: np.random.Generator, kind: str, recordings: Recordings | None) -> Clip:
    if kind in SIMULATED:
        return _simulate(rng, kind, recordings)
    assert recordings is not None
    if kind in RECORDED:
        return excerpt(rng, recordings.fixed, (0.8, 1.2))
    clip = (
        excerpt(rng, recordings.empty, (0.7, 1.4))
        if kind == "real rooms"
        else excerpt(rng, recordings.driven, (0.8, 1.3))
    )
    if dim := rng.random() < _POPULATIONS[kind].dim:
        darken(rng, clip)
    before = clip.ranges
    populate(rng, clip, _POPULATIONS[kind], dim, recordings.cuttings)
    spoil_ranges(rng, clip, where=np.isfinite(clip.ranges) & (clip.ranges != before))
    if rng.random() < 0.15:
        resample(rng, clip)
    spoil_poses(rng, clip)
    return clip


def _simulate(rng: np.random.Generator, kind: str, recordings: Recordings | None) -> Clip:
    outdoors, cloud, clip = kind == "outdoors", kind == "clouds", simulated_clip(rng, kind)
    if kind == "indoors" and rng.random() < 0.25:
        add_gloss(rng, clip)
    if dim := rng.random() < _POPULATIONS[kind].dim:
        darken(rng, clip)
    populate(rng, clip, _POPULATIONS[kind], dim, recordings.cuttings if recordings else None)
    if cloud:
        limit_heights(rng, clip)
    spoil_ranges(rng, clip)
    add_blips(rng, clip, rng.choice([0, 0, 2, 6, 15] if outdoors else [0, 0, 0.3, 1]))
    if not cloud and rng.random() < 0.25:
        resample(rng, clip)
    spoil_poses(rng, clip)
    if outdoors and rng.random() < 0.8:  # no odometry, and nothing for scan matching to hold on to
        clip.position, clip.yaw = np.zeros_like(clip.position), np.zeros_like(clip.yaw)
    return clip
