"""Clips cut from leg_tracker's recordings (Leigh et al., BSD-3-Clause): empty rooms, and walkers by a fixed lidar."""

from pathlib import Path

import numpy as np
from scipy.ndimage import maximum_filter

from crowdnav_occ.bags.topics import Selection
from crowdnav_occ.errors import InputError
from crowdnav_occ.evaluation.bags.recording import Recording
from crowdnav_occ.perception.intake import Intake
from crowdnav_occ.robot import Robot
from crowdnav_occ.training.detector_clips import PERSON, Clip

# The left lidar of the empty rooms is kept for evaluation.
EMPTY = {("negative_2.bag", "/right_scan"), ("negative_2.bag", "/rear_scan")}
WALKED = {(f"positive_{number}.bag", None) for number in (1, 2, 3, 5, 6)} | {
    ("demo_stationary_simple_environment.bag", None)
}
_RARELY = 0.2  # share of the time; a place occupied less often than this is not furniture


def read_clips(folder: Path, sources: set) -> list[Clip]:
    clips = []
    for name, topic in sorted(sources):
        path = min(folder.rglob(name), default=None)
        if path is None:
            raise InputError(f"{folder} has no {name}; docs/perception.md says where to get leg_tracker's recordings")
        intake = Intake(Robot(radius=0.1))
        recording = Recording(path, Selection(lidar=topic))
        sweeps = np.concatenate([intake.read(moment.reading, None) for moment in recording])
        first = sweeps[0]
        ranges = sweeps["ranges"][:, : first["count"]].copy()
        angles = first["angle_min"] + first["angle_step"] * np.arange(first["count"])
        pose = sweeps["x"] + 1j * sweeps["y"], np.unwrap(sweeps["yaw"])
        dt = float(np.median(np.diff(sweeps["stamp"])))
        clips.append(Clip(dt, *pose, angles, ranges, np.zeros(ranges.shape, np.uint8), float(first["range_max"])))
    return clips


def label_foreground(clip: Clip) -> None:
    """For a fixed lidar, call the returns from places that are rarely occupied people."""
    steps, beams = np.nonzero(np.isfinite(clip.ranges))
    cells = (clip.ranges[steps, beams] / 0.08).astype(int)
    occupied = np.zeros((clip.ranges.shape[1], cells.max() + 1))
    np.add.at(occupied, (beams, cells), 1 / len(clip.ranges))
    clip.labels[steps, beams] = PERSON * (maximum_filter(occupied, size=(5, 3))[beams, cells] < _RARELY)


def excerpt(rng: np.random.Generator, clip: Clip, scales: tuple[float, float]) -> Clip:
    """A random stretch: mirrored, reversed, rescaled, thinned and retimed, so that a few rooms stand for many."""
    skip, length = rng.choice([1, 1, 1, 2]), rng.choice([60, 80, 110])
    first = rng.integers(len(clip.yaw) - skip * length)
    steps = (first + skip * np.arange(length))[:: rng.choice([1, 1, -1])]
    margin = rng.choice([0, 0, len(clip.angles) // 6])
    mirror, scale = rng.choice([1, -1]), rng.uniform(*scales)
    beams = np.arange(margin, len(clip.angles) - margin, rng.choice([1, 1, 1, 2, 3]))[::mirror]
    position = scale * (clip.position[steps].real + 1j * mirror * clip.position[steps].imag)
    ranges = scale * clip.ranges[np.ix_(steps, beams)]
    if rng.random() < 0.6:  # drivers differ in what they send for no return
        ranges[np.isnan(ranges)] = np.inf
    dt = min(clip.dt * skip * rng.uniform(0.7, 1.25), 0.25)
    labels = clip.labels[np.ix_(steps, beams)]
    return Clip(
        dt, position, mirror * clip.yaw[steps], mirror * clip.angles[beams], ranges, labels, scale * clip.range_max
    )
