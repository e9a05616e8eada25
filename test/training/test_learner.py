"""Workers that pool their rollouts, as they do for one GPU."""

import subprocess
import sys
from pathlib import Path

import torch
from torch.nn.utils import parameters_to_vector

from crowdnav_occ.control.policy.network import Policy, PolicyDesign
from crowdnav_occ.training.learner import Learner
from crowdnav_occ.training.ppo import Rollout
from crowdnav_occ.training.workers import rank, run_workers


def rollout_of(value, steps=5, robots=3):
    def full(*shape):
        return torch.full(shape, float(value))

    sided = [full(steps, 2, robots) for _ in range(4)]
    return Rollout([full(steps, 2, robots, 7)] * 4, full(2, robots, 7), *sided, *[full(steps, robots)] * 3)


def pool_twice(folder):
    torch.manual_seed(rank())
    actor = Policy(PolicyDesign())
    learner = Learner(actor, "cpu", pooled=True)
    for turn in (10, 20):
        taken = learner.take(rollout_of(turn + rank()))
        learner.publish()
    torch.save((taken and vars(taken), parameters_to_vector(actor.parameters())), folder / f"{rank()}.pt")


def test_the_first_worker_gets_every_robots_latest_rollout_and_all_drive_with_its_weights(tmp_path):
    subprocess.run([sys.executable, __file__, tmp_path], check=True)  # workers import what they run
    (first, weights), (second, other_weights) = (torch.load(tmp_path / f"{worker}.pt") for worker in range(2))
    assert second is None
    assert torch.equal(weights, other_weights)
    expected = [20.0] * 3 + [21.0] * 3
    assert first["inputs"][2][4, 1, :, 0].tolist() == first["hidden"][1, :, 0].tolist() == expected
    assert first["target"][4, 1].tolist() == first["ended"][4].tolist() == expected


if __name__ == "__main__":
    run_workers(pool_twice, Path(sys.argv[1]), 2)
