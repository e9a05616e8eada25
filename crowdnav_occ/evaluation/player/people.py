"""Each tracked person's story over a whole run, from every scan."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crowdnav_occ.drawing.frames import HIDDEN_AFTER, Frame
from crowdnav_occ.footprint import Footprint, gap_to_footprint
from crowdnav_occ.geometry import rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.sensing.sweep import Sweep

MAX_SPELLS = 50  # of one person


@dataclass(slots=True)
class Story:
    first: float  # s
    last: float
    gap: float = math.inf  # the least, while not hidden
    closest: float = math.nan  # when that was
    hidden: list[list[float]] = field(default_factory=list)  # the first and last time of each spell
    spells: int = 0
    was_hidden: bool = False


class People:
    """A gap is from the robot's edge to a person's. Someone who is hidden has none, since their place is a guess."""

    def __init__(self, footprint: Footprint) -> None:
        self.stories: dict[int, Story] = {}
        self.gaps: dict[int, float] = {}  # in the latest frame, by id
        self.present = self.most_at_once = 0
        self._footprint = footprint

    def add(self, frame: Frame) -> None:
        time, rows = frame.time, _people(self._footprint, frame.sweep, frame.forecasts).tolist()
        self.gaps, self.present, self.most_at_once = {}, len(rows), max(self.most_at_once, len(rows))
        for number, gap, hidden in rows:
            person = int(number)
            story = self.stories.get(person) or self.stories.setdefault(person, Story(time, time))
            if hidden:
                story.spells += not story.was_hidden
                if story.spells <= MAX_SPELLS:
                    start = story.hidden.pop()[0] if story.was_hidden else time
                    story.hidden.append([start, time])
            else:
                self.gaps[person] = gap
                if gap < story.gap:
                    story.gap, story.closest = gap, time
            story.last, story.was_hidden = time, bool(hidden)


@kernel
def gap_to_disc(footprint: Footprint, sweep: Sweep, x: float, y: float, radius: float) -> float:
    """From the robot's edge to that of a disc in the odometry frame; negative where they overlap."""
    ahead, left = rotate(x - sweep.x, y - sweep.y, math.cos(sweep.yaw), -math.sin(sweep.yaw))
    return gap_to_footprint(footprint, ahead, left) - radius


@kernel
def _people(footprint: Footprint, sweep: Sweep, forecasts: NDArray[Any]) -> NDArray[np.float64]:
    """Rows of id, gap, and whether they are hidden."""
    rows, count = np.empty((len(forecasts), 3)), 0
    for track in forecasts:
        if track.person:
            rows[count, 0], rows[count, 2] = track.id, track.hidden > HIDDEN_AFTER
            rows[count, 1] = gap_to_disc(footprint, sweep, track.x, track.y, float(track.radius))
            count += 1
    return rows[:count]
