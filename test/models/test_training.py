import numpy as np
import pytest
import torch

from crowdnav_occ.cli import main
from crowdnav_occ.evaluation import five_fold, hidden_people
from crowdnav_occ.model_file import load_model
from crowdnav_occ.perception.mapping.encoder import OccupancyEncoder
from crowdnav_occ.perception.prediction.inputs import HIDDEN, NEIGHBOURS, OWN_SIZE, PAIR_SIZE, SPEED, YOUTH
from crowdnav_occ.perception.prediction.predictor import Predictor, PredictorNetwork
from crowdnav_occ.perception.tracking.tracks import SAMPLE_PERIOD
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.world import World
from crowdnav_occ.training.forecasting import Examples, fit, score, times_ahead
from crowdnav_occ.training.optimise import minimise
from crowdnav_occ.training.tracked_walks import collect


def test_the_optimiser_solves_a_badly_conditioned_fit():
    torch.manual_seed(0)
    inputs = torch.randn(200, 8) * torch.logspace(-2, 0, 8) @ torch.linalg.qr(torch.randn(8, 8))[0]
    wanted, weight = torch.randn(8, 3), torch.zeros(8, 3, requires_grad=True)
    minimise(lambda: (inputs @ (weight - wanted)).square().mean(), [weight], 500, 0.05, "")
    assert (weight - wanted).abs().max() < 0.05


def test_fitting_finds_a_known_drift_and_a_known_spread():
    rng, times = np.random.default_rng(0), times_ahead(SAMPLE_PERIOD)
    own = np.zeros((4000, OWN_SIZE), np.float32)
    own[:, SPEED], own[::2, HIDDEN] = rng.uniform(0.5, 2, 4000), 1
    surprise = rng.normal(size=(4000, 2, 1)) * (0.05 + 0.15 * own[:, HIDDEN, None, None]) * times
    surprise[:, 0] -= 0.3 * own[:, SPEED, None] * times
    surprise[:500, :, 6:] = np.nan
    neighbours = np.zeros((4000, NEIGHBOURS, PAIR_SIZE), np.float32)
    examples = Examples(own, neighbours, surprise.astype(np.float32), np.ones(4000, np.float32))
    torch.manual_seed(0)
    network = PredictorNetwork()
    fit(network, examples, SAMPLE_PERIOD, 300, 0, "")
    for rows, spread in ((slice(0, None, 2), 0.2), (slice(1, None, 2), 0.05)):
        result = score(network, examples.take(rows), SAMPLE_PERIOD)
        np.testing.assert_allclose(result.error, np.sqrt(np.pi / 2) * spread * times, rtol=0.1)
        assert list(result.calibration.values()) == pytest.approx([0.393, 0.865, 0.989], abs=0.06)


@pytest.mark.parametrize(
    "scenario", [Scenario(), Scenario(hardware="varied"), Scenario(place="corridor")], ids=["4 Hz", "varied", "legs"]
)
def test_the_shipped_predictor_beats_constant_velocity_on_the_trackers_output(scenario):
    examples = collect(World(scenario, 16, seed=3), 200, 0)
    result = score(load_model("predictor")[0], examples, SAMPLE_PERIOD)
    assert (result.error < result.constant_velocity_error)[3:].all()
    assert 0.78 < result.calibration["in 2 sigma"] < 0.96
    # A label in the wrong frame, or of the wrong person or time, would be far from a settled track's next step.
    settled = (examples.own[:, HIDDEN] == 0) & (examples.own[:, YOUTH] < 0.3)
    assert np.median(np.linalg.norm(examples.surprise[settled, :, 0], axis=1)) < 0.08


def test_a_robot_with_two_lidars_gives_the_predictor_examples():
    examples = collect(World(Scenario(place="plaza", hardware="cart"), 3, seed=3), 100, 0)
    settled = (examples.own[:, HIDDEN] == 0) & (examples.own[:, YOUTH] < 0.3)
    assert np.median(np.linalg.norm(examples.surprise[settled, :, 0], axis=1)) < 0.08


def test_train_predictor_writes_the_same_usable_model_each_time(tmp_path):
    weights = []
    for out in (tmp_path / "a", tmp_path / "b"):
        assert main(["train", "predictor", "--out", str(out), "--scans", "400", "--updates", "5"]) == 0
        Predictor(model=out / "predictor.pt")
        weights.append(load_model("predictor", out / "predictor.pt")[0].head.weight)
    assert weights[0].any() and torch.equal(*weights)


@pytest.mark.parametrize("objective", ["reconstruct", "teacher"])
def test_train_occupancy_learns_to_decode(tmp_path, objective):
    options = f"--cells 16 --resolution 0.3 --examples 4000 --updates 600 --objective {objective}"
    assert main(["train", "occupancy", "--out", str(tmp_path), *options.split()]) == 0
    assert OccupancyEncoder(model=tmp_path / "occupancy.pt").cells == 16
    rows = hidden_people.measure(hidden_people.HiddenPeople(model=tmp_path / "occupancy.pt", grids=256))
    assert rows["unseen cells: latent"]["AUC"] > 0.6
    assert rows["now: forecast"]["AUC"] > 0.7


def test_measure_occupancy_prints_a_table_and_draws(tmp_path, capsys):
    assert main(["measure", "occupancy", "--grids", "128", "--picture", str(tmp_path / "hidden.png")]) == 0
    printed = capsys.readouterr().out
    assert "32 of 32 dimensions" in printed and "| deep shadow: latent" in printed
    assert (tmp_path / "hidden.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train occupancy --cells 50", "cells"),
        ("train occupancy --objective guess", "objective"),
        ("train predictor --updates 0", "updates"),
        ("train predictor --data nowhere", "nowhere"),
    ],
)
def test_an_impossible_option_gives_one_line(arguments, cause, tmp_path, capsys):
    assert main([*arguments.split(), "--out", str(tmp_path)]) == 1
    error = capsys.readouterr().err
    assert cause in error and error.count("\n") == 1


def test_eth_ucy_windows_are_twenty_unbroken_steps_and_see_only_eight():
    steps = np.arange(22.0)
    walks = np.stack([0.4 * steps, 5j + 0.05 * steps**2, 9j + 0.4 * steps], 1)
    walks[10, 2] = np.nan
    examples = five_fold.examples_of(walks)
    assert len(examples.own) == 6
    np.testing.assert_allclose(examples.surprise[0], 0, atol=1e-5)
    np.testing.assert_allclose(examples.surprise[1, 0], 0.05 * steps[1:13] * (steps[1:13] + 1), atol=1e-4)
    walks[0], walks[9:] = walks[0] + 1j, walks[9:] + 1j  # all that lies outside the second window's eight steps
    changed = five_fold.examples_of(walks)
    assert (changed.own[2:4] == examples.own[2:4]).all() and (changed.neighbours[2:4] == examples.neighbours[2:4]).all()


def test_a_fold_learns_nothing_from_its_own_scene(tmp_path, monkeypatch):
    for number, scene in enumerate(five_fold.SCENES, start=1):  # a scene is known by its one walker's speed
        for suffix in ("", "_train", "_val"):
            np.savetxt(
                tmp_path / f"{scene}{suffix}.txt", [(10 * step, 1, 0.4 * number * step, 0) for step in range(21)]
            )
    speeds = {}
    monkeypatch.setattr(five_fold, "VARIATIONS", [(1, 1.0, 0.0)])
    monkeypatch.setattr(five_fold, "fit", lambda *given: speeds.update({given[-1]: given[1].own[:, SPEED].round()}))
    assert five_fold.measure(five_fold.FiveFold(data=tmp_path))["mean"]["CV FDE"] < 1e-4
    for fold, held_out in five_fold.FOLDS.items():
        assert {five_fold.SCENES[int(speed) - 1] for speed in speeds[fold]} == set(five_fold.SCENES) - set(held_out)
