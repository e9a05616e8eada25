import json
import shlex

import numpy as np
import pytest
import torch

from crowdnav_occ.cli import main
from crowdnav_occ.evaluation.study.plan import Budget, plan
from crowdnav_occ.evaluation.study.report import write_report
from crowdnav_occ.evaluation.study.running import stored_result
from crowdnav_occ.paths import shipped
from crowdnav_occ.perception.mapping.encoder import OccupancyEncoder
from crowdnav_occ.perception.prediction.predictor import PlainPredictor, save_predictor
from crowdnav_occ.settings import NavigatorConfig
from crowdnav_occ.sim.fleet import Fleet
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.world import World
from crowdnav_occ.training.policy_files import load_checkpoint

TINY = ["--steps=256", "--side-steps=128", "--robots=16", "--episodes=6", "--seeds=1", "--jobs=1"]


def test_a_study_runs_once_and_its_failures_can_be_replayed(tmp_path, capsys, monkeypatch):
    out = tmp_path / "my study"
    command = ["study", f"--out={out}", *TINY, "--only", "decoded-*", "forecast-none", "latent-taught"]
    assert main(command) == 0
    assert "75 / 9 / 16" in (out / "README.md").read_text() and (out / "learning.png").exists()
    decoder = load_checkpoint(out / "runs" / "decoded-0" / "checkpoint.pt")["policy"]["occupancy.decoder.0.weight"]
    assert torch.equal(decoder, OccupancyEncoder().network.state_dict()["decoder.0.weight"])

    written = (out / "decoded-0.json").stat().st_mtime_ns
    assert main(command) == 0 and (out / "decoded-0.json").stat().st_mtime_ns == written
    assert main([*command, "--episodes=7"]) == 1
    assert "decoded-0.json was made with other episodes" in capsys.readouterr().err

    result = json.loads((out / "latent-taught.json").read_text())
    seed, outcome = next(iter(result["summary"]["failed"].items()))
    monkeypatch.chdir(out)
    assert main([*shlex.split(result["replay"])[1:], seed]) == 0
    assert outcome.replace("_", " ") in capsys.readouterr().out


def test_a_study_does_not_replace_somebody_elses_readme(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    assert main(["study", f"--out={tmp_path}", *TINY]) == 1
    assert (tmp_path / "README.md").read_text() == "mine"


def test_the_committed_tables_are_those_of_the_committed_results(tmp_path):
    folder = shipped("models").parent / "study"
    write_report([(run, result) for run in plan(Budget()) if (result := stored_result(run, folder))], tmp_path)
    assert (tmp_path / "README.md").read_bytes() == (folder / "README.md").read_bytes()


def forecasts_after(steps, scenario, config=None):
    fleet = Fleet(World(scenario, 8), config, None)
    for _ in range(steps):
        fleet.world.step(np.zeros((8, 3)))
        fleet.plan()
    return fleet.pipeline.forecasts, fleet.world


def test_each_kind_of_visibility_knows_of_fewer_true_people():
    known = {}
    for tracks in ("all", "in_range", "in_view"):
        forecasts, world = forecasts_after(24, Scenario(tracks=tracks))
        known[tracks] = {(row, number) for row in range(8) for number in forecasts["id"][row] if number}
        first = forecasts[0, 0]
        true = world.people[0][world.people["id"][0] == first["id"]][0]
        assert (first["x"], first["y"]) == pytest.approx((true["x"], true["y"]))
    assert len(known["all"]) == 160 and known["in_view"] < known["in_range"] < known["all"]


@pytest.mark.parametrize("moving", [False, True])
def test_plain_predictors_keep_the_place_or_the_velocity(tmp_path, moving):
    save_predictor(PlainPredictor(moving), tmp_path / "plain.pt")
    forecasts = forecasts_after(8, Scenario(), NavigatorConfig(models={"predictor": tmp_path / "plain.pt"}))[0]
    walking = forecasts[(forecasts["id"] != 0) & (np.abs(forecasts["vx"]) > 0.3)]
    assert len(walking) > 5 and walking["dx"][:, 7] == pytest.approx(2 * moving * walking["vx"], abs=1e-4)
