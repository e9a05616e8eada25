"""The frames that the player shows, thinned to a bounded size. `page/run.js` reads what is packed here."""

import base64
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crowdnav_occ.datatypes import Command
from crowdnav_occ.drawing.frames import HIDDEN_AFTER, Frame, outlines_of
from crowdnav_occ.evaluation.player.people import gap_to_disc
from crowdnav_occ.footprint import Footprint
from crowdnav_occ.geometry import clamp
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.sensing.sweep import Sweep, clear_range
from crowdnav_occ.perception.tracking.tracks import FUTURE_STEPS

MAX_BYTES = 8_000_000
ROUTE_POINTS = 40

_FORECAST_POINTS = FUTURE_STEPS // 2  # half a second apart
_TEXT_BYTES = 350  # of a frame's names and plain numbers

Shot = dict[str, Any]


class Film:
    """Keeps every frame until it is full, then every second one, and so on."""

    def __init__(self, footprint: Footprint, max_bytes: int = MAX_BYTES) -> None:
        self.stride = 1
        self._footprint, self._max_bytes = footprint, max_bytes
        self._count = self._bytes = 0
        self._kept: list[Shot] = []
        self._last: Frame | None = None

    def add(self, frame: Frame) -> None:
        if self._count % self.stride == 0:
            self._kept.append(self.shoot(frame))
            self._bytes += _size(self._kept[-1])
        self._count, self._last = self._count + 1, frame
        if self._bytes > self._max_bytes:
            self._kept, self.stride = self._kept[::2], 2 * self.stride
            self._bytes = sum(map(_size, self._kept))

    def shoot(self, frame: Frame) -> Shot:
        """Rows of points are in cm from the robot."""
        sweep = frame.sweep
        pose, ids, tracks = _pack_tracks(self._footprint, sweep, frame.forecasts)
        lidars = [_pack_beams(frame.sweeps[lidar]) for lidar in range(len(frame.sweeps))]
        shot = {"time": frame.time, "pose": pose, "ids": ids, "tracks": tracks.tobytes()}
        shot |= {"layouts": [layout for layout, _ in lidars], "beams": b"".join(beams.tobytes() for _, beams in lidars)}
        shot |= {name: getattr(frame, name) for name in ("command", "wanted", "recorded", "cause", "status", "goal")}
        for name, points in {"route": frame.route, "truth": frame.people, "spots": frame.spots}.items():
            most = ROUTE_POINTS if name == "route" else 10_000
            if points is not None:
                shot[name] = _offsets(np.ascontiguousarray(points, np.float64), pose[0], pose[1], most).tobytes()
        return shot

    def shots(self, pinned: Iterable[Shot] = ()) -> list[Shot]:
        """In order and fit for JSON, with the last frame and those `pinned`."""
        last = [self.shoot(self._last)] if self._last else []
        shots = {round(shot["time"], 3): shot for shot in (*self._kept, *last, *pinned)}
        return [{name: plain(part) for name, part in shots[time].items() if part is not None} for time in sorted(shots)]


class Scenery:
    """A simulation's walls, posts and keep-outs. They move only as the odometry drifts, so they are kept seldom."""

    DRIFT = 0.04  # m

    def __init__(self) -> None:
        self.kept: list[dict[str, Any]] = []
        self._places = np.zeros((0, 2))

    def add(self, frame: Frame) -> None:
        if frame.walls is None or frame.posts is None:
            return
        keep_out, robot = frame.keep_out, (frame.pose.x, frame.pose.y)
        corner = np.reshape(keep_out.origin[:2] if keep_out else (), (-1, 2))
        places = np.vstack([frame.walls.reshape(-1, 2), frame.posts[:, :2], corner])
        allowed = self.DRIFT + 0.005 * np.abs(places - robot).max(axis=1, keepdims=True)  # far off, more goes unnoticed
        if places.shape != self._places.shape or (np.abs(places - self._places) > allowed).any():
            self._places = places
            scenery = {"time": frame.time, "walls": frame.walls, "posts": frame.posts}
            scenery |= {"keepOuts": outlines_of(keep_out), "cell": keep_out.resolution} if keep_out else {}
            self.kept.append({name: plain(part, 2) for name, part in scenery.items()})


def plain(value: Any, digits: int = 6) -> Any:
    """As JSON takes it, without needless digits."""
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, Command):
        return plain((value.vx, value.vy, value.wz), 3)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, tuple | list):
        return [plain(part, digits) for part in value]
    if isinstance(value, float):
        return round(value, digits) if math.isfinite(value) else None
    return value


def _size(shot: Shot) -> int:
    return _TEXT_BYTES + sum(len(value) for value in shot.values() if isinstance(value, bytes)) * 4 // 3


@kernel
def _pack_beams(sweep: Sweep) -> tuple[tuple[float, float, float, float, int], NDArray[np.uint16]]:
    """A beam is its clear range in cm, doubled, plus one if it hit something."""
    beams = np.empty(sweep.count, np.uint16)
    for beam in range(sweep.count):
        beams[beam] = 2 * _hundredths(clear_range(sweep, beam)) + math.isfinite(sweep.ranges[beam])
    return (sweep.origin_x, sweep.origin_y, sweep.angle_min, sweep.angle_step, sweep.count), beams


@kernel
def _pack_tracks(
    footprint: Footprint, sweep: Sweep, forecasts: NDArray[Any]
) -> tuple[tuple[float, float, float], NDArray[np.int32], NDArray[np.int16]]:
    """An id of 0 is not a person."""
    ids = np.empty(len(forecasts), np.int32)
    tracks = np.empty((len(forecasts), 3 + _FORECAST_POINTS, 3), np.int16)
    for row in range(len(forecasts)):
        track = forecasts[row]
        ids[row] = track.id if track.person else 0
        gap = gap_to_disc(footprint, sweep, track.x, track.y, float(track.radius))
        _put(tracks[row, 0], track.x - sweep.x, track.y - sweep.y, float(track.radius))
        _put(tracks[row, 1], track.vx, track.vy, track.hidden)
        _put(tracks[row, 2], gap, float(track.probability), 1.0 * (track.hidden > HIDDEN_AFTER))
        for point in range(_FORECAST_POINTS):
            step = 2 * point + 1
            _put(tracks[row, 3 + point], track.dx[step], track.dy[step], track.sigma[step])
    return (sweep.x, sweep.y, sweep.yaw), ids, tracks


@kernel
def _offsets(points: NDArray[np.float64], x: float, y: float, most: int) -> NDArray[np.int16]:
    """Points in cm from (x, y), evenly thinned to `most`. A third column is a size."""
    count = min(len(points), most)
    offsets = np.empty((count, points.shape[1]), np.int16)
    for row in range(count):
        source = row * (len(points) - 1) // max(count - 1, 1)
        for column in range(points.shape[1]):
            offsets[row, column] = _hundredths(points[source, column] - (x, y, 0.0)[column])
    return offsets


@kernel
def _put(row: NDArray[np.int16], first: float, second: float, third: float) -> None:
    row[0], row[1], row[2] = _hundredths(first), _hundredths(second), _hundredths(third)


@kernel
def _hundredths(value: float) -> int:
    return math.floor(clamp(100.0 * value, -32767.0, 32767.0) + 0.5)
