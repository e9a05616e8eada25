"""Made-up people for the detector to learn from: where they walk, and the discs that a lidar sees of them.

Points are complex numbers in the odometry frame; arrays start with the axis of time.
"""

import cv2
import numpy as np

_CELL = 0.1  # m
_SWERVES = np.exp(1j * np.array([0.0, 0.35, -0.35, 0.8, -0.8, 1.5, -1.5, 3.0]))
_KINDS = {"legs": 0.54, "skirt": 0.05, "torso": 0.2, "silhouette": 0.06, "disc": 0.08, "plain legs": 0.07}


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


def wander(
    rng: np.random.Generator, starts: np.ndarray, paces: np.ndarray, steps: int, dt: float, clearance: Clearance
) -> np.ndarray:
    """(steps, walkers) positions of walkers who veer, pause, and steer round obstacles."""
    count = len(starts)
    veers = np.exp(1j * dt * smooth_noise(rng, (steps, count), 1.5 / dt) * rng.uniform(0, 0.7, count))
    going = smooth_noise(rng, (steps, count), 2.5 / dt) > rng.choice([-9, -9, -0.7, 0.3], count)
    heading = np.exp(1j * rng.uniform(0, 2 * np.pi, count))
    position, velocity, path = starts, heading * paces * going[0], np.empty((steps, count), complex)
    for step in range(steps):
        options = (heading * veers[step])[:, None] * _SWERVES
        room = clearance(position[:, None, None] + options[..., None] * [0.4, 0.9]).min(axis=2)
        heading = options[np.arange(count), np.minimum(room, 0.35).argmax(axis=1)]
        velocity = velocity + min(dt / 0.4, 1.0) * (heading * paces * going[step] - velocity)
        path[step] = position = position + velocity * dt
    return path


def smooth_noise(rng: np.random.Generator, shape: tuple[int, int], steps: float) -> np.ndarray:
    """Noise of about unit size that changes over so many steps."""
    at = np.arange(shape[0]) / steps + rng.random()
    knots, before, share = rng.normal(size=(int(at[-1]) + 2, shape[1])), at.astype(int), (at % 1)[:, None]
    return 1.2 * (knots[before] * (1 - share) + knots[before + 1] * share)


def figure(rng: np.random.Generator, path: np.ndarray, dt: float, legs_only: bool) -> tuple[np.ndarray, np.ndarray]:
    """The (steps, discs) centres and radii of a random person who walks along `path`."""
    velocity = np.gradient(path, dt)
    speed = np.abs(velocity)
    last_moving = np.maximum.accumulate(np.where(speed > 0.1, np.arange(len(path)), 0))
    facing = np.exp(1j * np.angle(velocity[last_moving] + 1e-3 * np.exp(2j * np.pi * rng.random())))[:, None]
    stride = (0.6 + 0.6 * np.minimum(speed, 2.0)) * rng.uniform(0.85, 1.15)
    phase = 2 * np.pi * (np.cumsum(speed * dt / stride) + rng.random())
    # A foot rests and then swings, which skews the sine.
    swing = np.sin(phase[:, None] + [0, np.pi] + rng.uniform(0, 0.5) * np.cos(phase[:, None] + [0, np.pi]))
    swing *= (stride * np.clip(speed / 0.4, 0.15, 1))[:, None]
    kind = "legs" if legs_only else rng.choice(list(_KINDS), p=list(_KINDS.values()))
    offsets, radii = _shape(rng, kind, swing)
    if kind not in ("disc", "plain legs"):
        flap = rng.uniform(0.002, 0.018)
        offsets = offsets + flap * (rng.normal(size=offsets.shape) + 1j * rng.normal(size=offsets.shape))
        radii = radii * (1 + 8 * flap * rng.normal(size=offsets.shape)).clip(0.4, 1.5)
    return path[:, None] + facing * offsets, np.broadcast_to(radii, offsets.shape)


def _shape(rng: np.random.Generator, kind: str, swing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Discs about a person's centre, with forward along the real axis; `swing` is (steps, 2)."""
    sides, still = np.array([1j, -1j]), np.zeros_like(swing)
    if kind == "disc":
        return still[:, :1] + 0j, np.array([rng.uniform(0.15, 0.5)])
    if kind == "plain legs":
        return swing * rng.choice([0.0, 0.12, 0.2]) + sides * rng.uniform(0.08, 0.16), np.full(
            2, rng.uniform(0.05, 0.09)
        )
    if kind == "silhouette":  # a flattened cloud shows the whole body at once
        parts = _shape(rng, "torso", swing), _shape(rng, "legs", swing)
        return np.hstack([parts[0][0], parts[1][0]]), np.hstack([parts[0][1], parts[1][1]])
    if kind == "torso":
        chest, arm = rng.uniform(0.1, 0.17), rng.uniform(0.025, 0.06)
        arms = swing * rng.uniform(0, 0.28) + sides * (chest + rng.uniform(0.07, 0.2))
        bag = still[:, :1] + rng.choice([0, 0, -0.18, 0.25j, 0.4])
        discs = [still + sides * rng.uniform(0.03, 0.08), arms, bag]
        return np.hstack(discs), np.array([chest, chest, arm, arm, rng.uniform(0.05, 0.13)])
    legs = swing * rng.uniform(0.07, 0.27) + sides * rng.uniform(0.055, 0.13)
    radius = rng.uniform(0.035, 0.08)
    if kind == "skirt":
        return np.hstack([legs / 2, still[:, :1]]), np.array([0.11, 0.11, rng.uniform(0.12, 0.19)])
    # A second disc makes each leg oval: a trouser leg, or a lifted foot.
    return np.hstack([legs, legs + rng.uniform(0, 0.05) * (1 - 2 * swing)]), radius * np.array([1, 1, 0.85, 0.85])


def prop(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The centres about its middle, and the radii, of the discs of something that stands still."""
    kind, turn = rng.integers(6), np.exp(2j * np.pi * rng.random())
    if kind == 0:  # a post or a bin
        return np.zeros(1, complex), np.array([rng.choice([rng.uniform(0.015, 0.09), rng.uniform(0.09, 0.35)])])
    if kind == 1:  # a chair or a table
        corners = np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])
        return turn * corners * rng.uniform(0.15, 0.35), np.full(4, rng.uniform(0.01, 0.05))
    if kind == 2:  # a railing, or two posts like legs
        count = rng.choice([2, 2, 3, 8])
        return turn * np.arange(count) * rng.uniform(0.12, 0.5), np.full(count, rng.uniform(0.015, 0.08))
    if kind == 3:  # a box
        side, corners = np.linspace(0, 1, 14)[:, None], np.array([1, 1j, -1, -1j]) * rng.uniform(0.15, 0.45)
        return turn * (corners + side * (np.roll(corners, 1) - corners)).ravel(), np.full(56, 0.03)
    count = rng.integers(2, 7)  # a bag, a plant, a heap
    return rng.uniform(0.04, 0.2) * (rng.normal(size=count) + 1j * rng.normal(size=count)), rng.uniform(
        0.02, 0.1, count
    )
