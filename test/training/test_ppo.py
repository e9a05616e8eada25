import pytest
import torch

from crowdnav_occ.control.policy.features import Observation
from crowdnav_occ.control.policy.network import PolicyDesign
from crowdnav_occ.control.policy.scorer import INPUT_SIZES
from crowdnav_occ.training.policy_files import new_policy
from crowdnav_occ.training.ppo import Rollout, advantages, step_worth, unroll


def tensors(*rows):
    return [torch.tensor(row, dtype=torch.float)[..., None] for row in rows]


def estimate(ended, timed_out):
    """Rewards 1, 2, 3; values 4, 2, 6 and then 8; a discount and a decay of one half."""
    value, reward, half, ended, timed_out = tensors([4, 2, 6, 8], [1, 2, 3], [0.5] * 3, ended, timed_out)
    steps = zip(*(tensor[:, None] for tensor in (reward, half, value[:-1], value[1:], ended, timed_out)), strict=True)
    worth = torch.stack([step_worth(*step) for step in steps])
    rollout = Rollout([], None, None, None, value[:-1, None], worth, half, ended, ended)
    return advantages(rollout, half).own[:, 0].tolist()


def test_advantages_worked_by_hand():
    # The errors are 1 + 1 - 4 = -2, 2 + 3 - 2 = 3 and 3 + 4 - 6 = 1; each passes a quarter back.
    assert estimate([0, 0, 0], [0, 0, 0]) == [-2 + 3.25 / 4, 3.25, 1]


def test_nothing_crosses_the_end_of_an_episode():
    assert estimate([0, 1, 0], [0, 0, 0]) == [-2, 2 - 2, 1]


def test_a_timeout_bootstraps_from_its_own_episode():
    assert estimate([0, 1, 0], [0, 1, 0]) == [-2 + 1 / 4, 2 + 1 - 2, 1]


def test_a_lead_drops_the_luck_that_both_share_and_ends_when_the_ghost_rejoins():
    value, worth, half, rejoined = tensors([[0, 0], [3, 1], [5, 5]], [[9, 8], [-4, -2], [7, 1]], [0.5] * 3, [0, 1, 0])
    rollout = Rollout([], None, None, None, value, worth, half, 0 * half, rejoined)
    # The robot's errors are 9, -7 and 2; its ghost's are 8, -3 and -4.
    assert advantages(rollout, half).lead[:, 0].tolist() == [1 - 4 / 4, -4, 6]


def test_a_ghost_that_outlives_its_robot_keeps_its_last_value():
    reward, value, reached, ended = tensors([-10, -1], [-3, -2], [100, 100], [1, 0])
    assert step_worth(reward, torch.tensor([0.5]), value, reached, ended, 0 * ended)[:, 0].tolist() == [-10, -2]


def random_inputs(*leading):
    torch.manual_seed(0)
    inputs = [torch.rand(array.shape) for array in Observation.zeros(*leading)]
    inputs[1][..., 0] = 1
    return [*inputs, torch.rand(*leading, INPUT_SIZES["latent"])]


def test_unrolling_matches_single_steps_and_clears_the_state_between_episodes():
    inputs, policy, start = random_inputs(4, 2), new_policy(PolicyDesign()), torch.rand(2, 64)
    ended = torch.tensor([[0, 0], [1, 0], [0, 0], [0, 0]]).float()
    values = unroll(policy, [tensor[:, None] for tensor in inputs], start[None], ended, ended)[1].view(4, 2)
    hidden = start
    for step in range(4):
        _, value, hidden, _ = policy(*(tensor[step] for tensor in inputs), hidden)
        assert torch.isclose(value, values[step], atol=1e-6).tolist() == [step < 2, True]
    afresh = policy(*(tensor[2] for tensor in inputs), torch.zeros(2, 64))[1]
    assert afresh[0].item() == pytest.approx(values[2, 0].item(), abs=1e-6)


@pytest.mark.parametrize("present", [0, 3])
def test_padding_and_the_order_of_people_change_nothing(present):
    (robot, people, *rest), policy = random_inputs(1), new_policy(PolicyDesign())
    people[:, present:, 0] = 0
    logits, _, _, attention = policy(robot, people, *rest, torch.zeros(1, 64))
    other = people.clone()
    other[:, present:, 1:] = 9
    torch.testing.assert_close(policy(robot, other.flip(1), *rest, torch.zeros(1, 64))[0], logits)
    assert attention.sum().item() == pytest.approx(float(present > 0)) and not attention[:, present:].any()


@pytest.mark.parametrize(
    ("design", "unused"), [({"motion": False}, 1), ({"outlook": False}, 2), ({"occupancy": "none"}, 3)]
)
def test_a_branch_that_is_off_reads_nothing(design, unused):
    inputs = [tensor.requires_grad_() for tensor in random_inputs(2)]
    new_policy(PolicyDesign(**design))(*inputs, torch.zeros(2, 64))[0].sum().backward()
    assert [index for index, tensor in enumerate(inputs) if tensor.grad is None] == [unused]
