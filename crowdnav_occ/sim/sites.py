"""A user's own site, from a drawing or a map_server map: its walls, where there is room, and the ways through it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from random import Random

import cv2
import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, PositiveFloat
from scipy.ndimage import uniform_filter1d

from crowdnav_occ.config import Config, read_yaml
from crowdnav_occ.errors import InputError
from crowdnav_occ.files import cached_until_edited
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.sim.global_planner import shortest_way
from crowdnav_occ.sim.map_file import MAX_CELLS, Map, Metres
from crowdnav_occ.sim.scene import Point, Post, Scene, Wall, outline

_CELL = 0.05  # m, for a drawing
_SHORTEST, _LONGEST = 3.0, 12.0  # m between a random start and goal
_SPOT_SPACING, _SPOT_MARGIN = 0.25, 0.25  # m between the points where trips begin; and round a robot that turns there
_WALKING_ROOM = 0.4  # m from a random trail to a wall
_MARGIN = 0.02  # m on either side, without which a robot does not fit
_NARROWEST_DOOR = 0.6  # m; a smaller gap is taken for one between furniture
_OPEN_GROUND = 6.0  # m round what is drawn


class Drawing(Config):
    walls: list[list[tuple[Metres, Metres]]] = Field(default=[], description="each a line through two or more corners")
    posts: list[tuple[Metres, Metres, PositiveFloat]] = Field(default=[], description="x, y, radius")


@dataclass(eq=False)
class Site:
    free: np.ndarray  # a mask whose rows run along y; its border is not free
    cell: float  # m
    frame: Transform  # the pose of the first cell's centre
    walls: list[Wall]
    posts: list[Post]
    inset: float = 0.0  # m by which the walls stand nearer than the centres of the cells that are not free
    _spots: dict[tuple[float, float], np.ndarray] = field(default_factory=dict, init=False)

    @cached_property
    def clearance(self) -> np.ndarray:
        return self.cell * cv2.distanceTransform(self.free, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) - self.inset

    @cached_property
    def _wall_table(self) -> np.ndarray:
        return np.array(self.walls, float).reshape(-1, 4)

    def trip(self, start: Point, goal: Point) -> Scene:
        """With nobody in it. The robot must stop at the goal."""
        return Scene(start, goal, self.walls, self.posts, time_limit=120.0, must_stop=True, tabled=self._wall_table)

    def clearance_at(self, points: ArrayLike) -> np.ndarray:
        """To the nearest wall or post, m; none outside the site."""
        rows, columns = np.moveaxis(self._cells(points), -1, 0)
        return self.clearance[rows, columns]

    def without(self, areas: Sequence[Sequence[Point]]) -> "Site":
        """As it is for a robot that has to keep out of some polygons."""
        free = self.free.copy()
        for corners in areas:
            cells = np.rint(self.frame.inverse().apply(corners) / self.cell).clip(-(2**20), 2**20)
            cv2.fillPoly(free, [cells.astype(np.int32)], 0)
        return replace(self, free=free)

    def path(self, start: ArrayLike, goal: ArrayLike, width: float) -> np.ndarray | None:
        """(n, 2) points a cell apart for something of this width, if there is a way."""
        least, ends = width / 2 + _MARGIN, np.array([start, goal], float)
        if self.clearance_at(ends).min() <= least:
            return None
        first, last = map(tuple, self._cells(ends).tolist())
        if not len(cells := shortest_way(self.clearance, least, first, last)):
            return None
        points = self._points(uniform_filter1d(cells.astype(float), 5, axis=0, mode="nearest"))
        return np.vstack([ends[0], points[1:-1], ends[1]])

    def tightest_gap(self, start: ArrayLike, goal: ArrayLike) -> str | None:
        """Where the widest way between two points is narrowest, in words; nothing if they are not connected at all."""
        first, last = map(tuple, self._cells(np.array([start, goal])).tolist())
        low, high = 0.0, float(min(self.clearance[first], self.clearance[last]))
        while high - low > 0.005:
            labels = self._areas(middle := (low + high) / 2)
            low, high = (middle, high) if labels[first] == labels[last] else (low, middle)
        if not len(cells := shortest_way(self.clearance, low, first, last)):
            return None
        clearances = self.clearance[cells[:, 0], cells[:, 1]]
        x, y = self._points(cells[clearances.argmin()])
        return f"the gap at ({x:.1f}, {y:.1f}), about {2 * clearances.min():.2f} m wide"

    def cut_off(self, width: float, diameter: float) -> tuple[float, str]:
        """The share of the floor that lies behind doors which this robot cannot pass, and the door of the most."""
        labels, roomy = self._areas(width / 2 + _MARGIN), self.clearance > diameter / 2 + _SPOT_MARGIN
        reached = roomy & (labels == _commonest(labels[roomy]))
        if width <= _NARROWEST_DOOR - 2 * _MARGIN or not reached.any():
            return 0.0, ""
        rooms, inside = (
            self._areas(_NARROWEST_DOOR / 2),
            np.unravel_index(np.argmax(self.clearance * reached), roomy.shape),
        )
        beyond = roomy & ~reached & (rooms == rooms[inside])
        if not beyond.any():
            return 0.0, ""
        outside = np.unravel_index(np.argmax(self.clearance * (labels == _commonest(labels[beyond]))), roomy.shape)
        door = self.tightest_gap(*self._points(np.array([inside, outside])))
        return float(beyond.sum() / (beyond.sum() + reached.sum())), door or ""

    def scene(self, rng: Random, width: float, diameter: float | None = None) -> Scene:
        """A random trip for a robot of this width, which sweeps `diameter` when it turns."""
        spots = self.open_spots(math.ceil(20 * width) / 20, math.ceil(20 * (diameter or width)) / 20)
        for _ in range(100):
            start = spots[rng.randrange(len(spots))] if len(spots) else np.zeros(2)
            distances = np.hypot(*(spots - start).T)
            goals, near = spots[(distances > _SHORTEST) & (distances < _LONGEST)], spots[distances < _LONGEST]
            if len(goals):
                break
        else:
            raise InputError(f"the site has no two connected spots {_SHORTEST:g} m apart for a robot {width:g} m wide")
        (x, y), (goal_x, goal_y) = start, goals[rng.randrange(len(goals))]
        scene = self.trip((x, y), (goal_x, goal_y))
        scene.trails = self._trails(rng, near)
        scene.people = rng.randint(0, min(len(near) // 100 + 1, 25)) if scene.trails else 0
        scene.narrow = bool(np.median(self.clearance_at(near)) < 1.0)
        return scene

    def trails_near(self, rng: Random, points: np.ndarray) -> list[list[Point]]:
        """Where people might wander within sight of some points."""
        spots, trails = self.open_spots(_NARROWEST_DOOR, _NARROWEST_DOOR), []
        for _ in range(4):
            near = spots[np.hypot(*(spots - points[rng.randrange(len(points))]).T) < _LONGEST]
            trails += self._trails(rng, near) if len(near) else []
        return trails

    def _cells(self, points: ArrayLike) -> np.ndarray:
        cells = np.rint(self.frame.inverse().apply(points) / self.cell)[..., ::-1]
        return cells.clip(0, np.subtract(self.free.shape, 1)).astype(int)

    def _points(self, cells: np.ndarray) -> np.ndarray:
        return self.frame.apply(self.cell * cells[..., ::-1])

    def _areas(self, clearance: float) -> np.ndarray:
        """A label for each connected area with more than this clearance, and 0 elsewhere."""
        return cv2.connectedComponents((self.clearance > clearance).astype(np.uint8))[1]

    def open_spots(self, width: float, diameter: float) -> np.ndarray:
        """Roomy points of the largest area that a robot can drive through."""
        if (width, diameter) not in self._spots:
            labels, roomy = self._areas(width / 2 + _MARGIN), self.clearance > diameter / 2 + _SPOT_MARGIN
            stride = max(round(_SPOT_SPACING / self.cell), 1)
            cells = np.argwhere((roomy & (labels == _commonest(labels[roomy])))[::stride, ::stride])
            self._spots[width, diameter] = self._points(stride * cells)
        return self._spots[width, diameter]

    def _trails(self, rng: Random, spots: np.ndarray) -> list[list[Point]]:
        return [trail for _ in range(8) if len(trail := self._trail(rng, spots)) > 1]

    def _trail(self, rng: Random, spots: np.ndarray) -> list[Point]:
        """Hops along clear lines of sight."""
        trail = [spots[rng.randrange(len(spots))]]
        for _ in range(12):
            spot = spots[rng.randrange(len(spots))]
            if len(trail) < 5 and self.clearance_at(np.linspace(trail[-1], spot, 64)).min() > _WALKING_ROOM:
                trail.append(spot)
        return [(x, y) for x, y in trail]


def _commonest(labels: np.ndarray) -> int:
    return int(np.argmax(np.bincount(labels, minlength=1)))


def drawn_site(lines: Sequence[Sequence[Point]], posts: Sequence[Post], open_round: Sequence[Point] = ()) -> Site:
    """It ends at the outermost walls; or, given some points, takes them in with open ground all round."""
    if min(map(len, lines), default=2) < 2:
        raise InputError("walls: each needs at least two corners")
    if not lines and not open_round:
        raise InputError("it needs walls, or a map's image")
    extent = np.array([*(point for line in lines for point in line), *open_round])
    margin = _OPEN_GROUND if open_round else 0.0
    corner, size = extent.min(axis=0) - margin, np.ceil((np.ptp(extent, axis=0) + 2 * margin) / _CELL) + 1
    if size.prod() > MAX_CELLS:
        raise InputError(f"it spans more than the limit of {MAX_CELLS * _CELL**2:g} square metres")
    free = np.zeros(size[::-1].astype(int), np.uint8)
    free[1:-1, 1:-1] = 1
    cv2.polylines(free, [np.rint((np.array(line) - corner) / _CELL).astype(np.int32) for line in lines], False, 0)
    for x, y, radius in posts:
        if max(abs(x - corner[0]), abs(y - corner[1]), radius) > _CELL * size.max():
            raise InputError(f"posts: the one at ({x:g}, {y:g}) lies outside the walls, or is larger than they are")
        cv2.circle(free, np.rint(((x, y) - corner) / _CELL).astype(int).tolist(), round(radius / _CELL), 0, -1)
    walls = [piece for line in lines for piece in outline(list(line))]
    return Site(free, _CELL, Transform.planar(corner[0], corner[1], 0.0), walls, list(posts))


def _mapped_site(source: Map, folder: Path) -> Site:
    free, cell = np.pad(source.free_cells(folder), 1).astype(np.uint8), source.resolution
    return outlined_site(free, cell, Transform.planar(*source.origin) @ Transform.planar(-cell / 2, -cell / 2, 0.0))


def outlined_site(free: np.ndarray, cell: float, frame: Transform) -> Site:
    """With walls round its free cells."""
    # At twice the resolution, an outline can run along the cells' edges. Through their centres it would narrow doors.
    fine = cv2.dilate(cv2.resize(free, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST), np.ones((2, 2), np.uint8))
    walls = []
    for contour in cv2.findContours(fine, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        corners = frame.apply(cell / 2 * (cv2.approxPolyDP(contour, 1.5, True)[:, 0] - 1))
        walls += outline(corners.tolist(), closed=True)
    return Site(free, cell, frame, walls, [], inset=cell / 2)


@cached_until_edited
def load_site(path: Path) -> Site:
    values = read_yaml(path)
    try:
        if "image" in values:
            return _mapped_site(Map(**values), path.parent)
        drawing = Drawing(**values)
        return drawn_site(drawing.walls, drawing.posts)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
