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


def _renamed(version: int, design: dict[str, Any], weights: Weights) -> tuple[PolicyDesign, Weights, Policy]:
    """Today's names for a design and its weights, and a new policy of that design."""
    if version == 1:
        parts = (name.partition(".") for name in weights)
        names = (_RENAMED.get(layer, layer) + dot + rest for layer, dot, rest in parts)
        weights = dict(zip(names, weights.values(), strict=True))
        design = design | {"judges": len(weights["scorer.weight"])}
    complete = PolicyDesign(**design)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)  # so that every worker converts alike
        return complete, dict(weights), Policy(complete)


def upgrade_policy(version: int, design: dict[str, Any], weights: Weights) -> tuple[PolicyDesign, Weights]:
    """A design and weights that today's `Policy` takes whole. The inputs that came later get no weight."""
    complete, weights, blank = _renamed(version, design, weights)
    return complete, _filled_in(weights, blank)


def _filled_in(stored: Weights, blank: Policy) -> Weights:
    weights = blank.critic_head.state_dict(prefix="critic_head.") | stored  # a new head is silent
    for name, *gap in _gaps(stored, blank):
        weights[name] = _with_zeros(weights[name], *gap)
    return weights


def upgrade_checkpoint(state: dict[str, Any]) -> dict[str, Any]:
    design, as_stored, blank = _renamed(state["format_version"], state["design"], state["policy"])
    weights, config, moments = _filled_in(as_stored, blank), state["config"], state["optimiser"]
    if state["format_version"] == 1:
        config, moments = {"judges": design.judges} | config, moments["state"]
    learned = [name for name, weight in blank.named_parameters() if weight.requires_grad]
    for name, *gap in _gaps(as_stored, blank):
        if name in learned and learned.index(name) in moments:
            _widen_moments(moments[learned.index(name)], *gap)
    return {"styles": ["agile"]} | state | {"design": design, "policy": weights, "config": config, "optimiser": moments}


def _gaps(weights: Weights, blank: Policy) -> list[tuple[str, int, int, int]]:
    """Where later inputs are missing: a weight's name, an axis, the place along it, and how many."""
    known, hidden, robot = len(weights["prior"]), blank.gru.hidden_size, weights["robot.0.weight"].shape[1]
    missing, manoeuvres = len(blank.prior) - known, blank.splits[0]
    fused = weights["fuse.0.weight"].shape[1]
    gaps = (
        ("robot.0.weight", 1, robot, ROBOT_FEATURES - robot),
        ("prior", 0, known, missing),
        ("fuse.0.weight", 1, fused, missing),  # it reads two summaries of the outlook, one after the other
        ("fuse.0.weight", 1, fused - known, missing),
        ("actor.weight", 0, manoeuvres + known, missing),
        ("actor.bias", 0, manoeuvres + known, missing),
        ("scorer.weight", 1, known, missing),
        ("critic_head.0.weight", 1, 2 * hidden + known, missing),
    )
    return [gap for gap in gaps if gap[0] in weights and gap[3]]


def _with_zeros(values: Tensor, axis: int, place: int, count: int) -> Tensor:
    before, after = values.tensor_split([place], axis)
    return torch.cat([before, before.new_zeros(*before.shape[:axis], count, *before.shape[axis + 1 :]), after], axis)


def _widen_moments(moments: dict[str, Any], axis: int, place: int, count: int) -> None:
    """Of one weight, in `RotatedAdam` or plain Adam. The new inputs are directions of their own in its basis."""
    for name in ("exp_avg", "exp_avg_sq"):
        moments[name] = _with_zeros(moments[name], axis, place, count)
    if axis in moments.get("bases", {}):
        for matrices in (moments["covariances"], moments["bases"]):
            matrices[axis] = _with_zeros(_with_zeros(matrices[axis], 0, place, count), 1, place, count)
        moments["bases"][axis].diagonal()[place : place + count] = 1
