"""Collects experience for PPO."""

from collections import Counter

import numpy as np
import torch
from torch import Tensor

from crowdnav_occ.control.policy.network import Policy
from crowdnav_occ.perception.tracking.tracks import SAMPLE_PERIOD
from crowdnav_occ.sim.ghost import Ghosts
from crowdnav_occ.sim.state import Outcome
from crowdnav_occ.sim.task import Actors, Inputs, Task
from crowdnav_occ.training.ppo import Rollout, return_target

_REJOINING = 0.12  # chance at each step
_FARTHEST = 0.25  # m that a ghost may stray


class Collector:
    """Steps a task with a policy. An episode that ended in contact is played again with probability `retry`."""

    def __init__(
        self,
        task: Task,
        policy: Policy,
        steps: int,
        discount: float,
        retry: float,
        seed: int,
        reward_scale: float = 1.0,
        ghosts: bool = False,
    ) -> None:
        self.reward_scale = reward_scale
        self.task, self.policy, self.steps, self.discount, self.retry = task, policy, steps, discount, retry
        self.tally: Counter[str] = Counter()  # outcomes of first attempts, and the seconds that successes took
        self._rng = np.random.default_rng(seed)
        self._inputs = [torch.stack([tensor] * (1 + ghosts)) for tensor in self._read(task.observe())]
        self._ghosts = Ghosts(task) if ghosts else None
        self._sides: list[Actors] = [task, self._ghosts] if self._ghosts else [task]
        self._hidden = torch.zeros(1 + ghosts, len(task.world.seeds), policy.gru.hidden_size)
        self._retrying = np.zeros(len(task.world.seeds), bool)
        # Observations go straight to where the rollout keeps them; the one after its last step starts the next.
        self._stored = [tensor.new_empty(steps + 1, *tensor.shape) for tensor in self._inputs]

    @torch.no_grad()
    def collect(self) -> Rollout:
        """The next rollout. Its inputs are overwritten by the one after."""
        first_hidden, rows = self._hidden, []
        self._inputs = [stored[0].copy_(tensor) for stored, tensor in zip(self._stored, self._inputs, strict=True)]
        logits, value, hidden = self._think()
        for step in range(self.steps):
            log_probabilities = logits.log_softmax(2)
            action = self._sample(log_probabilities)
            discount = self._tensor(self.discount ** (self.task.world.episodes["period"] / SAMPLE_PERIOD))
            rewards, outcomes = self._act(action, log_probabilities)
            ended, timed_out = self._tensor(outcomes != Outcome.RUNNING), self._tensor(outcomes == Outcome.TIMEOUT)
            self._restart(outcomes[0])
            self._inputs = [stored[step + 1] for stored in self._stored]
            self._observe()
            self._hidden = hidden * (1 - ended[0, :, None])
            logits, reached, hidden = self._think()
            target = return_target(
                self._tensor(self.reward_scale * rewards), discount, value, reached, ended, timed_out
            )
            rejoined = self._rejoin(outcomes, logits, reached, hidden)
            taken = log_probabilities.gather(2, action[..., None])[..., 0]
            rows.append((action, taken, value, target, discount, ended[0], rejoined))
            value = reached
        columns = (torch.stack(column) for column in zip(*rows, strict=True))
        return Rollout([stored[:-1] for stored in self._stored], first_hidden, *columns)

    def _think(self) -> list[Tensor]:
        """Logits, values and the next hidden state."""
        outputs = self.policy(*(tensor.flatten(0, 1) for tensor in (*self._inputs, self._hidden)))
        return [tensor.unflatten(0, self._hidden.shape[:2]) for tensor in outputs[:3]]

    def _sample(self, log_probabilities: Tensor) -> Tensor:
        cumulative = log_probabilities.clamp_min(-30.0).exp().cumsum(2)
        draw = self._tensor(self._rng.random((*cumulative.shape[:2], 1), np.float32))
        return (cumulative < draw * cumulative[..., -1:]).sum(2)

    def _act(self, action: Tensor, scores: Tensor) -> tuple[np.ndarray, np.ndarray]:
        for index, side in enumerate(self._sides):
            side.choose(action[index].numpy(), scores[index].numpy())
        rewards, outcomes = zip(*(side.step() for side in self._sides), strict=True)
        return np.stack(rewards), np.stack(outcomes)

    def _observe(self) -> None:
        for index, side in enumerate(self._sides):
            for kept, tensor in zip(self._inputs, self._read(side.observe()), strict=True):
                kept[index] = tensor

    def _rejoin(self, outcomes: np.ndarray, *thoughts: Tensor) -> Tensor:
        """Return some ghosts to their robots, whose inputs and `thoughts` they take. 1 for each of those."""
        rejoining = outcomes.max(axis=0) != Outcome.RUNNING
        if self._ghosts:
            rejoining |= (self._ghosts.distances() > _FARTHEST) | (self._rng.random(len(rejoining)) < _REJOINING)
            rows = np.flatnonzero(rejoining)
            self._ghosts.rejoin(rows)
            for tensor in (*self._inputs, self._hidden, *thoughts):
                tensor[1, rows] = tensor[0, rows]
        return self._tensor(rejoining)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).float()

    def _read(self, inputs: Inputs) -> list[Tensor]:
        return [self._tensor(array) for array in inputs]

    def _restart(self, outcome: np.ndarray) -> None:
        world, rows = self.task.world, np.flatnonzero(outcome)
        for row in rows[~self._retrying[rows]]:
            self.tally[Outcome(outcome[row]).name.lower()] += 1
            self.tally["seconds"] += world.episodes["time"][row] * (outcome[row] == Outcome.SUCCESS)
        again = (outcome[rows] > Outcome.TIMEOUT) & (self._rng.random(len(rows)) < self.retry)
        self._retrying[rows] = again
        self.task.reset(rows[again], world.seeds[rows[again]].tolist())
        self.task.reset(rows[~again])
