"""The goals of a recording, and whether the recorded robot reached them."""

import math
from collections import deque
from dataclasses import asdict, dataclass
from typing import Any

from crowdnav_occ.drawing.frames import Frame
from crowdnav_occ.evaluation.player.events import Event, Events

MAX_LISTED = 100
ANOTHER = 0.3  # m in one scan; a goal in `map` moves less than this when the localisation is corrected


@dataclass
class _Goal:
    x: float
    y: float
    given: float  # s
    reached: float | None = None
    nearest: float = math.inf  # m


class Goals:
    """A goal is reached once the robot's centre is within `tolerance` of it."""

    def __init__(self, source: str | None, tolerance: float, events: Events) -> None:
        self._source, self._tolerance, self._events = source, tolerance, events
        self._latest: deque[_Goal] = deque(maxlen=MAX_LISTED)
        self._count = self._reached = 0

    def add(self, frame: Frame) -> None:
        if frame.goal is None:
            return
        place, sweep = (float(frame.goal[0]), float(frame.goal[1])), frame.sweep
        if not self._latest or math.dist(place, (self._latest[-1].x, self._latest[-1].y)) > ANOTHER:
            self._latest.append(_Goal(*place, frame.time))
            self._count += 1
            self._note(frame, place, f"Goal ({place[0]:.1f}, {place[1]:.1f}) from {self._source}.")
        goal = self._latest[-1]
        (goal.x, goal.y), goal.nearest = place, min(goal.nearest, math.dist(place, (sweep["x"], sweep["y"])))
        if goal.reached is None and goal.nearest <= self._tolerance:
            goal.reached, self._reached = frame.time, self._reached + 1
            self._note(frame, place, "The recorded robot reached the goal.")

    def summary(self) -> dict[str, Any]:
        counts = {"count": self._count, "reached": self._reached}
        return {"source": self._source, **counts, "latest": list(map(asdict, self._latest))}

    def _note(self, frame: Frame, place: tuple[float, float], text: str) -> None:
        self._events.note(frame, Event("goal", text, size=1.0, point=place), (self._count, text))
