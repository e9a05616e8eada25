"""The learned driver: runs a policy file and turns its scores into intents."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from crowdnav_occ.control.controller import Controller
from crowdnav_occ.control.policy.features import PEOPLE
from crowdnav_occ.control.policy.loading import load_policy
from crowdnav_occ.control.policy.manoeuvres import COUNT, MANOEUVRES
from crowdnav_occ.control.situation import INTENT
from crowdnav_occ.geometry import length
from crowdnav_occ.inference import inference
from crowdnav_occ.jit import kernel

_BLEND_WITHIN = 0.42  # top speeds between two manoeuvres' velocities


@kernel
def blend(scores: np.ndarray, intents: np.ndarray) -> None:
    """Average the best manoeuvre with its close neighbours by probability, so that commands change smoothly."""
    for row in range(len(scores)):
        top = np.argmax(scores[row])
        best, x, y, share, total = MANOEUVRES[top], 1e-9, 0.0, 0.0, 0.0
        for k in range(COUNT):
            other = MANOEUVRES[k]
            dx, dy = other.share * other.cos - best.share * best.cos, other.share * other.sin - best.share * best.sin
            if length(dx, dy) < _BLEND_WITHIN and (other.share > 0) == (best.share > 0):
                weight = np.exp(scores[row, k] - scores[row, top])
                x, y = x + weight * other.cos, y + weight * other.sin
                share, total = share + weight * other.share, total + weight
        intents[row].cos, intents[row].sin, intents[row].share = x / length(x, y), y / length(x, y), share / total


class PolicyDriver:
    def __init__(self, encoder: str, robots: int = 1, model: Path | None = None) -> None:
        self.network, self.header = load_policy(model, encoder)
        self.hidden = np.zeros((robots, self.header["design"]["hidden"]), np.float32)
        self.scores = np.zeros((robots, COUNT), np.float32)
        self.attention = np.zeros((robots, PEOPLE), np.float32)
        self._intents = np.zeros(robots, INTENT)

    def reset(self, rows: Any = slice(None)) -> None:
        self.hidden[rows] = 0

    def drive(self, controller: Controller, latents: np.ndarray) -> np.ndarray:
        """(robots, 3) commands for the controller's current situation."""
        due = controller.situations["due"]
        if due.any():
            robot, people, outlook = controller.observe()
            inputs = map(torch.from_numpy, (robot, people, outlook, latents, self.hidden))
            with inference():
                logits, hidden, attention = self.network.act(*inputs)
            for kept, new in ((self.scores, logits), (self.hidden, hidden), (self.attention, attention)):
                np.copyto(kept, new.numpy(), where=due[:, None])
            blend(self.scores, self._intents)
        return controller.command(self._intents, self.scores)
