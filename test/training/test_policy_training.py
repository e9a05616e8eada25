import json
from pathlib import Path

import pytest
import torch
from driving import drive

from crowdnav_occ import InputError, Navigator, NavigatorConfig, Robot
from crowdnav_occ.cli import main
from crowdnav_occ.control.policy.network import PolicyDesign
from crowdnav_occ.control.policy.scorer import INPUT_SIZES
from crowdnav_occ.model_file import save_model
from crowdnav_occ.perception.mapping.encoder import OccupancyEncoder
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.state import Outcome
from crowdnav_occ.sim.world import World
from crowdnav_occ.training.policy import PolicyTraining, train
from crowdnav_occ.training.policy_files import load_checkpoint, new_policy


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
    assert resumed["optimiser"]["state"][0]["step"] == 6
    with pytest.raises(InputError, match="holds a run with seed 0, not 5"):
        run(tmp_path, seed=5)


def test_a_run_begun_with_plain_adam_and_another_default_rate_resumes(tmp_path):
    state = run(tmp_path, learning_rate=1e-3)
    weights = [weight for weight in new_policy(PolicyDesign()).parameters() if weight.requires_grad]
    adam = torch.optim.Adam(weights, eps=1e-5, fused=True)
    sum(weight.sum() for weight in weights).backward()
    adam.step()
    del state["config"]["reward_scale"], state["config"]["tracks"]
    torch.save(state | {"optimiser": adam.state_dict()}, tmp_path / "checkpoint.pt")
    resumed = run(tmp_path, steps=384)
    assert resumed["config"]["learning_rate"] == 1e-3 and resumed["optimiser"]["state"][0]["step"] == 3


def test_a_policy_of_the_first_release_drives_is_fine_tuned_and_resumes(tmp_path):
    released = Path(__file__).parents[1] / "stored" / "policy-0.1.0.pt"
    state = run(tmp_path, start_from=released, learning_rate=1e-5, guard=True)
    assert state["policy"]["judge.weight"].shape == (16, 19)
    del state["design"]["judges"], state["config"]["judges"], state["config"]["guard"], state["config"]["ghosts"]
    state["policy"] = {name: weight for name, weight in state["policy"].items() if not name.startswith("review.")}
    (group,), moments = state["optimiser"]["param_groups"], state["optimiser"]["state"]
    group["params"] = group["params"][: -len(list(new_policy(PolicyDesign()).review.parameters()))]
    state["optimiser"]["state"] = {index: moments[index] for index in group["params"]}
    torch.save(state, tmp_path / "checkpoint.pt")
    assert run(tmp_path, start_from=released, steps=384)["steps"] == 384
    for policy in (released, tmp_path / "policy.pt"):
        navigator = Navigator(Robot(), NavigatorConfig(models={"policy": policy}))
        assert drive(World(Scenario(place="corridor"), seed=1), navigator).outcome == Outcome.SUCCESS


def test_a_policy_that_wants_more_inputs_than_there_are_is_refused(tmp_path):
    policy, encoder = new_policy(PolicyDesign()), OccupancyEncoder().fingerprint
    facts = {"sizes": INPUT_SIZES | {"outlook": 99}, "sample_period": 0.25, "occupancy_encoder": encoder}
    save_model(policy, tmp_path / "policy.pt", "policy", **facts)
    with pytest.raises(InputError, match=r"its sizes are .*'outlook': 99"):
        Navigator(Robot(), NavigatorConfig(models={"policy": tmp_path / "policy.pt"}))


def test_ghosts_are_refused_to_a_policy_that_would_not_tell_them_from_their_robots(tmp_path):
    with pytest.raises(InputError, match="ghosts need the outlook"):
        run(tmp_path, ghosts=True, outlook=False)


def test_two_workers_share_a_run(tmp_path):
    state = run(tmp_path, workers=2, ghosts=True, guard=True)
    assert state["steps"] == 256 and state["optimiser"]["state"][0]["step"] == 4


def test_a_fine_tuned_policy_deploys_with_one_setting(tmp_path):
    (tmp_path / "robot.yaml").write_text("robot: {radius: 0.6}\n")
    options = {"out": tmp_path, "start-from": "shipped", "robot": tmp_path / "robot.yaml", "steps": 256, "robots": 16}
    assert main(["train", "policy", "--workers=1", *(f"--{name}={value}" for name, value in options.items())]) == 0
    robot = Robot(radius=0.6)
    navigator = Navigator(robot, NavigatorConfig(models={"policy": tmp_path / "policy.pt"}))
    assert drive(World(Scenario(place="plaza", people=0, robot=robot)), navigator).outcome == Outcome.SUCCESS


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    torch.save({"format_version": 1, "policy": Trap()}, tmp_path / "checkpoint.pt")
    with pytest.raises(InputError, match="not a checkpoint"):
        load_checkpoint(tmp_path / "checkpoint.pt")
    assert not (tmp_path / "ran").exists()
