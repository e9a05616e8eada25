"""Collects experience for PPO."""

from collections import Counter

import numpy as np
import torch

from crowdnav_occ.networks.policy import Policy
from crowdnav_occ.perception.tracks import SAMPLE_PERIOD
from crowdnav_occ.sim.state import Outcome
from crowdnav_occ.sim.task import Task
from crowdnav_occ.training.ppo import Rollout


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
    ) -> None:
        self.reward_scale = reward_scale
        self.task, self.policy, self.steps, self.discount, self.retry = task, policy, steps, discount, retry
        self.device = next(policy.parameters()).device
        self.tally: Counter[str] = Counter()  # outcomes of first attempts, and the seconds that successes took
        self._rng = np.random.default_rng(seed)
        self._inputs = self._observe()
        self._hidden = torch.zeros(len(task.world.seeds), policy.gru.hidden_size, device=self.device)
        self._retrying = np.zeros(len(task.world.seeds), bool)
        self._stored = [tensor.new_empty(steps, *tensor.shape) for tensor in self._inputs]

    @torch.no_grad()
    def collect(self) -> Rollout:
        """The next rollout. Its inputs are overwritten by the one after."""
        first_hidden, rows = self._hidden, []
        for step in range(self.steps):
            for stored, tensor in zip(self._stored, self._inputs, strict=True):
                stored[step] = tensor
            logits, value, hidden, _ = self.policy(*self._inputs, self._hidden)
            log_probabilities = logits.log_softmax(1)
            action = self._sample(log_probabilities)
            discount = self.discount ** (self.task.world.episodes["period"] / SAMPLE_PERIOD)
            reward, outcome = self.task.act(action.cpu().numpy(), log_probabilities.cpu().numpy())
            facts = np.stack(
                [self.reward_scale * reward, discount, outcome != Outcome.RUNNING, outcome == Outcome.TIMEOUT]
            )
            reward, discount, ended, timed_out = torch.from_numpy(facts).float().to(self.device)  # type: ignore[assignment]
            rows.append(
                (action, log_probabilities.gather(1, action[:, None])[:, 0], value, reward, discount, ended, timed_out)
            )
            self._restart(outcome)
            self._inputs, self._hidden = self._observe(), hidden * (1 - ended[:, None])
        action, log_probability, value, *rest = (torch.stack(column) for column in zip(*rows, strict=True))
        value = torch.cat([value, self.policy(*self._inputs, self._hidden)[1][None]])
        return Rollout(self._stored, first_hidden, action, log_probability, value, *rest)

    def _sample(self, log_probabilities: torch.Tensor) -> torch.Tensor:
        cumulative = log_probabilities.clamp_min(-30.0).exp().cumsum(1)
        draw = torch.from_numpy(self._rng.random((len(cumulative), 1), np.float32)).to(self.device)
        return (cumulative < draw * cumulative[:, -1:]).sum(1)

    def _observe(self) -> list[torch.Tensor]:
        inputs = self.task.observe()
        inputs = inputs._replace(outlook=inputs.outlook[:, : len(self.policy.prior)])
        return [torch.from_numpy(array).to(self.device) for array in inputs]

    def _restart(self, outcome: np.ndarray) -> None:
        world, rows = self.task.world, np.flatnonzero(outcome)
        for row in rows[~self._retrying[rows]]:
            self.tally[Outcome(outcome[row]).name.lower()] += 1
            self.tally["seconds"] += world.episodes["time"][row] * (outcome[row] == Outcome.SUCCESS)
        again = (outcome[rows] > Outcome.TIMEOUT) & (self._rng.random(len(rows)) < self.retry)
        self._retrying[rows] = again
        self.task.reset(rows[again], world.seeds[rows[again]].tolist())
        self.task.reset(rows[~again])
