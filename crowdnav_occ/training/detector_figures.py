"""Made-up people and furniture for the detector to learn from: where they go, and the discs that a lidar sees of them.

Points are complex numbers in the odometry frame; arrays start with the axis of time.
"""

from typing import NamedTuple

import cv2
import numpy as np

_CELL = 0.1  # m
_SWERVES = np.exp(1j * np.array([0.0, 0.35, -0.35, 0.8, -0.8, 1.5, -1.5, 3.0]))
_SIDES = np.array([1j, -1j])
_CORNERS = np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j])
FIGURES = {"legs": 0.64, "skirt": 0.04, "torso": 0.17, "disc": 0.07, "plain legs": 0.08}  # as a planar lidar sees them
PROPS = {"pole": 0.08, "bin": 0.17, "chair": 0.14, "table": 0.08, "railing": 0.05, "box": 0.3, "heap": 0.18}
OUTDOOR_PROPS = {"trunk": 0.35, "oddments": 0.25, "railing": 0.15, "bin": 0.05, "box": 0.05, "heap": 0.15}
SOLID_PROPS = {"pole": 0.1, "bin": 0.15, "box": 0.3, "heap": 0.45}  # in a flattened cloud, a chair is a heap


class Clearance:
    """The distance to the nearest of some points."""

    def __init__(self, obstacles: np.ndarray, centre: complex, reach: float = 22.0) -> None:
        self._corner, self._cells = centre - reach * (1 + 1j), round(2 * reach / _CELL)
        free = np.ones((self._cells, self._cells), np.uint8)
        free[self._index(obstacles)] = 0
        self._distance = cv2.distanceTransform(free, cv2.DIST_L2, 3) * _CELL

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self._distance[self._index(points)]

    def _index(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cells, last = (points - self._corner) / _CELL, self._cells - 1
        return cells.real.astype(int).clip(0, last), cells.imag.astype(int).clip(0, last)


class Discs(NamedTuple):
    centres: np.ndarray  # (steps or 1, discs)
    radii: np.ndarray  # the same


def draw_kind(rng: np.random.Generator, shares: dict[str, float]) -> str:
    weights = np.array(list(shares.values()))
    return list(shares)[rng.choice(len(shares), p=weights / weights.sum())]


def wander(
    rng: np.random.Generator,
    starts: np.ndarray,
    velocities: np.ndarray,
    steps: int,
    dt: float,
    clearance: Clearance,
    veering: float,
) -> np.ndarray:
    """(steps, walkers) positions of walkers who veer at up to `veering` rad/s, pause, and steer round obstacles."""
    count = len(starts)
    veers = np.exp(1j * dt * smooth_noise(rng, (steps, count), 1.5 / dt) * rng.uniform(0, veering, count))
    going = smooth_noise(rng, (steps, count), 2.5 / dt) > rng.choice([-9, -9, -9, -0.7, 0.3], count)
    heading, paces = np.exp(1j * np.angle(velocities)), np.abs(velocities)
    position, velocity, path = starts, heading * paces * going[0], np.empty((steps, count), complex)
    ahead, rows = np.array([0.4, 0.9]), np.arange(count)
    for step in range(steps):
        heading = heading * veers[step]
        if step % 2 == 0:
            options = heading[:, None] * _SWERVES
            room = clearance(position[:, None, None] + options[..., None] * ahead).min(axis=2)
            heading = options[rows, np.minimum(room, 0.35).argmax(axis=1)]
        velocity = velocity + min(dt / 0.4, 1.0) * (heading * paces * going[step] - velocity)
        path[step] = position = position + velocity * dt
    return path


def smooth_noise(rng: np.random.Generator, shape: tuple[int, int], steps: float) -> np.ndarray:
    """Noise of about unit size that changes over so many steps."""
    at = np.arange(shape[0]) / steps + rng.random()
    knots, before, share = rng.normal(size=(int(at[-1]) + 2, shape[1])), at.astype(int), (at % 1)[:, None]
    return 1.2 * (knots[before] * (1 - share) + knots[before + 1] * share)


def figure(rng: np.random.Generator, kind: str, path: np.ndarray, dt: float) -> Discs:
    """A random person who follows `path`. The kind is one of `FIGURES`, "bare legs" (two discs), or one of a
    cloud's: "silhouette" or "shoulders".
    """
    velocity = np.gradient(path, dt)
    speed = np.abs(velocity)
    last_moving = np.maximum.accumulate(np.where(speed > 0.1, np.arange(len(path)), 0))
    facing = np.exp(1j * np.angle(velocity[last_moving] + 1e-3 * np.exp(2j * np.pi * rng.random())))[:, None]
    stride = (0.6 + 0.6 * np.minimum(speed, 2.0)) * rng.uniform(0.85, 1.15)
    phase = 2 * np.pi * (np.cumsum(speed * dt / stride) + rng.random())
    walking = np.clip(speed / 0.4, 0, 1)[:, None]
    # A foot rests and then swings, which skews the sine.
    swing = np.sin(phase[:, None] + [0, np.pi] + rng.uniform(0, 0.5) * np.cos(phase[:, None] + [0, np.pi]))
    swing *= stride[:, None] * np.maximum(walking, 0.15)
    stance = (1 - walking) * _SIDES * (rng.uniform(-0.02, 0.12) + 1j * rng.normal(0, 0.06))
    offsets, radii = _shape(rng, kind, swing, stance)
    if kind not in ("disc", "plain legs"):  # cloth flaps on a walker; someone who stands sways, and may fidget
        flap = rng.uniform(0.002, 0.018) * np.maximum(walking, 0.08)
        sway = rng.choice([0.002, 0.005, 0.012, 0.03]) * smooth_noise(rng, (len(path), 2 * len(radii)), 1.2 / dt)
        offsets = offsets + sway.view(complex) + flap * rng.normal(size=sway.shape).view(complex)
        radii = radii * (1 + 8 * flap * rng.normal(size=offsets.shape)).clip(0.4, 1.5)
    return Discs(path[:, None] + facing * offsets, np.broadcast_to(radii, offsets.shape))


def _shape(rng: np.random.Generator, kind: str, swing: np.ndarray, stance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Discs about a person's centre, with forward along the real axis; `swing` and `stance` are (steps, 2)."""
    still = np.zeros_like(swing)
    if kind == "disc":
        return still[:, :1] + 0j, np.array([rng.uniform(0.15, 0.5 if np.ptp(swing[:, 0]) else 0.26)])
    if kind == "plain legs":
        legs = swing * rng.choice([0.0, 0.12, 0.2]) + _SIDES * rng.uniform(0.08, 0.16)
        return legs, np.full(2, rng.uniform(0.05, 0.09))
    if kind == "silhouette":  # a flattened cloud shows the whole body at once, out to the hands and feet
        torso, legs = _shape(rng, "torso", swing, stance), _shape(rng, "legs", swing * 1.3, stance)
        return np.hstack([torso[0], legs[0]]), np.hstack([torso[1], legs[1]])
    if kind == "shoulders":  # with the head and the upper arms; at times the head alone
        body, radii = _shape(rng, "torso", swing * 0.4, stance)
        return (body[:, :4] * 0.85, radii[:4] * 0.9) if rng.random() < 0.9 else (body[:, :1], np.array([0.09]))
    if kind == "torso":
        chest, arm = rng.uniform(0.1, 0.17), rng.uniform(0.025, 0.06)
        arms = swing * rng.uniform(0, 0.28) + _SIDES * (chest + rng.uniform(0.07, 0.17)) + rng.uniform(0, 0.2, 2) ** 1.5
        bag = still[:, :1] + rng.choice([0, 0, 0, -0.18, 0.25j, 0.4])
        discs = [still + _SIDES * rng.uniform(0.03, 0.08), arms, bag]
        return np.hstack(discs), np.array([chest, chest, arm, arm, rng.uniform(0.05, 0.13)])
    legs = swing * rng.uniform(0.07, 0.27) + _SIDES * rng.uniform(0.06, 0.13) + stance
    radius = rng.uniform(0.028, 0.08)
    if kind == "skirt":
        return np.hstack([legs / 2, still[:, :1]]), np.array([0.11, 0.11, rng.uniform(0.12, 0.19)])
    if kind == "bare legs":
        return legs, np.full(2, radius)
    # A second disc makes each leg oval: a trouser leg, or a lifted foot.
    return np.hstack([legs, legs + rng.uniform(0, 0.05) * (1 - 2 * swing)]), radius * np.array([1, 1, 0.85, 0.85])


def prop(rng: np.random.Generator, kind: str, place: complex) -> Discs:
    """Something of one of the kinds in `PROPS` or `OUTDOOR_PROPS` that stands at `place`."""
    centres, radii = _prop_shape(rng, kind)
    return Discs(place + np.exp(2j * np.pi * rng.random()) * centres[None], np.broadcast_to(radii, centres.shape)[None])


def _prop_shape(rng: np.random.Generator, kind: str) -> tuple[np.ndarray, np.ndarray | float]:
    thin = 0.008 + 0.022 * rng.random() ** 2
    if kind == "pole":
        return np.zeros(1, complex), thin if rng.random() < 0.7 else rng.uniform(0.03, 0.1)
    if kind == "trunk":  # or a tuft, or a bollard
        return np.zeros(1, complex), rng.uniform(0.02, 0.15)
    if kind == "oddments":
        return rng.uniform(0.12, 0.3) * rng.normal(size=2 * rng.integers(2, 5)).view(complex), thin
    if kind == "bin":
        return np.zeros(1, complex), rng.uniform(0.1, 0.4)
    if kind == "chair":
        return _CORNERS * rng.uniform(0.15, 0.3), thin
    if kind == "table":  # with its chairs
        seats = rng.uniform(0.45, 0.9) * 1j ** np.arange(rng.integers(1, 5))
        chairs = seats[:, None] + 0.21 * _CORNERS * np.exp(0.4j * rng.normal(size=(len(seats), 1)))
        legs = _CORNERS.real * rng.uniform(0.3, 0.9) + 1j * _CORNERS.imag * rng.uniform(0.3, 0.45)
        return np.r_[legs, chairs.ravel()], np.r_[np.full(4, rng.uniform(0.015, 0.035)), np.full(chairs.size, thin)]
    if kind == "railing":  # or a row of bollards
        stout = rng.random() < 0.2
        spacing = rng.uniform(0.6, 1.5) if stout else rng.uniform(0.1, 0.7)
        return np.arange(rng.choice([2, 3, 5, 8])) * spacing + 0j, rng.uniform(0.03, 0.1) if stout else thin
    if kind == "box":  # or a panel
        corners = _CORNERS.real * rng.uniform(0.08, 0.4) + 1j * _CORNERS.imag * rng.uniform(0.02, 0.3)
        return (corners + np.linspace(0, 1, 20)[:, None] * (np.roll(corners, 1) - corners)).ravel(), 0.025
    count = rng.integers(3, 9)  # a bag, a plant, an office chair
    return rng.uniform(0.07, 0.22) * rng.normal(size=2 * count).view(complex), rng.uniform(0.015, 0.1, count)
