"""A tally of what was wrong with a recording."""

import re
from dataclasses import dataclass, field

MAX_KINDS = 50
MAX_SPELLS = 200
_SAME_SPELL = 1.0  # s


@dataclass
class Fault:
    message: str  # of its first occurrence
    count: int
    first: float  # s into the bag
    last: float
    spells: list[list[float]] = field(default_factory=list)  # the first and last time of each run of it


class Faults:
    """Messages that differ only in their numbers count as one kind, so the tally stays small."""

    def __init__(self) -> None:
        self.kinds: dict[str, Fault] = {}

    def add(self, message: str, time: float) -> None:
        kind = re.sub(r"-?\d[\d.]*", "", message)
        if kind not in self.kinds and len(self.kinds) >= MAX_KINDS:
            kind = message = "other faults"
        fault = self.kinds.setdefault(kind, Fault(message, 0, time, time))
        fault.count, fault.last = fault.count + 1, time
        if fault.spells and abs(time - fault.spells[-1][1]) <= _SAME_SPELL:
            fault.spells[-1][1] = max(time, fault.spells[-1][1])
        elif len(fault.spells) < MAX_SPELLS:
            fault.spells.append([time, time])
