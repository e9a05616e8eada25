import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_scans import sweep_of
from scipy.ndimage import binary_dilation

from crowdnav_occ.perception.mapping.grids import CELLS, as_squares, cell_centres, patch_order
from crowdnav_occ.perception.mapping.history import FRAMES, GridHistory


def grid_of(sweeps):
    history = GridHistory()
    history.update(sweeps)
    return history.frame()[0]


def at(grid, x, y):
    return grid[np.abs(cell_centres() - x).argmin(), np.abs(cell_centres() - y).argmin()]


def hits(grid):
    i, j = np.nonzero(grid == 1)
    return cell_centres()[i] + 1j * cell_centres()[j]


def test_space_is_free_up_to_a_hit_and_unseen_behind_it():
    grid = grid_of(sweep_of([(2.0, 0.1, 0.3)]))
    assert [at(grid, x, 0.1) for x in (0.9, 1.5, 1.7, 2.1, 4.5)] == [0, 0, 1, 0.5, 0.5]
    assert at(grid, 2.1, 1.5) == at(grid, -2.1, 0.1) == 0


def test_space_outside_the_view_or_beyond_the_range_is_unseen():
    sweeps = sweep_of([], view=math.pi)
    sweeps["range_max"] = 3.0
    grid = grid_of(sweeps)
    assert (at(grid, 2.9, 0.1), at(grid, 3.1, 0.1), at(grid, -1.1, 0.1)) == (0, 0.5, 0.5)


def test_unknown_ranges_free_nothing_and_a_lost_beam_opens_no_hole():
    sweeps = sweep_of([(2.0, 0.0, 0.5)])
    whole = grid_of(sweeps)
    sweeps["ranges"][0, 350:370:3] = np.inf
    assert (grid_of(sweeps) == whole).all()
    sweeps["ranges"] = np.nan
    assert (grid_of(sweeps) == 0.5).all()


def test_a_change_of_beams_or_mount_is_followed():
    history = GridHistory()
    for step, layout in enumerate([{"beams": 449}, {"beams": 1081}, {"beams": 1081, "origin": (0.4, 0.3)}]):
        sweeps = sweep_of([(1.5, 1.0, 0.3)], 0.1 * step, **layout)
        history.update(sweeps)
        assert (history.frame()[0] == grid_of(sweeps)).all()
        assert np.abs(np.abs(hits(history.frame()[0]) - (1.5 + 1j)) - 0.3).max() < 0.15


poses = st.tuples(st.floats(-1, 1), st.floats(-1, 1), st.floats(-math.pi, math.pi))


@settings(deadline=None, max_examples=40, derandomize=True)
@given(poses, poses)
def test_what_stands_still_stays_in_place_however_the_robot_moves(then, now):
    history = GridHistory()
    history.update(sweep_of([(2.2, 0.5, 0.4)], 0.0, then))
    history.update(sweep_of([(2.2, 0.5, 0.4)], 0.25, now))
    centre = complex(2.2 - now[0], 0.5 - now[1]) * np.exp(-1j * now[2])
    assert np.abs(np.abs(hits(history.frame(1)[0]) - centre) - 0.4).max() < 0.29


@settings(deadline=None, max_examples=20, derandomize=True)
@given(st.floats(-1e5, 1e5), st.floats(-1e5, 1e5), st.floats(-math.pi, math.pi))
def test_where_odometry_starts_does_not_matter(x, y, yaw):
    plain, moved = GridHistory(), GridHistory()
    for step in range(5):
        sweeps = sweep_of([(2.0, 1 - 0.2 * step, 0.3)], 0.25 * step, (0.173 * step, 0.031 * step, 0.11 * step))
        plain.update(sweeps)
        place = complex(sweeps["x"][0], sweeps["y"][0]) * np.exp(1j * yaw) + complex(x, y)
        sweeps["x"], sweeps["y"], sweeps["yaw"] = place.real, place.imag, sweeps["yaw"] + yaw
        moved.update(sweeps)
    assert all((plain.frame(age) == moved.frame(age)).all() for age in range(FRAMES))


@pytest.mark.parametrize("rate", [4, 4.7, 7, 10, 15, 20, 40])
def test_frames_are_a_quarter_of_a_second_apart_at_any_rate(rate):
    history = GridHistory()
    for stamp in np.arange(-round(3 * rate), 1) / rate:
        history.update(sweep_of([(3.0, 1 + 2 * stamp, 0.1)], 1.7e9 + stamp))
    for age in range(FRAMES):
        assert hits(history.frame(age)[0]).imag.mean() == pytest.approx(1 - 0.5 * age, abs=0.12 + max(1 / rate, 0.1))


def test_a_walker_leaves_no_trail():
    history = GridHistory()
    for step in range(20):
        history.update(sweep_of([(2.0, 0.1 * step - 1, 0.25)], 0.1 * step))
    assert np.abs(hits(history.frame()[0]) - (2 + 0.9j)).max() < 0.4
    assert (history.frame(3)[0] == 1)[~binary_dilation(history.frame()[0] == 1)].any()


@pytest.mark.parametrize("stamp", [0.1, 30.0, None])
def test_a_jump_in_time_or_a_reset_forgets_only_that_robot(stamp):
    history = GridHistory(2)
    for step in range(4):
        history.update(sweep_of([(2.0, 0.0, 0.3)], 0.25 * step).repeat(2))
    sweeps = sweep_of([], 1.0).repeat(2)
    if stamp is None:
        history.reset(np.array([0]))
    else:
        sweeps["stamp"][0] = stamp
    history.update(sweeps)
    for age in range(1, FRAMES):
        assert (history.frame(age)[0] == 0.5).all()
        assert (history.frame(age)[1] == 1).any()


def test_patch_order_keeps_each_patch_together():
    first = np.divmod(patch_order()[:16], CELLS)
    assert set(first[0]) == set(first[1]) == {0, 1, 2, 3}
    assert (as_squares(patch_order()).ravel() == np.arange(CELLS**2)).all()
