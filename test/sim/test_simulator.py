import math

import numpy as np
import pytest
from driving import LIDAR, WHEELED, staged
from scipy.optimize import minimize

from crowdnav_occ import Command
from crowdnav_occ.sim.drivers import orca_commands
from crowdnav_occ.sim.orca import CONSTRAINTS, HORIZON, best_velocity, reciprocal_constraint
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.scene import Scene, Walker
from crowdnav_occ.sim.state import Outcome
from crowdnav_occ.sim.world import World


def test_benchmark_people_walk_at_the_reference_speeds():
    world, speeds = World(Scenario(), robots=60), []
    for _ in range(196):
        world.step(np.zeros((60, 3)))
        speeds.append(np.hypot(world.people["vx"][:, :20], world.people["vy"][:, :20]))
    assert np.mean(speeds) == pytest.approx(0.72, abs=0.02)
    assert np.percentile(speeds, [5, 50, 95]) == pytest.approx([0.26, 0.73, 1.0], abs=0.03)


def test_orca_robot_fares_as_the_reference_does():
    """AttnGraph's gets 69.2% success in 14.8 s. It fixes each radius on first use, at 0.3 m for anyone then unseen."""
    world, outcomes, times = World(Scenario(), robots=300), np.zeros(300), np.zeros(300)
    for _ in range(196):
        radii, world.people["radius"] = world.people["radius"].copy(), 0.3
        commands = orca_commands(world)
        world.people["radius"] = radii
        world.step(commands)
        times[outcomes == 0] += 0.25
        outcomes = np.where(outcomes == 0, world.episodes["outcome"], outcomes)
    assert np.mean(outcomes == Outcome.SUCCESS) == pytest.approx(0.692, abs=0.07)
    assert times[outcomes == Outcome.SUCCESS].mean() == pytest.approx(14.8, abs=2)


def solve(rows, cap, *wanted):
    rules = np.zeros(1, CONSTRAINTS)[0]
    rules["nx"][: len(rows)], rules["ny"][: len(rows)], rules["offset"][: len(rows)] = rows.T
    return best_velocity(rules, len(rows), cap, *wanted)


def test_two_who_both_follow_orca_do_not_meet_within_its_horizon():
    rng = np.random.default_rng(0)
    for _ in range(300):
        offset, (a, b) = rng.uniform(1.1, 5) * np.exp(1j * rng.uniform(0, 7)), rng.uniform(-1, 1, (2, 2))
        chosen = []
        for towards, own, other in ((offset, a, b), (-offset, b, a)):
            rows = np.array([reciprocal_constraint(towards.real, towards.imag, *own, *other, 1.0, 0.25)])
            chosen.append(complex(*solve(rows, 3.0, *rng.uniform(-1, 1, 2))))
        assert np.abs(offset + (chosen[1] - chosen[0]) * np.linspace(0, HORIZON, 200)).min() > 1 - 1e-6


def test_orca_solver_agrees_with_a_general_optimiser():
    rng = np.random.default_rng(1)
    for _ in range(40):
        angles, wanted = rng.uniform(0, 7, 6), rng.uniform(-1.5, 1.5, 2)
        rows = np.column_stack([np.cos(angles), np.sin(angles), rng.uniform(-0.8, 0, 6)])
        allowed = {"type": "ineq", "fun": lambda v, rows=rows: np.r_[rows[:, :2] @ v - rows[:, 2], 1 - v @ v]}
        best = minimize(lambda v, wanted=wanted: ((v - wanted) ** 2).sum(), [0, 0], constraints=allowed, tol=1e-10).x
        assert solve(rows, 1.0, *wanted) == pytest.approx(best, abs=1e-3)
    squeezed = np.array([(1.0, 0.0, 0.5), (-1.0, 0.0, 0.1)])
    assert solve(squeezed, 1.0, 0.0, 0.0)[0] == pytest.approx(0.2, abs=1e-3)


def test_with_no_way_out_the_orca_solver_minimises_the_worst_violation():
    rng = np.random.default_rng(2)
    disc = (np.linspace(0, 1, 150)[:, None] * np.exp(1j * np.linspace(0, 2 * np.pi, 600))).ravel()
    for _ in range(40):
        angles = rng.uniform(0, 7, 12)
        rows = np.column_stack([np.cos(angles), np.sin(angles), rng.uniform(-0.3, 1.2, 12)])
        least = (rows[:, 2:] - rows[:, :2] @ [disc.real, disc.imag]).max(0).min()
        found = (rows[:, 2] - rows[:, :2] @ solve(rows, 1.0, *rng.uniform(-1, 1, 2))).max()
        assert least - 0.01 < found <= least + 1e-6


@pytest.mark.parametrize("view", [360, 200])
def test_lidar_agrees_with_marching_along_each_beam(view):
    rng, lidar = (
        np.random.default_rng(view),
        LIDAR.updated({"noise": 0, "dropped": 0, "beams": 90, "field_of_view": view}),
    )
    for _ in range(5):
        posts = [(x, y, r) for x, y, r in rng.uniform((-5, -5, 0.1), (5, 5, 0.8), (8, 3)) if math.hypot(x, y) > r]
        yaw, wall_x = rng.uniform(-3, 3), rng.uniform(1, 6)
        scan, _ = staged(Scene((0, 0), (9, 9), [(wall_x, -2, wall_x, 3)], posts), lidar=lidar, yaw=yaw).reading()
        steps = np.arange(0, 8, 0.002)
        points = steps * np.exp(1j * (yaw + scan.angle_min + scan.angle_increment * np.arange(90)))[:, None]
        inside = (np.abs(points.real - wall_x) < 0.0011) & (np.abs(points.imag - 0.5) < 2.5)
        for x, y, radius in posts:
            inside |= np.abs(points - complex(x, y)) < radius
        assert scan.ranges == pytest.approx(np.where(inside.any(1), steps[inside.argmax(1)], np.inf), abs=0.01)


def test_base_answers_after_its_delay_and_within_its_acceleration():
    world, speeds = staged(Scene((0, 0), (9, 0)), WHEELED.updated({"command_delay": 0.15})), []
    for _ in range(8):
        world.obey(Command(vx=5.0, vy=1.0))
        speeds.append(world.bases["vx"][0])
    assert speeds == pytest.approx([0, 0.1, 0.3, 0.5, 0.7, 0.9, 1, 1])
    assert world.bases["y"][0] == 0


@pytest.mark.parametrize(
    ("scene", "speed", "outcome"),
    [
        (Scene((0, 0), (2, 0)), 1, Outcome.SUCCESS),
        (Scene((0, 0), (9, 0), time_limit=2), 1, Outcome.TIMEOUT),
        (Scene((0, 0), (9, 0), [(2, -1, 2, 1)]), 1, Outcome.HIT_OBSTACLE),
        (Scene((0, 0), (9, 0), walkers=[Walker((2, 0), [(2, 0), (3, 0)], 1, 0)]), 1, Outcome.DROVE_INTO_PERSON),
        (Scene((0, 0), (9, 0), walkers=[Walker((2, 0), [(2, 0), (-9, 0)], 1, 1)]), 0, Outcome.WALKED_INTO),
    ],
)
def test_outcomes_are_told_apart(scene, speed, outcome):
    world = staged(scene)
    assert next(filter(None, (world.obey(Command(speed)) for _ in range(40)))) == outcome


def test_a_seed_decides_an_episode_whatever_its_row_and_the_rows_past():
    alone, batch = World(Scenario(place="mixed"), seed=40), World(Scenario(place="mixed"), robots=3)
    for seed in range(40, 60):
        alone.reset(np.array([0]), [seed])
        batch.reset(np.array([2]), [seed])
        for _ in range(20):
            alone.step(np.full((1, 3), 0.3))
            batch.step(np.full((3, 3), 0.3))
        np.testing.assert_array_equal(alone.reading(0)[0].ranges, batch.reading(2)[0].ranges)


@pytest.mark.parametrize("place", ["corridor", "lobby", "rooms"])
def test_people_keep_out_of_walls(place):
    world = World(Scenario(place=place), robots=20)
    for _ in range(30):
        world.advance(np.arange(20), 10.0)
        for people, walls, episode in zip(world.people, world.walls, world.episodes, strict=True):
            people, walls = people[: episode["people"], None], walls[: episode["walls"]]
            offset = people["x"] - walls["x1"] + 1j * (people["y"] - walls["y1"])
            along = walls["x2"] - walls["x1"] + 1j * (walls["y2"] - walls["y1"]) + 1e-9
            assert (np.abs(offset - (offset / along).real.clip(0, 1) * along) > people["radius"] - 0.02).all()
