"""The frames that the report's player shows, thinned to a bounded size."""

import base64
import json
from collections.abc import Collection
from typing import Any

import numpy as np

from crowdnav_occ.datatypes import Command
from crowdnav_occ.evaluation.frames import Frame, clear_ranges

MAX_BYTES = 8_000_000
FORECAST_STEPS = slice(1, None, 2)  # every half second
ROUTE_POINTS = 40

Take = tuple[Frame, Command | None, float, float | None]  # with the recorded command, latency in ms and smallest gap


class Film:
    """Keeps every frame until it is full, then every second one, and so on; and any that the report points to."""

    def __init__(self) -> None:
        self.stride = 1
        self._count = self._bytes = 0
        self._kept: list[tuple[float, str]] = []
        self._pinned: dict[float, Take] = {}
        self._last: Take | None = None

    def add(self, take: Take, pinned_times: Collection[float]) -> None:
        time = take[0].time
        if time in pinned_times:
            self._pinned = {when: kept for when, kept in self._pinned.items() if when in pinned_times} | {time: take}
        if self._count % self.stride == 0:
            self._kept.append((time, _encode(*take)))
            self._bytes += len(self._kept[-1][1])
        self._count, self._last = self._count + 1, take
        if self._bytes > MAX_BYTES:
            self._kept, self.stride = self._kept[::2], 2 * self.stride
            self._bytes = sum(len(text) for _, text in self._kept)

    def frames(self) -> list[str]:
        """Each as JSON, in order."""
        extra = [*self._pinned.values(), *([self._last] if self._last else [])]
        frames = dict(self._kept) | {take[0].time: _encode(*take) for take in extra}
        return [frames[time] for time in sorted(frames)]


def _encode(frame: Frame, recorded: Command | None, latency: float, gap: float | None) -> str:
    """Lengths are in centimetres. A beam is 16 bits: its clear range, doubled, plus one if it ended on something."""
    x, y, yaw, origin_x, origin_y, angle_min, angle_step = (
        round(float(frame.sweep[name]), 6)
        for name in ("x", "y", "yaw", "origin_x", "origin_y", "angle_min", "angle_step")
    )
    clear = clear_ranges(frame.sweep)
    beams = np.minimum(clear * 100 + 0.5, 32767).astype("<u2") * 2 + np.isfinite(frame.sweep["ranges"][: len(clear)])
    tracks = frame.forecasts
    columns = [tracks["x"] - x, tracks["y"] - y, tracks["vx"], tracks["vy"], tracks["radius"], tracks["hidden"]]
    futures = [tracks[name][:, FORECAST_STEPS] for name in ("dx", "dy", "sigma")]
    fields: dict[str, Any] = {
        "time": round(frame.time, 3),
        "pose": [x, y, yaw],
        "lidar": [origin_x, origin_y, angle_min, angle_step],
        "beams": base64.b64encode(beams.astype("<u2").tobytes()).decode(),
        "ids": (tracks["id"] * (tracks["person"] != 0)).tolist(),  # 0: not a person
        "tracks": _packed(np.column_stack([*columns, *futures])),
        "command": _rounded(frame.command),
        "recorded": recorded and _rounded(recorded),
        "status": frame.status,
        "guarded": bool(frame.guarded),
        "latency": round(latency, 2),
        "gap": None if gap is None else round(gap, 2),
    }
    if frame.goal is not None:
        fields["goal"] = [round(float(part), 2) for part in frame.goal[:2]]
    if frame.route is not None and len(frame.route):
        picked = np.linspace(0, len(frame.route) - 1, min(len(frame.route), ROUTE_POINTS)).astype(int)
        fields["route"] = _packed(frame.route[picked] - (x, y))
    if frame.people is not None:
        fields["truth"] = _packed(frame.people[:, :2] - (x, y))
    return json.dumps(fields, separators=(",", ":"))


def _packed(metres: np.ndarray) -> str:
    return base64.b64encode(np.rint(metres * 100).clip(-32767, 32767).astype("<i2").tobytes()).decode()


def _rounded(command: Command) -> list[float]:
    return [round(float(part), 3) for part in (command.vx, command.vy, command.wz)]
