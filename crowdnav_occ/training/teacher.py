"""A teacher: a policy whose choices are imitated in the styles that it knows, so that fine-tuning keeps them."""

from pathlib import Path

import torch
from torch import Tensor

from crowdnav_occ.control.policy.features import CONSIDERATE
from crowdnav_occ.control.policy.loading import open_policy
from crowdnav_occ.control.policy.manoeuvres import COUNT
from crowdnav_occ.model_file import encoder_of
from crowdnav_occ.perception.mapping.encoder import fingerprint_of
from crowdnav_occ.training.ppo import Rollout


class Teacher:
    """`encoder` is the pupil's occupancy encoder. A teacher that learned with another is shown a blank latent."""

    def __init__(self, model: Path, encoder: Path | None) -> None:
        own, pupils = fingerprint_of(encoder_of(model)), fingerprint_of(encoder)
        self._policy, header = open_policy(model, own)
        self._policy.uses_occupancy &= own == pupils
        self._knows = torch.tensor([style in header["styles"] for style in ("agile", "considerate")])
        self._hidden: Tensor | None = None

    @torch.no_grad()
    def advise(self, rollout: Rollout) -> Tensor:
        """(steps, robots, manoeuvres) of its probabilities, which are all zero in a style that it does not know."""
        inputs = [tensor[:, 0] for tensor in rollout.inputs]
        policy, known = self._policy.to(inputs[0].device), self._knows.to(inputs[0].device)
        if self._hidden is None:
            self._hidden = inputs[0].new_zeros(inputs[0].shape[1], policy.gru.hidden_size)
        advice = inputs[0].new_zeros(*inputs[0].shape[:2], COUNT)
        for step, rows in enumerate(known[inputs[0][..., CONSIDERATE].long()]):
            if rows.any():
                seen = [*(each[step, rows] for each in inputs), self._hidden[rows]]
                logits, self._hidden[rows], _ = policy.act(*seen)
                advice[step, rows] = logits.softmax(1)
            self._hidden *= 1 - rollout.ended[step, :, None]
        return advice
