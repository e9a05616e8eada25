"""The learning task as Gymnasium environments. Importing this module registers `CrowdNav-v0`."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from crowdnav_occ.control.policy.features import Observation
from crowdnav_occ.control.policy.manoeuvres import COUNT
from crowdnav_occ.errors import InputError
from crowdnav_occ.perception.mapping.encoder import LATENT_SIZE
from crowdnav_occ.settings import NavigatorConfig
from crowdnav_occ.sim.rewards import REWARDS
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.state import Outcome
from crowdnav_occ.sim.task import Task

ENVIRONMENT_ID = "CrowdNav-v0"
MAX_ENVIRONMENTS = 4096
_BOUND = 1000.0  # far beyond any feature, which are of order one
_DRAWN_SEEDS = (2**31, 2**46)  # clear of the small seeds that people give to evaluation episodes

Arrays = dict[str, np.ndarray]


class CrowdNavVectorEnv(VectorEnv):
    """Many robots in one batched simulator. An episode that ends is reset by the next step, whose action is ignored.

    Other keywords are the fields of `Scenario`.
    """

    metadata: ClassVar[dict[str, Any]] = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}  # type: ignore[misc]

    def __init__(
        self,
        num_envs: int = 1,
        reward: Literal["lost_time", "paper"] = "lost_time",
        config: NavigatorConfig | None = None,
        render_mode: None = None,
        **scenario: Any,
    ) -> None:
        if not 1 <= num_envs <= MAX_ENVIRONMENTS:
            raise InputError(f"num_envs: it should be from 1 to {MAX_ENVIRONMENTS}, not {num_envs}")
        if reward not in REWARDS:
            raise InputError(f"reward: it should be one of {', '.join(REWARDS)}, not {reward!r}")
        if render_mode is not None:
            raise InputError("render_mode: there is none; `crowdnav-occ simulate` draws an episode from its seed")
        self.num_envs = num_envs
        self.task = Task(Scenario(**scenario), num_envs, 0, reward, config)
        shapes = {name: array.shape for name, array in Observation.zeros()._asdict().items()}
        self.single_observation_space = spaces.Dict(
            {name: spaces.Box(-_BOUND, _BOUND, shape) for name, shape in {**shapes, "latent": (LATENT_SIZE,)}.items()}
        )
        self.single_action_space = spaces.Discrete(COUNT)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._ended: np.ndarray | None = None

    def reset(self, *, seed: int | Sequence[int] | None = None, options: dict | None = None) -> tuple[Arrays, Arrays]:
        """The first episodes are those of `seed`, `seed + 1`, ..., or of a seed for each; later ones follow from it."""
        if options:
            raise InputError(f"reset takes no options, not {', '.join(options)}")
        if seed is None:
            seeds = self._draw_seeds(self.num_envs)
        else:
            seeds = (np.array(seed) + (0 if np.ndim(seed) else np.arange(self.num_envs))).tolist()
            if len(seeds) != self.num_envs:
                raise InputError(f"{len(seeds)} seeds for {self.num_envs} environments")
            super().reset(seed=seeds[0])
        self.task.reset(np.arange(self.num_envs), seeds)
        self._ended = np.zeros(0, np.int64)
        return self._observe(), self._info(np.zeros(self.num_envs, np.int64))

    def step(self, actions: Any) -> tuple[Arrays, np.ndarray, np.ndarray, np.ndarray, Arrays]:
        if self._ended is None:
            raise ResetNeeded("call reset before step")
        actions = np.asarray(actions)
        if not self.action_space.contains(actions):
            raise InputError(f"each of the {self.num_envs} actions should be a whole number from 0 to {COUNT - 1}")
        self.task.choose(actions.astype(np.int64))
        rewards, outcomes = self.task.step()
        self.task.reset(self._ended, self._draw_seeds(len(self._ended)))
        rewards[self._ended], outcomes[self._ended] = 0.0, Outcome.RUNNING
        self._ended = np.flatnonzero(outcomes)
        truncated = outcomes == Outcome.TIMEOUT
        return self._observe(), rewards, (outcomes != Outcome.RUNNING) & ~truncated, truncated, self._info(outcomes)

    def _draw_seeds(self, count: int) -> list[int]:
        return self.np_random.integers(*_DRAWN_SEEDS, count).tolist()

    def _observe(self) -> Arrays:
        return {name: array.clip(-_BOUND, _BOUND) for name, array in self.task.observe()._asdict().items()}  # copies

    def _info(self, outcomes: np.ndarray) -> Arrays:
        world = self.task.world
        info = {
            "outcome": outcomes,
            "is_success": outcomes == Outcome.SUCCESS,
            "seed": world.seeds.copy(),
            **{name: world.episodes[name].copy() for name in ("time", "path_length", "person_gap")},
        }
        return info | {f"_{name}": np.ones(self.num_envs, bool) for name in info}  # Gymnasium's masks of presence


class CrowdNavEnv(gymnasium.Env):
    """One robot. It takes the keywords of `CrowdNavVectorEnv`."""

    def __init__(self, **settings: Any) -> None:
        self._batch = CrowdNavVectorEnv(1, **settings)
        self.task = self._batch.task
        self.observation_space = self._batch.single_observation_space
        self.action_space = self._batch.single_action_space

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Arrays, dict[str, Any]]:
        super().reset(seed=seed)
        episode = int(self.np_random.integers(*_DRAWN_SEEDS)) if seed is None else seed
        observations, infos = self._batch.reset(seed=episode, options=options)
        return _first(observations), _plain(infos)

    def step(self, action: Any) -> tuple[Arrays, float, bool, bool, dict[str, Any]]:
        observations, rewards, terminated, truncated, infos = self._batch.step([action])
        return _first(observations), float(rewards[0]), bool(terminated[0]), bool(truncated[0]), _plain(infos)


def _first(observations: Arrays) -> Arrays:
    return {name: array[0] for name, array in observations.items()}


def _plain(infos: Arrays) -> dict[str, Any]:
    return {name: values[0].item() for name, values in infos.items() if not name.startswith("_")}


gymnasium.register(ENVIRONMENT_ID, f"{__name__}:CrowdNavEnv", vector_entry_point=f"{__name__}:CrowdNavVectorEnv")
