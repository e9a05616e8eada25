"""Recurrent PPO's arithmetic. Tensors are (steps, robots, ...)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from crowdnav_occ.networks.policy import Policy

CLIP = 0.2
VALUE_WEIGHT = 0.5


@dataclass
class Rollout:
    inputs: list[Tensor]  # robot, people, outlook, latent
    hidden: Tensor  # (robots, hidden), before the first step
    action: Tensor
    log_probability: Tensor
    value: Tensor  # one more step than the rest: that of the state reached
    reward: Tensor
    discount: Tensor  # for each step, since lidars differ in rate
    ended: Tensor  # 1 where an episode ended with the step
    timed_out: Tensor


def advantages(rollout: Rollout, trace_decay: Tensor) -> Tensor:
    """Generalised advantage estimates: A_t = delta_t + discount * decay * A_{t+1}, within an episode.

    The policy cannot see the clock, so a timeout is no real end: the last state's value stands in for the next.
    """
    value, carries_on = rollout.value, 1 - rollout.ended
    following = carries_on * value[1:] + rollout.timed_out * value[:-1]
    estimate = rollout.reward + rollout.discount * following - value[:-1]
    for step in reversed(range(len(estimate) - 1)):
        estimate[step] += rollout.discount[step] * trace_decay[step] * carries_on[step] * estimate[step + 1]
    return estimate


def unroll(policy: Policy, inputs: list[Tensor], hidden: Tensor, ended: Tensor) -> tuple[Tensor, Tensor]:
    """Logits and values of a sequence, flattened over steps and robots. An ended episode clears the hidden state."""
    robot, people, outlook, latent = (tensor.flatten(0, 1) for tensor in inputs)
    fused, _ = policy.perceive(robot, people, outlook, latent)
    states = []
    for step_input, step_ended in zip(fused.unflatten(0, ended.shape).unbind(), ended, strict=True):
        states.append(policy.gru(step_input, hidden))
        hidden = states[-1] * (1 - step_ended[:, None])
    return policy.decide(fused, torch.cat(states), outlook)


def loss(
    policy: Policy, rollout: Rollout, advantage: Tensor, robots: slice, entropy_weight: float
) -> tuple[Tensor, dict[str, Tensor]]:
    """The clipped objective over some robots' whole sequences, and figures to log."""
    inputs = [tensor[:, robots] for tensor in rollout.inputs]
    logits, value = unroll(policy, inputs, rollout.hidden[robots], rollout.ended[:, robots])
    log_probabilities = logits.log_softmax(1)
    taken = log_probabilities.gather(1, rollout.action[:, robots].reshape(-1, 1))[:, 0]
    log_ratio = taken - rollout.log_probability[:, robots].flatten()
    # Returns from a dangerous state are mostly luck, which would drown what the other states have to teach.
    trust = 1 / (1 + rollout.value[:-1].abs())
    trusted = trust * advantage
    gain = ((trusted[:, robots] - trusted.mean()) / (trusted.std() + 1e-6)).flatten()
    objective = torch.min(log_ratio.exp() * gain, log_ratio.exp().clamp(1 - CLIP, 1 + CLIP) * gain).mean()
    error = value - (advantage + rollout.value[:-1])[:, robots].flatten()
    value_error = (trust[:, robots].flatten() * error.square()).mean()
    entropy = -(log_probabilities.clamp_min(-30.0).exp() * log_probabilities).sum(1).mean()
    figures = {"value_error": value_error, "entropy": entropy, "kl": log_ratio.square().mean() / 2}
    return VALUE_WEIGHT * value_error - objective - entropy_weight * entropy, figures
