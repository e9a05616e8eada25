"""How several lidars' readings become steps."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdnav_occ.perception.sensing.batching import Batcher


def steps(lidars, seconds=4.0):
    """`lidars` are (period, phase, delay, death). Returns (now, [(lidar, stamp, arrival)]) for each step."""
    arrivals = [
        (stamp + delay, index, stamp)
        for index, (period, phase, delay, death) in enumerate(lidars)
        for stamp in np.arange(phase, min(seconds, death), period)
    ]
    batcher, taken = Batcher(), []
    for now, index, stamp in sorted(arrivals):
        batcher.add(str(index), stamp, (index, stamp, now), now)
        if batch := batcher.take(now):
            taken.append((now, batch))
    return taken


@pytest.mark.parametrize("phases", [(0.0,), (0.0, 0.001), (0.0, 0.05), (0.0, 0.099), (0.0, 0.002, 0.004, 0.03)])
def test_lidars_of_one_rate_share_each_step_and_wait_little(phases):
    taken = [(now, batch) for now, batch in steps([(0.1, phase, 0.0, 9) for phase in phases]) if 1 <= now < 3]
    assert len(taken) == pytest.approx(20, abs=1)
    assert all(len(batch) == len(phases) and now - batch[0][2] < 0.051 for now, batch in taken)


@pytest.mark.parametrize("earlier", [0.0, 0.02])
def test_a_lidar_that_reports_second_with_no_newer_stamp_is_not_left_a_period_behind(earlier):
    for _, batch in steps([(0.1, earlier, 0.0, 9), (0.1, 0.0, earlier + 0.001, 9)])[5:]:
        assert batch[1][1] - batch[0][1] == pytest.approx(earlier)


def test_the_fastest_living_lidar_sets_the_pace():
    times = np.array([now for now, _ in steps([(0.025, 0.0, 0.0, 2), (0.1, 0.01, 0.0, 9)])])
    assert np.sum((times >= 1) & (times < 2)) == 40 and np.sum(times >= 3) == 10
    assert np.diff(times).max() < 0.15


lidar = st.tuples(st.floats(0.025, 0.25), st.floats(0, 0.25), st.floats(0, 0.1), st.floats(0.5, 8))


@given(st.lists(lidar, min_size=1, max_size=4))
def test_stamps_advance_and_no_reading_comes_twice(lidars):
    taken = steps(lidars)
    assert np.all(np.diff([batch[-1][1] for _, batch in taken]) > 0)
    readings = [reading for _, batch in taken for reading in batch]
    assert len(set(readings)) == len(readings) and {reading[0] for reading in readings} == set(range(len(lidars)))
