"""The stamps of a ring of past readings, so that a history can be sampled by time at any scan rate."""

from typing import Annotated

import numpy as np

from crowdnav_occ.jit import kernel
from crowdnav_occ.records import Record, dtype_of

SLOTS = 32
MIN_SPACING = 0.06  # s between kept readings, so the ring spans at least 1.8 s however fast they come
MAX_GAP = 2.0  # s; after a longer silence the past says nothing about the present


class Timeline(Record):
    stamps: Annotated[np.ndarray, "f8", SLOTS]
    newest: int
    count: int


TIMELINE = dtype_of(Timeline)


@kernel
def advance(timeline: Timeline, stamp: float) -> int:
    """The slot in which to store the reading at `stamp`. A jump in time empties the ring."""
    newest = timeline.newest
    gap = stamp - timeline.stamps[newest]
    if timeline.count == 0 or not 0 <= gap <= MAX_GAP:
        timeline.count = 1
    elif gap > 0 and (timeline.count == 1 or timeline.stamps[newest] - timeline.stamps[newest - 1] >= MIN_SPACING):
        timeline.newest = (newest + 1) % SLOTS
        timeline.count = min(timeline.count + 1, SLOTS)
    timeline.stamps[timeline.newest] = stamp
    return timeline.newest


@kernel
def slots_around(timeline: Timeline, stamp: float) -> tuple[int, int]:
    """The slots of the readings just before and just after `stamp`; the oldest twice if it precedes them all."""
    after = timeline.newest
    for _ in range(timeline.count - 1):
        before = (after - 1) % SLOTS
        if timeline.stamps[before] <= stamp:
            return before, after
        after = before
    return after, after
