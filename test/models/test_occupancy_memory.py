"""The occupancy branch's memory, and the targets of its forecast."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_scans import sweep_of

from crowdnav_occ.perception.mapping.forecast import FORECAST_CELLS, FORECAST_RESOLUTION
from crowdnav_occ.perception.mapping.grids import as_squares, cell_centres
from crowdnav_occ.perception.mapping.memory import LAYERS, SPAN, GridMemory
from crowdnav_occ.robot import Robot
from crowdnav_occ.sim.hardware import Lidar
from crowdnav_occ.sim.scenario import Scenario, Setup
from crowdnav_occ.sim.scene import Scene, Walker
from crowdnav_occ.sim.world import World
from crowdnav_occ.training.grids import people_in_sight
from crowdnav_occ.training.occupancy_examples import chances_of, examples_from

SCREEN = (1.5, 0.0, 0.6)  # hides the space round (3.5, 0) from the origin


def layer(memory, name, row=0):
    return as_squares(memory.layers[row, :, LAYERS.index(name)], block=1)


def at(grid, x, y):
    return grid[np.abs(cell_centres() - x).argmin(), np.abs(cell_centres() - y).argmin()]


def places(grid):
    i, j = np.nonzero(grid)
    return cell_centres()[i] + 1j * cell_centres()[j]


@pytest.mark.parametrize("rate", [4, 7, 10, 40])
@pytest.mark.parametrize("seconds", [1, 5, 10])
def test_the_shadow_deepens_with_the_time_since_a_cell_was_seen_at_any_rate(rate, seconds):
    memory = GridMemory()
    for step in range(rate * seconds + 1):
        memory.update(sweep_of([SCREEN] if step else [], 1.7e9 + step / rate))
    shadow = layer(memory, "shadow")
    assert at(shadow, 3.5, 0.1) == pytest.approx(64 + 191 * math.sqrt(min(seconds / SPAN, 1)), abs=2)
    assert at(shadow, -3.5, 0.1) == 0


poses = st.tuples(st.floats(-1, 1), st.floats(-1, 1), st.floats(-math.pi, math.pi))


@settings(deadline=None, max_examples=40, derandomize=True)
@given(poses, poses, st.floats(-1e5, 1e5), st.floats(-1e5, 1e5))
def test_somebody_glimpsed_stays_in_place_however_the_robot_moves_and_wherever_it_is(then, now, x, y):
    memory = GridMemory()
    memory.update(sweep_of([(x + 2.2, y + 0.5, 0.4)], 0.0, np.add(then, (x, y, 0))))
    memory.update(sweep_of([], 1.5, np.add(now, (x, y, 0))))
    centre = complex(2.2 - now[0], 0.5 - now[1]) * np.exp(-1j * now[2])
    assert np.abs(np.abs(places(layer(memory, "trail")) - centre) - 0.4).max() < 0.29
    assert not layer(memory, "hit").any()


def test_a_walker_leaves_a_fading_trail_and_only_a_post_becomes_solid():
    memory = GridMemory()
    for step in range(30):
        memory.update(sweep_of([(2.0, 0.1 * step - 2, 0.25), (-2.0, 0.1, 0.3)], 0.1 * step))
    trail, solid = (layer(memory, name) for name in ("trail", "solid"))
    assert (np.diff([at(trail, 1.7, y) for y in (-1.1, -0.5, 0.1, 0.7)]) > 0).all()
    assert at(solid, -1.7, 0.1) > 200 > 120 > solid[24:].max()


def test_what_scrolls_off_the_map_does_not_come_back_on_its_other_side():
    memory = GridMemory()
    for step in range(16):
        sweeps = sweep_of([(0.0, 2.0, 0.3)] * (step == 0), 0.1 * step, (step, 0.0, 0.0))
        memory.update(sweeps)
        assert layer(memory, "trail").any() == (step <= 5) or step == 5


@pytest.mark.parametrize("change", [{"stamp": 0.1}, {"stamp": 30.0}, {"x": 1e4}, None])
def test_a_jump_or_a_reset_forgets_only_that_robot(change):
    memory = GridMemory(2)
    memory.update(sweep_of([(2.0, 0.0, 0.3)], 0.75).repeat(2))
    sweeps = sweep_of([], 1.0).repeat(2)
    for name, value in (change or {}).items():
        sweeps[name][0] = value
    memory.reset(np.flatnonzero([change is None]))
    memory.update(sweeps)
    assert not layer(memory, "trail", 0).any() and layer(memory, "trail", 1).any()


def test_every_lidar_of_a_robot_is_remembered():
    memory, discs = GridMemory(), [(2.0, 0.1, 0.3), (-2.0, 0.1, 0.3)]
    memory.update(np.concatenate([sweep_of(discs, view=math.pi), sweep_of(discs)]))
    memory.update(sweep_of([], 0.5, view=math.pi))
    assert at(layer(memory, "trail"), -1.7, 0.1) > 150 and 64 < at(layer(memory, "shadow"), -1.1, 0.1) < 128


@pytest.mark.parametrize("legs", [False, True])
@pytest.mark.parametrize("period", [0.1, 0.25])
def test_the_targets_follow_people_for_two_seconds_and_tell_the_hidden_from_the_seen(legs, period):
    walkers = [Walker((x, -1.0), [(x, -1.0), (x, 9.0)], pace=1.0, waypoint=1) for x in (3.0, -3.0)]
    scene = Scene((0, 0), (-9, 0), [(2.0, -4.0, 2.0, 0.4)], walkers=walkers, heading=0.0)
    world = World(Scenario())
    world.begin(Setup(scene, Robot(max_speed=0.1, max_turn_rate=0.01), Lidar(period=period), legs))
    assert people_in_sight(world)[0, :2].tolist() == [0, 2]
    visits = next(visits for _, visits in examples_from(world, 0, [], lambda rows, _: [rows]) if len(visits))
    (anyone, hidden), centres = chances_of(visits)[0], cell_centres(FORECAST_CELLS, FORECAST_RESOLUTION)
    assert (hidden[:, 12:] == anyone[:, 12:]).all() and anyone[:, :12].any((1, 2)).all() and not hidden[:, :12].any()
    for grid, span in zip(hidden, ((-1, -1), (-1, 0), (0, 1)), strict=True):
        walked = centres[grid.any(0)] - period
        assert (walked.min(), walked.max()) == pytest.approx(span, abs=0.4)
