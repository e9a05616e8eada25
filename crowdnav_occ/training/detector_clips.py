"""Clips for the detector: a few seconds of sweeps, real or simulated, with made-up people drawn into them."""

import math
from dataclasses import dataclass
from random import Random

import numpy as np

from crowdnav_occ.geometry import bearing, length
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.sensing.sweep import SWEEP
from crowdnav_occ.sim.lidar import NORMAL_TABLE, beams_across, scan_all
from crowdnav_occ.sim.places import PLACES
from crowdnav_occ.sim.state import BASE, EPISODE, POST, WALKER, WALL
from crowdnav_occ.training.detector_figures import Clearance, figure, prop, smooth_noise, wander

# What a beam hit. The loss leaves out those who have only ever stood still. Made-up people are numbered from FIGURE.
NOBODY, PERSON, UNSURE, FIGURE = range(4)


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

    def sweeps(self) -> np.ndarray:
        sweeps, beams = np.zeros(len(self.yaw), SWEEP), len(self.angles)
        sweeps["stamp"] = self.dt * np.arange(len(sweeps))
        sweeps["x"], sweeps["y"], sweeps["yaw"] = self.position.real, self.position.imag, self.yaw
        sweeps["angle_min"], sweeps["angle_step"] = self.angles[0], self.angles[1] - self.angles[0]
        sweeps["count"], sweeps["range_max"] = beams, self.range_max
        sweeps["cos"][:, :beams], sweeps["sin"][:, :beams] = np.cos(self.angles), np.sin(self.angles)
        sweeps["ranges"][:, :beams] = self.ranges
        return sweeps

    def points(self, steps: np.ndarray, beams: np.ndarray, ranges: np.ndarray) -> np.ndarray:
        return self.position[steps] + ranges * np.exp(1j * (self.yaw[steps] + self.angles[beams]))


def simulated_clip(rng: np.random.Generator, outdoors: bool) -> Clip:
    """An empty place, seen without faults by a random lidar on a wandering robot."""
    dt, steps = rng.choice([0.07, 0.1, 0.1, 0.133, 0.133, 0.2, 0.25]), rng.choice([60, 80, 160])
    view = math.radians(rng.choice([90, 180, 240] if outdoors else [180, 240, 270, 270, 360, 360]))
    beams = round(view / math.radians(rng.choice([0.33, 0.35, 0.35, 0.5, 0.5, 0.8, 1.0])))
    scene = PLACES["plaza" if outdoors else rng.choice(["corridor", "lobby", "rooms"])](Random(rng.random()), 0.6)
    walls = _add_recesses(rng, np.array(scene.walls, float).reshape(-1, 4).view(complex))
    posts = np.array(scene.posts, float).reshape(-1, 3)
    along = np.linspace(0, 1, 250)[:, None]
    obstacles = np.r_[(walls[:, 0] + along * (walls[:, 1] - walls[:, 0])).ravel(), posts[:, 0] + 1j * posts[:, 1]]
    start, pace = complex(*scene.start), rng.uniform(0.2, 1.5) * (rng.random() < 0.85)
    path = wander(rng, np.array([start]), np.array([pace]), steps, dt, Clearance(obstacles, start))[:, 0]
    heading = np.unwrap(np.angle(np.gradient(path))) if pace else np.full(steps, rng.uniform(-1, 1))
    yaw = heading[0] + np.r_[0, np.cumsum(np.diff(heading).clip(-1.5 * dt, 1.5 * dt))] + rng.choice([0, 0, 0.7, -0.7])
    angles, shape = view * (np.arange(beams) / beams - 0.5), (steps, beams)
    clip = Clip(dt, path, yaw, angles, np.zeros(shape), np.zeros(shape, np.uint8), rng.uniform(5, 13))

    sweeps, episodes, bases = clip.sweeps(), np.zeros(steps, EPISODE), np.zeros(steps, BASE)
    episodes["walls"], episodes["posts"] = len(walls), len(posts)
    bases["x"], bases["y"], bases["yaw"] = path.real, path.imag, yaw
    wall_rows, post_rows = np.zeros((steps, len(walls)), WALL), np.zeros((steps, len(posts)), POST)
    wall_rows[:], post_rows[:] = [tuple(wall) for wall in walls.view(float)], [tuple(post) for post in posts]
    scan_all(
        np.arange(steps), sweeps, episodes, bases, np.zeros((steps, 0), WALKER), wall_rows, post_rows, NORMAL_TABLE
    )
    clip.ranges = sweeps["ranges"][:, :beams].copy()
    return clip


def _add_recesses(rng: np.random.Generator, walls: np.ndarray) -> np.ndarray:
    """Break (n, 2) long walls into panels set in and out, with some open: door frames, pilasters, side passages."""
    panels = [np.zeros((0, 2), complex)]
    for start, end in walls:
        span = abs(end - start) + 1e-9
        cuts = np.sort(np.r_[0, rng.random(rng.poisson(span / 2.5)), 1])
        depth = rng.choice([0, 0, 0.05, -0.1, 0.15, -0.3], len(cuts) - 1).repeat(2)
        corners = start + (end - start) * (cuts.repeat(2)[1:-1] + 1j * depth / span)
        panels.append(np.column_stack([corners[:-1], corners[1:]])[rng.random(len(corners) - 1) < 0.92])
    return np.vstack(panels)


def populate(rng: np.random.Generator, clip: Clip, props: int, companion: bool) -> None:
    """Draw walkers and still things into the clip's free space; a companion keeps pace with the robot."""
    steps, beams = np.nonzero((clip.ranges > 0.9) & (clip.ranges < np.inf))  # nearer returns may be the robot
    steps, beams = steps[::5], beams[::5]
    clearance = Clearance(clip.points(steps, beams, clip.ranges[steps, beams]), clip.position.mean())
    steps, beams = (rng.integers(size, size=300) for size in clip.ranges.shape)
    reach = np.nan_to_num(clip.ranges[steps, beams], nan=6.0).clip(0, min(clip.range_max, 10))
    places = clip.points(steps, beams, reach * np.sqrt(rng.random(300)))
    places = places[np.abs(places[:, None] - clip.position).min(axis=1) > 0.6]

    starts = places[clearance(places) > 0.35][: rng.choice([1, 2, 2, 4, 4, 7, 7, 20])]
    paces = np.abs(rng.normal(1.1, 0.45, len(starts))).clip(0.25, 2.6)
    paths = list(wander(rng, starts, paces, len(clip.yaw), clip.dt, clearance).T)
    drift = 0.25 * smooth_noise(rng, (len(clip.yaw), 4), 2.0 / clip.dt).view(complex)
    for leader in paths[: rng.choice([0, 0, 1, 3])]:  # couples and groups
        gap = rng.uniform(0.5, 0.9) * np.exp(2j * np.pi * rng.random())
        paths += [leader + rank * gap + 0.1 * rank * drift[:, 0] for rank in (1, -1, 2)[: rng.choice([1, 1, 2, 3])]]
    if companion:
        side = clip.yaw + rng.choice(clip.angles) * 0.7
        side = np.convolve(np.pad(side, 7, "edge"), np.ones(15) / 15, "valid")
        paths.append(clip.position + rng.uniform(0.9, 2.5) * np.exp(1j * side) + drift[:, 1])
    sweeps = clip.sweeps()
    for place in places[::-1][:props]:
        centres, radii = prop(rng)
        _draw_discs(rng, clip, sweeps, place + centres[None], radii[None], np.full(len(sweeps), NOBODY, np.uint8))
    for number, path in enumerate(paths):
        moved = np.maximum.accumulate(np.abs(np.gradient(path, clip.dt))) > 0.25
        centres, radii = figure(rng, path, clip.dt, legs_only=companion and number == len(paths) - 1)
        _draw_discs(rng, clip, sweeps, centres, radii, np.where(moved, FIGURE + number, UNSURE).astype(np.uint8))
    clip.ranges = sweeps["ranges"][:, : len(clip.angles)].copy()


def _draw_discs(
    rng: np.random.Generator, clip: Clip, sweeps: np.ndarray, centres: np.ndarray, radii: np.ndarray, label: np.ndarray
) -> None:
    local = (centres - clip.position[:, None]) * np.exp(-1j * clip.yaw)[:, None]
    radii = np.broadcast_to(radii, local.shape)
    darkness = rng.choice([0, 0, 0, 0.15, 0.4])  # dark cloth gives thin returns, or none
    radii = radii * (1 - darkness * rng.random(local.shape)) * (rng.random(local.shape) > darkness * 0.7)
    _draw(sweeps, clip.labels, local, radii, label, rng.choice([1.0, rng.uniform(0.4, 1.0)]))


@kernel
def _draw(
    sweeps: np.ndarray, labels: np.ndarray, centres: np.ndarray, radii: np.ndarray, label: np.ndarray, relief: float
) -> None:
    """A `relief` under 1 flattens the discs, as a wide beam does."""
    for step in range(len(sweeps)):
        sweep = sweeps[step]
        for disc in range(centres.shape[1]):
            x, y, radius = centres[step, disc].real, centres[step, disc].imag, radii[step, disc]
            if not radius + 0.3 < length(x, y) < sweep.range_max:
                continue
            half = math.asin(radius / length(x, y))
            for first, last in beams_across(sweep, bearing(x, y) - half, 2 * half):
                for beam in range(first, last):
                    chord = radius**2 - (sweep.cos[beam] * y - sweep.sin[beam] * x) ** 2
                    reach = sweep.cos[beam] * x + sweep.sin[beam] * y - (1 - relief) * radius
                    if chord > 0 and not sweep.ranges[beam] < reach - relief * math.sqrt(chord):
                        sweep.ranges[beam], labels[step, beam] = reach - relief * math.sqrt(chord), label[step]
