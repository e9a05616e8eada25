"""Where the policy is updated. Robots always drive with a copy on their worker's CPU."""

import copy
import os
import pickle
from dataclasses import fields
from multiprocessing.reduction import ForkingPickler
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from crowdnav_occ.control.policy.network import Policy
from crowdnav_occ.training.ppo import Rollout
from crowdnav_occ.training.workers import average_gradients, rank, world_size

_INPUTS = 4
_ROBOT_AXES = (2,) * _INPUTS + (1, 2, 2, 2, 2, 1, 1, 1)  # of a rollout's tensors, in order


def _tensors(rollout: Rollout) -> list[Tensor]:
    return [*rollout.inputs, *(getattr(rollout, field.name) for field in fields(rollout)[1:])]


class Learner:
    """Each worker learns from its own rollouts, and they average their gradients. Workers that share one GPU would
    only queue for it, so with `pooled` the first learns from them all, through shared memory.
    """

    def __init__(self, actor: Policy, device: str, pooled: bool | None = None) -> None:
        self._pooled = world_size() > 1 and (
            device == "cuda" and "RANK" not in os.environ if pooled is None else pooled
        )
        self.learns = rank() == 0 or not self._pooled
        self._actor = self.policy = actor
        self._device = torch.device("cpu")
        if device == "cuda" and self.learns:
            self._device = torch.device("cuda", rank() % torch.cuda.device_count())
            self.policy = copy.deepcopy(actor).to(self._device)
        self._own: list[Tensor] = []
        self._everybodys: list[list[Tensor]] = []

    def take(self, rollout: Rollout) -> Rollout | None:
        """What this worker is to learn from."""
        parts = self._pool(_tensors(rollout)) if self._pooled else [_tensors(rollout)]
        if not self.learns:
            return None
        moved = ([tensor.to(self._device) for tensor in kind] for kind in zip(*parts, strict=True))
        joined = [torch.cat(kind, axis) if kind[1:] else kind[0] for kind, axis in zip(moved, _ROBOT_AXES, strict=True)]
        return Rollout(joined[:_INPUTS], *joined[_INPUTS:])

    def share_gradients(self) -> None:
        if not self._pooled:
            average_gradients(self.policy.parameters())

    @torch.no_grad()
    def publish(self) -> None:
        """Hand the new weights to the robots. Every worker calls it."""
        if self._pooled or self.policy is not self._actor:
            weights = parameters_to_vector(self.policy.parameters()).cpu()
            if self._pooled:
                dist.broadcast(weights, 0)
            vector_to_parameters(weights, self._actor.parameters())

    def _pool(self, tensors: list[Tensor]) -> list[list[Tensor]]:
        if not self._own:
            self._own = [tensor.clone().share_memory_() for tensor in tensors]
            handles: list[Any] = [None] * world_size()
            dist.all_gather_object(handles, bytes(ForkingPickler.dumps(self._own)) if rank() else None)
            self._everybodys = [self._own, *map(pickle.loads, handles[1:] if self.learns else ())]
        for shared, tensor in zip(self._own, tensors, strict=True):
            shared.copy_(tensor)
        dist.barrier()
        return self._everybodys
