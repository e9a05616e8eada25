"""What the policy is told of each manoeuvre. The rows' numbers are part of every stored policy."""

import math

import numpy as np
import pytest

from crowdnav_occ import Robot
from crowdnav_occ.control.limits import limits_of
from crowdnav_occ.control.planning.goal import GOAL_STATE
from crowdnav_occ.control.policy.manoeuvres import COUNT, MANOEUVRES, STRAIGHT_ON
from crowdnav_occ.control.policy.outlook import HIDDEN, MANNERS, OUTLOOK_FEATURES, WORKSPACE, describe_outlook
from crowdnav_occ.control.scene import SCENE
from crowdnav_occ.control.state import COMMAND_HISTORY, ROBOT_STATE
from crowdnav_occ.perception.mapping.forecast import FORECAST_SHAPE
from crowdnav_occ.sim.hardware import CART

PEOPLE, OBSTACLES, ESCAPE, CAUGHT, COMPANY = slice(0, 6), slice(6, 9), 14, 19, slice(28, 31)
DETOUR_PEOPLE, DETOUR_OBSTACLES = slice(21, 24), slice(24, 26)
VELOCITIES = MANOEUVRES["share"] * (MANOEUVRES["cos"] + 1j * MANOEUVRES["sin"])
STOP = np.argmin(np.abs(VELOCITIES))


def outlook_of(people=(), obstacles=(), speed=1.0, robot=None, hidden=None, keep=None):
    """For a differential robot that heads along x, and is considerate if it has a side to `keep`.

    People are (position, velocity); all are complex.
    """
    state, history, goal, scene = (np.zeros(1, kind)[0] for kind in (ROBOT_STATE, COMMAND_HISTORY, GOAL_STATE, SCENE))
    out, times = np.full((OUTLOOK_FEATURES, COUNT), np.nan, np.float32), 0.25 * np.arange(13)
    state["limits"], state["vx"], state["period"] = limits_of(robot or Robot()), speed, 0.1
    goal["ahead_x"], goal["x"], goal["sub_goal_x"] = 1, 20, 20
    scene["tracks"], scene["obstacles"] = len(people), len(obstacles)
    for slot, (position, velocity) in enumerate(people):
        path = position + velocity * times
        scene["track_x"][slot], scene["track_y"][slot] = path.real, path.imag
        scene["track_radius"][slot], scene["track_sigma"][slot] = 0.25, 0.02
    for index, point in enumerate(obstacles):
        scene["obstacle_x"][index], scene["obstacle_y"][index] = point.real, point.imag
    state["manner"], scene["track_person"] = (keep is not None, keep is not None, keep or 0), True
    hidden = np.zeros(FORECAST_SHAPE, np.float32) if hidden is None else hidden
    describe_outlook(out, state, history, goal, scene, hidden, np.zeros(1, WORKSPACE)[0])
    return out


def test_an_empty_square_holds_no_danger():
    outlook = outlook_of()
    assert np.isfinite(outlook).all()
    for rows in (PEOPLE, OBSTACLES, ESCAPE, CAUGHT, DETOUR_PEOPLE, DETOUR_OBSTACLES, COMPANY):
        assert outlook[rows] == pytest.approx(0, abs=1e-3)


def test_only_a_detour_passes_between_somebody_and_a_wall():
    outlook = outlook_of([(4 - 0.1j, -1)], np.arange(0, 3, 0.1) + 1.2j)
    left = np.argmin(np.abs(VELOCITIES - np.exp(1j * math.radians(47))))
    assert outlook[PEOPLE, STRAIGHT_ON].max() > 1 and outlook[OBSTACLES, left].max() > 0.9
    assert outlook[DETOUR_PEOPLE, left].max() < 0.3 and outlook[DETOUR_OBSTACLES, left].max() < 0.5


def test_a_pocket_with_a_way_out_is_still_worse_than_open_space():
    ring = [(1.3 * np.exp(1j * angle), -0.3 * np.exp(1j * angle)) for angle in np.radians([0, 50, -50, 100, -100])]
    outlook = outlook_of(ring, speed=0.0)
    assert outlook[ESCAPE, STOP] < 0.05 and outlook[CAUGHT, STOP] > 0.1


def test_company_shows_a_crowd_that_arrives_after_the_forecasts_end():
    outlook = outlook_of([(7.5 + 1j * side, -1) for side in (-1, 0, 1)], speed=0.0)[COMPANY]
    assert outlook[0, STRAIGHT_ON] == 0 and outlook[2, STRAIGHT_ON] > 0.5 and outlook[2, STOP] < 0.01


@pytest.mark.parametrize("seed", range(5))
def test_a_mirrored_scene_has_a_mirrored_outlook(seed):
    rng = np.random.default_rng(seed)
    people, obstacles = rng.normal(size=(8, 2, 2)) @ (1, 1j) * (2, 0.5), rng.normal(size=(9, 2)) @ (2, 2j)
    sided = np.flatnonzero(np.abs(VELOCITIES + np.abs(VELOCITIES)) > 1e-6)  # a turn straight back has to pick a side
    opposite = np.abs(VELOCITIES[sided, None].conj() - VELOCITIES).argmin(1)
    rows = np.r_[:17, 19:OUTLOOK_FEATURES]  # the onward costs are relative to the best, which may be such a turn
    mirrored = outlook_of(people.conj(), obstacles.conj())
    assert outlook_of(people, obstacles)[rows][:, sided] == pytest.approx(mirrored[rows][:, opposite], abs=0.01)


def test_a_long_robot_sees_that_it_fits_between_two_walls_which_its_circle_would_touch():
    walls = np.r_[np.arange(0, 3, 0.1) + 0.45j, np.arange(0, 3, 0.1) - 0.45j]
    closeness = {
        name: outlook_of(obstacles=walls, robot=robot)[OBSTACLES, STRAIGHT_ON].max()
        for name, robot in {"cart": CART, "as wide": Robot(radius=0.29), "as long": Robot(radius=0.53)}.items()
    }
    assert closeness["cart"] == pytest.approx(closeness["as wide"], abs=0.01) and closeness["as long"] > 1


def test_a_considerate_robot_is_told_of_the_wrong_side_and_of_brushing():
    oncoming, left, right = [(5 + 0j, -1)], STRAIGHT_ON + 4, STRAIGHT_ON - 4
    assert not outlook_of(oncoming)[MANNERS:HIDDEN].any()
    for keep, wrong, proper in ((1, left, right), (-1, right, left)):
        side = outlook_of(oncoming, keep=keep)[MANNERS + 1]
        assert side[wrong] > 0.9 and side[proper] < 0.2
    beside = outlook_of([(1.4 + 0.7j, 0)], speed=0.4, keep=1)
    brushing, haste = beside[MANNERS + 3 : MANNERS + 6].max(0), beside[HIDDEN - 1]
    assert brushing[STRAIGHT_ON] == 1 and brushing[haste == 0].max() < 1e-3


def test_the_forecast_of_hidden_people_is_read_where_and_when_each_manoeuvre_goes():
    hidden = np.zeros(FORECAST_SHAPE, np.float32)
    hidden[2, 15, 14] = 0.25  # 1.4 m ahead and 1 m to the left, in the second second
    outlook, towards = outlook_of(hidden=hidden)[HIDDEN:], np.argmin(np.abs(VELOCITIES - np.exp(0.6j)))
    assert not outlook[:2].any() and outlook[2, towards] > 0.8 and outlook[2, [STRAIGHT_ON - 3, STOP]].max() == 0
    assert outlook[3, towards] == pytest.approx(0.52 * outlook[2, towards], rel=0.05)


def test_a_considerate_robot_is_told_how_fast_it_would_meet_somebody_hidden():
    hidden = np.zeros(FORECAST_SHAPE, np.float32)
    hidden[1] = 0.01 / 9  # so that the chance round any place is 1%
    outlook = outlook_of(hidden=hidden, keep=1)
    assert outlook[-1, STRAIGHT_ON] == pytest.approx(np.log1p(0.01 * 0.52 / 0.005), rel=0.01)
    assert outlook[-1, STOP] < 0.25 and not outlook_of(hidden=hidden)[-1].any()
