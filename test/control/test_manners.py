"""The considerate style: what the guard and the route see to, and how the shipped policy behaves."""

import numpy as np
import pytest
from driving import WHEELED, box, configured, drive, staged

from crowdnav_occ import Navigator, Robot
from crowdnav_occ.control.limits import LIMITS, limits_of
from crowdnav_occ.control.manner import PASSING_SPEED
from crowdnav_occ.control.planning.path_following import PathFollower
from crowdnav_occ.control.policy.manoeuvres import COUNT, STRAIGHT_ON, manoeuvre
from crowdnav_occ.control.safety.braking import ROLLOUT
from crowdnav_occ.control.safety.passing import speed_past_people
from crowdnav_occ.control.safety.people import driven_into
from crowdnav_occ.control.safety.swerving import share_near_walkers
from crowdnav_occ.control.scene import MOVER, SCENE
from crowdnav_occ.control.state import ROBOT_STATE
from crowdnav_occ.evaluation.episodes import run_episodes
from crowdnav_occ.evaluation.metrics import summarise
from crowdnav_occ.perception.mapping.obstacles import OBSTACLE
from crowdnav_occ.sim.fleet import Fleet
from crowdnav_occ.sim.hardware import NAMED_HARDWARE
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.scene import Scene, Walker
from crowdnav_occ.sim.state import AtEnd, CrowdModel, Outcome

HEAVY = Robot(radius=0.5, max_acceleration=0.6, max_turn_acceleration=1.5, max_turn_rate=1.0)


def corridor(width, *walkers):
    walls = box(-20, -width / 2, 30, width / 2)
    return Scene((0.0, 0.0), (12.0, 0.0), walls, walkers=list(walkers), model=CrowdModel.ATTENTIVE)


def walker(x, y, to, pace, **manner):
    return Walker((x, y), [(x, y), (to, y)], 1, pace, yields=True, at_end=AtEnd.LEAVE, **manner)


def straight_on(scene, style, robot):
    """The episode after each step of a driver that heads straight on at top speed, behind the guard."""
    world = staged(scene, robot)
    fleet, steps = Fleet(world, configured(control={"style": style}), None), []
    while not world.episodes["outcome"][0]:
        fleet.plan()
        world.step(fleet.guard(np.array([[robot.max_speed, 0.0, 0.0]])))
        steps.append(world.episodes.copy())
    return np.concatenate(steps)


def fastest_close_pass(scene, style, speed):
    conduct = straight_on(scene, style, Robot(max_speed=speed))["conduct"]
    return max(conduct["speed"] * (conduct["passing_gap"] < 0.3))


@pytest.mark.parametrize("seed", range(6))
def test_the_guard_bounds_speed_near_people_whatever_the_driver_does(seed):
    rng = np.random.default_rng(seed)
    aside, speed = rng.choice([-1, 1]) * rng.uniform(0.72, 0.82), rng.uniform(0.9, 1.5)
    pace, start, end = [(0.0, 6, 0), (1.0, 12, -19), (0.3, 4, 29)][seed % 3]
    scene = corridor(6, Walker((start, aside), [(start, aside), (end, aside)], 1, pace))
    assert 0.1 < fastest_close_pass(scene, "considerate", speed) <= 0.5
    assert fastest_close_pass(scene, "agile", speed) > 0.8


@pytest.mark.parametrize("top", [0.3, 1.0, 1.4, 2.0])
def test_every_robot_can_choose_its_top_speed_and_one_to_pass_at(top):
    state = np.zeros(1, ROBOT_STATE)[0]
    state["limits"]["max_speed"], state["manner"]["scored_so"] = top, True
    speeds = [top * manoeuvre(state, k)[2] for k in range(COUNT)]
    assert manoeuvre(state, STRAIGHT_ON) == pytest.approx((1, 0, 1))
    assert min(abs(speed - PASSING_SPEED * min(top, 1)) for speed in speeds) < 1e-9


def test_it_looks_far_along_a_straight_path_but_not_round_a_corner():
    def target(path):
        follower = PathFollower()
        follower.take(path, 0.0, 0.0)
        return follower.target(np.zeros(0, OBSTACLE), 0.4)[:2]

    assert target([(0, 0), (20, 0)]) == pytest.approx((5, 0), abs=0.21)
    assert target([(0, 0), (3, 0), (3, 9)]) == pytest.approx((3, 0), abs=0.3)


@pytest.mark.parametrize("offset", [0.0, 0.15])
@pytest.mark.parametrize(("keep", "side"), [("right", -1), ("left", 1)])
def test_it_keeps_to_its_side_when_it_meets_somebody(keep, side, offset):
    navigator = Navigator(WHEELED, configured(control={"keep": keep}))
    trip = drive(staged(corridor(3, walker(13, side * offset, -19, 1.1))), navigator)
    x, y, _ = np.transpose(trip.poses)
    assert trip.outcome == Outcome.SUCCESS and side * y[np.argmax(x > 5.5)] > 0.2


def test_it_goes_round_people_who_are_talking():
    pair = (Walker((6, y), [(6, 0)], 0, 0.0, party=1) for y in (-0.9, 0.9))
    trip = drive(staged(corridor(8, *pair)))
    x, y, _ = np.transpose(trip.poses)
    assert trip.outcome == Outcome.SUCCESS and abs(y[np.argmax(x > 6)]) > 1.5


def test_it_follows_a_slow_walker_without_weaving():
    trip = drive(staged(corridor(1.2, walker(2.5, 0.0, 29, 0.55))))
    assert trip.outcome == Outcome.SUCCESS and trip.commands[:, 0].min() >= 0
    assert np.degrees(np.abs(np.diff(np.array(trip.poses)[:, 2])).sum()) < 12 * 12


def test_it_waits_for_somebody_who_stands_in_the_way_rather_than_look_for_another():
    scene = corridor(1.2, Walker((6, 0), [(6, 0), (29, 0)], 1, 1.2, at_end=AtEnd.LEAVE, pause=9.0))
    trip = drive(staged(scene))
    x = np.array(trip.poses)[:, 0]
    assert trip.outcome == Outcome.SUCCESS and (np.maximum.accumulate(x) - x).max() < 0.3


def test_a_heavy_base_holds_its_line_in_an_empty_corridor():
    trip = drive(staged(corridor(1.6), HEAVY, yaw=0.1))
    assert trip.outcome == Outcome.SUCCESS and trip.commands[:, 0].min() >= 0
    assert np.abs(np.array(trip.poses)[:, 1]).max() < 0.15


@pytest.mark.parametrize("yaw", [3.14, 2.8, -2.5])
def test_it_turns_round_for_a_goal_behind_it(yaw):
    trip = drive(staged(corridor(2.2), yaw=yaw))
    assert trip.outcome == Outcome.SUCCESS and len(trip.poses) < 170 and (trip.commands[:, 0] < 0).sum() < 20


def test_caution_slows_it_only_where_the_forecast_says_so():
    def seconds(caution, **scenario):
        config = configured(control={"caution": caution, "slow_for_edges": False})
        return run_episodes(Scenario(place="aisles", **scenario), "stack", range(4), config)["time"].sum()

    assert seconds(30) > 1.1 * seconds(0)
    assert seconds(30, blank_occupancy=True) == seconds(0, blank_occupancy=True)


def test_considerate_trips_are_cleaner_than_agile_ones():
    considerate, agile = (
        summarise(run_episodes(Scenario(place="encounter", style=style), "stack", range(40)))
        for style in ("considerate", "agile")
    )
    assert considerate["clean"][0] >= 85 and considerate["clean"][0] > agile["clean"][0]
    assert considerate["turning"] < agile["turning"] and agile["slowed"] == 0


@pytest.mark.parametrize("dodging", [False, True])
def test_it_leaves_its_way_at_speed_only_where_it_may_dodge(dodging):
    state = np.zeros(1, ROBOT_STATE)[0]
    state["limits"]["max_speed"], state["manner"]["scored_so"], state["may_dodge"] = 1.5, True, dodging
    retreats = [1.5 * share for cos, _, share in (manoeuvre(state, k) for k in range(COUNT)) if cos <= 0]
    assert max(retreats) == pytest.approx(1.5 if dodging else 0.22)


@pytest.mark.parametrize("start", np.arange(5.5, 8.1, 0.5))
def test_the_guard_lets_nothing_dart_across_in_front_of_somebody_indoors(start):
    crosser = Walker((6, start), [(6, start), (6, -9)], 1, 1.1, yields=True, notices=1.0, reaction=0.2)
    scene = corridor(20, crosser)
    scene.walls += box(0, -2.2, 4.5, -2.0) + box(7.5, -2.2, 12, -2.0)
    assert fastest_close_pass(scene, "considerate", 1.0) <= 0.5


@pytest.mark.parametrize(("ahead", "slowed"), [(0.5, False), (0.9, True)])
def test_it_is_not_slowed_into_the_path_of_somebody_whom_it_would_clear(ahead, slowed):
    scene, state = (np.zeros(1, kind)[0] for kind in (SCENE, ROBOT_STATE))
    state["limits"], state["period"], state["hold"] = np.array(limits_of(HEAVY), LIMITS), 0.1, 0.1
    state["vx"], scene["obstacles"], scene["tracks"], scene["track_person"] = 1.0, 1, 1, True
    scene["track_radius"], scene["track_sigma"], scene["track_x"] = 0.25, 0.15, ahead
    scene["track_y"][0] = 1.9 - 0.2 * np.arange(scene["track_y"].shape[1])
    assert (speed_past_people(scene, state, (1.0, 0.0, 0.0))[0] < 1) == slowed


@pytest.mark.parametrize("pace", [0.5, 0.7, 0.9])
@pytest.mark.parametrize("turns_at", [3, 4, 5, 6])
def test_it_has_stopped_when_somebody_whom_it_follows_turns_back_into_it(pace, turns_at):
    heedless = Walker((1.2, 0.1), [(-4, 0.1), (turns_at, 0.1)], 1, pace)
    scene = Scene((0, 0), (20, 0), box(-5, -3, 25, 3), walkers=[heedless])
    assert straight_on(scene, "considerate", Robot(command_delay=0.2))["outcome"][-1] == Outcome.WALKED_INTO


@pytest.mark.parametrize(("aside", "slowed"), [(0.75, True), (1.2, False)])
def test_it_allows_for_a_swerve_only_by_somebody_who_passes_close(aside, slowed):
    scene, state, rollout = (np.zeros(1, kind)[0] for kind in (SCENE, ROBOT_STATE, ROLLOUT))
    state["limits"], state["period"], state["hold"] = np.array(limits_of(WHEELED), LIMITS), 0.1, 0.1
    state["vx"], scene["obstacles"], scene["tracks"], scene["track_person"] = 0.48, 1, 1, True
    scene["track_radius"], scene["track_sigma"], scene["track_y"] = 0.25, 0.05, aside
    scene["track_x"][0] = 0.6 - 0.3 * np.arange(scene["track_x"].shape[1])
    assert (share_near_walkers(scene, state, (0.48, 0.0, 0.0), rollout)[0] < 1) == slowed


def test_a_long_robot_does_not_swing_a_corner_at_somebody_who_walks_by():
    scene, state, rollout = (np.zeros(1, kind)[0] for kind in (SCENE, ROBOT_STATE, ROLLOUT))
    state["limits"], state["period"], state["hold"] = np.array(limits_of(NAMED_HARDWARE["cart"][0]), LIMITS), 0.1, 0.1
    scene["tracks"], scene["track_person"], scene["track_radius"], scene["track_y"] = 1, True, 0.25, 0.65
    scene["track_x"][0] = 0.4 + 0.25 * np.arange(scene["track_x"].shape[1])
    state["wz"] = 1.0
    assert share_near_walkers(scene, state, (0.0, 0.0, 1.0), rollout)[0] < 1
    state["wz"] = -1.0
    assert share_near_walkers(scene, state, (0.0, 0.0, -1.0), rollout)[0] == 1


@pytest.mark.parametrize(("width", "dodging"), [(2.4, False), (3.2, True), (30, True)])
def test_it_may_dodge_where_there_is_room(width, dodging):
    fleet = Fleet(staged(corridor(width)), configured(), None)
    fleet.plan()
    assert fleet.planner.states["may_dodge"][0] == dodging


@pytest.mark.parametrize(("considerate", "refused"), [(True, True), (False, False)])
def test_it_does_not_move_up_to_where_somebody_is_squeezing_by(considerate, refused):
    scene, state, rollout = (np.zeros(1, kind)[0] for kind in (SCENE, ROBOT_STATE, ROLLOUT))
    state["limits"], state["period"], state["hold"] = np.array(limits_of(WHEELED), LIMITS), 0.1, 0.1
    state["manner"]["considerate"] = considerate
    scene["tracks"], scene["track_kind"], scene["track_radius"], scene["track_sigma"] = 1, MOVER, 0.25, 0.04
    scene["track_x"][0] = 0.6 + 0.2 * np.arange(scene["track_x"].shape[1])  # forecast to be out of the way in time
    assert (driven_into(scene, state, (0.3, 0.0, 0.0), rollout, MOVER) == 0) == refused


@pytest.mark.parametrize("style", ["considerate", "agile"])
@pytest.mark.parametrize(("width", "stands"), [(2.0, True), (30, False)])
def test_after_backing_away_it_stands_for_somebody_only_in_a_narrow_place(style, width, stands):
    world = staged(corridor(width, Walker((2.5, 0), [(2.5, 0), (-19, 0)], 1, 0.5)))
    fleet = Fleet(world, configured(control={"style": style}), None)
    while world.bases["x"][0] > -2:
        fleet.plan()
        world.step(np.array([[-WHEELED.max_reverse_speed, 0.0, 0.0]]))
    assert (fleet.planner.progress["yielding"][0] > 0) == stands
