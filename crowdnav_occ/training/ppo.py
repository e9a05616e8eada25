"""Recurrent PPO's arithmetic. Tensors are (steps, sides, robots, ...): the robots, then any ghosts."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import kl_div

from crowdnav_occ.control.policy.network import Policy

CLIP = 0.2
VALUE_WEIGHT = 0.5
LEAD_WEIGHT = 8.0  # of the critic's error in a robot's lead over its ghost, which is far less noisy than its return
TEACHER_WEIGHT = 0.5


@dataclass
class Rollout:
    inputs: list[Tensor]  # robot, people, outlook, latent
    hidden: Tensor  # (sides, robots, hidden), before the first step
    action: Tensor
    log_probability: Tensor
    value: Tensor
    target: Tensor  # of the return: the reward, plus the discounted value of the state reached
    # These are (steps, robots).
    discount: Tensor  # for each step, since lidars differ in rate
    ended: Tensor  # 1 where the robot's episode ended with the step
    rejoined: Tensor  # 1 where its ghost then returned to it


class Advantages(NamedTuple):
    own: Tensor  # (steps, robots)
    lead: Tensor | None  # over the robot's ghost


def return_target(
    reward: Tensor, discount: Tensor, value: Tensor, reached: Tensor, ended: Tensor, timed_out: Tensor
) -> Tensor:
    """Of one step, (sides, robots): G = r + discount * V(next state), or just r where the episode has ended.

    The policy cannot see the clock, so a timeout is no real end; nor is its robot's end a ghost's. Neither has a next
    state, so the last one's value stands in.
    """
    return reward + discount * (1 - ended + timed_out) * reached.where(ended[0] == 0, value)


def _traced(errors: Tensor, kept: Tensor) -> Tensor:
    estimate = errors.clone()
    for step in reversed(range(len(estimate) - 1)):
        estimate[step] += kept[step] * estimate[step + 1]
    return estimate


def advantages(rollout: Rollout, trace_decay: Tensor) -> Advantages:
    """Generalised advantage estimates: A_t = (G_t - V_t) + discount * decay * A_{t+1}.

    A robot's own runs to the end of its episode, and its lead until its ghost rejoins it.
    """
    errors, kept = rollout.target - rollout.value, rollout.discount * trace_decay
    lead = _traced(errors[:, 0] - errors[:, 1], kept * (1 - rollout.rejoined)) if errors.shape[1] > 1 else None
    return Advantages(_traced(errors[:, 0], kept * (1 - rollout.ended)), lead)


def unroll(
    policy: Policy, inputs: list[Tensor], hidden: Tensor, ended: Tensor, rejoined: Tensor
) -> tuple[Tensor, Tensor]:
    """Flat logits and values of a sequence. An end clears the hidden state; a ghost rejoins with its robot's."""
    robot, people, outlook, latent = (tensor.flatten(0, 2) for tensor in inputs)
    fused, _ = policy.perceive(robot, people, outlook, latent)
    states = []
    for step_input, step_ended, step_rejoined in zip(fused.chunk(len(ended)), ended, rejoined, strict=True):
        states.append(policy.gru(step_input, hidden.flatten(0, 1)))
        hidden = states[-1].view_as(hidden) * (1 - step_ended[:, None])
        if len(hidden) > 1:
            hidden = hidden.lerp(hidden[0], step_rejoined[:, None])
    return policy.decide(fused, torch.cat(states), outlook)


def loss(
    policy: Policy,
    rollout: Rollout,
    advantage: Advantages,
    robots: slice,
    entropy_weight: float,
    advice: Tensor | None = None,
) -> tuple[Tensor, dict[str, Tensor]]:
    """The loss over some robots' whole sequences, and figures to log. With V0 and pi0 those of the rollout,

        w = 1 / (1 + |V0|)                                   the sample weight
        g = (w A - mean(w A)) / std(w A)                     the gain; mean and std are of the whole rollout
        r = pi(action) / pi0(action)
        L = VALUE_WEIGHT mean(w (V - V0 - A)^2) - mean(min(r g, clip(r, 1 - CLIP, 1 + CLIP) g)) - entropy_weight H(pi)

    With ghosts, g is w lead / std(w A) for a robot and the opposite for its ghost, and the critic's error in the lead
    is added to its own, LEAD_WEIGHT times. With a teacher's `advice` q, TEACHER_WEIGHT mean(KL(q | pi)) is added.
    """
    inputs, hidden = [tensor[:, :, robots] for tensor in rollout.inputs], rollout.hidden[:, robots]
    logits, value = unroll(policy, inputs, hidden, rollout.ended[:, robots], rollout.rejoined[:, robots])
    log_probabilities = logits.log_softmax(1)
    taken = log_probabilities.gather(1, rollout.action[..., robots].reshape(-1, 1))[:, 0]
    log_ratio = taken - rollout.log_probability[..., robots].flatten()
    # Returns from a dangerous state are mostly luck, which would drown what the other states have to teach.
    sample_weight = 1 / (1 + rollout.value.abs().mean(1))
    weighted, sample_weight = sample_weight * advantage.own, sample_weight[:, robots]
    revision = value.view(len(sample_weight), len(hidden), -1) - rollout.value[..., robots]
    value_error = (sample_weight * (revision[:, 0] - advantage.own[:, robots]).square()).mean()
    if advantage.lead is None:
        gain = weighted[:, robots] - weighted.mean()
    else:
        lead = advantage.lead[:, robots]
        gain = torch.stack([sample_weight * lead, -sample_weight * lead], 1)
        value_error = (
            value_error + LEAD_WEIGHT * (sample_weight * (revision[:, 0] - revision[:, 1] - lead).square()).mean()
        )
    gain = gain.flatten() / (weighted.std() + 1e-6)
    objective = torch.min(log_ratio.exp() * gain, log_ratio.exp().clamp(1 - CLIP, 1 + CLIP) * gain).mean()
    entropy = -(log_probabilities.clamp_min(-30.0).exp() * log_probabilities).sum(1).mean()
    figures = {"value_error": value_error, "entropy": entropy, "kl": log_ratio.square().mean() / 2}
    total = VALUE_WEIGHT * value_error - objective - entropy_weight * entropy
    if advice is not None:
        own = log_probabilities.unflatten(0, revision.shape)[:, 0]
        figures["disagreement"] = kl_div(own, advice[:, robots], reduction="none").sum(2).mean()
        total = total + TEACHER_WEIGHT * figures["disagreement"]
    return total, figures
