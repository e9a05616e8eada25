"""Following a global planner's path: the route is given a point a little way along it."""

import numpy as np
from numpy.typing import ArrayLike

from crowdnav_occ.control.planning.route import clearance_along
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.geometry import distance_to_segment, length
from crowdnav_occ.jit import kernel

MAX_PATH_POINTS = 100_000
_LOOKAHEAD, _FAR_LOOKAHEAD = 2.0, 5.0  # m; the second as far as the path stays
_STRAIGHT = 0.25  # m from a straight line
_SEARCH = 8.0  # m of path ahead in which a free point is looked for
_SPACING = 0.1
_SAME_PATH = 0.5  # m by which its points may have shifted, as they do when the map's frame moves
_JOINING = 1.0  # m; it joins a path at the first place that is at most this much farther than the nearest
_TURNING_BACK = 0.15  # m by which a path comes nearer again
_REACHED = 0.35  # m from the far end of a path that turns back
_DISPLACED = 2.0  # m from where it was on the path when it last stopped
_FENCE_SPACING, _FENCE_REACH = 0.07, 6.0  # m


class PathFollower:
    def __init__(self) -> None:
        self._points = np.empty((0, 2))
        self._along = np.empty(0)
        self._progress = self._lead = 0.0  # m along the path: of the robot, and of the point that it heads for
        self._paused_at: tuple[float, float] | None = None
        self._position = 0.0, 0.0
        self._given: object = self  # the last path, if it cannot have changed since

    def take(self, path: ArrayLike, x: float, y: float) -> None:
        """Carry on along the same path, or join a new one, with the robot at (x, y)."""
        if path is not self._given or self._paused_at:
            self._renew(_checked(path), x, y)
        self._given = path if isinstance(path, np.ndarray) and path.flags.owndata and not path.flags.writeable else self
        self._paused_at, self._position = None, (x, y)

    def _renew(self, points: np.ndarray, x: float, y: float) -> None:
        same = points.shape == self._points.shape and np.abs(points - self._points).max() < _SAME_PATH
        if same and np.abs(points[0] - (x, y)).max() < _SPACING < np.abs(points[0] - self._points[0]).max():
            same = False  # planned anew from the robot
        if not (same and np.array_equal(points, self._points)):
            self._points, self._along = points.copy(), np.r_[0, np.hypot(*np.diff(points, axis=0).T).cumsum()]
        displaced = self._paused_at is not None and length(x - self._paused_at[0], y - self._paused_at[1]) > _DISPLACED
        if displaced or not same:
            self._progress = _join(self._points, self._along, x, y)
            self._lead = self._progress + _SPACING

    def target(self, obstacles: np.ndarray, room: float) -> tuple[float, float, float]:
        """A point to head for that has `room` round it, and the length of path beyond it, which is 0 at the end."""
        path, (x, y) = (self._points, self._along), self._position
        self._progress, self._lead = _advance(*path, self._progress, self._lead, x, y, obstacles, room)
        return *_at(*path, self._lead), float(self._along[-1] - self._lead)

    @property
    def end(self) -> tuple[float, float]:
        return self._points[-1, 0], self._points[-1, 1]

    def pause(self) -> None:
        """The robot has stopped for now. It carries on from here, unless it is moved meanwhile."""
        self._paused_at = self._paused_at or self._position

    def fence(self, deviation: float, half_width: float) -> np.ndarray:
        """(n, 2) points that wall in the path round the robot. One that is farther off than that is let back in."""
        x, y = _at(self._points, self._along, self._progress)
        off = length(self._position[0] - x, self._position[1] - y)
        return _fence(self._points, self._along, self._progress, max(deviation, off + 0.02) + half_width)


def _checked(path: ArrayLike) -> np.ndarray:
    try:
        points = np.asarray(path, np.float64)
    except (TypeError, ValueError):
        raise UnusableReading("a path must be points of x and y") from None
    if points.ndim != 2 or points.shape[1] != 2 or not 0 < len(points) <= MAX_PATH_POINTS:
        raise UnusableReading(f"a path must be 1 to {MAX_PATH_POINTS} points of x and y, not {points.shape}")
    if not np.abs(points).max() < 1e8:
        raise UnusableReading("the path has a point that is not finite")
    return points


@kernel
def _at(points: np.ndarray, along: np.ndarray, distance: float) -> tuple[float, float]:
    before, after = 0, len(along) - 1
    while after - before > 1:
        middle = (before + after) // 2
        before, after = (middle, after) if along[middle] <= distance else (before, middle)
    share = min(max((distance - along[before]) / (along[after] - along[before] + 1e-12), 0.0), 1.0)
    x = points[before, 0] + share * (points[after, 0] - points[before, 0])
    return x, points[before, 1] + share * (points[after, 1] - points[before, 1])


@kernel
def _distance(points: np.ndarray, along: np.ndarray, distance: float, x: float, y: float) -> float:
    path_x, path_y = _at(points, along, distance)
    return length(path_x - x, path_y - y)


@kernel
def _join(points: np.ndarray, along: np.ndarray, x: float, y: float) -> float:
    """Where a robot joins the path: as early as it can, so that a loop starts at its beginning."""
    gaps = np.empty(len(points))
    for index in range(len(points)):
        after = min(index + 1, len(points) - 1)
        gaps[index] = distance_to_segment(x, y, points[index, 0], points[index, 1], points[after, 0], points[after, 1])
    index, limit = 0, gaps.min() + _JOINING
    while gaps[index] > limit:
        index += 1
    if index + 1 == len(points):
        return along[index]
    dx, dy = points[index + 1, 0] - points[index, 0], points[index + 1, 1] - points[index, 1]
    span = along[index + 1] - along[index]
    return along[index] + min(
        max(((x - points[index, 0]) * dx + (y - points[index, 1]) * dy) / (span + 1e-12), 0.0), span
    )


@kernel
def _is_straight(points: np.ndarray, along: np.ndarray, start: float, end: float) -> bool:
    (x1, y1), (x2, y2) = _at(points, along, start), _at(points, along, end)
    for part in range(1, 6):
        x, y = _at(points, along, start + (end - start) * part / 6)
        if distance_to_segment(x, y, x1, y1, x2, y2) > _STRAIGHT:
            return False
    return length(x2 - x1, y2 - y1) > min(end, along[-1]) - start - _TURNING_BACK


@kernel
def _advance(
    points: np.ndarray,
    along: np.ndarray,
    progress: float,
    lead: float,
    x: float,
    y: float,
    obstacles: np.ndarray,
    room: float,
) -> tuple[float, float]:
    """The robot's new progress, which never passes the point that it was heading for, and the next such point."""
    start, nearest = progress, _distance(points, along, progress, x, y)
    for step in range(1, int((lead - start) / _SPACING + 1e-6) + 1):
        distance = _distance(points, along, start + step * _SPACING, x, y)
        if distance < nearest - 1e-6:
            progress, nearest = start + step * _SPACING, distance
    if _distance(points, along, lead, x, y) < _REACHED and lead - progress < 2 * _REACHED and lead < along[-1]:
        progress = lead
    # Where the path turns back, the far end has to be reached first.
    from_x, from_y = _at(points, along, progress)
    lead, farthest = progress, 0.0
    for step in range(1, round(_LOOKAHEAD / _SPACING) + 1):
        distance = _distance(points, along, progress + step * _SPACING, from_x, from_y)
        if distance < farthest - _TURNING_BACK:
            break
        if distance >= farthest:
            lead, farthest = progress + step * _SPACING, distance
    while progress + _LOOKAHEAD - _SPACING < lead < progress + _FAR_LOOKAHEAD and lead < along[-1]:
        if not _is_straight(points, along, progress, lead + 2 * _SPACING):
            break
        lead += 2 * _SPACING
    while lead < min(progress + _SEARCH, along[-1]):  # the planner may not know of an obstacle
        to_x, to_y = _at(points, along, lead)
        if clearance_along(obstacles, to_x, to_y, to_x, to_y) > room:
            break
        lead += 3 * _SPACING
    return progress, min(lead, along[-1])


@kernel
def _fence(points: np.ndarray, along: np.ndarray, progress: float, offset: float) -> np.ndarray:
    """Points at `offset` from the path near the robot, and no nearer than that to any of it."""
    first, last = max(progress - _FENCE_REACH, 0.0), min(progress + _SEARCH + _FENCE_REACH, along[-1])
    spine = np.empty((int((last - first) / (3 * _SPACING)) + 2, 2))
    for index in range(len(spine)):
        spine[index, 0], spine[index, 1] = _at(points, along, first + (last - first) * index / (len(spine) - 1))
    around = int(2 * np.pi * offset / _FENCE_SPACING) + 1
    fence, count = np.empty((len(spine) * around, 2)), 0
    for index in range(len(spine)):
        for turn in range(around):
            x = spine[index, 0] + offset * np.cos(2 * np.pi * turn / around)
            y = spine[index, 1] + offset * np.sin(2 * np.pi * turn / around)
            inside = False
            for step in range(1, len(spine)):  # neighbours first, as they rule out the most
                for other in (max(index - step, 0), min(index + step, len(spine) - 1)):
                    inside |= length(x - spine[other, 0], y - spine[other, 1]) < offset - 1e-3
                if inside:
                    break
            if not inside:
                fence[count, 0], fence[count, 1], count = x, y, count + 1
    return fence[:count]
