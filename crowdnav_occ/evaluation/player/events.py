"""What the timeline marks. Scans in a row that tell of the same thing make one event, which leads to its worst scan."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from crowdnav_occ.drawing.frames import Frame
from crowdnav_occ.evaluation.player.film import Shot

APART = 0.5  # s without it, after which the same thing is another event


class Kind(NamedTuple):
    label: str
    colour: str
    most: int = 500  # only the largest, then the longest, are kept
    lasts: float = math.inf  # s after its worst scan, at most; if given, only that scan is marked


KINDS = {
    "goal": Kind("Goal, status", "route"),
    "close": Kind("Closest", "person", most=10),
    "guard": Kind("Guard", "alert"),
    "disagreement": Kind("Disagreement", "robot", most=20, lasts=3.0),
    "miss": Kind("Missed", "ink"),
    "false": Kind("False person", "person"),
    "switch": Kind("Id switch", "hidden", lasts=0.0),
    "fault": Kind("Input fault", "alert"),
}


@dataclass
class Event:
    kind: str
    text: str
    size: float = 0.0
    person: int | None = None  # the track that it concerns
    point: Sequence[float] | None = None  # where it happened, in the odometry frame
    start: float = 0.0  # s
    end: float = 0.0
    time: float = 0.0  # of its worst scan


class Events:
    """Holds a bounded number, each with the frame that it leads to, which `shoot` packs."""

    def __init__(self, shoot: Callable[[Frame], Shot]) -> None:
        self.counts: Counter[str] = Counter()  # also of those that were not kept
        self._shoot = shoot
        self._open: dict[tuple[str, Hashable], tuple[Event, Frame]] = {}
        self._kept: dict[str, list[tuple[tuple[float, float, int], Event, Shot | None]]] = {kind: [] for kind in KINDS}

    def note(self, frame: Frame, event: Event, subject: Hashable = None) -> None:
        """This scan tells of `event`. Those of one kind about different subjects are kept apart."""
        event.start = event.end = event.time = frame.time
        key = event.kind, subject
        if key not in self._open:
            self._open[key] = event, frame
        elif event.size > (earlier := self._open[key][0]).size:
            event.start, self._open[key] = earlier.start, (event, frame)
        else:
            earlier.end = frame.time

    def advance(self, time: float) -> None:
        """Call it before each scan's notes."""
        for key, (event, frame) in list(self._open.items()):
            if time > event.end + APART or time > event.time + KINDS[event.kind].lasts or time == math.inf:
                del self._open[key]
                if KINDS[event.kind].lasts < math.inf:
                    event.start = event.end = event.time
                self.keep(event, frame)

    def keep(self, event: Event, frame: Frame | None = None) -> None:
        """Add an event that is over."""
        self.counts[event.kind] += 1
        kept, rank = self._kept[event.kind], (event.size, event.end - event.start, -self.counts[event.kind])
        full = len(kept) >= KINDS[event.kind].most
        if not full or rank > kept[0][0]:
            (heapq.heapreplace if full else heapq.heappush)(kept, (rank, event, self._shoot(frame) if frame else None))

    def finish(self) -> list[tuple[Event, Shot | None]]:
        """Those kept, in the order of time."""
        self.advance(math.inf)
        entries = [(event, shot) for kept in self._kept.values() for _, event, shot in kept]
        return sorted(entries, key=lambda entry: entry[0].time)
