"""Following a global planner's path: the route is given a point a little way along it."""

import numpy as np
from numpy.typing import ArrayLike

from crowdnav_occ.control.planning.route import clearance_along
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.jit import Record

MAX_PATH_POINTS = 100_000
_LOOKAHEAD = 2.0  # m
_SEARCH = 6.0  # m of path ahead in which the robot, and a free point, are looked for
_SPACING = 0.1


class PathFollower:
    def __init__(self) -> None:
        self._points = np.empty((0, 2))
        self._along = np.empty(0)
        self._progress: float | None = None

    def target(self, path: ArrayLike, x: float, y: float, memory: Record, radius: float) -> tuple[float, float, float]:
        """The point to head for and the length of path beyond it, which is 0 at the path's end."""
        try:
            points = np.asarray(path, np.float64)
        except (TypeError, ValueError):
            raise UnusableReading("a path must be points of x and y") from None
        if self._progress is None or not np.array_equal(points, self._points):
            self._adopt(points)
        if self._progress is None:
            # The slight cost of distance along the path makes a loop start at its beginning.
            span = np.linspace(0, self._along[-1], min(int(self._along[-1] / _SPACING) + 2, MAX_PATH_POINTS))
            self._progress = float(span[np.argmin(self._distances(span, x, y) + 0.3 * span / (span[-1] + 1))])
        span = self._progress + np.arange(0, _SEARCH, _SPACING)
        nearby = span[: int(1.5 * _LOOKAHEAD / _SPACING)]
        self._progress = float(nearby[np.argmin(self._distances(nearby, x, y))])
        for along in (span[::3] + _LOOKAHEAD).clip(max=self._along[-1]):
            to_x, to_y = (float(value) for value in self._at(along))
            if clearance_along(memory, to_x, to_y, to_x, to_y) > radius + 0.1:  # the planner may not know of it
                break
        return to_x, to_y, float(self._along[-1] - along)

    def _adopt(self, points: np.ndarray) -> None:
        if points.ndim != 2 or points.shape[1] != 2 or not 0 < len(points) <= MAX_PATH_POINTS:
            raise UnusableReading(f"a path must be 1 to {MAX_PATH_POINTS} points of x and y, not {points.shape}")
        if not (np.abs(points) < 1e8).all():
            raise UnusableReading("the path has a point that is not finite")
        self._points, self._progress = points.copy(), None
        self._along = np.r_[0, np.hypot(*np.diff(points, axis=0).T).cumsum()]

    def _at(self, along: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        x, y = (np.interp(along, self._along, column) for column in self._points.T)  # type: ignore[arg-type]
        return x, y

    def _distances(self, along: np.ndarray, x: float, y: float) -> np.ndarray:
        path_x, path_y = self._at(along)
        return np.hypot(path_x - x, path_y - y)
