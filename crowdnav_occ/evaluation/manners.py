"""What an episode was like for the people in it, and how directly the robot went."""

import math
from typing import Annotated, Any

import numpy as np

from crowdnav_occ.geometry import length
from crowdnav_occ.jit import kernel
from crowdnav_occ.records import Record, dtype_of
from crowdnav_occ.sim.conduct import BRUSH_GAP, BRUSH_SPEED
from crowdnav_occ.sim.scene import distances_along
from crowdnav_occ.sim.state import Base, Episode
from crowdnav_occ.sim.world import World

FAULTS = ("brushed", "lost_ground", "cut_through", "blocked")  # a trip that arrives with none of these is clean
FIGURES = (
    "slowness",  # its time, over that of the natural way at top speed
    "detour",  # its path, over the natural way
    "turning",  # degrees for each metre of the natural way
    "imposed",  # m by which people were put off their course
    "met",  # oncoming people
    "kept_right",  # of those
)
_LOST_GROUND = 1.0  # m back along the natural way
_CUTTING = 0.2  # m from the line between two of a party
_BLOCKING = 4.0  # s that one person is held up
_WAY_POINTS, _WAY_WINDOW = 400, 3.0  # m either way within which the robot is looked for


class _Tally(Record):
    way_length: float
    way: Annotated[np.ndarray, "f4", _WAY_POINTS, 2]  # evenly spaced: the planned path, or else a straight line
    at: int
    farthest: int
    brushed: bool
    lost_ground: bool
    cut_through: bool
    blocked: bool
    turned: float
    imposed: float
    met: int
    kept_right: int
    rightness: float  # towards whoever is oncoming at the last scan; 0 for nobody


@kernel
def _follow_way(tally: _Tally, base: Base) -> None:
    spacing = tally.way_length / (_WAY_POINTS - 1)
    window, least, last = int(_WAY_WINDOW / spacing) + 1, np.inf, tally.at
    for index in range(max(last - window, 0), min(last + window + 1, _WAY_POINTS)):
        distance = length(tally.way[index, 0] - base.x, tally.way[index, 1] - base.y)
        if distance < least:
            least, tally.at = distance, index
    tally.farthest = max(tally.farthest, tally.at)
    tally.lost_ground |= (tally.farthest - tally.at) * spacing > _LOST_GROUND


@kernel
def _note_conduct(tally: _Tally, episode: Episode) -> None:
    conduct = episode.conduct
    tally.brushed |= conduct.passing_gap < BRUSH_GAP and conduct.speed > BRUSH_SPEED
    tally.cut_through |= conduct.party_gap < _CUTTING
    tally.blocked |= conduct.longest_hold >= _BLOCKING
    tally.imposed += conduct.imposing * episode.period
    rightness = conduct.keeping_right - conduct.keeping_left
    if tally.rightness and not rightness:
        tally.met, tally.kept_right = tally.met + 1, tally.kept_right + (tally.rightness > 0)
    tally.rightness = rightness


@kernel
def _add(tallies: np.ndarray, episodes: np.ndarray, bases: np.ndarray) -> None:
    for row in range(len(tallies)):
        _follow_way(tallies[row], bases[row])
        _note_conduct(tallies[row], episodes[row])
        tallies[row].turned += abs(bases[row].wz) * episodes[row].period


class MannersMeter:
    def __init__(self, robots: int) -> None:
        self._tallies = np.zeros(robots, dtype_of(_Tally))

    def reset(self, rows: Any = slice(None)) -> None:
        self._tallies[rows] = 0

    def add(self, world: World) -> None:
        """Call after each step."""
        for row in np.flatnonzero(self._tallies["way_length"] == 0).tolist():
            scene = world.setups[row].scene
            way = np.vstack([leg.path for leg in scene.legs] or [np.array([scene.start, scene.goal])])
            along = distances_along(way)
            even = np.linspace(0, along[-1], _WAY_POINTS)
            self._tallies["way"][row] = np.column_stack([np.interp(even, along, column) for column in way.T])
            self._tallies["way_length"][row] = max(along[-1], 0.1)
        _add(self._tallies, world.episodes, world.bases)

    def result(self, world: World, row: int) -> tuple:
        """The `FAULTS`, then the `FIGURES`."""
        tally, episode, speed = self._tallies[row], world.episodes[row], world.limits["max_speed"][row]
        amounts = episode["time"] * speed, episode["path_length"], math.degrees(tally["turned"])
        ratios = (amount / tally["way_length"] for amount in amounts)
        return *(tally[name] for name in FAULTS), *ratios, tally["imposed"], tally["met"], tally["kept_right"]
