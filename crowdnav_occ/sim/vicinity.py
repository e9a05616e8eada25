"""The walls and posts that the kernels see: all of a scene's if they fit, and otherwise those nearest to the robot."""

import math

import numpy as np

from crowdnav_occ.sim.scene import Point, Scene, outline
from crowdnav_occ.sim.state import MAX_POSTS, MAX_WALLS, Base, Episode

_STRIDE = 1.0  # m that the robot moves before they are chosen again


class Vicinity:
    """Fills one episode's rows of walls and posts."""

    def __init__(self, scene: Scene, episode: Episode, walls: np.ndarray, posts: np.ndarray) -> None:
        self._walls, self._posts = (
            scene.wall_table(),
            np.array(scene.posts, float).reshape(-1, 3),
        )
        self._wall_rows, self._post_rows = walls.view("f8").reshape(-1, 4), posts.view("f8").reshape(-1, 3)
        self.is_partial = len(self._walls) > MAX_WALLS or len(self._posts) > MAX_POSTS
        count, fences = (
            min(len(self._walls), MAX_WALLS),
            [edge for area in scene.keep_outs for edge in outline(area, True)],
        )
        episode["walls"], episode["posts"], episode["fences"] = count, min(len(self._posts), MAX_POSTS), len(fences)
        walls[count : count + len(fences)] = fences
        self._choose(scene.start)

    def follow(self, base: Base) -> None:
        if math.dist((base["x"], base["y"]), self._centre) > _STRIDE:
            self._choose((base["x"], base["y"]))

    def _choose(self, centre: Point) -> None:
        walls, posts, self._centre = self._walls, self._posts, centre
        if self.is_partial:
            starts, ends = (walls.view(complex) - complex(*centre)).T
            nearest = starts + (ends - starts) * (-starts / (ends - starts + 1e-9)).real.clip(0, 1)
            walls = walls[_least(np.abs(nearest), MAX_WALLS)]
            posts = posts[_least(np.hypot(*(posts[:, :2] - centre).T) - posts[:, 2], MAX_POSTS)]
        self._wall_rows[: len(walls)], self._post_rows[: len(posts)] = walls, posts


def _least(values: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(values, count)[:count] if len(values) > count else np.arange(len(values))
