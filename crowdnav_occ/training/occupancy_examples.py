"""Examples for the occupancy branch: what a driving robot remembers, what was there, and where people went next."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.mapping.forecast import FORECAST_CELLS, HORIZONS
from crowdnav_occ.perception.mapping.history import GridHistory
from crowdnav_occ.perception.mapping.memory import GridMemory
from crowdnav_occ.sim.drivers import orca_commands
from crowdnav_occ.sim.state import MAX_PEOPLE
from crowdnav_occ.sim.world import World
from crowdnav_occ.training.grids import draw_future, people_in_sight

_SPACING = 0.7  # s between examples; successive scans are nearly the same
_AHEAD = HORIZONS[-1][1]
_PENDING = math.ceil(_AHEAD / _SPACING) + 1
_PACES = (0.0, 0.3, 0.6, 0.8, 1.0, 1.0, 1.0, 1.0)  # shares of the top speed
_PACE_HELD = 2.5  # s, on average
_ROOM_TO_DODGE = 0.5  # m from the nearest wall


class Driver:
    """Moves robots for data: by ORCA in the open, and among walls along the global path, at a changing pace."""

    def __init__(self, world: World, seed: int) -> None:
        self._world, self._rng, self._paces = world, np.random.default_rng(seed), np.ones(len(world.bases))

    def step(self) -> np.ndarray:
        """Moves on to the next scan, and returns the rows in which a new episode has begun."""
        world, episodes = self._world, self._world.episodes
        changed = self._rng.random(len(episodes)) < episodes["period"] / _PACE_HELD
        self._paces[changed] = self._rng.choice(_PACES, changed.sum())
        # ORCA is blind to walls, and would dodge into them.
        commands = np.where(episodes["obstacle_gap"][:, None] < _ROOM_TO_DODGE, self._heedless(), orca_commands(world))
        commands[:, :2] *= np.where(episodes["walls"] > 0, self._paces, 1.0)[:, None]
        ended = world.step(commands)
        ended = ended[episodes["person_gap"][ended] > 0]  # carrying on past people keeps the crowded moments
        world.reset(ended)
        return ended

    def _heedless(self) -> np.ndarray:
        bases, limits, (x, y) = self._world.bases, self._world.limits, self._world.aims().T
        turn = np.angle((x - bases["x"] + 1j * (y - bases["y"])) * np.exp(-1j * bases["yaw"]))
        speed = limits["max_speed"] * np.cos(turn).clip(0) ** 4
        return np.column_stack(
            [speed, np.zeros_like(speed), (2.5 * turn).clip(-limits["max_turn_rate"], limits["max_turn_rate"])]
        )


class Examples(NamedTuple):
    notes: list[np.ndarray]  # what was noted at each example's scan
    visits: np.ndarray  # uint8[n, FORECAST_CELLS, FORECAST_CELLS], as `draw_future` marks them


def examples_from(
    world: World, seed: int, memories: Sequence[GridMemory | GridHistory], note: Callable[[np.ndarray, np.ndarray], Any]
) -> Iterator[Examples]:
    """Drive for ever, and after each scan yield the examples whose future is now known.

    The `memories` get every scan. `note(rows, in_sight)` gives arrays to keep for those rows.
    """
    robots, driver = len(world.bases), Driver(world, seed)
    begun, due = np.full((robots, _PENDING), np.nan), np.zeros(robots)
    poses, in_sight = np.zeros((robots, _PENDING, 4)), np.zeros((robots, _PENDING, MAX_PEOPLE), np.int64)
    visits, kept = np.zeros((robots, _PENDING, FORECAST_CELLS, FORECAST_CELLS), np.uint8), None
    while True:
        ended = driver.step()
        begun[ended], due[ended] = np.nan, 0.0
        for memory in memories:
            memory.reset(ended)
            memory.update(world.sweeps)
        times = world.episodes["time"]
        rows = np.flatnonzero(times >= due)
        slots, bases, lit = np.isnan(begun[rows]).argmax(1), world.bases[rows], people_in_sight(world)
        notes = note(rows, lit)
        kept = kept or [np.zeros((robots, _PENDING, *each.shape[1:]), each.dtype) for each in notes]
        for store, each in zip(kept, notes, strict=True):
            store[rows, slots] = each
        begun[rows, slots], due[rows], visits[rows, slots] = times[rows], times[rows] + _SPACING, 0
        poses[rows, slots] = np.column_stack([bases["x"], bases["y"], np.cos(bases["yaw"]), np.sin(bases["yaw"])])
        in_sight[rows, slots] = lit[rows]
        _follow_up(world.episodes, world.people, begun, poses, in_sight, visits)
        known = (times + world.episodes["period"] / 2)[:, None] - begun > _AHEAD
        begun[known] = np.nan
        yield Examples([store[known] for store in kept], visits[known])


@kernel
def _follow_up(
    episodes: np.ndarray,
    people: np.ndarray,
    begun: np.ndarray,
    poses: np.ndarray,
    in_sight: np.ndarray,
    visits: np.ndarray,
) -> None:
    for row in range(len(episodes)):
        episode = episodes[row]
        for slot in range(_PENDING):
            if not math.isnan(begun[row, slot]):
                pose, elapsed = poses[row, slot], episode.time - begun[row, slot]
                base, present = (pose[0], pose[1], pose[2], pose[3]), people[row, : episode.people]
                draw_future(present, base, in_sight[row, slot], elapsed, episode.period, visits[row, slot])


def chances_of(visits: np.ndarray) -> np.ndarray:
    """uint8[n, 2, horizons, cells, cells] of 0 or 1: `anyone`, then `hidden`."""
    bits = np.arange(2 * len(HORIZONS), dtype=np.uint8).reshape(2, -1, 1, 1)
    return visits[:, None, None] >> bits & 1
