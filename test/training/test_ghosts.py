import numpy as np
import pytest
import torch

from crowdnav_occ.control.policy.manoeuvres import COUNT, STRAIGHT_ON
from crowdnav_occ.control.policy.network import Policy, PolicyDesign
from crowdnav_occ.sim.ghost import Ghosts
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.task import Task
from crowdnav_occ.training.ppo import advantages, unroll
from crowdnav_occ.training.rollouts import Collector

ROBOTS = 8


def haunted(**scenario):
    task = Task(Scenario(**scenario), ROBOTS, seed=3)
    task.observe()
    return task, Ghosts(task)


def step(*pairs):
    """Each side takes its manoeuvres. Returns each one's rewards and inputs."""
    for side, manoeuvres in pairs:
        side.choose(manoeuvres)
    rewards = [side.step()[0] for side, _ in pairs]
    return [(reward, side.observe()) for reward, (side, _) in zip(rewards, pairs, strict=True)]


def test_a_ghost_that_rejoins_and_chooses_alike_meets_what_its_robot_meets():
    (task, ghosts), rng = haunted(place="corridor", hardware="varied"), np.random.default_rng(0)
    for _ in range(4):
        step((task, rng.integers(COUNT, size=ROBOTS)), (ghosts, rng.integers(COUNT, size=ROBOTS)))
    assert ghosts.distances().max() > 0.05
    ghosts.rejoin(np.arange(ROBOTS))
    for _ in range(6):
        chosen = rng.integers(COUNT, size=ROBOTS)
        (reward, seen), (ghost_reward, ghost_seen) = step((task, chosen), (ghosts, chosen))
        np.testing.assert_allclose(ghost_reward, reward, atol=1e-9)
        for own, real in zip(ghost_seen, seen, strict=True):
            np.testing.assert_allclose(own, real, atol=1e-4)


@pytest.mark.parametrize("hardware", ["benchmark", "wheeled"])
def test_a_ghost_meets_what_a_robot_would_that_chose_as_it_did(hardware):
    # With true tracks, where the lidar stands makes no difference to the forecasts.
    scenario = {"hardware": hardware, "tracks": "all", "people": 10}
    (task, ghosts), (other, _) = haunted(**scenario), haunted(**scenario)
    straight, turning = np.full(ROBOTS, STRAIGHT_ON), np.full(ROBOTS, STRAIGHT_ON + 4)
    for _ in range(5):
        (_, own), (reward, seen), (expected_reward, expected) = step(
            (task, straight), (ghosts, turning), (other, turning)
        )
    np.testing.assert_allclose(ghosts.world.episodes["person_gap"], other.world.episodes["person_gap"], atol=1e-9)
    np.testing.assert_allclose(reward, expected_reward, atol=1e-6)
    np.testing.assert_allclose(seen.robot, expected.robot, atol=1e-4)
    assert np.abs(seen.outlook - expected.outlook).mean() < 0.1 * np.abs(own.outlook - expected.outlook).mean()


def test_learning_replays_what_the_ghosts_thought_and_leads_vary_less_than_returns():
    torch.manual_seed(0)
    policy = Policy(PolicyDesign())
    collector = Collector(Task(Scenario(), 16, seed=0), policy, 64, 0.975, retry=0.0, seed=0, ghosts=True)
    rollout = collector.collect()
    assert 0 < rollout.ended.sum() < rollout.rejoined.sum() < rollout.rejoined.numel()
    values = unroll(policy, rollout.inputs, rollout.hidden, rollout.ended, rollout.rejoined)[1]
    torch.testing.assert_close(values, rollout.value.flatten(), atol=1e-5, rtol=0)
    own, lead = advantages(rollout, torch.full_like(rollout.discount, 0.7))
    assert lead.abs().median() < own.abs().median()
