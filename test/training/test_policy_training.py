import json
import shutil
from pathlib import Path

import pytest
import torch
from driving import drive

from crowdnav_occ import InputError, Navigator, NavigatorConfig, Robot
from crowdnav_occ.cli import main
from crowdnav_occ.control.policy.features import Observation
from crowdnav_occ.control.policy.loading import open_policy, restore_policy
from crowdnav_occ.control.policy.manoeuvres import COUNT
from crowdnav_occ.control.policy.network import INPUT_SIZES, Policy, PolicyDesign
from crowdnav_occ.control.policy.outlook import WRONG_SIDE
from crowdnav_occ.model_file import encoder_of, load_model, model_path, save_model
from crowdnav_occ.perception.mapping.encoder import OccupancyEncoder, save_occupancy
from crowdnav_occ.perception.mapping.networks import OccupancyVAE
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.state import Outcome
from crowdnav_occ.sim.task import Task
from crowdnav_occ.sim.world import World
from crowdnav_occ.training.policy import PolicyTraining, _resumed, train
from crowdnav_occ.training.policy_files import load_checkpoint
from crowdnav_occ.training.recipe import STAGES, Recipe
from crowdnav_occ.training.recipe import train as train_recipe
from crowdnav_occ.training.rollouts import Collector

STORED = Path(__file__).parents[1] / "stored"  # written by earlier releases


def run(out, **changes):
    train(
        PolicyTraining(
            **{"out": out, "steps": 256, "robots": 16, "rollout": 8, "minibatches": 2, "workers": 1} | changes
        )
    )
    return load_checkpoint(out / "checkpoint.pt")


def same_weights(first, second):
    return all(torch.equal(weight, second["policy"][name]) for name, weight in first["policy"].items())


def test_a_seed_repeats_a_run(tmp_path):
    first = run(tmp_path / "a")
    assert same_weights(first, run(tmp_path / "b"))
    assert not same_weights(first, run(tmp_path / "c", seed=1))
    assert json.loads((tmp_path / "a" / "run.json").read_text())["config"]["steps"] == 256
    assert list((tmp_path / "a" / "logs").glob("events.*"))


def test_a_run_resumes_but_not_with_other_settings(tmp_path):
    first = run(tmp_path)
    resumed = run(tmp_path, steps=384)
    assert resumed["steps"] == 384 and not same_weights(first, resumed)
    assert resumed["optimiser"][0]["step"] == 6
    with pytest.raises(InputError, match="holds a run with seed 0, not 5"):
        run(tmp_path, seed=5)
    again = PolicyTraining(out=tmp_path, workers=1)
    assert _resumed(again, resumed).steps == 384  # and not the default, which would train a finished run on


def test_a_finished_run_writes_the_policy_that_a_kill_kept_it_from_writing(tmp_path):
    state = run(tmp_path)
    for stale in (None, STORED / "policy-0.1.0.pt"):
        shutil.copy(stale, tmp_path / "policy.pt") if stale else (tmp_path / "policy.pt").unlink()
        assert same_weights(state, run(tmp_path))
        assert same_weights(state, {"policy": load_model("policy", tmp_path / "policy.pt")[0].state_dict()})


@pytest.mark.parametrize("path", [STORED / "policy-0.1.0.pt", STORED / "run-version-1" / "policy.pt", None])
def test_a_version_1_policy_gives_what_its_own_code_gives(path):
    (stored, header), fingerprint = load_model("policy", path), OccupancyEncoder(model=encoder_of(path)).fingerprint
    sizes = header["sizes"]
    torch.manual_seed(0)
    robot, people, outlook = (torch.rand(array.shape) for array in Observation.zeros(5))
    people[..., 0].round_()
    rest = torch.rand(5, INPUT_SIZES["latent"]), torch.rand(5, header["design"]["hidden"])
    logits, value, *others = stored(robot[:, : sizes["robot"]], people, outlook[:, : sizes["outlook"]], *rest)
    policy = open_policy(path, fingerprint)[0]
    torch.testing.assert_close(policy.act(robot, people, outlook, *rest), (logits, *others), atol=1e-4, rtol=1e-5)
    torch.testing.assert_close(policy(robot, people, outlook, *rest)[1], value)


def test_a_version_1_run_resumes_with_its_own_settings_and_moments(tmp_path):
    shutil.copytree(STORED / "run-version-1", tmp_path, dirs_exist_ok=True)
    resumed = run(tmp_path, steps=384)
    assert (resumed["config"]["learning_rate"], resumed["config"]["seed"], resumed["design"].judges) == (1e-3, 3, 4)
    assert {moments["step"] for moments in resumed["optimiser"].values()} == {6}


def test_a_run_of_the_first_release_resumes(tmp_path):
    """It had plain Adam, 19 rows of outlook and fewer settings."""
    stored, header = load_model("policy", STORED / "policy-0.1.0.pt")
    weights = [weight.clone().requires_grad_() for name, weight in stored.named_parameters() if name != "prior"]
    adam = torch.optim.Adam(weights, eps=1e-5, fused=True)
    sum(weight.sum() for weight in weights).backward()
    adam.step()
    config = {"out": "run", "robots": 16, "rollout": 8, "minibatches": 2, "learning_rate": 1e-5}
    state = {"policy": stored.state_dict(), "optimiser": adam.state_dict(), "design": header["design"]}
    torch.save({"format_version": 1, "steps": 128, "config": config, **state}, tmp_path / "checkpoint.pt")
    resumed = run(tmp_path)
    assert resumed["design"].judges == resumed["config"]["judges"] == 16 and resumed["optimiser"][0]["step"] == 3


def test_a_policy_of_the_first_release_drives_and_is_fine_tuned_with_the_later_inputs(tmp_path):
    state = run(tmp_path, start_from=STORED / "policy-0.1.0.pt", learning_rate=1e-5, guard=True)
    assert state["policy"]["scorer.weight"][:, 19:].any()
    for policy in (STORED / "policy-0.1.0.pt", tmp_path / "policy.pt"):
        navigator = Navigator(Robot(), NavigatorConfig(models={"policy": policy}))
        assert drive(World(Scenario(place="corridor"), seed=1), navigator).outcome == Outcome.SUCCESS


@pytest.mark.parametrize("style", ["agile", "considerate"])
def test_a_teacher_is_imitated_only_in_the_styles_that_it_knows(tmp_path, style):
    alone = run(tmp_path / "alone", style=style)["policy"]
    taught = run(tmp_path / "taught", style=style, teacher=STORED / "policy-0.1.0.pt")["policy"]
    assert torch.equal(alone["actor.weight"], taught["actor.weight"]) == (style == "considerate")


def test_a_policy_carries_its_encoder_to_the_robot_and_into_fine_tuning(tmp_path):
    save_occupancy(OccupancyVAE(16), tmp_path / "encoder.pt", cells=16, resolution=0.3)
    fingerprint = OccupancyEncoder(model=tmp_path / "encoder.pt").fingerprint
    run(tmp_path / "first", occupancy_model=tmp_path / "encoder.pt")
    (tmp_path / "encoder.pt").unlink()
    run(tmp_path / "second", start_from=tmp_path / "first" / "policy.pt")
    config = NavigatorConfig(models={"policy": tmp_path / "second" / "policy.pt"})
    assert OccupancyEncoder(model=config.models.encoder).fingerprint == fingerprint
    assert Navigator(Robot(), config).step(*World(Scenario()).reading(), (3, 0)).status
    with pytest.raises(InputError, match=f"its occupancy_encoder is '{fingerprint}'"):
        Navigator(Robot(), config.updated({"models": {"occupancy": model_path("occupancy")}}))


def test_ppo_learns_a_toy_task(tmp_path):
    """With no outlook a new policy wanders; on an empty plaza it should learn to head for the goal."""
    toy = {
        "place": "plaza",
        "people": 0,
        "hardware": "benchmark",
        "style": "agile",
        "outlook": False,
        "motion": False,
        "occupancy": "none",
    }
    state = run(tmp_path, **toy, steps=12_800, robots=32, width=8, hidden=16, learning_rate=0.02, reward="paper")

    def reward_for_each_step(policy):
        task = Task(PolicyTraining(out=tmp_path, **toy), 32, 0, "paper", design=state["design"])
        rollout = Collector(task, policy, steps=20, discount=1e-9, retry=0.0, seed=0).collect()
        return rollout.target.mean().item()

    # Progress at top speed earns 0.5.
    assert abs(reward_for_each_step(Policy(state["design"]))) < 0.1
    assert reward_for_each_step(restore_policy(state["design"], state["policy"])) > 0.35


def test_a_policy_that_wants_more_inputs_than_there_are_is_refused(tmp_path):
    policy, encoder = Policy(PolicyDesign()), OccupancyEncoder().fingerprint
    facts = {"sizes": INPUT_SIZES | {"outlook": 99}, "sample_period": 0.25, "occupancy_encoder": encoder}
    save_model(policy, tmp_path / "policy.pt", "policy", **facts)
    with pytest.raises(InputError, match=r"its sizes are .*'outlook': 99"):
        Navigator(
            Robot(), NavigatorConfig(models={"policy": tmp_path / "policy.pt", "occupancy": model_path("occupancy")})
        )


def test_ghosts_are_refused_to_a_policy_that_would_not_tell_them_from_their_robots(tmp_path):
    with pytest.raises(InputError, match="ghosts need the outlook"):
        run(tmp_path, ghosts=True, outlook=False)


def test_two_workers_share_a_run(tmp_path):
    state = run(tmp_path, workers=2, ghosts=True, guard=True)
    assert state["steps"] == 256 and state["optimiser"][0]["step"] == 4


def test_a_fine_tuned_policy_deploys_with_one_setting(tmp_path):
    (tmp_path / "robot.yaml").write_text("robot: {radius: 0.6}\n")
    options = {"out": tmp_path, "start-from": "shipped", "robot": tmp_path / "robot.yaml", "steps": 256, "robots": 16}
    assert main(["train", "policy", "--workers=1", *(f"--{name}={value}" for name, value in options.items())]) == 0
    robot = Robot(radius=0.6)
    navigator = Navigator(robot, NavigatorConfig(models={"policy": tmp_path / "policy.pt"}))
    assert drive(World(Scenario(place="lobby", people=0, robot=robot)), navigator).outcome == Outcome.SUCCESS


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    torch.save({"format_version": 1, "policy": Trap()}, tmp_path / "checkpoint.pt")
    with pytest.raises(InputError, match="not a checkpoint"):
        load_checkpoint(tmp_path / "checkpoint.pt")
    assert not (tmp_path / "ran").exists()


def test_a_policy_changes_over_to_a_new_encoder_and_learns_the_other_style(tmp_path):
    old = {"start_from": STORED / "policy-0.1.0.pt", "occupancy_model": model_path("occupancy")}
    with pytest.raises(InputError, match="its occupancy_encoder is"):
        run(tmp_path, **old)
    state = run(tmp_path, **old, new_encoder=True, place="encounter", learning_rate=1e-6)
    header = load_model("policy", tmp_path / "policy.pt")[1]
    assert header["occupancy_encoder"] == OccupancyEncoder().fingerprint and header["styles"] == [
        "agile",
        "considerate",
    ]
    assert state["policy"]["fuse.0.weight"][:, 64:96].abs().max() < 1e-4 and state["policy"]["prior"][31] < 0


def test_a_side_weight_lowers_each_score_by_how_wrong_its_side_is():
    policy, state, outlook = Policy(PolicyDesign()), torch.rand(2, 128), torch.rand(2, INPUT_SIZES["outlook"], COUNT)
    before = policy.score(state, outlook)[0]
    policy.shun(WRONG_SIDE, 6.0)
    assert torch.allclose(before - policy.score(state, outlook)[0], 6 * outlook[:, WRONG_SIDE].sum(1), atol=1e-4)


def test_the_recipe_runs_its_stages_in_turn_averages_the_last_and_resumes(tmp_path):
    trial = Recipe(out=tmp_path, share=2e-4, robots=16, workers=1)
    written = train_recipe(trial).read_bytes()
    last = load_checkpoint(tmp_path / list(STAGES)[-1] / "checkpoint.pt")
    exported = {"policy": load_model("policy", tmp_path / "policy.pt")[0].state_dict()}
    assert last["config"]["start_from"] == str(tmp_path / list(STAGES)[-2] / "policy.pt") and last["mean"]["count"] > 1
    mean = restore_policy(PolicyDesign(), last["mean"]["weights"])
    assert not same_weights({"policy": mean.state_dict()}, last)
    mean.shun(WRONG_SIDE, 6.0)
    assert same_weights(exported, {"policy": mean.state_dict()})
    with pytest.raises(InputError, match="1-alone holds a run with steps 2520, not 5040"):
        train_recipe(trial.updated({"share": 4e-4}))
    (tmp_path / "policy.pt").unlink()
    assert len(train_recipe(trial).read_bytes()) == len(written)
    assert same_weights(exported, {"policy": load_model("policy", tmp_path / "policy.pt")[0].state_dict()})
