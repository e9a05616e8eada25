"""Situations that break navigation stacks on real robots, through the public API and the shipped models."""

import logging
import math
from dataclasses import replace

import numpy as np
import pytest
from driving import (
    LIDAR,
    WHEELED,
    assert_same_observation,
    box,
    configured,
    drive,
    follow_suit,
    fresh_navigator,
    staged,
)

from crowdnav_occ import Command, InputError, Navigator, Odometry, Robot
from crowdnav_occ.control.policy.trained_range import TrainedRange
from crowdnav_occ.control.status import Status
from crowdnav_occ.sim.fleet import Fleet
from crowdnav_occ.sim.hardware import BENCHMARK_ROBOT
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.scene import Scene, Walker, outline
from crowdnav_occ.sim.state import CrowdModel, Outcome
from crowdnav_occ.sim.world import World

ROOM = box(-2, -4, 10, 4)
OBSTACLES = {
    "corridor": Scene((0, 0), (9, 0), box(-1, -0.6, 10, 0.6)),
    "door": Scene((0, 0), (8, 0), [*ROOM, (4, -4, 4, 1.5), (4, 2.4, 4, 4)]),
    "blind corner": Scene((0, 0), (4.3, 6), outline([(-1, -0.7), (5, -0.7), (5, 7), (3.6, 7), (3.6, 0.7), (-1, 0.7)])),
    "dead end": Scene((2.5, 0), (8, 0), ROOM + outline([(0, -1.2), (5, -1.2), (5, 1.2), (0, 1.2)])),
    "chair legs": Scene((0, 0), (8, 0), ROOM, [(x, y, 0.015) for x in (3, 3.45) for y in (-0.3, 0.15)]),
}


def standing(x, y, **manner):
    return Walker((x, y), [(x, y), (x, y + 9)], 1, 0.0, **manner)


@pytest.mark.parametrize("robot", [WHEELED, BENCHMARK_ROBOT], ids=["differential", "holonomic"])
@pytest.mark.parametrize("name", OBSTACLES)
def test_arrives_and_stops_without_touching_anything(name, robot):
    trip = drive(staged(OBSTACLES[name], robot), until=Status.ARRIVED)
    assert trip.outcome == Outcome.SUCCESS
    assert trip.decisions[-1].status == Status.ARRIVED
    assert trip.decisions[-1].command == Command()
    assert math.dist(trip.poses[-1][:2], OBSTACLES[name].goal) <= 0.25


def test_walled_in_goal_is_unreachable():
    trip = drive(staged(Scene((0, 0), (5, 0), box(4, -1, 6, 1), time_limit=90)), until=Status.UNREACHABLE)
    assert trip.outcome == Outcome.RUNNING
    assert trip.decisions[-1].status == Status.UNREACHABLE


def test_far_goal_is_reached_round_a_wall():
    scene = Scene((0, 0), (45, 0), [(6, -4, 6, 4)], time_limit=90)
    assert drive(staged(scene)).outcome == Outcome.SUCCESS


@pytest.mark.parametrize("place", ["benchmark", "lobby"])
def test_moving_the_odometry_frame_changes_nothing_that_the_policy_sees(place):
    world = World(Scenario(place=place, hardware="wheeled"), seed=3)
    here, there, turn = fresh_navigator(), Navigator(WHEELED, configured()), np.exp(2.1j)
    for _ in range(50):
        (scan, odometry), goal = world.reading(), complex(*world.goals()[0])
        command = here.step(scan, odometry, (goal.real, goal.imag)).command
        position, goal = (turn * point + (37 - 12j) for point in (complex(odometry.x, odometry.y), goal))
        moved = replace(odometry, x=position.real, y=position.imag, yaw=math.remainder(odometry.yaw + 2.1, math.tau))
        there.step(scan, moved, (goal.real, goal.imag))
        assert_same_observation(here.pipeline, there.pipeline)
        follow_suit(there.pipeline, here.pipeline, turn)
        world.obey(command)
    assert world.episodes["path_length"][0] > 1


@pytest.mark.parametrize("people", [0, 1, 20, 60])
def test_one_model_crosses_any_number_of_yielding_people(people):
    worlds = (World(Scenario(place="plaza", people=people, crowd="yielding"), seed=seed) for seed in range(3))
    assert sum(drive(world).outcome == Outcome.SUCCESS for world in worlds) >= (3 if people <= 1 else 2)


def test_order_of_tracks_does_not_matter():
    world, navigator = World(Scenario(hardware="wheeled"), seed=1), fresh_navigator()
    other, rng = Navigator(WHEELED, configured()), np.random.default_rng(0)
    for _ in range(70):
        (scan, odometry), goal = world.reading(), tuple(world.goals()[0])
        command = navigator.step(scan, odometry, goal).command
        shuffled = navigator.forecasts.copy()
        count = np.count_nonzero(shuffled["id"])
        shuffled[0, :count] = shuffled[0, rng.permutation(count)]
        same = other.decide(navigator.sweeps, odometry, shuffled, navigator.pipeline.encoded, goal).command
        assert (same.vx, same.wz) == pytest.approx((command.vx, command.wz), abs=0.02)
        world.obey(command)
    assert count > 5


@pytest.mark.parametrize("legs", [True, False], ids=["legs", "torso"])
def test_standing_person_is_avoided(legs):
    scene = Scene((0, 0), (7, 0), walkers=[standing(3.5, 0)])
    assert drive(staged(scene, legs=legs)).outcome == Outcome.SUCCESS


@pytest.mark.parametrize("legs", [True, False], ids=["legs", "torso"])
def test_person_on_the_goal_is_waited_for(legs):
    world, navigator = (
        staged(Scene((0, 0), (4, 0), walkers=[standing(4, 0)], time_limit=15), legs=legs),
        fresh_navigator(),
    )
    waiting = drive(world, navigator)
    assert waiting.outcome == Outcome.TIMEOUT
    assert Status.WAITING in waiting.statuses and Status.UNREACHABLE not in waiting.statuses
    person, away = world.people[0, :1], np.subtract((4, 0), waiting.poses[-1][:2])
    person["pace"], person["speed_cap"], person["trail"][0, 1] = 1.0, 1.2, (4, 0) + 30 * away
    world.episodes["time_limit"] = 30
    assert drive(world, navigator, until=Status.ARRIVED).outcome == Outcome.SUCCESS


@pytest.mark.parametrize("robot", [WHEELED, WHEELED.updated({"max_reverse_speed": 0}), BENCHMARK_ROBOT])
@pytest.mark.parametrize("goal", [(-3, 0), (3, 0)], ids=["behind", "beyond"])
def test_gets_away_from_an_obstacle_five_centimetres_ahead(goal, robot):
    trip = drive(staged(Scene((0, 0), goal, box(0.35, -0.6, 1, 0.6)), robot))
    assert trip.outcome == Outcome.SUCCESS
    assert max(x for x, y, _ in trip.poses if abs(y) < 0.5 and x < 1) < 0.02


@pytest.mark.parametrize("robot", [WHEELED, BENCHMARK_ROBOT], ids=["differential", "holonomic"])
@pytest.mark.parametrize("view", [180, 270])
def test_never_reverses_or_slides_out_of_view(view, robot):
    trip = drive(staged(Scene((0, 0), (-4, 0.5), box(-6, -3, 1, 3)), robot, LIDAR.updated({"field_of_view": view})))
    assert trip.outcome == Outcome.SUCCESS
    assert trip.commands[:, 0].min() >= 0 and not trip.commands[:, 1].any()


@pytest.mark.parametrize("period", [0.025, 0.1, 0.25])
def test_open_ground_is_crossed_without_dithering_and_ends_at_the_heading(period):
    world = staged(Scene((0, 0), (6, 0)), lidar=LIDAR.updated({"period": period}), yaw=0.8)
    trip = drive(world, until=Status.ARRIVED, heading=(2.5,))
    assert trip.decisions[-1].status == Status.ARRIVED
    assert abs(world.bases["yaw"][0] - 2.5) < 0.1
    assert world.episodes["path_length"][0] < 6.5
    assert np.abs(trip.commands[:, 2]).sum() * period < 1.5 * (0.8 + 2.5)
    assert np.abs(np.diff(trip.commands[1:, 0])).max() <= WHEELED.max_acceleration * period + 1e-6


def test_follows_a_global_path_and_goes_round_what_it_missed():
    path = np.array([(0, 0), (0, 5), (8, 5), (8, 0)], float)
    trip = drive(staged(Scene((0, 0), (8, 0), box(3.5, 4.6, 4.5, 5.4))), path=path)
    assert trip.outcome == Outcome.SUCCESS
    assert min(y for x, y, _ in trip.poses if 2 < x < 6) > 3


def test_slows_for_a_blind_corner_beside_its_way():
    scene = Scene((0, 0), (9, 0), [(-1, -0.6, 10, -0.6), *outline([(-1, 0.6), (5, 0.6), (5, 4)])])
    trip = drive(staged(scene))
    speeds = {x: vx for (x, _, _), (vx, _, _) in zip(trip.poses, trip.commands, strict=True)}
    assert Status.HIDDEN_EDGE in trip.statuses
    assert min(vx for x, vx in speeds.items() if 4 < x < 5) < 0.6 < max(vx for x, vx in speeds.items() if x < 3)


@pytest.mark.parametrize("half", [0.8, 1.3])
@pytest.mark.parametrize("start", [5.5, 5.8, 6.1, 6.25, 6.4, 6.55, 6.85])
def test_the_guard_stops_for_somebody_who_comes_round_a_blind_corner(half, start):
    walls = [(-1, -half, 10, -half), *outline([(-1, half), (5, half), (5, 12)])]
    crosser = Walker((5.3, start), [(5.3, start), (5.3, -9)], 1, 1.4)
    scene = Scene((0, 0), (9, 0), walls, walkers=[crosser], model=CrowdModel.HEEDLESS, time_limit=8.0)
    world = staged(scene, Robot(max_speed=1.5, max_acceleration=1.2))
    fleet = Fleet(world, configured(), None)
    while not world.episodes["outcome"][0]:
        fleet.plan()
        world.step(fleet.guard(np.array([[1.5, 0.0, 0.0]])))
    assert world.episodes["outcome"][0] <= Outcome.WALKED_INTO and world.bases["x"][0] > 4


def test_walker_leaves_no_trail_in_the_routes_memory():
    scene = Scene((0, 0), (0, -30), walkers=[Walker((-3, 2), [(-3, 2), (30, 2)], 1, 1.0)])
    world, navigator = staged(scene), fresh_navigator()
    for _ in range(60):
        navigator.step(*world.reading(), goal=(0, 6))
        world.obey(Command())
    assert navigator.pipeline.local_map.states["obstacles"][0] == 0


def test_speed_cap_holds_while_driving():
    navigator = fresh_navigator()
    navigator.speed_cap = 0.4
    trip = drive(staged(Scene((0, 0), (3, 0))), navigator)
    assert trip.outcome == Outcome.SUCCESS
    assert 0.3 < trip.commands[:, 0].max() <= 0.4


@pytest.mark.parametrize("goal", [(math.nan, 0), (math.inf, 1), (1,), (1, 2, math.nan)])
def test_unusable_goal_stops_the_robot_and_says_why(goal):
    decision = fresh_navigator().step(*staged(Scene((0, 0), (3, 0))).reading(), goal=goal)
    assert decision.command == Command() and "goal" in decision.status


def test_without_goal_or_odometry_it_stands_still():
    scan, _ = staged(Scene((0, 0), (3, 0), ROOM)).reading()
    for odometry, goal, status in ((Odometry(0, 0, 0), None, Status.NO_GOAL), (None, (3, 0), Status.NO_ODOMETRY)):
        decision = fresh_navigator().step(scan, odometry, goal)
        assert (decision.command, decision.status) == (Command(), status)


def test_robot_outside_the_trained_range_is_capped_or_refused(caplog, monkeypatch):
    monkeypatch.setattr(
        logging.getLogger(TrainedRange.__module__), "propagate", True
    )  # importing ROS's launch turns it off
    assert Navigator(Robot(max_speed=5)).robot.max_speed == 2
    assert "max_speed 5" in caplog.text
    with pytest.raises(InputError, match=r"radius 1\.9 is outside what the policy can drive: at most 1\.6"):
        Navigator(Robot(radius=1.9))


def test_unreachable_goal_is_tried_afresh_when_it_is_given_again():
    world, navigator = staged(Scene((0, 0), (5, 0), box(-1, -1, 1, 1))), fresh_navigator()
    assert drive(world, navigator, until=Status.UNREACHABLE).decisions[-1].status == Status.UNREACHABLE
    navigator.step(*world.reading(), goal=None)
    world.walls[0, :4] = box(-2, -3, 7, 3)
    world.obey(Command())
    trip = drive(world, navigator)
    assert trip.outcome == Outcome.SUCCESS and Status.UNREACHABLE not in trip.statuses


def test_waiting_for_a_taken_goal_has_an_end():
    navigator = Navigator(WHEELED, configured(control={"goal_patience": 3}))
    trip = drive(
        staged(Scene((0, 0), (3, 0), posts=[(3, 0, 0.25)], time_limit=15)), navigator, until=Status.UNREACHABLE
    )
    assert trip.decisions[-1].status == Status.UNREACHABLE


@pytest.mark.parametrize(
    ("unknown", "zero_is_no_return"), [(math.nan, False), (0.0, False), (0.0, True), (math.nan, True), (0.007, True)]
)
def test_blind_wedge_is_not_driven_into(unknown, zero_is_no_return):
    navigator = Navigator(WHEELED, configured(perception={"zero_is_no_return": zero_is_no_return}))
    scan, odometry = staged(Scene((0, 0), (8, 0), ROOM)).reading()
    scan.ranges[330:390] = unknown
    decision = navigator.step(scan, odometry, (8, 0))
    open_space = zero_is_no_return
    assert (decision.command.vx > 0, decision.status) == (open_space, Status.DRIVING if open_space else Status.UNSEEN)


@pytest.mark.parametrize("period", [0, 100])
def test_frozen_or_wrongly_scaled_stamps_stop_the_robot(period):
    (scan, odometry), navigator = staged(Scene((0, 0), (8, 0))).reading(), fresh_navigator()
    decisions = [navigator.step(replace(scan, stamp=step * period), odometry, (8, 0)) for step in range(5)]
    assert all(decision.command == Command() and "stamps" in decision.status for decision in decisions[2:])


@pytest.mark.parametrize("cap", [0, 1e-30, math.nan])
def test_speed_cap_of_almost_nothing_stops_it(cap):
    navigator = fresh_navigator()
    navigator.speed_cap = cap
    assert navigator.step(*staged(Scene((0, 0), (3, 0))).reading(), (3, 0)).command == Command()


def test_after_one_bad_scan_it_carries_on_from_its_speed():
    world, navigator = staged(Scene((0, 0), (20, 0), time_limit=2)), fresh_navigator()
    drive(world, navigator)
    scan, odometry = world.reading()
    world.obey(navigator.step(replace(scan, ranges=scan.ranges * math.nan), odometry, (20, 0)).command)
    assert navigator.step(*world.reading(), (20, 0)).command.vx > 0.7


def test_guard_allows_for_the_age_of_a_late_scan():
    navigator, speeds = fresh_navigator(), {}
    scan, odometry = staged(Scene((0, 0), (9, 0), [(1.1, -9, 1.1, 9)])).reading()
    navigator.step(scan, odometry)
    inputs = navigator.sweeps, replace(odometry, vx=1.0), navigator.forecasts, navigator.pipeline.encoded, (9, 0)
    for age in (0.0, 0.45):
        navigator.reset()
        speeds[age] = navigator.decide(*inputs, age=age).command.vx
    assert speeds[0.45] == 0 < speeds[0.0]
