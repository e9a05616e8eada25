"""Opens a policy file of any format as today's network."""

from itertools import product
from pathlib import Path
from typing import Any

import torch

from crowdnav_occ.control.policy.network import INPUT_SIZES, Policy, PolicyDesign
from crowdnav_occ.control.policy.old_formats import Weights, upgrade_policy
from crowdnav_occ.errors import InputError
from crowdnav_occ.model_file import load_model, model_path
from crowdnav_occ.perception.tracking.tracks import SAMPLE_PERIOD


def restore_policy(design: PolicyDesign, weights: Weights) -> Policy:
    with torch.random.fork_rng([]):  # the first weights are thrown away, and should not use up the caller's numbers
        policy = Policy(design)
    policy.load_state_dict(weights)
    return policy


def open_policy(model: Path | None, encoder: str) -> tuple[Policy, dict[str, Any]]:
    """The chosen or else the shipped policy, and its header.

    `encoder` is the fingerprint of the occupancy encoder, which must be the one that the policy learned with.
    """
    required = {"sample_period": SAMPLE_PERIOD, "occupancy_encoder": encoder}
    stored, header = load_model("policy", model, **required)
    source = f"policy model {model_path('policy', model)}"
    fewer = product(*(range(1, INPUT_SIZES[name] + 1) for name in ("robot", "outlook")))
    if not any(header.get("sizes") == INPUT_SIZES | {"robot": robot, "outlook": rows} for robot, rows in fewer):
        raise InputError(f"{source}: its sizes are {header.get('sizes')}, but {INPUT_SIZES} are on offer")
    try:
        design, weights = upgrade_policy(header["format_version"], header["design"], stored.state_dict())
        policy = restore_policy(design, weights)
    except (KeyError, RuntimeError, InputError):
        raise InputError(f"{source}: its layers are not those of a policy that `train policy` wrote") from None
    return policy, {"styles": ["agile"]} | header | {"design": design.model_dump(), "sizes": INPUT_SIZES}
