"""Brings policy files and checkpoints of earlier formats up to today's, once, as they are loaded.

Version 1 had other names for two layers and no encoder of its own. Its early files also lack the critic's head and the
later rows of the outlook, and its early checkpoints hold plain Adam's moments. Files from before the styles lack
the last of the robot's features and more rows. Conversion changes no logit.
"""

from typing import Any

import torch
from torch import Tensor

from crowdnav_occ.control.policy.features import ROBOT_FEATURES
from crowdnav_occ.control.policy.network import Policy, PolicyDesign

Weights = dict[str, Tensor]

_RENAMED = {"judge": "scorer", "review": "critic_head"}


def upgrade_policy(version: int, design: dict[str, Any], weights: Weights) -> tuple[PolicyDesign, Weights]:
    """A design and weights that today's `Policy` takes whole."""
    if version == 1:
        parts = (name.partition(".") for name in weights)
        names = (_RENAMED.get(layer, layer) + dot + rest for layer, dot, rest in parts)
        weights = dict(zip(names, weights.values(), strict=True))
        design = design | {"judges": len(weights["scorer.weight"])}
    complete = PolicyDesign(**design)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)  # so that every worker converts alike
        blank = Policy(complete)
    weights = _pad_inputs(weights, blank)
    return complete, blank.critic_head.state_dict(prefix="critic_head.") | weights  # a new head is silent


def upgrade_checkpoint(state: dict[str, Any]) -> dict[str, Any]:
    """The moments of a weight that has changed shape start afresh."""
    design, weights = upgrade_policy(state["format_version"], state["design"], state["policy"])
    config, moments = state["config"], state["optimiser"]
    if state["format_version"] == 1:
        config = {"judges": design.judges} | config
        moments = moments["state"]
    styles = state.get("styles", ["agile"])
    with torch.random.fork_rng([]):
        shapes = [weight.shape for weight in Policy(design).parameters() if weight.requires_grad]
    moments = {index: kept for index, kept in moments.items() if kept["exp_avg"].shape == shapes[index]}
    return state | {"design": design, "policy": weights, "config": config, "optimiser": moments, "styles": styles}


def _pad_inputs(weights: Weights, blank: Policy) -> Weights:
    """Give the inputs that came later no weight, wherever the network reads them."""
    known, hidden = len(weights["prior"]), blank.gru.hidden_size
    missing, manoeuvres = len(blank.prior) - known, blank.splits[0]
    fused = weights["fuse.0.weight"].shape[1]
    padded, robot = dict(weights), weights["robot.0.weight"]
    padded["robot.0.weight"] = torch.nn.functional.pad(robot, (0, ROBOT_FEATURES - robot.shape[1]))
    for name, axis, end in (
        ("prior", 0, known),
        ("fuse.0.weight", 1, fused),  # it reads two summaries of the outlook, one after the other
        ("fuse.0.weight", 1, fused - known),
        ("actor.weight", 0, manoeuvres + known),
        ("actor.bias", 0, manoeuvres + known),
        ("scorer.weight", 1, known),
        ("critic_head.0.weight", 1, 2 * hidden + known),
    ):
        if name in padded:
            before, after = padded[name].tensor_split([end], axis)
            zeros = before.new_zeros(*before.shape[:axis], missing, *before.shape[axis + 1 :])
            padded[name] = torch.cat([before, zeros, after], axis)
    return padded
