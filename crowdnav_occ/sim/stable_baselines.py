"""The batched environment for Stable-Baselines3, whose `VecEnv` is not Gymnasium's. That library is optional."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from crowdnav_occ.sim.environment import Arrays, CrowdNavVectorEnv
from crowdnav_occ.sim.state import Outcome


class CrowdNavVecEnv(VecEnv):
    """It takes the keywords of `CrowdNavVectorEnv`, and resets an episode in the step that ends it.

    The batch perceives once a step, so a `terminal_observation` is the one before the last action. A learner reads it
    only to value an episode that has timed out.
    """

    def __init__(self, num_envs: int, **settings: Any) -> None:
        self.batch = CrowdNavVectorEnv(num_envs, **settings)
        super().__init__(num_envs, self.batch.single_observation_space, self.batch.single_action_space)
        self.metadata["render_fps"] = self.batch.metadata["render_fps"]

    def reset(self) -> Arrays:
        self._observations, _ = self.batch.reset(seed=self._seeds[0], options=self._options[0])
        self._reset_seeds()
        self._reset_options()
        return self._observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        rewards, info = self.batch.act(self._actions), self.batch.info()
        rows = zip(*(values.tolist() for values in info.values()), strict=True)
        infos, ended = [dict(zip(info, row, strict=True)) for row in rows], np.flatnonzero(info["outcome"])
        for row in ended:
            infos[row]["terminal_observation"] = {name: array[row] for name, array in self._observations.items()}
            infos[row]["TimeLimit.truncated"] = infos[row]["outcome"] == Outcome.TIMEOUT
        self.batch.restart(ended)
        self._observations = self.batch.observe()
        return self._observations, rewards.astype(np.float32), info["outcome"] != Outcome.RUNNING, infos

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.batch.render() or [None] * self.num_envs

    def close(self) -> None:
        self.batch.close()

    # There are no separate environments, so these act on the batch.

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.batch, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self.batch, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        answer = getattr(self.batch, method_name)(*args, **kwargs)
        return [answer for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
