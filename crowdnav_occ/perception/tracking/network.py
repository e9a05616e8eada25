"""The judge's network as torch trains and stores it. On a robot, `perception.judge` runs the same weights."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from crowdnav_occ.model_file import save_model
from crowdnav_occ.perception.tracking.features import CUE_NAMES
from crowdnav_occ.perception.tracking.track_state import MEMORY_SIZE

WIDTH = 40


class PersonNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(len(CUE_NAMES), WIDTH)
        self.recur = nn.GRU(WIDTH, MEMORY_SIZE)
        self.decide = nn.Linear(MEMORY_SIZE, 1)

    def forward(self, cues: Tensor) -> Tensor:
        """(steps, bodies, cues), from each body's first sighting, to (steps, bodies) log odds of being a person."""
        return self.decide(self.recur(torch.relu(self.embed(cues)))[0]).squeeze(-1)


def save_detector(network: PersonNetwork, path: Path, **facts: Any) -> None:
    save_model(network, path, "detector", cues=list(CUE_NAMES), memory_size=MEMORY_SIZE, **facts)
