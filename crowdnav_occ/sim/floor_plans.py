"""Random floor plans: corridors that join halls, with doors, side rooms, pillars, furniture and things along walls."""

from random import Random

import cv2
import numpy as np

from crowdnav_occ.perception.sensing.transforms import IDENTITY
from crowdnav_occ.sim.sites import Site, outlined_site

CELL = 0.1  # m
NARROWEST = 0.9  # m, of a door
_COLUMNS, _ROWS = 4, 3  # of junctions
_BORDER = 6.0  # m
_WALL = 0.2  # m thick


def _paint(floor: np.ndarray, centre: complex, along: complex, length: float, width: float, free: bool) -> None:
    """A rectangle, whose length lies along a unit vector."""
    half = complex(length - CELL, width - CELL) / 2
    corners = centre + along * np.array([half, half.conjugate(), -half, -half.conjugate()])
    cv2.fillConvexPoly(floor, np.rint(np.column_stack([corners.real, corners.imag]) / CELL).astype(np.int32), int(free))


def _corridors(rng: Random, junctions: dict[tuple[int, int], complex]) -> list[tuple[complex, complex]]:
    """Enough to join every junction, and a few more."""
    pairs = [(a, b) for a in junctions for b in ((a[0] + 1, a[1]), (a[0], a[1] + 1)) if b in junctions]
    group, kept = {junction: junction for junction in junctions}, []
    for a, b in rng.sample(pairs, len(pairs)):
        if group[a] != group[b] or rng.random() < 0.3:
            group = {junction: group[a] if label == group[b] else label for junction, label in group.items()}
            kept.append((junctions[a], junctions[b]))
    return kept


def _fit_out(rng: Random, floor: np.ndarray, start: complex, end: complex, width: float) -> None:
    """Give a corridor its side rooms, recesses, things along its walls, and perhaps a door across it."""
    span, along = abs(end - start), (end - start) / abs(end - start)
    for _ in range(rng.randint(0, 3)):
        at, out = start + along * rng.uniform(2.0, span - 2.0), along * rng.choice([1j, -1j])
        depth, door = rng.uniform(2.0, 3.2), NARROWEST + rng.uniform(0.0, 0.8) ** 2
        if rng.random() < 0.7:
            _paint(floor, at + out * (width / 2 + _WALL + depth / 2), along, rng.uniform(2.2, 4.0), depth, True)
        _paint(floor, at + out * width / 2, along, door, 2 * rng.uniform(0.3, 0.9), True)
    for _ in range(rng.randint(0, 3) if width > 1.7 else 0):
        at, depth = start + along * rng.uniform(1.5, span - 1.5), rng.uniform(0.2, min((width - 1.2) / 2, 0.8))
        _paint(
            floor, at + along * rng.choice([1j, -1j]) * (width - depth) / 2, along, rng.uniform(0.2, 1.6), depth, False
        )
    if rng.random() < 0.22:
        at, door = start + along * span * rng.uniform(0.35, 0.65), min(NARROWEST + rng.uniform(0.0, 0.9) ** 2, width)
        _paint(floor, at, along, _WALL, width + 0.2, False)
        _paint(floor, at + 1j * along * rng.uniform(-0.5, 0.5) * (width - door), along, 1.2, door, True)


def floor_plan(rng: Random) -> Site:
    xs, ys = (_BORDER + np.cumsum([0] + [rng.uniform(6, 11) for _ in range(count - 1)]) for count in (_COLUMNS, _ROWS))
    askew, widest = rng.choice([0.0, 0.0, 0.4, 1.2]), rng.uniform(1.8, 4.0)
    junctions = {
        (i, j): complex(x + askew * rng.uniform(-1, 1), y + askew * rng.uniform(-1, 1))
        for i, x in enumerate(xs)
        for j, y in enumerate(ys)
    }
    floor = np.zeros((round((ys[-1] + _BORDER) / CELL), round((xs[-1] + _BORDER) / CELL)), np.uint8)
    corridors = [(start, end, rng.uniform(1.25, widest)) for start, end in _corridors(rng, junctions)]
    for start, end, width in corridors:
        _paint(floor, (start + end) / 2, (end - start) / abs(end - start), abs(end - start) + width, width, True)
    for corridor in corridors:
        _fit_out(rng, floor, *corridor)
    for centre in rng.sample(list(junctions.values()), rng.randint(1, 6)):
        length, width = rng.uniform(4, 9), rng.uniform(4, 9)
        _paint(floor, centre, 1, length, width, True)
        for _ in range(rng.randint(0, round(length * width / 10))):
            at = centre + complex(rng.uniform(-0.4, 0.4) * length, rng.uniform(-0.4, 0.4) * width)
            size = rng.choice([(0.2, 0.2), (0.5, 0.5), (rng.uniform(0.5, 2.5), rng.uniform(0.4, 1.0))])
            _paint(floor, at, rng.choice([1, 1j, np.exp(6j * rng.random())]), *size, False)
    for _ in range(rng.choice([0, 0, 60, 300])):  # chair legs, bins, and the specks of a scanned map
        row, column = rng.randrange(1, len(floor) - 2), rng.randrange(1, floor.shape[1] - 2)
        floor[row : row + rng.choice([1, 1, 2]), column : column + rng.choice([1, 1, 2])] = 0
    floor[[0, -1]] = floor[:, [0, -1]] = 0
    return outlined_site(floor, CELL, IDENTITY)
