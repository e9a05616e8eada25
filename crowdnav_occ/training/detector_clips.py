"""Clips for the detector: a few seconds of sweeps, real or simulated, with people and furniture drawn into them."""

import math
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np

from crowdnav_occ.geometry import bearing, length
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.sensing.sweep import SWEEP
from crowdnav_occ.sim.lidar import NORMAL_TABLE, beams_across, scan_all
from crowdnav_occ.sim.places import PLACES
from crowdnav_occ.sim.state import BASE, EPISODE, POST, WALKER, WALL
from crowdnav_occ.training.detector_figures import (
    FIGURES,
    PROPS,
    Clearance,
    Discs,
    draw_kind,
    figure,
    prop,
    smooth_noise,
    wander,
)

# What a beam hit. The loss leaves out what is UNSURE in a recording. Made-up people are numbered from FIGURE.
NOBODY, PERSON, UNSURE, FIGURE = range(4)
CUTTING_POINTS = 9
_UNLIT, _FAINT = -1.0, -2.0  # in place of a height, while drawing: no echo, and one too weak to measure
_LAYOUTS = {"halls": ["lobby"], "corridors": ["corridor", "corridor", "corner"]}
_CUT_SHARE = 0.55  # of legs that get a real outline, where there are recordings


@dataclass
class Clip:
    """One lidar's sweeps at an even rate; the lidar is at the base's centre."""

    dt: float
    position: np.ndarray  # (steps,) complex
    yaw: np.ndarray  # (steps,) unwrapped
    angles: np.ndarray  # (beams,) rising evenly
    ranges: np.ndarray  # (steps, beams)
    labels: np.ndarray  # (steps, beams)
    range_max: float
    top: np.ndarray | None = None  # (steps, beams), for a 3D lidar
    height: float = 0.0  # of that lidar
    standing: frozenset[int] = frozenset()  # the labels of those who never walk
    no_echo: float = np.inf  # what the lidar reports for that,
    faint_echo: float = np.inf  # and for one too weak to measure

    def sweeps(self) -> np.ndarray:
        sweeps, beams = np.zeros(len(self.yaw), SWEEP), len(self.angles)
        sweeps["stamp"] = self.dt * np.arange(len(sweeps))
        sweeps["x"], sweeps["y"], sweeps["yaw"] = self.position.real, self.position.imag, self.yaw
        sweeps["angle_min"], sweeps["angle_step"] = self.angles[0], self.angles[1] - self.angles[0]
        sweeps["count"], sweeps["range_max"] = beams, self.range_max
        sweeps["cos"][:, :beams], sweeps["sin"][:, :beams] = np.cos(self.angles), np.sin(self.angles)
        sweeps["ranges"][:, :beams] = self.ranges
        if self.top is not None:
            sweeps["layered"], sweeps["height"], sweeps["top"][:, :beams] = True, self.height, self.top
        return sweeps

    def points(self, steps: np.ndarray, beams: np.ndarray, ranges: np.ndarray) -> np.ndarray:
        return self.position[steps] + ranges * np.exp(1j * self.yaw)[steps] * np.exp(1j * self.angles)[beams]


class Population(NamedTuple):
    """What to draw into a clip."""

    people: float  # on average
    standing: float  # share of them
    props: int  # at most
    companion: float  # chance of someone who keeps pace with the robot
    dim: float  # chance of a lidar to which most things are dark
    kinds: dict[str, float] = PROPS


class Cuttings(NamedTuple):
    """Outlines cut from recordings, narrowest first: a radius, then CUTTING_POINTS depths from the centre, m."""

    legs: np.ndarray
    clutter: np.ndarray


def simulated_clip(rng: np.random.Generator, kind: str) -> Clip:
    """An empty place, seen without faults by a random lidar on a wandering robot."""
    cloud = kind == "clouds"
    outdoors = rng.random() < {"outdoors": 1, "clouds": 0.2, "halls": 0.3}.get(kind, 0)  # or with no wall in reach
    dt, steps = (
        float(rng.choice([0.07, 0.1, 0.1, 0.133, 0.133, 0.2, 0.25])),
        int(rng.choice([40, 50, 60, 70, 200], p=[0.24] * 4 + [0.04])),
    )
    view = math.radians(
        360 if cloud else rng.choice([90, 180, 240, 270] if outdoors else [180, 240, 270, 270, 360, 360])
    )
    beams = round(view / math.radians(rng.choice([0.5, 0.5, 1.0] if cloud else [0.33, 0.35, 0.35, 0.5, 0.5, 0.8, 1.0])))
    place = "plaza" if outdoors else rng.choice(_LAYOUTS.get(kind, ["corridor", "lobby", "rooms", "rooms"]))
    scene = PLACES[place](Random(rng.random()), 0.6)
    scale = rng.uniform(1.3, 3.5) if kind == "halls" else rng.choice([1.0, rng.uniform(1, 1.7)])
    walls = _add_recesses(rng, scale * np.array(scene.walls, float).reshape(-1, 4).view(complex))
    posts = np.array(scene.posts, float).reshape(-1, 3) * [scale, scale, 1]
    posts = posts[(posts[:, 2] > 0.1) | (rng.random() < (0.1 if kind in _LAYOUTS else 0.4))]  # poles all over the floor
    along = np.linspace(0, 1, 120)[:, None]
    obstacles = np.r_[(walls[:, 0] + along * (walls[:, 1] - walls[:, 0])).ravel(), posts[:, 0] + 1j * posts[:, 1]]
    start, pace = (
        scale * complex(*scene.start),
        rng.triangular(0.1, 1.0, 1.7) * (rng.random() < (0.9 if steps < 100 else 0.4)),
    )
    purposeful = rng.random() < (0.85 if kind == "corridors" else 0.4)
    course = np.angle(scale * complex(*scene.goal) - start) if purposeful else rng.uniform(-np.pi, np.pi)
    velocity, veering = np.array([pace * np.exp(1j * course)]), 0.12 if purposeful else 0.7
    path = wander(rng, np.array([start]), velocity, steps, dt, Clearance(obstacles, start), veering)[:, 0]
    heading = np.unwrap(np.angle(np.gradient(path))) if pace else np.full(steps, rng.uniform(-1, 1))
    turns = (
        np.diff(heading) + rng.choice([0, 0.4, 0.9]) * veering * dt * smooth_noise(rng, (steps - 1, 1), 1.5 / dt)[:, 0]
    )
    yaw = heading[0] + np.r_[0, np.cumsum(turns.clip(-1.5 * dt, 1.5 * dt))] + rng.choice([0, 0, 0.7, -0.7])
    angles, shape = view * (np.arange(beams) / beams - 0.5), (steps, beams)
    reach = float(rng.choice([rng.uniform(5, 13), 12, 20]))
    clip = Clip(dt, path, yaw, angles, np.zeros(shape), np.zeros(shape, np.uint8), reach)

    sweeps, episodes, bases = clip.sweeps(), np.zeros(steps, EPISODE), np.zeros(steps, BASE)
    episodes["walls"], episodes["posts"] = len(walls), len(posts)
    bases["x"], bases["y"], bases["yaw"] = path.real, path.imag, yaw
    wall_rows, post_rows = np.zeros((steps, len(walls)), WALL), np.zeros((steps, len(posts)), POST)
    wall_rows[:], post_rows[:] = [tuple(wall) for wall in walls.view(float)], [tuple(post) for post in posts]
    scan_all(
        np.arange(steps), sweeps, episodes, bases, np.zeros((steps, 0), WALKER), wall_rows, post_rows, NORMAL_TABLE
    )
    clip.ranges = sweeps["ranges"][:, :beams].copy()
    if cloud:  # walls, with desks and partitions along some
        clip.top = np.array([0.75, 1.2, 2.0, 2.6], np.float32)[np.digitize(patches(rng, clip, 3.0), [-0.9, -0.6, -0.3])]
    return clip


def patches(rng: np.random.Generator, clip: Clip, size: float) -> np.ndarray:
    """For each return, a value of about unit size that belongs to its place and changes over `size` metres."""
    ranges, angles = np.fmin(clip.ranges, 99, dtype=np.float32), (clip.yaw[:, None] + clip.angles).astype(np.float32)
    total = np.zeros_like(ranges)
    for wave in 3 / size * rng.normal(size=6).view(complex):
        phase = ((clip.position * wave.conjugate()).real + rng.uniform(0, 7)).astype(np.float32)
        total += np.sin(phase[:, None] + float(abs(wave)) * ranges * np.cos(angles - float(np.angle(wave))))
    return 0.8 * total


def _add_recesses(rng: np.random.Generator, walls: np.ndarray) -> np.ndarray:
    """Break (n, 2) long walls into panels set in and out, with some open: door frames, pilasters, side passages."""
    panels = [np.zeros((0, 2), complex)]
    for start, end in walls:
        span = abs(end - start) + 1e-9
        cuts = np.sort(np.concatenate([[0, 1], rng.random(rng.poisson(span / 2.5))]))
        depth = np.array([0, 0, 0.05, -0.1, 0.15, -0.3])[rng.integers(6, size=len(cuts) - 1)].repeat(2)
        corners = start + (end - start) * (cuts.repeat(2)[1:-1] + 1j * depth / span)
        panels.append(np.column_stack([corners[:-1], corners[1:]])[rng.random(len(corners) - 1) < 0.92])
    return np.vstack(panels)


def populate(
    rng: np.random.Generator, clip: Clip, population: Population, dim: bool, cuttings: Cuttings | None
) -> None:
    """Draw people and furniture into the clip's free space."""
    steps, beams = np.nonzero((clip.ranges > 0.9) & (clip.ranges < np.inf))  # nearer returns may be the robot
    steps, beams = steps[::5], beams[::5]
    clearance = Clearance(clip.points(steps, beams, clip.ranges[steps, beams]), clip.position.mean())
    steps, beams = (rng.integers(size, size=300) for size in clip.ranges.shape)
    reach = np.nan_to_num(clip.ranges[steps, beams], nan=6.0).clip(0, min(clip.range_max, 10))
    places = clip.points(steps, beams, reach * rng.random(300) ** 0.6)
    free = np.abs(places[:, None] - clip.position).min(axis=1) > 0.6
    roomy = free & (clearance(places) > 0.3)
    paths = _paths(rng, clip, population, places[roomy], steps[roomy], clearance)

    canvas, cloud = _Canvas(rng, clip, dim), clip.top is not None
    standing = np.array([path[0] for path in paths if np.ptp(path.real) == 0] + [np.inf])
    places = places[free & (np.abs(places[:, None] - standing).min(axis=1) > 0.6)]
    places = places[np.argsort(clearance(places).clip(0, 2) + 2 * rng.random(len(places)))]  # mostly by the walls
    upper = cloud and rng.random() < 0.5  # the layer of a cloud that is over the furniture
    for place in places[: rng.integers(population.props + 1)]:
        cut = cuttings is not None and not cloud and rng.random() < 0.25  # so that a real outline alone means nothing
        kind = str(rng.choice(["pole", "oddments"])) if cut else draw_kind(rng, population.kinds)
        top = rng.uniform(0.3, 1.25) if rng.random() < (0.15 if upper else 0.67) else rng.uniform(1.2, 3.0)
        canvas.draw(prop(rng, kind, place), NOBODY, top, cuttings.clutter if cuttings and cut else None)
    usual = draw_kind(rng, FIGURES)  # a lidar's height decides what it sees of everybody
    for number, path in enumerate(paths):
        kind = usual if rng.random() < 0.8 else draw_kind(rng, FIGURES)
        kind = "shoulders" if upper else "silhouette" if cloud else kind
        if np.ptp(path.real) == 0 and rng.random() < {"skirt": 0.6, "disc": 0.5, "torso": 0.2}.get(kind, 0):
            continue  # of still things that size, far more are bins and boxes than are people
        cut = cuttings is not None and kind == "legs" and rng.random() < _CUT_SHARE
        discs = figure(rng, "bare legs" if cut else kind, path, clip.dt)
        top = rng.normal(1.7, 0.1) if rng.random() < 0.93 else rng.uniform(1.0, 1.5)
        canvas.draw(discs, FIGURE + number, top, cuttings.legs if cuttings and cut else None)
    clip.standing = frozenset(FIGURE + number for number, path in enumerate(paths) if np.ptp(path.real) == 0)
    canvas.finish()


def _paths(
    rng: np.random.Generator,
    clip: Clip,
    population: Population,
    places: np.ndarray,
    times: np.ndarray,
    clearance: Clearance,
) -> list[np.ndarray]:
    """Each walker passes one of the `places` at its step in `times`, so that most come into view during the clip."""
    steps, count = len(clip.yaw), min(rng.geometric(1 / population.people), len(places), 24)
    paces = np.abs(rng.normal(1.15, 0.45, count)).clip(0.25, 2.6) * (rng.random(count) > population.standing)
    along = np.angle(np.gradient(clip.position)[times[:count]]) + np.pi * rng.integers(2, size=count)
    velocities = paces * np.exp(1j * (along + rng.normal(size=count) * rng.choice([0.15, 3.0], count)))
    starts, veering = np.tile(places[:count], 2), float(rng.choice([0.2, 0.7]))
    both_ways = wander(rng, starts, np.r_[velocities, -velocities], steps, clip.dt, clearance, veering)
    whole = np.vstack([both_ways[::-1, count:], places[None, :count], both_ways[:, :count]])
    paths = [whole[steps - times[index] :, index][:steps] for index in range(count)]
    drift = 0.25 * smooth_noise(rng, (len(clip.yaw), 4), 2.0 / clip.dt).view(complex)
    for leader, pace in zip(paths[: rng.choice([0, 0, 0, 1, 2])], paces, strict=False):  # couples and groups
        gap = rng.uniform(0.55, 0.9 if pace else 1.3) * np.exp(2j * np.pi * rng.random())
        ranks = (1, -1, 2)[: rng.choice([1, 1, 2, 3])]
        others = [leader + rank * gap + 0.1 * rank * pace * drift[:, 0] for rank in ranks]
        paths += [path for path in others if np.median(clearance(path)) > 0.2]
    if rng.random() < population.companion:
        side = clip.yaw + rng.choice(clip.angles) * 0.7
        side = np.convolve(np.pad(side, 7, "edge"), np.ones(15) / 15, "valid")
        paths.append(clip.position + rng.uniform(0.9, 2.5) * np.exp(1j * side) + drift[:, 1])
    apart: list[np.ndarray] = []
    for path in paths[::-1]:  # they do not see each other, so leave out those who would spend long inside another
        if all((np.abs(path - other) < 0.42).mean() < 0.1 for other in apart):
            apart.append(path)
    return apart


class _Canvas:
    """A clip's sweeps, while things are drawn into them."""

    def __init__(self, rng: np.random.Generator, clip: Clip, dim: bool) -> None:
        self._rng, self._clip, self._sweeps = rng, clip, clip.sweeps()
        # A wide beam makes things wider and flatter, and a weak one makes them narrower.
        self._bloom = rng.choice([0, rng.uniform(-0.002, 0.003)])  # rad
        self._relief = rng.choice([1.0, rng.uniform(0.3, 1.0)])
        self._dark_share = 0.8 if dim else rng.choice([0, 0, 0.3]) * (clip.top is None)
        self._reach = rng.uniform(2.5, 7)  # m at which dark cloth stops answering

    def draw(self, discs: Discs, label: int, top: float, cuttings: np.ndarray | None) -> None:
        rng, clip = self._rng, self._clip
        local = (discs.centres - clip.position[:, None]) * np.exp(-1j * clip.yaw)[:, None]
        radii, outlines = np.broadcast_to(discs.radii, local.shape), np.zeros((0, 0, 0))
        if cuttings is not None:  # another of about that width whenever it moves, or is seen from another side
            change = np.abs(np.gradient(np.broadcast_to(discs.centres, local.shape), axis=0)) / 0.04
            change += np.abs(np.gradient(np.unwrap(np.angle(local) + clip.yaw[:, None], axis=0), axis=0)) / 0.4
            nearby = rng.normal(0, 0.03 * len(cuttings), local.shape).astype(int) + rng.integers(len(cuttings))
            chosen = np.take_along_axis(nearby, np.cumsum(change.clip(0, 1), axis=0).astype(int) % len(local), axis=0)
            outlines = cuttings[chosen.clip(0, len(cuttings) - 1)]
            radii = outlines[..., 0] * radii / radii.mean() * rng.uniform(0.5, 1.1)  # from an ankle to a knee
        distance, lit, aside = np.abs(local), np.ones(local.shape), np.zeros(local.shape)
        radii = radii + self._bloom * distance.clip(0, 8)
        if rng.random() < self._dark_share:
            # The echo goes as the cosine of incidence over the range squared, so a dark thing narrows, then vanishes.
            folds = 0.15 * smooth_noise(rng, local.shape, 0.8 / clip.dt) + rng.normal(0, 0.1, local.shape)
            paler = 0.35 * (label == NOBODY)  # paint and metal mostly answer better than cloth
            reach = self._reach * np.exp(rng.normal(paler, 0.3) + rng.normal(0, 0.25, local.shape[1]) + folds)
            lit = 1 - (distance / reach) ** rng.uniform(0.7, 4)
            lit = np.sign(lit) * np.abs(lit) ** rng.uniform(0.5, 1)
            aside = (1 - lit.clip(0, 1)) * (0.5 * smooth_noise(rng, local.shape, 0.8 / clip.dt)).clip(-1, 1)
        _draw(self._sweeps, clip.labels, local, radii, lit, aside, outlines, label, float(top), float(self._relief))

    def finish(self) -> None:
        clip = self._clip
        clip.ranges = self._sweeps["ranges"][:, : len(clip.angles)].copy()
        top = self._sweeps["top"][:, : len(clip.angles)]
        clip.ranges[top == _UNLIT], clip.ranges[top == _FAINT] = clip.no_echo, clip.faint_echo
        if clip.top is not None:
            clip.top = top.copy()


@kernel
def _draw(
    sweeps: np.ndarray,
    labels: np.ndarray,
    centres: np.ndarray,
    radii: np.ndarray,
    lit: np.ndarray,
    aside: np.ndarray,
    outlines: np.ndarray,
    label: int,
    top: float,
    relief: float,
) -> None:
    """Discs flattened to `relief`, or with `outlines` a cutting for each, turned to face the lidar.

    Only the share `lit` of a disc's width answers, `aside` of its middle; the rest still hides what is behind it.
    """
    for step in range(len(sweeps)):
        sweep = sweeps[step]
        for disc in range(centres.shape[1]):
            x, y, radius = centres[step, disc].real, centres[step, disc].imag, radii[step, disc]
            if radius <= 0 or not radius + 0.3 < length(x, y) < sweep.range_max:
                continue
            half = math.asin(radius / length(x, y))
            for first, last in beams_across(sweep, bearing(x, y) - half, 2 * half):
                for beam in range(first, last):
                    across = (sweep.sin[beam] * x - sweep.cos[beam] * y) / radius
                    if abs(across) >= 1:
                        continue
                    reach = sweep.cos[beam] * x + sweep.sin[beam] * y
                    if len(outlines):
                        at = 1 + (across + 1) / 2 * (CUTTING_POINTS - 1)
                        reach += outlines[step, disc, int(at)] * (1 - at % 1)
                        reach += outlines[step, disc, min(int(at) + 1, CUTTING_POINTS)] * (at % 1)
                    else:
                        reach -= radius * (1 - relief + relief * math.sqrt(1 - across**2))
                    if not sweep.ranges[beam] < reach:
                        sweep.ranges[beam], labels[step, beam] = reach, label
                        beyond = abs(across - aside[step, disc]) - lit[step, disc]
                        sweep.top[beam] = top if beyond < 0 else _FAINT if beyond < 0.6 else _UNLIT
