"""The person classifier's network as torch trains and stores it. On a robot, `classifier` runs the same weights."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from crowdnav_occ.errors import InputError
from crowdnav_occ.model_file import load_model, model_path, save_model
from crowdnav_occ.perception.tracking.features import FEATURE_NAMES
from crowdnav_occ.perception.tracking.track_state import MEMORY_SIZE

WIDTHS = 64, 48  # of the two layers before the GRU

# A version 1 detector knew fewer features, some by other names, and had one layer before a smaller GRU.
_RENAMED = {"speed_doubt": "speed_sigma", "left": "left_anchor", "girth": "mean_width", "elder_girth": "elder_width"}
_VERSION_1_BIAS = 0.8  # log odds by which it leant towards yes, which a higher threshold used to make up for


class PersonNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(len(FEATURE_NAMES), WIDTHS[0])
        self.mix = nn.Linear(*WIDTHS)
        self.recur = nn.GRU(WIDTHS[1], MEMORY_SIZE)
        self.decide = nn.Linear(MEMORY_SIZE, 1)

    def forward(self, features: Tensor) -> Tensor:
        """(steps, tracks, features), from each one's first sighting, to (steps, tracks) log odds of being a person."""
        return self.decide(self.recur(self.mix(self.embed(features).relu()).relu())[0]).squeeze(-1)


def save_detector(network: PersonNetwork, path: Path, **facts: Any) -> None:
    save_model(network, path, "detector", features=list(FEATURE_NAMES), **facts)


def load_detector(path: Path | None) -> tuple[dict[str, Tensor], bool]:
    """A `PersonNetwork`'s weights, and whether they were taught about people who stand."""
    network, header = load_model("detector", path)
    weights, version_1 = network.state_dict(), "features" not in header
    names = [_RENAMED.get(name, name) for name in header.get("cues" if version_1 else "features", ())]
    if not names or not set(names) <= set(FEATURE_NAMES):
        raise InputError(f"detector model {model_path('detector', path)}: it was trained on other features")
    embed = torch.zeros(len(weights["embed.bias"]), len(FEATURE_NAMES))  # features that it never knew count for nothing
    embed[:, [FEATURE_NAMES.index(name) for name in names]] = weights["embed.weight"]
    weights["embed.weight"] = embed
    return _from_version_1(weights) if version_1 else weights, not version_1


def _from_version_1(old: dict[str, Tensor]) -> dict[str, Tensor]:
    """The same function in today's layers: what is new is zero, and the second layer passes the first through."""
    with torch.device("meta"):
        new = {name: torch.zeros(value.shape, device="cpu") for name, value in PersonNetwork().state_dict().items()}
    width, units = len(old["embed.bias"]), old["decide.weight"].shape[1]
    new["embed.weight"][:width], new["embed.bias"][:width] = old["embed.weight"], old["embed.bias"]
    new["mix.weight"].fill_diagonal_(1.0)
    for name in (name for name in old if name.startswith("recur.")):
        gates = old[name].view(3, units, -1)
        new[name].view(3, MEMORY_SIZE, -1)[:, :units, : gates.shape[2]] = gates
    new["decide.weight"][:, :units], new["decide.bias"] = old["decide.weight"], old["decide.bias"] - _VERSION_1_BIAS
    return new
