"""The guard, against drivers that do their worst."""

import numpy as np
import pytest
from driving import box, staged

from crowdnav_occ.control.policy.manoeuvres import COUNT, MANOEUVRES, STRAIGHT_ON
from crowdnav_occ.control.status import Objection
from crowdnav_occ.sim.fleet import Fleet
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.scene import Scene, Walker, outline
from crowdnav_occ.sim.state import MAX_POSTS, Outcome
from crowdnav_occ.sim.world import World


def recklessly(world, guarded, steps, choose, routing=True):
    """Each robot's first outcome, and every command and objection."""
    fleet, robots = Fleet(world, scorer=None, routing=routing, guarded=guarded), len(world.seeds)
    outcomes, commands, objections = np.zeros(robots, int), [], []
    for step in range(steps):
        fleet.plan()
        commands.append(fleet.planner.guard(fleet.planner.steer(MANOEUVRES[choose(step)])))
        objections.append(fleet.planner.verdicts["objection"].copy())
        world.step(commands[-1])
        outcomes = np.where(outcomes == 0, world.episodes["outcome"], outcomes)
    return outcomes, np.array(commands), np.array(objections)


@pytest.mark.parametrize("place", ["rooms", "lobby"])
def test_random_robots_driven_at_random_touch_nothing_and_keep_their_limits(place):
    choices = np.random.default_rng(0).integers(COUNT, size=(10, 48))
    hits = {}
    for guarded in (False, True):
        world = World(Scenario(place=place, hardware="varied", people=0), robots=48)
        for row, setup in world.setups.items():
            # A simulated wall has no thickness, so from straight ahead no lidar sees its end. A real one has some.
            ends = [(*wall[end : end + 2], 0.015) for wall in setup.scene.walls for end in (0, 2)]
            setup.scene.posts += ends[: MAX_POSTS - len(setup.scene.posts)]
            world.begin(setup, row, seed=row)
        outcomes, commands, _ = recklessly(world, guarded, 200, lambda step: choices[step // 20])
        hits[guarded] = np.count_nonzero(outcomes == Outcome.HIT_OBSTACLE)
    assert hits[False] > 20 and hits[True] == 0
    (vx, vy, wz), limits = np.moveaxis(commands, 2, 0), world.limits
    assert (np.hypot(vx, vy) <= limits["max_speed"] + 1e-9).all() and (-vx <= limits["max_reverse_speed"] + 1e-9).all()
    assert (np.abs(wz) <= limits["max_turn_rate"] + 1e-9).all() and not vy[:, ~limits["holonomic"]].any()


def test_blind_driver_is_kept_from_driving_into_people():
    at_fault = {}
    for guarded in (False, True):
        world = World(Scenario(hardware="wheeled"), robots=48)
        outcomes, *_ = recklessly(world, guarded, 130, lambda _: [STRAIGHT_ON] * 48)
        at_fault[guarded] = np.count_nonzero(outcomes == Outcome.DROVE_INTO_PERSON)
    assert at_fault[False] > 15 and at_fault[True] <= 2


def test_it_says_what_is_in_the_way():
    wall = Scene((0, 0), (5, 0), box(0.35, -2, 1, 2))
    _, commands, objections = recklessly(staged(wall), True, 1, lambda _: [STRAIGHT_ON], routing=False)
    assert commands[0, 0, 0] <= 0 and objections[0, 0] == Objection.OBSTACLE
    crossing = Scene((0, 0), (9, 0), walkers=[Walker((3, -3.3), [(3, -3.3), (3, 9)], 1, 1.0)])
    for style, objection in (("agile", Objection.PERSON), ("considerate", Objection.PASSING)):
        world = staged(crossing)
        world.setups[0].style = style
        outcomes, _, objections = recklessly(world, True, 60, lambda _: [STRAIGHT_ON])
        assert objection in objections and outcomes[0] != Outcome.DROVE_INTO_PERSON


def test_it_leaves_safe_commands_alone():
    _, commands, objections = recklessly(
        staged(Scene((0, 0), (20, 0), box(-1, -0.5, 30, 0.5))), True, 50, lambda _: [STRAIGHT_ON]
    )
    assert (objections == Objection.NONE).all() and commands[-1, 0, 0] == pytest.approx(1.0)


def test_it_does_not_slow_for_a_blind_corner_with_somebody_close_behind():
    walls = [(-3, -0.6, 12, -0.6), *outline([(-3, 0.6), (5, 0.6), (5, 4)])]
    lost = {}
    for walkers in ([], [Walker((-1.3, 0), [(-1.3, 0), (11, 0)], 1, 1.0)]):
        world = staged(Scene((0, 0), (20, 0), walls, walkers=walkers))
        outcomes, *_ = recklessly(world, True, 75, lambda _: [STRAIGHT_ON], routing=False)
        assert outcomes[0] == Outcome.RUNNING
        lost[len(walkers)] = 7.5 - world.bases["x"][0]
    assert lost[1] < lost[0] - 0.15


def test_after_a_stop_that_lasts_one_scan_it_carries_on_from_the_speed_that_it_has():
    fleet = Fleet(world := staged(Scene((0, 0), (20, 0))), scorer=None, routing=False)
    sent = []
    for step in range(22):
        if step == 20:  # spray, for one scan
            world.sweeps["ranges"][0, 270:450] = 0.42
        fleet.plan()
        sent.append(fleet.planner.guard(fleet.planner.steer(MANOEUVRES[[STRAIGHT_ON]]))[0, 0])
        world.step(np.array([[sent[-1], 0.0, 0.0]]))
    assert sent[19:] == pytest.approx([1.0, 0.0, 1.0], abs=0.02)


def test_a_stop_for_somebody_keeps_the_swerve_that_was_under_way():
    scene = Scene((0, 0), (20, 0), walkers=[Walker((6, 0), [(6, 0), (-9, 0)], 1, 1.5)])
    fleet = Fleet(world := staged(scene), scorer=None, routing=False)
    fleet.plan()
    while world.episodes["person_gap"][0] > 0.8:  # the guard's own answers are not obeyed
        fleet.planner.guard(np.array([[1.0, 0.0, 0.0]]))
        fleet.planner.histories["commands"], fleet.planner.histories["cut_short"] = (1.0, 0.0, 0.0), False
        world.step(np.array([[1.0, 0.0, 0.0]]))
        fleet.plan()
    assert fleet.planner.guard(np.array([[1.0, 0.0, 0.4]])).tolist() == [[0.0, 0.0, 0.4]]
    verdict = fleet.planner.verdicts[0]
    assert verdict["objection"] == Objection.PERSON
    assert (verdict["cause_x"], verdict["cause_y"]) == pytest.approx((world.people["x"][0, 0], 0), abs=0.25)
