"""The policy: attention over people, fused with the robot's state and the occupancy latent, then a GRU."""

import math
from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from crowdnav_occ.config import Config
from crowdnav_occ.control.policy.features import PERSON_FEATURES, ROBOT_FEATURES
from crowdnav_occ.control.policy.manoeuvres import COUNT, MANOEUVRES
from crowdnav_occ.control.policy.outlook import MANNERS, OUTLOOK_FEATURES
from crowdnav_occ.control.policy.prior import LATER_PRIOR, PRIOR
from crowdnav_occ.perception.mapping.forecast import LATENT_SIZE
from crowdnav_occ.perception.mapping.grids import CELLS
from crowdnav_occ.perception.mapping.networks import GridEncoder, grid_decoder

INPUT_SIZES = {
    "robot": ROBOT_FEATURES,
    "person": PERSON_FEATURES,
    "outlook": OUTLOOK_FEATURES,
    "manoeuvres": COUNT,
    "latent": LATENT_SIZE,
}


class PolicyDesign(Config):
    """Which branches a policy has. The defaults are the shipped policy's."""

    motion: bool = Field(default=True, description="attend to tracked people")
    occupancy: Literal["latent", "decoded", "none"] = Field(
        default="latent", description="how the occupancy history enters: latent, decoded (and re-encoded) or none"
    )
    outlook: bool = Field(default=True, description="score each manoeuvre by where it would lead")
    width: int = Field(default=32, ge=8, le=512, description="of the attention layers")
    hidden: int = Field(default=64, ge=8, le=1024, description="of the GRU")
    judges: int = Field(
        default=32, ge=4, le=256, description="hidden units of the scorer, which rates each manoeuvre's outlook"
    )


class MotionBranch(nn.Module):
    """An MLP for each person, self-attention among them, and one summary under a query from the robot."""

    def __init__(self, person_features: int, width: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(*_dense(person_features, width), *_dense(width, width))
        # With one head, the keys' and values' projections fold into the query's and into the next layer.
        self.person_query = nn.Linear(width, width, bias=False)
        self.context = nn.Linear(width, width)
        self.robot_query = nn.Linear(width, width)
        self.scale = 1 / math.sqrt(width)

    def forward(self, robot: Tensor, people: Tensor) -> tuple[Tensor, Tensor]:
        """The summary (n, width) and its attention weights (n, people), which are 0 on padding."""
        present = people.narrow(2, 0, 1).transpose(1, 2)
        mask = (present - 1).mul_(1e4)
        rows = self.embed(people.flatten(0, 1))  # flat, so that the ReLUs can work in place
        embedded = rows.view(-1, people.shape[1], rows.shape[1])
        mutual = torch.baddbmm(mask, self.person_query(embedded), embedded.transpose(1, 2), alpha=self.scale)
        context = (rows + self.context(_softmax(mutual).bmm(embedded).view_as(rows)).relu_()).view_as(embedded)
        query = self.robot_query(robot).unsqueeze(1)
        weights = _softmax(torch.baddbmm(mask, query, context.transpose(1, 2), alpha=self.scale)) * present
        return weights.bmm(context).squeeze(1), weights.squeeze(1)


class Reencoder(nn.Module):
    """The paper's other interface: the VAE's frozen decoder, then strided convolutions that learn with the policy."""

    def __init__(self) -> None:
        super().__init__()
        self.decoder = grid_decoder().requires_grad_(False)
        self.cnn = GridEncoder(CELLS, frames=1, patch_width=8, block_width=16, width=64)
        self.size = LATENT_SIZE

    def forward(self, latent: Tensor) -> Tensor:
        return self.cnn(self.decoder(latent).sigmoid_())[:, : self.size]


def _dense(inputs: int, outputs: int) -> tuple[nn.Module, nn.Module]:
    return nn.Linear(inputs, outputs), nn.ReLU(inplace=True)


def _softmax(scores: Tensor) -> Tensor:
    """Over the last axis. On the CPU, torch's own is slow for many rows this short."""
    if len(scores) == 1:  # which a tape can record
        return scores.softmax(-1)
    weights = (scores - scores.detach().amax(-1, keepdim=True)).clamp_min(-30.0).exp()
    return weights / weights.sum(-1, keepdim=True)


def _smooth_basis() -> Tensor:
    """(7, manoeuvres): smooth functions of the manoeuvres' velocities."""
    share, way = MANOEUVRES["share"], MANOEUVRES["cos"] + 1j * MANOEUVRES["sin"]
    waves = [share * way**order / order for order in (1, 2, 3)]
    return torch.from_numpy(np.array([share**2, *np.real(waves), *np.imag(waves)], np.float32))


class Policy(nn.Module):
    """An actor that scores the manoeuvres, and a critic that estimates the return. See `forward`."""

    def __init__(self, design: PolicyDesign) -> None:
        super().__init__()
        width, hidden, features, units = design.width, design.hidden, OUTLOOK_FEATURES, design.judges
        self.uses_motion, self.uses_outlook = design.motion, design.outlook
        self.uses_occupancy = design.occupancy != "none"
        self.robot = nn.Sequential(*_dense(ROBOT_FEATURES, width))
        self.occupancy = Reencoder() if design.occupancy == "decoded" else nn.Identity()
        self.motion = MotionBranch(PERSON_FEATURES, width)
        self.fuse = nn.Sequential(*_dense(2 * width + LATENT_SIZE + 2 * features, hidden))
        self.gru = nn.GRUCell(hidden, hidden)
        self.trunk = nn.Sequential(*_dense(2 * hidden, hidden))
        self.critic = nn.Sequential(*_dense(2 * hidden, hidden), nn.Linear(hidden, 1))
        self.actor = nn.Linear(hidden, COUNT + features + 2 * units)
        self.scorer = nn.Linear(features, units, bias=False)
        # Corrects the critic from the outlook of the favoured manoeuvres. It starts silent.
        reading = *_dense(2 * hidden + features + units, 2 * hidden), *_dense(2 * hidden, hidden)
        self.critic_head = nn.Sequential(*reading, correction := nn.Linear(hidden, 1, bias=False))
        self.splits = [COUNT, features, units, units]
        self.prior = nn.Parameter(torch.zeros(features), requires_grad=False)
        self.prior[: len(PRIOR)] = torch.tensor([*PRIOR.values()])
        self.take_up_inputs()
        self.basis = _smooth_basis()
        with torch.no_grad():
            self.actor.weight.mul_(0.05)
            self.actor.bias.zero_()
            correction.weight.zero_()
            self.scorer.weight.mul_(3.0)

    @torch.no_grad()
    def take_up_inputs(self, new_latent: bool = False) -> None:
        """Before learning: give the later rows of the outlook their prior, and forget how another latent was read."""
        self.prior[MANNERS : MANNERS + len(LATER_PRIOR)] = torch.tensor([*LATER_PRIOR.values()])
        if new_latent:
            first = 2 * self.motion.context.in_features
            self.get_parameter("fuse.0.weight")[:, first : first + LATENT_SIZE] = 0

    @torch.no_grad()
    def shun(self, rows: tuple[int, ...], weight: float) -> None:
        """Take `weight` times those rows of the outlook from the logits. Unlike the prior, learning can undo it."""
        self.actor.bias[[COUNT + row for row in rows]] -= weight / 4 * self.uses_outlook

    def perceive(self, robot: Tensor, people: Tensor, outlook: Tensor, latent: Tensor) -> tuple[Tensor, Tensor]:
        """The GRU's input and the attention on each person."""
        state = self.robot(robot)
        if self.uses_motion:
            motion, attention = self.motion(state, people)
        else:
            motion, attention = torch.zeros_like(state), torch.zeros_like(people[:, :, 0])
        if self.uses_outlook:
            # Two means over the manoeuvres: one weighted by the prior's liking for each, and a plain one.
            liking = self.prior.expand(len(outlook), 1, -1).bmm(outlook).softmax(2)
            summary = torch.cat([liking.bmm(outlook.transpose(1, 2)).squeeze(1), outlook.mean(2)], 1)
        else:
            summary = outlook.new_zeros(len(outlook), 2 * outlook.shape[1])
        occupancy = self.occupancy(latent) if self.uses_occupancy else torch.zeros_like(latent)
        return self.fuse(torch.cat([state, motion, 0.3 * occupancy, 2 * summary], 1)), attention

    def score(self, state: Tensor, outlook: Tensor) -> tuple[Tensor, Tensor]:
        """The actor: the manoeuvres' logits, and the scorer's units h. With o_k the outlook of manoeuvre k,

            a, w, b, g = actor(trunk(state))
            h_k        = relu(scorer o_k + b)
            logit_k    = a_k + (prior + 4 w) . o_k + 2 g . h_k

        Without an outlook, logit_k = a_k + 4 w . basis_k, which carries what is learned of one over to its neighbours.
        """
        logits, weights, bias, gain = self.actor(self.trunk(state)).split(self.splits, 1)
        if not self.uses_outlook:
            return logits + 4 * weights[:, : len(self.basis)] @ self.basis.to(weights.device), bias
        # As batched products, these take a third of the time that broadcasting does.
        units = torch.baddbmm(bias.unsqueeze(2), self.scorer.weight.expand(len(outlook), -1, -1), outlook).relu_()
        linear = torch.baddbmm(logits.unsqueeze(1), self.prior.add(weights, alpha=4).unsqueeze(1), outlook)
        return torch.baddbmm(linear, gain.unsqueeze(1), units, alpha=2).squeeze(1), units

    def decide(self, fused: Tensor, hidden: Tensor, outlook: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, and the value: with f = softmax(logits / 2),

        V = critic(state) + critic_head(state, 3 sum f_k o_k, sum f_k h_k)
        """
        state = torch.cat([fused, hidden], 1)
        value = self.critic(state)
        logits, units = self.score(state, outlook)
        if self.uses_outlook:
            favour = (0.5 * logits.detach()).softmax(1)[:, None]
            favoured = [favour.bmm(outlook.transpose(1, 2))[:, 0], favour.bmm(units.transpose(1, 2))[:, 0]]
            value = value + self.critic_head(torch.cat([state, 3 * favoured[0], favoured[1]], 1))
        return logits, value[:, 0]

    def forward(
        self, robot: Tensor, people: Tensor, outlook: Tensor, latent: Tensor, hidden: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """One step for n robots: logits (n, manoeuvres), value (n), the next hidden state and attention (n, people).

        robot (n, robot), people (n, people, person), outlook (n, outlook, manoeuvres), latent (n, latent).
        """
        fused, attention = self.perceive(robot, people, outlook, latent)
        hidden = self.gru(fused, hidden)
        logits, value = self.decide(fused, hidden, outlook)
        return logits, value, hidden, attention

    @torch.jit.export
    def act(
        self, robot: Tensor, people: Tensor, outlook: Tensor, latent: Tensor, hidden: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """`forward` without the critic, which a robot has no use for."""
        fused, attention = self.perceive(robot, people, outlook, latent)
        hidden = self.gru(fused, hidden)
        return self.score(torch.cat([fused, hidden], 1), outlook)[0], hidden, attention
