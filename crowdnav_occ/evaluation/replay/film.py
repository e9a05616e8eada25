"""The frames that the report's player shows, thinned to a bounded size. `page/map.js` reads what is packed here."""

import base64
import json
import math
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crowdnav_occ.datatypes import Command
from crowdnav_occ.evaluation.frames import Frame
from crowdnav_occ.geometry import clamp
from crowdnav_occ.jit import Record, kernel
from crowdnav_occ.perception.sensing.sweep import clear_range
from crowdnav_occ.perception.tracking.tracks import FUTURE_STEPS

MAX_BYTES = 8_000_000
ROUTE_POINTS = 40

_FORECAST_POINTS = FUTURE_STEPS // 2  # half a second apart
_TEXT_BYTES = 350  # of a frame's names and plain numbers

Shot = dict[str, Any]


class Film:
    """Keeps every frame until it is full, then every second one, and so on; and any that the report points to."""

    def __init__(self) -> None:
        self.stride = 1
        self._count = self._bytes = 0
        self._kept: list[Shot] = []
        self._pinned: list[Shot] = []
        self._last: tuple[Frame, dict[str, Any]] | None = None

    def add(self, frame: Frame, pinned_times: Collection[float], **extras: float | Command | None) -> None:
        if self._count % self.stride == 0:
            self._kept.append(_shot(frame, extras))
            self._bytes += _size(self._kept[-1])
        if frame.time in pinned_times:
            self._pinned = [shot for shot in self._pinned if shot["time"] in pinned_times] + [_shot(frame, extras)]
        self._count, self._last = self._count + 1, (frame, extras)
        if self._bytes > MAX_BYTES:
            self._kept, self.stride = self._kept[::2], 2 * self.stride
            self._bytes = sum(map(_size, self._kept))

    def frames(self) -> Iterator[str]:
        """Each as JSON, in order."""
        shots = {
            shot["time"]: shot for shot in (*self._kept, *self._pinned, *([_shot(*self._last)] if self._last else []))
        }
        for time in sorted(shots):
            yield json.dumps({name: _plain(value) for name, value in shots[time].items()}, separators=(",", ":"))


def _shot(frame: Frame, extras: dict[str, Any]) -> Shot:
    placement, beams, ids, tracks = _pack(frame.sweep, frame.forecasts)
    shot = {
        "time": frame.time,
        "placement": placement,
        "beams": beams.tobytes(),
        "ids": ids,
        "tracks": tracks.tobytes(),
    }
    shot |= {"command": frame.command, "status": frame.status, "guarded": bool(frame.guarded), "goal": frame.goal}
    for name, points, most in (("route", frame.route, ROUTE_POINTS), ("truth", frame.people, 10_000)):
        if points is not None:
            shot[name] = _offsets(np.ascontiguousarray(points, np.float64), placement[0], placement[1], most).tobytes()
    return shot | extras


def _size(shot: Shot) -> int:
    return _TEXT_BYTES + sum(len(value) for value in shot.values() if isinstance(value, bytes)) * 4 // 3


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, Command):
        value = value.vx, value.vy, value.wz
    if isinstance(value, np.ndarray | tuple | list):
        return [round(part, 6) for part in np.asarray(value).tolist()]
    return round(value, 3) if isinstance(value, float) else value


@kernel
def _pack(sweep: Record, forecasts: NDArray[Any]) -> tuple[tuple[float, ...], NDArray[Any], NDArray[Any], NDArray[Any]]:
    """A beam is its clear range in cm, doubled, plus one if it hit something. An id of 0 is not a person."""
    beams = np.empty(sweep.count, np.uint16)
    for beam in range(sweep.count):
        beams[beam] = 2 * _hundredths(clear_range(sweep, beam)) + math.isfinite(sweep.ranges[beam])
    ids = np.empty(len(forecasts), np.int32)
    tracks = np.empty((len(forecasts), 2 + _FORECAST_POINTS, 3), np.int16)
    for row in range(len(forecasts)):
        track = forecasts[row]
        ids[row] = track.id if track.person else 0
        _put(tracks[row, 0], track.x - sweep.x, track.y - sweep.y, float(track.radius))
        _put(tracks[row, 1], track.vx, track.vy, track.hidden)
        for point in range(_FORECAST_POINTS):
            step = 2 * point + 1
            _put(tracks[row, 2 + point], track.dx[step], track.dy[step], track.sigma[step])
    placement = sweep.x, sweep.y, sweep.yaw, sweep.origin_x, sweep.origin_y, sweep.angle_min, sweep.angle_step
    return placement, beams, ids, tracks


@kernel
def _offsets(points: NDArray[np.float64], x: float, y: float, most: int) -> NDArray[np.int16]:
    """Points in cm from (x, y), evenly thinned to `most`."""
    count = min(len(points), most)
    offsets = np.empty((count, 2), np.int16)
    for row in range(count):
        source = row * (len(points) - 1) // max(count - 1, 1)
        offsets[row, 0], offsets[row, 1] = _hundredths(points[source, 0] - x), _hundredths(points[source, 1] - y)
    return offsets


@kernel
def _put(row: NDArray[np.int16], first: float, second: float, third: float) -> None:
    row[0], row[1], row[2] = _hundredths(first), _hundredths(second), _hundredths(third)


@kernel
def _hundredths(value: float) -> int:
    return math.floor(clamp(100.0 * value, -32767.0, 32767.0) + 0.5)
