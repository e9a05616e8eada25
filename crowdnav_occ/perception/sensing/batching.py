"""Gathers the readings of several lidars into steps, so that the pipeline does not run once for every message."""

import math
from collections import deque
from dataclasses import dataclass, field
from statistics import median
from typing import Generic, TypeVar

Item = TypeVar("Item")

_PATIENCE = 0.6  # of the fastest waiting lidar's period; over a half, so that two which alternate share a step
_OVERDUE = 0.5  # of its own period, after which a lidar is no longer waited for


@dataclass
class _Pace:
    last: float
    periods: deque[float] = field(default_factory=lambda: deque(maxlen=5))
    period: float = 0.0  # until it is known


class Batcher(Generic[Item]):
    """A reading waits only for other lidars that are about to report. A lone lidar's never waits.

    Steps come at about the rate of the fastest lidar that is alive, and their newest stamps always advance.
    """

    def __init__(self) -> None:
        self.reset()

    def add(self, lidar: str, stamp: float, item: Item, now: float) -> None:
        """`now` is when it came, on any clock. It displaces the same lidar's reading, if that is still waiting."""
        pace = self._paces.setdefault(lidar, _Pace(now))
        if now > pace.last:
            pace.periods.append(now - pace.last)
            pace.period = median(pace.periods)
        if stamp <= self._stamps.get(lidar, -math.inf):  # its clock has started again, or stands still
            self._newest = -math.inf
        pace.last, self._stamps[lidar], self._waiting[lidar] = now, stamp, item

    def take(self, now: float) -> list[Item]:
        """The next step's readings, the newest last; none if it is not due."""
        # The others have missed their step, and only go along with the next unless a newer reading is about to come.
        if not (fresh := [lidar for lidar in self._waiting if self._stamps[lidar] > self._newest]):
            return []
        deadline = min(self._paces[lidar].last + _PATIENCE * self._paces[lidar].period for lidar in fresh)
        for lidar, pace in self._paces.items():
            due = pace.last + pace.period
            if lidar not in fresh and due <= deadline and now < min(deadline, due + _OVERDUE * pace.period):
                return []
        order = sorted(self._waiting, key=self._stamps.__getitem__)
        self._newest = self._stamps[order[-1]]
        return [self._waiting.pop(lidar) for lidar in order]

    def reset(self) -> None:
        self._paces: dict[str, _Pace] = {}
        self._stamps: dict[str, float] = {}
        self._waiting: dict[str, Item] = {}
        self._newest = -math.inf
