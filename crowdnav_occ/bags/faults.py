"""A tally of what was wrong with a recording."""

import re
from dataclasses import dataclass

MAX_KINDS = 50


@dataclass
class Fault:
    message: str  # of its first occurrence
    count: int
    first: float  # s into the bag
    last: float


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
