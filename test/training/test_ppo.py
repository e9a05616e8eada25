import math

import pytest
import torch

from crowdnav_occ.control.policy.features import Observation
from crowdnav_occ.control.policy.network import INPUT_SIZES, Policy, PolicyDesign
from crowdnav_occ.training.ppo import Advantages, Rollout, advantages, loss, return_target, unroll


def tensors(*rows):
    return [torch.tensor(row, dtype=torch.float)[..., None] for row in rows]


def estimate(ended, timed_out):
    """Rewards 1, 2, 3; values 4, 2, 6 and then 8; a discount and a decay of one half."""
    value, reward, half, ended, timed_out = tensors([4, 2, 6, 8], [1, 2, 3], [0.5] * 3, ended, timed_out)
    steps = zip(*(tensor[:, None] for tensor in (reward, half, value[:-1], value[1:], ended, timed_out)), strict=True)
    target = torch.stack([return_target(*step) for step in steps])
    rollout = Rollout([], None, None, None, value[:-1, None], target, half, ended, ended)
    return advantages(rollout, half).own[:, 0].tolist()


def test_advantages_worked_by_hand():
    # The errors are 1 + 1 - 4 = -2, 2 + 3 - 2 = 3 and 3 + 4 - 6 = 1; each passes a quarter back.
    assert estimate([0, 0, 0], [0, 0, 0]) == [-2 + 3.25 / 4, 3.25, 1]


def test_nothing_crosses_the_end_of_an_episode():
    assert estimate([0, 1, 0], [0, 0, 0]) == [-2, 2 - 2, 1]


def test_a_timeout_bootstraps_from_its_own_episode():
    assert estimate([0, 1, 0], [0, 1, 0]) == [-2 + 1 / 4, 2 + 1 - 2, 1]


def test_a_lead_drops_the_luck_that_both_share_and_ends_when_the_ghost_rejoins():
    value, target, half, rejoined = tensors([[0, 0], [3, 1], [5, 5]], [[9, 8], [-4, -2], [7, 1]], [0.5] * 3, [0, 1, 0])
    rollout = Rollout([], None, None, None, value, target, half, 0 * half, rejoined)
    # The robot's errors are 9, -7 and 2; its ghost's are 8, -3 and -4.
    assert advantages(rollout, half).lead[:, 0].tolist() == [1 - 4 / 4, -4, 6]


def test_a_ghost_that_outlives_its_robot_keeps_its_last_value():
    reward, value, reached, ended = tensors([-10, -1], [-3, -2], [100, 100], [1, 0])
    assert return_target(reward, torch.tensor([0.5]), value, reached, ended, 0 * ended)[:, 0].tolist() == [-10, -2]


def random_inputs(*leading):
    torch.manual_seed(0)
    inputs = [torch.rand(array.shape) for array in Observation.zeros(*leading)]
    inputs[1][..., 0] = 1
    return [*inputs, torch.rand(*leading, INPUT_SIZES["latent"])]


def test_unrolling_matches_single_steps_and_clears_the_state_between_episodes():
    inputs, policy, start = random_inputs(4, 2), Policy(PolicyDesign()), torch.rand(2, 64)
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
    (robot, people, *rest), policy = random_inputs(1), Policy(PolicyDesign())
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
    Policy(PolicyDesign(**design))(*inputs, torch.zeros(2, 64))[0].sum().backward()
    assert [index for index, tensor in enumerate(inputs) if tensor.grad is None] == [unused]


class Table:
    """Stands in for a policy, with given logits and values for one step."""

    def __init__(self, logits, values):
        self.outputs = torch.tensor(logits, requires_grad=True), torch.tensor(values)

    def perceive(self, robot, *others):
        return robot, None

    def gru(self, fused, hidden):
        return hidden

    def decide(self, *inputs):
        return self.outputs


def test_a_teacher_adds_its_divergence_where_it_has_advice():
    policy, zeros = Table([[math.log(3), 0.0]] * 2, [0.0, 0.0]), torch.zeros(1, 1, 2)
    rollout = Rollout(
        [zeros[..., None]] * 4, torch.zeros(1, 2, 1), zeros.long(), zeros, zeros, None, None, *[zeros[0]] * 2
    )
    given = policy, rollout, Advantages(zeros[0], None), slice(None), 0.0
    total, figures = loss(*given, advice=torch.tensor([[[0.5, 0.5], [0.0, 0.0]]]))
    divergence = 0.5 * math.log(0.5 / 0.75) + 0.5 * math.log(0.5 / 0.25)
    assert figures["disagreement"].item() == pytest.approx(divergence / 2)
    assert (total - loss(*given)[0]).item() == pytest.approx(0.5 * divergence / 2)


def test_the_loss_worked_by_hand():
    # Three robots took action 0, which had a chance of 1/2 and now has 3/4: each ratio is 1.5.
    policy, zeros = Table([[math.log(3), 0.0]] * 3, [1.0, 1.0, -3.0]), torch.zeros(1, 1, 3)
    before, advantage = torch.tensor([[[0.0, 1.0, -3.0]]]), torch.tensor([[2.0, 2.0, 0.0]])
    inputs, taken = [zeros[..., None]] * 4, zeros + math.log(0.5)
    rollout = Rollout(inputs, torch.zeros(1, 3, 1), zeros.long(), taken, before, None, None, zeros[0], zeros[0])
    total, figures = loss(policy, rollout, Advantages(advantage, None), slice(None), entropy_weight=0.1)
    # The sample weights are 1, 1/2 and 1/4, so the weighted advantages are 2, 1 and 0, and the gains 1, 0 and -1.
    objective = (1.2 * 1 + 0 - 1.5 * 1) / 3  # the clip limits a gain, but not a loss
    value_error = (1 * (1 - 0 - 2) ** 2 + (1 - 1 - 2) ** 2 / 2 + 0) / 3
    entropy = -(0.75 * math.log(0.75) + 0.25 * math.log(0.25))
    assert total.item() == pytest.approx(0.5 * value_error - objective - 0.1 * entropy, abs=1e-5)
    assert figures["kl"].item() == pytest.approx(math.log(1.5) ** 2 / 2)
    loss(policy, rollout, Advantages(advantage, None), slice(None), entropy_weight=0.0)[0].backward()
    # Only the third still pulls: d(r / 3) / d(logit 0) = r (1 - 3/4) / 3.
    assert policy.outputs[0].grad[:, 0].tolist() == pytest.approx([0, 0, 0.125], abs=1e-5)
