"""A user's controller, predictor, crowd model and reward, and the files that `evaluate` writes."""

import csv
import json
import math
import sys
from pathlib import Path

import numpy as np
import pytest

from crowdnav_occ import Command, InputError
from crowdnav_occ.cli import main
from crowdnav_occ.evaluation.episodes import Custom, run_episodes
from crowdnav_occ.sim.custom_predictor import TIMES
from crowdnav_occ.sim.fleet import Fleet
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.state import Outcome
from crowdnav_occ.sim.task import Task
from crowdnav_occ.sim.world import World

EXAMPLES = Path(__file__).parents[2] / "examples" / "my_methods.py"


def table(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_the_example_controller_is_compared_with_the_stack_in_every_kind_of_file(tmp_path):
    mine, files = (
        f"{EXAMPLES}:MyController",
        {name: tmp_path / name for name in ("out", "rows", "trajectories", "report")},
    )
    options = ["--scenario", "doorway", "--people", "0", "--episodes", "2", "--drivers", "stack", mine]
    assert main(["evaluate", *options, *(f"--{name}={path}" for name, path in files.items())]) == 0
    rows, lines = table(files["rows"]), table(files["trajectories"])
    assert [(row["driver"], row["seed"]) for row in rows] == [(name, seed) for name in ("stack", mine) for seed in "01"]
    assert json.loads(files["out"].read_text())["results"][mine]["success"][0] >= 50
    assert "MyController" in files["report"].read_text()
    for row in rows:
        own = [
            line for line in lines if (line["driver"], line["seed"], line["id"]) == (row["driver"], row["seed"], "0")
        ]
        places = [complex(float(line["x"]), float(line["y"])) for line in own]
        assert (places[0], float(own[-1]["time"])) == (-1j, float(row["time"]))
        assert np.abs(np.diff(places)).sum() == pytest.approx(float(row["path_length"]), abs=0.02)
    assert {line["id"] for line in lines} > {"0"}


def test_the_guard_keeps_a_reckless_controller_off_somebody_whom_it_hits_alone(tmp_path):
    (tmp_path / "s.yaml").write_text("start: [0, 0]\ngoals: [[9, 0]]\ntime_limit: 8\npeople: [{stand: [3, 0]}]")
    scenario, reckless = Scenario(scenario=tmp_path / "s.yaml"), lambda view: Command(vx=9.0)
    assert run_episodes(scenario, reckless, [0])["outcome"] == Outcome.DROVE_INTO_PERSON
    guarded = run_episodes(scenario, Custom(reckless, guard=True), [0])[0]
    assert guarded["outcome"] <= Outcome.TIMEOUT and guarded["guarded"] > 0


@pytest.mark.parametrize("perception", [True, False])
def test_a_controller_sees_its_sensors_and_is_new_in_each_episode(perception):
    firsts, views = [], []

    class Spy:
        def __init__(self):
            firsts.append(len(views))

        def __call__(self, view):
            views.append(view)
            return 1.0, 0.0, 0.0

    run_episodes(Scenario(scenario="standing", robot="cart"), Custom(Spy, perception), [0, 1])
    assert firsts == [0, 1] and len(views[0].scans) == 2 and views[0].path[-1].tolist() == [10, 0]
    if perception:
        assert min(math.dist((track["x"], track["y"]), (5, 0)) for track in views[-20].tracks) < 0.2
    else:
        assert views[-20].tracks is views[-20].latent is None


def test_the_example_predictor_takes_the_place_of_ours():
    fleet = Fleet(World(Scenario(predictor=f"{EXAMPLES}:constant_velocity"), robots=2))
    for _ in range(20):
        fleet.reset(fleet.world.step(fleet.decide()))
    forecasts = fleet.pipeline.forecasts[fleet.pipeline.forecasts["id"] != 0]
    assert len(forecasts) == np.count_nonzero(fleet.pipeline.tracks["id"]) > 0
    assert forecasts["dx"] == pytest.approx(forecasts["vx"][:, None] * TIMES, abs=1e-5)


def test_the_example_crowd_walks_its_way_and_shuns_the_robot():
    def least_gap_and_end(model):
        world, gaps = World(Scenario(scenario="overtaken", crowd="ignoring", crowd_model=model)), []
        for _ in range(90):
            world.obey(Command())
            gaps.append(world.episodes["person_gap"][0])
        return min(gaps), world.people["x"][0, 0]

    heedless, shy = map(least_gap_and_end, (lambda people: people.preferred, f"{EXAMPLES}:shy_crowd"))
    assert heedless[0] < 0 < shy[0] and min(heedless[1], shy[1]) > 3


def test_the_example_reward_is_what_a_task_gives_and_a_policy_trains_on(tmp_path):
    task = Task(Scenario(place="plaza", people=0, hardware="benchmark"), 4, 0, f"{EXAMPLES}:wide_berth")
    before = np.hypot(*(task.world.goals() - np.column_stack([task.world.bases["x"], task.world.bases["y"]])).T)
    task.observe()
    task.choose(np.arange(4) + 20)
    rewards = task.step()[0]
    after = np.hypot(*(task.world.goals() - np.column_stack([task.world.bases["x"], task.world.bases["y"]])).T)
    assert rewards.any() and rewards == pytest.approx(before - after, abs=1e-6)
    options = {"out": tmp_path, "reward": f"{EXAMPLES}:wide_berth", "scenario": "lunchtime", "robot": "cart"}
    options |= {"steps": 128, "robots": 8, "workers": 1, "ghosts": True}
    assert main(["train", "policy", *(f"--{name}={value}" for name, value in options.items())]) == 0
    assert (tmp_path / "policy.pt").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--drivers stak", "driver: it should be stack, policy, planner, orca, social_force, or your own as"),
        ("--drivers nowhere:Mine", "No module named 'nowhere'"),
        ("--drivers mine_here:Absent", "has no attribute 'Absent'"),
        ("--drivers mine_here:Mute", "a class with a __call__ method"),
        ("--drivers mine_here:two", "should return finite numbers of shape (3,), not (1, 2)"),
        ("--drivers mine_here:nan", "should return finite numbers"),
        ("--crowd-model mine_here:two", "the crowd model should return finite numbers of shape (20, 2)"),
        ("--predictor mine_here:nan", "the predictor should return finite numbers"),
        ("--guard false", "--guard is for a controller of your own"),
        ("--out a --rows a", "--rows a: --out writes that file"),
    ],
)
def test_a_faulty_plug_in_gets_one_line(tmp_path, monkeypatch, capsys, options, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [path for path in sys.path if path])
    (tmp_path / "mine_here.py").write_text(
        "class Mute: ...\ntwo = lambda *_: (1, 2)\nnan = lambda *_: [float('nan')] * 3"
    )
    assert main(["evaluate", "--episodes", "1", *options.split()]) == 1
    error = capsys.readouterr().err
    assert cause in error and error.count("\n") == 1


@pytest.mark.parametrize(
    ("place", "style", "price"),
    [("plaza", "agile", 0.055), ("encounter", "considerate", 0.3), ("plaza", "considerate", 0.0)],
)
def test_standing_costs_a_hurried_robot_more_unless_it_has_to_be_wary(place, style, price):
    rewards = []
    for name in ("lost_time", "hurried"):
        task = Task(Scenario(place=place, style=style, hardware="wheeled"), 2, 0, name)
        task.observe()
        task.drive(np.zeros((2, 3)))
        rewards.append(task.step()[0])
    assert rewards[0] - rewards[1] == pytest.approx([0.7 * price * 0.1] * 2, abs=1e-6)


def test_an_unknown_reward_lists_the_others():
    with pytest.raises(InputError, match="reward: it should be lost_time, hurried, paper, or your own"):
        Task(Scenario(), 1, 0, "papr")


def test_a_task_takes_velocities_within_the_robots_limits():
    task = Task(Scenario(place="plaza", people=0), 2, 0, lambda step: step.change)
    task.observe()
    task.drive(np.array([[9.0, 1.0, 0.0], [0.25, 0.0, -9.0]]))
    assert task.commands == pytest.approx(np.array([[1, 0, 0], [0.25, 0, -2]]))
    assert task.step()[0] == pytest.approx([1, 0.25])
