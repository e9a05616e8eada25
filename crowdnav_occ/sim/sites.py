"""A user's own site, from a YAML scene or a map_server map. Starts, goals and trails are drawn in its free space."""

import math
from functools import lru_cache
from pathlib import Path
from random import Random

import cv2
import numpy as np
from pydantic import Field, PositiveFloat

from crowdnav_occ.config import Config, read_yaml
from crowdnav_occ.errors import InputError
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.sim.map_file import MAX_CELLS, Map, Metres
from crowdnav_occ.sim.scene import Point, Scene, outline
from crowdnav_occ.sim.state import MAX_POSTS, MAX_WALLS

_CELL = 0.05  # m, for a YAML scene
_SHORTEST, _LONGEST = 3.0, 12.0  # m between start and goal
_WALKING_ROOM = 0.4  # m from a trail to a wall


class Drawing(Config):
    walls: list[list[tuple[Metres, Metres]]] = Field(
        min_length=1, description="each a line through two or more corners"
    )
    posts: list[tuple[Metres, Metres, PositiveFloat]] = Field(default=[], description="x, y, radius")


class Site:
    """`free` is a mask of rows along y; `frame` is the pose of its first cell's centre."""

    def __init__(self, free: np.ndarray, cell: float, frame: Transform, walls: list, posts: list) -> None:
        self._clearance = cell * cv2.distanceTransform(free, cv2.DIST_L2, cv2.DIST_MASK_5)
        self._cell, self._frame = cell, frame
        self._walls, self._posts = np.reshape(walls, (-1, 4)), np.reshape(posts, (-1, 3))
        self._spots: dict[float, np.ndarray] = {}

    def scene(self, rng: Random, room: float) -> Scene:
        """As the places of `sim.places`."""
        spots = self._open_spots(math.ceil(10 * room) / 20)
        for _ in range(100):
            start = spots[rng.randrange(len(spots))] if len(spots) else np.zeros(2)
            distances = np.hypot(*(spots - start).T)
            goals, near = spots[(distances > _SHORTEST) & (distances < _LONGEST)], spots[distances < _LONGEST]
            if len(goals):
                break
        else:
            raise InputError(f"the site has no two connected spots {_SHORTEST:g} m apart for a robot {room:g} m wide")
        (x, y), (goal_x, goal_y) = start, goals[rng.randrange(len(goals))]
        scene = Scene((x, y), (goal_x, goal_y), time_limit=120.0, must_stop=True)
        to_walls = np.minimum(*(np.hypot(*(self._walls[:, end : end + 2] - start).T) for end in (0, 2)))
        to_walls -= np.hypot(*(self._walls[:, 2:] - self._walls[:, :2]).T) / 2
        scene.walls = list(map(tuple, self._walls[np.argsort(to_walls)[:MAX_WALLS]]))
        scene.posts = list(map(tuple, self._posts[np.argsort(np.hypot(*(self._posts[:, :2] - start).T))[:MAX_POSTS]]))
        scene.trails = [trail for _ in range(8) if len(trail := self._trail(rng, near)) > 1]
        scene.people = rng.randint(0, min(len(near) // 100 + 1, 25)) if scene.trails else 0
        scene.narrow = bool(np.median(self._clearance_at(near)) < 1.0)
        return scene

    def _open_spots(self, radius: float) -> np.ndarray:
        """Roomy points, 0.25 m apart, of the largest area that a robot can drive through."""
        if radius not in self._spots:
            _, labels = cv2.connectedComponents((self._clearance > radius + 0.13).astype(np.uint8))
            largest = 1 + np.argmax(np.bincount(labels.ravel(), minlength=2)[1:])
            stride = max(round(0.25 / self._cell), 1)
            cells = np.argwhere(((labels == largest) & (self._clearance > radius + 0.25))[::stride, ::stride])
            self._spots[radius] = self._frame.apply(self._cell * stride * cells[:, ::-1])
        return self._spots[radius]

    def _clearance_at(self, points: np.ndarray) -> np.ndarray:
        columns, rows = np.rint(self._frame.inverse().apply(points) / self._cell).astype(int).T
        return self._clearance[rows, columns]

    def _trail(self, rng: Random, spots: np.ndarray) -> list[Point]:
        """Hops along clear lines of sight."""
        trail = [spots[rng.randrange(len(spots))]]
        for _ in range(12):
            spot = spots[rng.randrange(len(spots))]
            if len(trail) < 5 and self._clearance_at(np.linspace(trail[-1], spot, 64)).min() > _WALKING_ROOM:
                trail.append(spot)
        return [(x, y) for x, y in trail]


def _from_drawing(drawing: Drawing) -> Site:
    if min(map(len, drawing.walls)) < 2:
        raise InputError("walls: each needs at least two corners")
    corners = np.concatenate(drawing.walls)
    corner, size = corners.min(axis=0), np.ceil(np.ptp(corners, axis=0) / _CELL) + 1
    if size.prod() > MAX_CELLS:
        raise InputError(f"it spans more than the limit of {MAX_CELLS * _CELL**2:g} square metres")
    free = np.zeros(size[::-1].astype(int), np.uint8)
    free[1:-1, 1:-1] = 1
    cv2.polylines(free, [np.rint((wall - corner) / _CELL).astype(np.int32) for wall in drawing.walls], False, 0)
    for x, y, radius in drawing.posts:
        if max(abs(x - corner[0]), abs(y - corner[1]), radius) > _CELL * size.max():
            raise InputError(f"posts: the one at ({x:g}, {y:g}) lies outside the walls, or is larger than they are")
        cv2.circle(free, np.rint(((x, y) - corner) / _CELL).astype(int).tolist(), math.ceil(radius / _CELL), 0, -1)
    walls = [piece for wall in drawing.walls for piece in outline(wall)]
    return Site(free, _CELL, Transform.planar(corner[0], corner[1], 0.0), walls, drawing.posts)


def _from_map(source: Map, folder: Path) -> Site:
    free, (x, y, yaw) = np.pad(source.free_cells(folder), 1).astype(np.uint8), source.origin
    frame = Transform.planar(x, y, yaw) @ Transform.planar(-source.resolution / 2, -source.resolution / 2, 0.0)
    walls = []
    for contour in cv2.findContours(free, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        corners = frame.apply(source.resolution * cv2.approxPolyDP(contour, 1.0, True)[:, 0])
        walls += outline(corners.tolist(), closed=True)
    return Site(free, source.resolution, frame, walls, [])


@lru_cache(maxsize=4)
def load_site(path: Path) -> Site:
    values = read_yaml(path)
    try:
        return _from_map(Map(**values), path.parent) if "image" in values else _from_drawing(Drawing(**values))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
