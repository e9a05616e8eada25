"""A policy's two kinds of file: the checkpoint that training resumes from, and the model file that robots run."""

import pickle
from pathlib import Path
from typing import Any

import torch

from crowdnav_occ.control.policy.features import Observation
from crowdnav_occ.control.policy.loading import restore_policy
from crowdnav_occ.control.policy.network import INPUT_SIZES, Policy, PolicyDesign
from crowdnav_occ.control.policy.old_formats import upgrade_checkpoint
from crowdnav_occ.errors import InputError
from crowdnav_occ.files import replacing
from crowdnav_occ.model_file import POLICY_VERSION, embed, load_model, save_model
from crowdnav_occ.perception.mapping.encoder import fingerprint_of
from crowdnav_occ.perception.tracking.tracks import SAMPLE_PERIOD


def export_policy(policy: Policy, design: PolicyDesign, path: Path, encoder: Path | None, **facts: Any) -> None:
    """Write the TorchScript file, with the occupancy encoder in it, once it has matched the network over a sequence."""
    twin = restore_policy(design, policy.state_dict()).eval()
    fingerprint = fingerprint_of(encoder)
    facts |= {"design": design.model_dump(), "sizes": INPUT_SIZES}
    facts |= {"sample_period": SAMPLE_PERIOD, "occupancy_encoder": fingerprint}
    with replacing(path) as scratch, torch.no_grad(), torch.jit.optimized_execution(False):
        save_model(twin, scratch, "policy", **facts)
        embed(scratch, "occupancy", encoder)
        scripted, _ = load_model("policy", scratch)
        generator = torch.Generator().manual_seed(0)
        hidden = scripted_hidden = torch.zeros(4, design.hidden)
        shapes = [*(array.shape for array in Observation.zeros(4)), (4, INPUT_SIZES["latent"])]
        for _ in range(8):
            robot, people, outlook, latent = (torch.rand(shape, generator=generator) for shape in shapes)
            people[..., 0].round_()
            logits, _, hidden, _ = twin(robot, people, outlook, latent, hidden)
            scripted_logits, scripted_hidden, _ = scripted.act(robot, people, outlook, latent, scripted_hidden)
            torch.testing.assert_close(scripted_logits, logits, rtol=1e-4, atol=1e-3)


def save_checkpoint(path: Path, **state: Any) -> None:
    with replacing(path) as scratch:
        torch.save({"format_version": POLICY_VERSION, **state}, scratch)


def load_checkpoint(path: Path) -> dict[str, Any]:
    """In today's format. Only tensors and plain values are read, so a checkpoint cannot run code."""
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        if state["format_version"] in range(1, POLICY_VERSION + 1):
            return upgrade_checkpoint(state)
    except (RuntimeError, pickle.UnpicklingError, EOFError, LookupError, TypeError):
        raise InputError(f"{path}: damaged, or not a checkpoint") from None
    raise InputError(
        f"{path}: its format version is {state['format_version']}, and this release reads {POLICY_VERSION}"
    )
