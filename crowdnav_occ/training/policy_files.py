"""A policy's two kinds of file: the checkpoint that training resumes from, and the TorchScript that robots run."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import torch

from crowdnav_occ.control.policy.features import Observation
from crowdnav_occ.control.policy.manoeuvres import MANOEUVRES
from crowdnav_occ.control.policy.network import Policy, PolicyDesign
from crowdnav_occ.control.policy.outlook import OUTLOOK_FEATURES
from crowdnav_occ.control.policy.scorer import INPUT_SIZES, load_policy
from crowdnav_occ.errors import InputError
from crowdnav_occ.files import replacing
from crowdnav_occ.model_file import save_model
from crowdnav_occ.perception.tracking.tracks import SAMPLE_PERIOD

CHECKPOINT_VERSION = 1

# Training starts from a policy that already shuns closeness and likes progress, in the order of the outlook.
# The features after these start with no worth.
_PRIOR = (-6.0, -6.0, -5.0, -3.0, -1.5, -0.7, -6.0, -3.0, -0.7, -2.0, 2.0, 2.0, -1.0, 0.0, -2.0, -3.0, -1.0, -4.0, -2.0)


def new_policy(design: PolicyDesign, features: int = OUTLOOK_FEATURES) -> Policy:
    share, way = MANOEUVRES["share"], MANOEUVRES["cos"] + 1j * MANOEUVRES["sin"]
    waves = [share * way**order / order for order in (1, 2, 3)]
    shapes = np.array([share**2, *np.real(waves), *np.imag(waves)], np.float32)
    prior = torch.tensor(_PRIOR + (0.0,) * (features - len(_PRIOR)))
    return Policy(design, INPUT_SIZES | {"outlook": features}, prior, torch.from_numpy(shapes))


def restore_policy(design: dict[str, Any], weights: dict[str, torch.Tensor]) -> tuple[Policy, PolicyDesign]:
    """The weights' shapes say how much of the outlook they read, and with how many judges; `review` is optional."""
    judges, features = weights["judge.weight"].shape
    complete = PolicyDesign(**design).updated({"judges": judges})
    policy = new_policy(complete, features)
    policy.load_state_dict(policy.review.state_dict(prefix="review.") | weights)
    return policy, complete


def open_policy(path: Path, encoder: str) -> tuple[Policy, PolicyDesign]:
    """A trainable copy of an exported policy."""
    scripted, header = load_policy(path, encoder)
    return restore_policy(header["design"], scripted.state_dict())


def export_policy(policy: Policy, design: PolicyDesign, path: Path, encoder: str, **facts: Any) -> None:
    """Write the TorchScript file, once it has matched the network over a sequence."""
    twin = restore_policy(design.model_dump(), policy.state_dict())[0].eval()
    sizes = INPUT_SIZES | {"outlook": len(twin.prior)}
    header = {"sizes": sizes, "sample_period": SAMPLE_PERIOD, "occupancy_encoder": encoder}
    with replacing(path) as scratch, torch.no_grad():
        save_model(twin, scratch, "policy", design=design.model_dump(), **header, **facts)
        scripted, _ = load_policy(scratch, encoder)
        generator = torch.Generator().manual_seed(0)
        hidden = scripted_hidden = torch.zeros(4, design.hidden)
        for _ in range(8):
            shapes = [*(array.shape for array in Observation.zeros(4)), (4, INPUT_SIZES["latent"])]
            inputs = [torch.rand(shape, generator=generator) for shape in shapes]
            inputs[1][..., 0].round_()
            inputs[2] = inputs[2][:, : sizes["outlook"]]
            logits, _, hidden, _ = twin(*inputs, hidden)
            scripted_logits, _, scripted_hidden, _ = scripted(*inputs, scripted_hidden)
            torch.testing.assert_close(scripted_logits, logits, rtol=1e-4, atol=1e-3)


def save_checkpoint(path: Path, **state: Any) -> None:
    with replacing(path) as scratch:
        torch.save({"format_version": CHECKPOINT_VERSION, **state}, scratch)


def load_checkpoint(path: Path) -> dict[str, Any]:
    """Only tensors and plain values are read, so a checkpoint cannot run code."""
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, pickle.UnpicklingError, EOFError):
        raise InputError(f"{path}: damaged, or not a checkpoint") from None
    if not isinstance(state, dict) or state.get("format_version") != CHECKPOINT_VERSION:
        raise InputError(f"{path}: not a checkpoint of format version {CHECKPOINT_VERSION}")
    return state
