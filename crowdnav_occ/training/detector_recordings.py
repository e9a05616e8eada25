"""Clips and cuttings from real recordings, labelled automatically with hindsight. docs/perception.md credits them."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter

from crowdnav_occ.bags.topics import Selection
from crowdnav_occ.errors import InputError
from crowdnav_occ.evaluation.bags.recording import Recording
from crowdnav_occ.perception.intake import Intake
from crowdnav_occ.perception.tracking.multi_object import MultiObjectTracker
from crowdnav_occ.perception.tracking.segments import LEG_WIDTH
from crowdnav_occ.robot import Robot
from crowdnav_occ.training.detector_clips import CUTTING_POINTS, NOBODY, PERSON, UNSURE, Clip, Cuttings

Source = tuple[str, str | None]  # a file's name, and the lidar's topic

# The left lidar of the empty rooms is kept for evaluation.
_EMPTY: list[Source] = [("negative_2.bag", "/right_scan"), ("negative_2.bag", "/rear_scan")]
_DRIVEN: list[Source] = [("aces.bag", None)]
_FIXED: list[Source] = [
    *((f"positive_{number}.bag", None) for number in (1, 2, 3, 5, 6, 7)),
    ("demo_stationary_simple_environment.bag", None),
    *(("mir_two_lidars.bag", f"/{side}_laser_link") for side in ("front", "back")),
]
_RARELY = 0.2  # share of the time; a place occupied less often than this is not furniture
_WALK = 1.5  # m from end to end of a track that is surely someone's
_LEAST_POINTS = 6  # of a cutting


class Recordings(NamedTuple):
    empty: list[Clip]  # a robot driving through furnished rooms
    driven: list[Clip]  # and through a building where some people pass
    fixed: list[Clip]  # people round a lidar that stands still
    cuttings: Cuttings


class _Sighting(NamedTuple):
    step: int
    place: complex
    motion: float
    beams: list[np.ndarray]  # of each of its segments


def read_recordings(folder: Path) -> Recordings:
    empty, driven, fixed = ([_read_clip(folder, *source) for source in kind] for kind in (_EMPTY, _DRIVEN, _FIXED))
    for clip in fixed:
        _label_foreground(clip)
    for clip in driven + fixed:
        _label_walkers(clip)
    legs = [cutting for clip in fixed for cutting in _cut(clip, PERSON, LEG_WIDTH)]
    clutter = [cutting for clip in empty for cutting in _cut(clip, NOBODY, 3 * LEG_WIDTH)]
    return Recordings(empty, driven, fixed, Cuttings(np.array(sorted(legs)), np.array(sorted(clutter))))


def _read_clip(folder: Path, name: str, topic: str | None) -> Clip:
    path = min(folder.rglob(name), default=None)
    if path is None:
        raise InputError(f"{folder} has no {name}; docs/perception.md says where to get the recordings")
    intake = Intake(Robot(radius=0.1))
    moments = Recording(path, Selection(lidar=topic))
    sweeps = np.concatenate([intake.read(moment.reading, moment.odometry).copy() for moment in moments])
    first = sweeps[0]
    ranges = sweeps["ranges"][:, : first["count"]].copy()
    angles = first["angle_min"] + first["angle_step"] * np.arange(first["count"])
    origin = (sweeps["origin_x"] + 1j * sweeps["origin_y"]) * np.exp(1j * sweeps["yaw"])
    pose = sweeps["x"] + 1j * sweeps["y"] + origin, np.unwrap(sweeps["yaw"])
    dt = float(np.median(np.diff(sweeps["stamp"])))
    return Clip(dt, *pose, angles, ranges, np.zeros(ranges.shape, np.uint8), float(first["range_max"]))


def _label_foreground(clip: Clip) -> None:
    """For a fixed lidar, the returns from places that are rarely occupied may be people."""
    steps, beams = np.nonzero(np.isfinite(clip.ranges))
    cells = (clip.ranges[steps, beams] / 0.08).astype(int)
    occupied = np.zeros((clip.ranges.shape[1], cells.max() + 1))
    np.add.at(occupied, (beams, cells), 1 / len(clip.ranges))
    clip.labels[steps, beams] = UNSURE * (maximum_filter(occupied, size=(5, 3))[beams, cells] < _RARELY)


def _lives(clip: Clip) -> Iterator[list[_Sighting]]:
    objects, lives = MultiObjectTracker(1), defaultdict(list)
    segments, beam_of = objects.workspace["segments"][0], objects.workspace["outline"]["beam"][0]
    for step, sweeps in enumerate(clip.sweeps()[:, None]):
        objects.update(sweeps)
        tracks = objects.scenes["tracks"][0, : objects.scenes["count"][0]]
        for number, x, y, motion, *own in tracks[["id", "x", "y", "motion", "main", "other"]].tolist():
            if min(own) >= 0:
                beams = [beam_of[segments["first"][k] : segments["last"][k] + 1] % len(clip.angles) for k in set(own)]
                lives[number].append(_Sighting(step, complex(x, y), motion, beams))
    yield from lives.values()


def _label_walkers(clip: Clip) -> None:
    """A track that crosses free space for long enough is a person, from its start to its end: standing too."""
    fixed = clip.labels.any()
    for life in _lives(clip):
        places, moving = np.array([seen.place for seen in life]), np.array([seen.motion > 0.3 for seen in life])
        span = np.abs(places - places[0]).max()
        walked = span > _WALK and moving.sum() * clip.dt > 1.5 and (fixed or moving.mean() > 0.6)
        if walked or (span > _WALK / 2 and moving.mean() > 0.3):
            for seen, moves in zip(life, moving, strict=True):
                beams = np.concatenate(seen.beams)
                sure = walked and (
                    clip.labels[seen.step, beams].mean() > NOBODY if fixed else moves or seen.step < life[0].step + 5
                )
                clip.labels[seen.step, beams] = PERSON if sure else UNSURE


def _cut(clip: Clip, label: int, widest: float) -> Iterator[list[float]]:
    """The outlines, as in `Cuttings`, of the segments with this label that show both their edges."""
    objects, angle_step = MultiObjectTracker(1), clip.angles[1] - clip.angles[0]
    work = objects.workspace[0]
    for step, sweeps in enumerate(clip.sweeps()[:, None]):
        work["segments"]["taken"] = False
        objects.update(sweeps)
        found = work["segments"][work["segments"]["taken"]]
        found = found[found["rim_first"] & found["rim_last"] & (found["width"] < widest) & (found["distance"] > 0.8)]
        for first, last, distance in found[["first", "last", "distance"]].tolist():
            beams, ranges = (work["outline"][field][first : last + 1] for field in ("beam", "range"))
            if len(beams) >= _LEAST_POINTS and (clip.labels[step, beams % len(clip.angles)] == label).all():
                radius = (beams[-1] - beams[0] + 1) * angle_step * distance / 2
                depths = np.interp(np.linspace(beams[0], beams[-1], CUTTING_POINTS), beams, ranges) - distance
                if label == NOBODY or radius > 0.03:
                    yield [radius, *(depths - 0.8 * min(radius, 0.08))]


def excerpt(rng: np.random.Generator, clips: list[Clip], scales: tuple[float, float]) -> Clip:
    """A random stretch: mirrored, reversed, rescaled, thinned and retimed, so that a few rooms stand for many."""
    lengths = np.sqrt([len(clip.yaw) for clip in clips])
    clip = clips[rng.choice(len(clips), p=lengths / lengths.sum())]
    skip, length = rng.choice([1, 1, 1, 2]), rng.choice([40, 60, 80])
    first = rng.integers(len(clip.yaw) - skip * length)
    steps = (first + skip * np.arange(length))[:: rng.choice([1, 1, -1])]
    margin, thinning = rng.choice([0, 0, len(clip.angles) // 6]), rng.choice([1, 1, 1, 2, 3])
    mirror, scale = rng.choice([1, -1]), rng.uniform(*scales)
    beams = np.arange(margin, len(clip.angles) - margin, thinning if len(clip.angles) > 400 else 1)[::mirror]
    position = scale * (clip.position[steps].real + 1j * mirror * clip.position[steps].imag)
    ranges = scale * clip.ranges[np.ix_(steps, beams)]
    if rng.random() < 0.6:  # drivers differ in what they send for no return
        ranges[np.isnan(ranges)] = np.inf
    dt = min(clip.dt * skip * rng.uniform(0.7, 1.25), 0.25)
    labels = clip.labels[np.ix_(steps, beams)]
    return Clip(
        dt, position, mirror * clip.yaw[steps], mirror * clip.angles[beams], ranges, labels, scale * clip.range_max
    )
