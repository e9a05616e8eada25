from itertools import permutations

import motmetrics
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdnav_occ.evaluation.clear_mot import ClearMot


def score(*scans):
    """Scans are (people, tracks), each {id: x} along a line."""
    metric = ClearMot(gate=1.0)
    for scan in scans:
        metric.add(*({key: (x, 0.0) for key, x in side.items()} for side in scan))
    return metric.summary()


def test_a_sequence_worked_by_hand():
    found = score(
        ({"a": 0, "b": 5}, {1: 0.1, 2: 5.2}),
        ({"a": 0, "b": 5}, {1: 0.1, 9: 20}),  # b is missed, and 9 is nobody
        ({"a": 0, "b": 5}, {1: 0.1, 3: 5.3}),  # b comes back under another id
        ({"a": 0, "b": 5}, {1: 0.1, 3: 5.5}),
    )
    assert (found["misses"], found["false_positives"], found["id_switches"]) == (1, 1, 1)
    assert found["mota"] == pytest.approx(1 - 3 / 8)
    assert found["motp"] == pytest.approx(1.4 / 7)
    assert found["idf1"] == pytest.approx(2 * (4 + 2) / (8 + 8))


def test_a_pair_is_kept_while_it_is_within_the_gate():
    assert score(({"a": 0}, {1: 0}), ({"a": 0}, {1: 0.9, 2: 0}))["id_switches"] == 0


def test_the_most_pairs_win_over_the_nearest():
    assert score(({"a": 0, "b": 1}, {1: 0.9, 2: 1.9}))["misses"] == 0


def test_a_track_claimed_by_two_stays_with_the_later():
    found = score(({"a": 0}, {1: 0}), ({"b": 0}, {1: 0}), ({"a": 0, "b": 0.5}, {1: 0.4, 2: -0.6}))
    assert (found["misses"], found["id_switches"]) == (0, 1)


def test_nothing_to_score():
    assert score(({}, {}))["mota"] is None


side = st.dictionaries(st.integers(0, 3), st.sampled_from([0.0, 0.6, 1.2, 5.0]))


@given(st.lists(st.tuples(side, side), min_size=1, max_size=6))
def test_idf1_is_that_of_the_best_assignment(scans):
    def agreeing(order):
        pairs = [(people.get(a), tracks.get(b)) for people, tracks in scans for a, b in enumerate(order)]
        return sum(None not in pair and abs(pair[0] - pair[1]) < 1 for pair in pairs)

    total = sum(len(people) + len(tracks) for people, tracks in scans)
    best = max(map(agreeing, permutations(range(4))))
    assert score(*scans)["idf1"] == (pytest.approx(2 * best / total) if total else None)


@pytest.mark.parametrize("seed", range(8))
def test_it_agrees_with_motmetrics(seed):
    """Five walkers, and tracks that are noisy, miss, change their ids and sometimes follow nobody."""
    rng, ours, theirs = np.random.default_rng(seed), ClearMot(0.75), motmetrics.MOTAccumulator(auto_id=True)
    places, ids = rng.uniform(0, 8, (7, 2)), np.arange(7)
    for step in range(60):
        places += rng.normal(0, 0.15, places.shape)
        ids = np.where(rng.random(7) < 0.03, 10 * (step + 1) + np.arange(7), ids)
        people = {k: places[k].copy() for k in range(5) if rng.random() < 0.95}
        tracks = {ids[k]: places[k] + rng.normal(0, 0.25, 2) for k in range(7) if rng.random() < 0.85}
        ours.add(people, tracks)
        apart = np.array([[np.linalg.norm(a - b) for b in tracks.values()] for a in people.values()])
        theirs.update(list(people), list(tracks), np.where(apart < 0.75, apart, np.nan))
    names = {"num_misses": "misses", "num_false_positives": "false_positives", "num_switches": "id_switches"}
    names |= {name: name for name in ("recall", "precision", "mota", "motp", "idf1")}
    expected = motmetrics.metrics.create().compute(theirs, metrics=list(names), return_dataframe=False)
    assert {name: ours.summary()[names[name]] for name in names} == pytest.approx({n: expected[n] for n in names})
