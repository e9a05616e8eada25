"""The status is true: `driving` means that it is getting somewhere, and `arrived` that it went the whole way."""

import math

import numpy as np
import pytest
from driving import WHEELED, box, configured, drive, fresh_navigator, staged

from crowdnav_occ import Command, KeepOut, Navigator
from crowdnav_occ.control.planning.goal import GOAL, GOAL_STATE
from crowdnav_occ.control.planning.progress import PROGRESS, check_progress
from crowdnav_occ.control.planning.route import ROUTE
from crowdnav_occ.control.state import ROBOT_STATE
from crowdnav_occ.control.status import Activity, Status
from crowdnav_occ.perception.mapping.obstacles import OBSTACLE
from crowdnav_occ.perception.sensing.sweep import SWEEP
from crowdnav_occ.sim.scene import Scene, Walker, outline
from crowdnav_occ.sim.state import Outcome

ROOM = box(-2, -4, 10, 4)


def follow(world, path, navigator=None, jitter=0.0):
    """The positions on the way to `arrived`."""
    navigator, rng, trail = navigator or fresh_navigator(), np.random.default_rng(0), []
    for _ in range(600):
        scans, odometry = world.readings()
        decision = navigator.step(scans, odometry, path=np.add(path, rng.normal(0, jitter, 2)))
        trail.append((odometry.x, odometry.y))
        world.obey(decision.command)
        if decision.status == Status.ARRIVED:
            return np.array(trail)
    raise AssertionError(f"it never arrived: {decision.status}")


def dense(corners):
    along = np.r_[0, np.hypot(*np.diff(corners, axis=0).T).cumsum()]
    return np.column_stack(
        [np.interp(np.arange(0, along[-1] + 0.01, 0.05), along, axis) for axis in np.transpose(corners)]
    )


@pytest.mark.parametrize("start", [(0, 0), (0, 0.5), (-0.3, 0.2)])
@pytest.mark.parametrize(
    "corners",
    [[(0, 0), (5, 0), (5, 3), (0, 3), (0, 0)], [(0, 0), (1, 0), (0, 0)], [(0, 0), (4, 0), (0, 0), (4, 0)]],
    ids=["loop", "out and back", "to and fro"],
)
@pytest.mark.parametrize("as_planned", [False, True], ids=["corners", "dense, in a frame that jitters"])
def test_a_path_that_comes_back_is_driven_all_the_way(corners, start, as_planned):
    trail = follow(
        staged(Scene(start, (9, 3), ROOM)), dense(corners) if as_planned else corners, jitter=0.01 * as_planned
    )
    for corner in corners[1:]:  # each is passed in turn; it cuts a right angle by less than a metre
        near = np.hypot(*(trail - corner).T) < (0.95 if len(corners) == 5 else 0.45)
        assert near.any()
        trail = trail[near.argmax() :]


def test_a_path_that_is_given_again_is_driven_again():
    world, navigator, loop = (
        staged(Scene((0, 0), (9, 3), ROOM)),
        fresh_navigator(),
        [(0, 0), (3, 0), (3, 3), (0, 3), (0, 0)],
    )
    for _ in range(2):
        assert follow(world, loop, navigator).max(0) == pytest.approx((3, 3), abs=0.5)
        navigator.step(*world.readings())
        world.obey(Command())


def test_a_pause_on_the_way_back_does_not_send_it_out_again():
    world, navigator, path = staged(Scene((0, 0), (9, 3), ROOM)), fresh_navigator(), [(0, 0), (4, 0), (0, 0)]
    while not (world.episodes["path_length"][0] > 4 and world.bases["x"][0] < 2):
        world.obey(navigator.step(*world.readings(), path=path).command)
    navigator.stop()
    assert follow(world, path, navigator)[:, 0].max() < 2.1


@pytest.mark.parametrize("legs", [True, False], ids=["legs", "torso"])
def test_it_takes_the_other_door_when_somebody_stops_in_the_first(legs):
    walls = [*ROOM, (4, -4, 4, -0.5), (4, 0.5, 4, 2.4), (4, 3.6, 4, 4)]
    scene = Scene((0, 0), (8, 0), walls, walkers=[Walker((6, 0), [(6, 0), (-1, 0)], 1, 1.0)], time_limit=2)
    world, navigator = staged(scene, legs=legs), fresh_navigator()
    drive(world, navigator)
    for field in ("pace", "speed_cap", "vx", "next_vx"):
        world.people[field][0, 0] = 0
    world.episodes["time_limit"] = 40
    assert abs(world.people["x"][0, 0] - 4) < 0.3 and drive(world, navigator).outcome == Outcome.SUCCESS


def test_it_comes_back_out_of_a_long_dead_end():
    scene = Scene((0, 0), (34, 0), outline([(2, -1.5), (30, -1.5), (30, 1.5), (2, 1.5)]), time_limit=200)
    assert drive(staged(scene)).outcome == Outcome.SUCCESS


def test_a_door_that_is_shut_for_a_while_is_waited_for():
    world = staged(
        Scene((0, 0), (4, 0), [(2, -0.6, 2, 0.6), *box(-2, -1, 6, 1), (2, -1, 2, -0.6), (2, 0.6, 2, 1)], time_limit=25)
    )
    shut = drive(world, navigator := fresh_navigator())
    assert shut.decisions[-1].status == Status.BLOCKED and not any(status.ends_goal for status in shut.statuses)
    world.walls[0, 0], world.episodes["time_limit"] = (20, 0, 20, 1), 40
    assert drive(world, navigator).outcome == Outcome.SUCCESS


def test_a_robot_that_is_held_fast_stops_saying_that_it_drives_and_gives_the_goal_up():
    navigator = Navigator(WHEELED, configured(control={"blocked_patience": 12}))
    trip = drive(staged(Scene((0, 0), (8, 0), ROOM, time_limit=40)), navigator, Status.STUCK, base=lambda _: Command())
    statuses = [decision.status for decision in trip.decisions]
    assert statuses[-1] == Status.STUCK and 12 < len(statuses) / 10 < 16
    assert not any(status.startswith("driving") for status in statuses[90:])


@pytest.mark.parametrize("least", [0.2, 0.35])
def test_a_base_that_ignores_small_commands_still_arrives_at_its_heading(least):
    def legged(command):
        moves = math.hypot(command.vx, command.vy) >= least
        return Command(command.vx * moves, command.vy * moves, command.wz * (abs(command.wz) >= least))

    robot = WHEELED.updated({"drive": "holonomic", "max_speed": 0.6, "max_acceleration": 1.0, "command_delay": 0.2})
    world = staged(Scene((0, 0), (3, 1), ROOM, time_limit=15), robot)
    trip = drive(world, until=Status.ARRIVED, heading=(-2.0,), base=legged)
    assert trip.decisions[-1].status == Status.ARRIVED and abs(world.bases["yaw"][0] + 2.0) < 0.1


@pytest.mark.parametrize("yaw", [0.0, 0.7])
def test_a_keep_out_is_a_wall(yaw):
    cells = np.zeros((60, 40), bool)
    cells[10:50, 10:30] = True  # 2 m by 4 m, round the mask's centre
    turn = np.exp(1j * yaw)
    origin = 4 - turn * (2 + 3j)
    keep_out = KeepOut(cells, 0.1, (origin.real, origin.imag, yaw))
    trip = drive(staged(Scene((0, 0), (8, 0), ROOM)), keep_out=keep_out)
    local = (np.array(trip.poses)[:, :2] @ (1, 1j) - 4) / turn
    gaps = np.hypot((abs(local.real) - 1).clip(0), (abs(local.imag) - 2).clip(0))
    assert trip.outcome == Outcome.SUCCESS and 0.3 < gaps.min() < 0.9
    inside = drive(staged(Scene((4, 0), (8, 0), ROOM, time_limit=1)), keep_out=keep_out)
    assert inside.statuses == {Status.KEEP_OUT} and not inside.commands.any()


@pytest.mark.parametrize("gap", [0.005, 0.02, 0.035, 0.05, 0.09, 0.13, 0.2])
@pytest.mark.parametrize("side", ["beside", "ahead"])
def test_a_robot_in_a_keep_outs_margin_drives_on_and_comes_no_nearer(gap, side):
    """As after a correction of its localisation."""
    corner = (-1, 0.3 + gap) if side == "beside" else (0.3 + gap, -1)
    keep_out = KeepOut(np.ones((20, 20), bool), 0.1, (*corner, 0.0), margin=0.1)
    trip = drive(staged(Scene((0, 0), (5, 0), ROOM)), keep_out=keep_out)
    gaps = np.hypot(*(abs(np.array(trip.poses)[:, :2] - corner - 1) - 1).clip(0).T) - 0.3
    assert trip.outcome == Outcome.SUCCESS and gaps.min() > min(gap, 0.1) - 0.01


def test_it_leaves_a_path_by_no_more_than_it_may():
    scene, path = Scene((0, 0), (8, 0), ROOM + box(3.5, -0.6, 4.5, 0.6), time_limit=25), [(0, 0), (8, 0)]
    for deviation, outcome in ((0.6, Outcome.TIMEOUT), (1.2, Outcome.SUCCESS)):
        navigator = Navigator(WHEELED, configured(control={"max_path_deviation": deviation}))
        trip = drive(staged(scene), navigator, path=path)
        assert trip.outcome == outcome and np.abs(np.array(trip.poses)[:, 1]).max() <= deviation + 0.02


def test_time_lost_to_people_says_nothing_against_the_place():
    progress, route, base, state, target, goal = (
        np.zeros(1, kind)[0] for kind in (PROGRESS, ROUTE, SWEEP, ROBOT_STATE, GOAL, GOAL_STATE)
    )
    state["period"], state["limits"]["max_turn_rate"] = 0.1, 2.0

    def barriers_after(seconds, company):
        for _ in range(10 * seconds):
            about = state, target, goal, Activity.DRIVING.value, company
            check_progress(progress, route, np.zeros(0, OBSTACLE), base, *about, (60.0, 60.0))
        return route["barriers"]

    assert [barriers_after(12, 1), barriers_after(5, 0), barriers_after(2, 0)] == [0, 0, 1]
