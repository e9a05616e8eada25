"""The policy: attention over people, fused with the robot's state and the occupancy latent, then a GRU."""

import math
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import relu

from crowdnav_occ.config import Config


class PolicyDesign(Config):
    """Which branches a policy has. The defaults are the shipped policy's."""

    motion: bool = Field(default=True, description="attend to tracked people")
    occupancy: Literal["latent", "none"] = Field(default="latent", description="how the occupancy history enters")
    outlook: bool = Field(default=True, description="score each manoeuvre by where it would lead")
    width: int = Field(default=32, ge=8, le=512, description="of the attention layers")
    hidden: int = Field(default=64, ge=8, le=1024, description="of the GRU")


class MotionBranch(nn.Module):
    """An MLP for each person, self-attention among them, and one summary under a query from the robot."""

    def __init__(self, person_features: int, width: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(person_features, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        # With one head, the keys' and values' projections fold into the query's and into the next layer.
        self.person_query = nn.Linear(width, width, bias=False)
        self.context = nn.Linear(width, width)
        self.robot_query = nn.Linear(width, width)
        self.scale = 1 / math.sqrt(width)

    def forward(self, robot: Tensor, people: Tensor) -> tuple[Tensor, Tensor]:
        """The summary (n, width) and its attention weights (n, people), which are 0 on padding."""
        present = people[:, None, :, 0]
        mask = (present - 1) * 1e4
        embedded = self.embed(people)
        mutual = torch.baddbmm(mask, self.person_query(embedded), embedded.transpose(1, 2), alpha=self.scale)
        context = embedded + relu(self.context(_softmax(mutual) @ embedded))
        relevance = (self.robot_query(robot)[:, None] * context).sum(2) * self.scale + mask[:, 0]
        weights = _softmax(relevance) * present[:, 0]
        return (weights[:, :, None] * context).sum(1), weights


def _softmax(scores: Tensor) -> Tensor:
    """Over the last axis. On the CPU, torch's own is slow for an axis this short."""
    weights = (scores - scores.detach().amax(-1, keepdim=True)).clamp_min(-30.0).exp()
    return weights / weights.sum(-1, keepdim=True)


class Policy(nn.Module):
    """Scores the manoeuvres and estimates the return. `sizes` are those of the inputs; see `forward`."""

    def __init__(self, design: PolicyDesign, sizes: dict[str, int], prior: Tensor) -> None:
        super().__init__()
        width, hidden, features, judged = design.width, design.hidden, sizes["outlook"], 16
        self.uses_motion, self.uses_outlook = design.motion, design.outlook
        self.uses_occupancy = design.occupancy != "none"
        self.robot = nn.Sequential(nn.Linear(sizes["robot"], width), nn.ReLU())
        self.motion = MotionBranch(sizes["person"], width)
        self.fuse = nn.Sequential(nn.Linear(2 * width + sizes["latent"] + 2 * features, hidden), nn.ReLU())
        self.gru = nn.GRUCell(hidden, hidden)
        self.trunk = nn.Sequential(nn.Linear(2 * hidden, hidden), nn.ReLU())
        self.critic = nn.Sequential(nn.Linear(2 * hidden, hidden), nn.ReLU(), nn.Linear(hidden, 1))
        # The state sets a score for each manoeuvre, and the weights by which its outlook is judged.
        self.actor = nn.Linear(hidden, sizes["manoeuvres"] + features + 2 * judged)
        self.judge = nn.Linear(features, judged, bias=False)
        self.splits = [sizes["manoeuvres"], features, judged, judged]
        self.prior = nn.Parameter(prior.clone(), requires_grad=False)
        with torch.no_grad():
            self.actor.weight.mul_(0.05)
            self.actor.bias.zero_()
            self.judge.weight.mul_(3.0)

    def perceive(self, robot: Tensor, people: Tensor, outlook: Tensor, latent: Tensor) -> tuple[Tensor, Tensor]:
        """The GRU's input and the attention on each person."""
        state = self.robot(robot)
        if self.uses_motion:
            motion, attention = self.motion(state, people)
        else:
            motion, attention = torch.zeros_like(state), torch.zeros_like(people[:, :, 0])
        if self.uses_outlook:
            promising = torch.softmax((self.prior[:, None] * outlook).sum(1), 1)
            prospects = torch.cat([(outlook * promising[:, None]).sum(2), outlook.mean(2)], 1)
        else:
            prospects = outlook.new_zeros(len(outlook), 2 * outlook.shape[1])
        occupancy = latent if self.uses_occupancy else torch.zeros_like(latent)
        return self.fuse(torch.cat([state, motion, 0.3 * occupancy, 2 * prospects], 1)), attention

    def decide(self, fused: Tensor, hidden: Tensor, outlook: Tensor) -> tuple[Tensor, Tensor]:
        """The manoeuvres' logits and the value."""
        state = torch.cat([fused, hidden], 1)
        logits, weights, bias, gain = self.actor(self.trunk(state)).split(self.splits, 1)
        if self.uses_outlook:
            rows = outlook.transpose(1, 2).contiguous()
            judged = relu(self.judge(rows) + bias[:, None])
            logits = (
                logits + ((self.prior + 4 * weights)[:, None] @ outlook)[:, 0] + 2 * (judged * gain[:, None]).sum(2)
            )
        return logits, self.critic(state)[:, 0]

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
