"""Tracking accuracy: CLEAR-MOT (Bernardin and Stiefelhagen, 2008) and IDF1 (Ristani et al., 2016)."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

GATE = 0.75  # m between a track and a person that still counts as a match

Positions = Mapping[Any, Sequence[float]]  # (x, y) by id


class ClearMot:
    """Give it every scan's true people and tracks, in order."""

    def __init__(self, gate: float = GATE) -> None:
        self._gate = gate
        self._scans = self._people = self._tracks = self._matches = self._switches = 0
        self._distance = 0.0
        self._track_of: dict[Hashable, Hashable] = {}
        self._together: Counter[tuple[Hashable, Hashable]] = Counter()

    def add(self, people: Positions, tracks: Positions) -> dict[Hashable, Hashable]:
        """Returns the track of each person who has one."""
        near = {
            (person, track): distance
            for person, truth in people.items()
            for track, position in tracks.items()
            if (distance := math.dist(truth, position)) < self._gate
        }
        self._together.update(near.keys())
        matched = self._match(near)
        for person, track in matched.items():
            self._switches += self._track_of.pop(person, track) != track
            self._track_of[person] = track  # last in the order, so the newest claim on a track can be told
            self._distance += near[person, track]
        self._scans += 1
        self._people += len(people)
        self._tracks += len(tracks)
        self._matches += len(matched)
        return matched

    def summary(self) -> dict[str, Any]:
        misses, false = self._people - self._matches, self._tracks - self._matches
        return {
            "scans": self._scans,
            "truths": self._people,
            "misses": misses,
            "false_positives": false,
            "id_switches": self._switches,
            "recall": _ratio(self._matches, self._people),
            "precision": _ratio(self._matches, self._tracks),
            "mota": _ratio(self._matches - false - self._switches, self._people),
            "motp": _ratio(self._distance, self._matches),
            "idf1": _ratio(2 * self._identity_matches(), self._people + self._tracks),
        }

    def _match(self, near: dict[tuple[Hashable, Hashable], float]) -> dict[Hashable, Hashable]:
        """Earlier pairs are kept while they are near; the rest pair off in the greatest number, then the nearest."""
        kept = [pair for pair in near if self._track_of.get(pair[0]) == pair[1]]
        if len({track for _, track in kept}) < len(kept):
            order = list(self._track_of)
            kept.sort(key=lambda pair: order.index(pair[0]))
        person_of = {track: person for person, track in kept}
        matched = {person: track for track, person in person_of.items()}
        free = [(person, track) for person, track in near if person not in matched and track not in person_of]
        if free:
            people, tracks = (list(dict.fromkeys(side)) for side in zip(*free, strict=True))
            apart = self._gate * (len(free) + 1)
            costs = [[near.get((person, track), apart) for track in tracks] for person in people]
            pairs = ((people[row], tracks[column]) for row, column in zip(*linear_sum_assignment(costs), strict=True))
            matched.update(pair for pair in pairs if pair in near)
        return matched

    def _identity_matches(self) -> int:
        """The most scans that can agree when each person is given one track for the whole recording."""
        if not self._together:
            return 0
        rows, columns = (_numbered(side) for side in zip(*self._together, strict=True))
        # Each person also gets a private column worth nothing, so that a full matching exists; 1 keeps it an edge.
        spare = np.arange(max(rows) + 1)
        weights = [*(count + 1 for count in self._together.values()), *np.ones_like(spare)]
        places = np.array([[*rows, *spare], [*columns, *(spare + max(columns) + 1)]], np.int32)
        graph = csr_array((weights, places))
        return int(graph[min_weight_full_bipartite_matching(graph, maximize=True)].sum()) - len(spare)


def _numbered(ids: Sequence[Hashable]) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in ids]


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
