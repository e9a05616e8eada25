import json

import numpy as np
import pytest
from driving import drive, staged
from PIL import Image

from crowdnav_occ import Command, InputError, Navigator, Robot
from crowdnav_occ.cli import main
from crowdnav_occ.evaluation.episodes import run_episodes
from crowdnav_occ.evaluation.metrics import RESULT, Meter, rate, success_difference
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.scene import Scene, Walker
from crowdnav_occ.sim.state import Outcome
from crowdnav_occ.sim.world import World


def test_measures_of_a_person_walking_past_a_parked_robot():
    passer = Walker((-3, 0.58), [(-3, 0.58), (30, 0.58)], 1, 1.0, radius=0.2)
    world, meter = staged(Scene((0, 0), (9, 9), walkers=[passer])), Meter(1)
    for step in range(100):
        world.obey(Command())
        meter.add(world, np.array([step < 10]))
    result = np.array(meter.result(world, 0), RESULT)
    assert (result["clearance"], result["guarded"], result["jerk"]) == pytest.approx((0.08, 0.1, 0), abs=1e-6)
    assert result["intrusion"] == pytest.approx(0.13, abs=0.01)  # 0.3 s within 0.6 m, foreseen 0.25 to 1.25 s before


def test_intervals():
    assert rate(np.arange(100) < 90) == pytest.approx((90, 82.56, 94.48), abs=0.01)
    first, second = np.zeros((2, 98), RESULT)
    first["outcome"][:60], second["outcome"][5:50] = Outcome.SUCCESS, Outcome.SUCCESS
    assert success_difference(first, second) == pytest.approx((15.3, 7.73, 22.27), abs=0.01)
    assert success_difference(first[:3], second[:3])[::2] == (100, 100)


def test_batched_evaluation_matches_the_navigator():
    scenario = Scenario(place="lobby", people=2)
    for result in run_episodes(scenario, "stack", range(3)):
        world = World(scenario, seed=int(result["seed"]))
        assert drive(world).outcome == result["outcome"]
        assert world.episodes["time"][0] == pytest.approx(result["time"], abs=0.5)


def test_shipped_policy_beats_orca_and_failures_can_be_watched(tmp_path, capsys):
    drivers, out = ["policy", "planner", "orca", "social_force"], tmp_path / "results.json"
    assert main(["evaluate", "--episodes", "100", "--drivers", *drivers, "--out", str(out)]) == 0
    results = json.loads(out.read_text())["results"]
    assert results["policy"]["success"][0] >= 96 > 90 > results["orca"]["success"][0]
    assert results["planner"]["success"][0] >= 92
    seed, outcome = next(iter(results["orca"]["failed"].items()))
    assert main(["simulate", "--driver", "orca", "--seed", seed, "--out", str(tmp_path / "failure.gif")]) == 0
    assert f"Seed {seed}: {outcome.replace('_', ' ')}" in capsys.readouterr().out
    assert Image.open(tmp_path / "failure.gif").n_frames > 3


def test_bench_reports_every_case_and_stage(capsys):
    assert main(["bench", "--steps", "10", "--bag-minutes", "0.05"]) == 0
    lines = capsys.readouterr().out.splitlines()
    header, _, *rows, _, _, bag = (line.split("|")[1:-1] for line in lines if "|" in line)
    assert float(bag[1]) == 30  # scans
    assert [cell.strip() for cell in header[1:]] == [
        "p50",
        "p99",
        "intake",
        "tracker",
        "occupancy",
        "predictor",
        "local_map",
        "planner",
    ]
    assert len(rows) == 7 and all(float(cell) >= 0 for row in rows for cell in row[1:])


def test_a_robot_is_capped_or_refused_as_a_real_one_is(tmp_path, capsys):
    def top_speed(robot):
        options = ["--robot", robot, "--place", "plaza", "--people", "0", "--episodes", "1"]
        assert main(["evaluate", *options, "--trajectories", str(tmp_path / "t.csv")]) == 0
        lines = np.genfromtxt(tmp_path / "t.csv", delimiter=",", names=True)
        return np.hypot(lines["vx"], lines["vy"]).max()

    assert top_speed("jackal") == pytest.approx(1.2, abs=0.01)
    (tmp_path / "robot.yaml").write_text("robot: {max_speed: 4, max_acceleration: 6}")
    assert top_speed(str(tmp_path / "robot.yaml")) == pytest.approx(2.0, abs=0.01)
    (tmp_path / "robot.yaml").write_text("robot: {command_delay: 1.5}")
    assert main(["evaluate", "--robot", str(tmp_path / "robot.yaml")]) == 1
    with pytest.raises(InputError) as refusal:
        Navigator(Robot(command_delay=1.5))
    assert str(refusal.value) in capsys.readouterr().err


def test_the_stack_follows_a_path_round_a_keep_out_to_each_goal_and_keeps_out_without_one(tmp_path):
    route = "start: [0, 0]\ngoals: [[7, 0], [0, 0]]\nkeep_outs: [[[3, -1], [4, -1], [4, 1], [3, 1]]]"
    (tmp_path / "route.yaml").write_text(route)
    for global_path in (True, False):
        result = run_episodes(Scenario(scenario=tmp_path / "route.yaml", global_path=global_path), "stack", [0])[0]
        assert result["outcome"] == Outcome.SUCCESS and result["path_length"] > 14


def test_a_site_whose_door_the_robot_cannot_pass_is_not_scored(tmp_path, capsys):
    walls = "walls: [[[0, 0], [12, 0], [12, 6], [0, 6], [0, 0]], [[6, 0], [6, 4]], [[6, 4.7], [6, 6]]]"
    (tmp_path / "site.yaml").write_text(walls)
    (tmp_path / "robot.yaml").write_text("robot: {radius: 0.4}")
    assert main(["evaluate", "--site", str(tmp_path / "site.yaml"), "--robot", str(tmp_path / "robot.yaml")]) == 1
    assert "cannot pass the gap at (6.0, 4." in capsys.readouterr().err
