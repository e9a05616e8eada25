"""The learning task as Gymnasium environments. Importing this module registers `CrowdNav-v0`."""

from collections.abc import Sequence
from typing import Any, Literal

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from crowdnav_occ.control.policy.features import Observation
from crowdnav_occ.control.policy.manoeuvres import COUNT
from crowdnav_occ.drawing.painter import Painter
from crowdnav_occ.errors import InputError
from crowdnav_occ.perception.mapping.forecast import LATENT_SIZE
from crowdnav_occ.plugins import Plugin
from crowdnav_occ.settings import NavigatorConfig
from crowdnav_occ.sim.frames import frame_of
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.state import Outcome
from crowdnav_occ.sim.task import Task

ENVIRONMENT_ID = "CrowdNav-v0"
MAX_ENVIRONMENTS = 4096
_BOUND = 1000.0  # far beyond any feature, which are of order one
_DRAWN_SEEDS = (2**31, 2**46)  # clear of the small seeds that people give to evaluation episodes
_RENDERING = {"render_modes": ["rgb_array"], "render_fps": 10}

Arrays = dict[str, np.ndarray]


class CrowdNavVectorEnv(VectorEnv):
    """Many robots in one batched simulator. An episode that ends is reset by the next step, whose action is ignored.

    Other keywords are the fields of `Scenario`.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, **_RENDERING}  # noqa: RUF012 (Gymnasium's own convention)

    def __init__(
        self,
        num_envs: int = 1,
        reward: Plugin = "lost_time",
        config: NavigatorConfig | None = None,
        render_mode: Literal["rgb_array"] | None = None,
        *,
        actions: Literal["manoeuvre", "velocity"] = "manoeuvre",
        scan: bool = False,
        guard: bool = False,
        **scenario: Any,
    ) -> None:
        if not 1 <= num_envs <= MAX_ENVIRONMENTS:
            raise InputError(f"num_envs: it should be from 1 to {MAX_ENVIRONMENTS}, not {num_envs}")
        _check_choice("render_mode", render_mode, None, "rgb_array")
        _check_choice("actions", actions, "manoeuvre", "velocity")
        _check_choice("scan", scan, True, False)
        _check_choice("guard", guard, True, False)
        self.num_envs, self.render_mode, self._scan = num_envs, render_mode, scan
        scenario = {"style": "agile"} | scenario  # the style decides what each action means
        self.task = Task(Scenario(**scenario), num_envs, 0, reward, config, guarded=guard)
        self.metadata = self.metadata | {"render_fps": round(1 / self.task.world.setups[0].lidar.period)}
        shapes = {name: array.shape for name, array in Observation.zeros()._asdict().items()}
        shapes["latent"] = (LATENT_SIZE,)
        boxes: dict[str, spaces.Space] = {name: spaces.Box(-_BOUND, _BOUND, shape) for name, shape in shapes.items()}
        self.single_observation_space = spaces.Dict(boxes | ({"scan": self._scan_space()} if scan else {}))
        self.single_action_space = spaces.Box(-1, 1, (3,)) if actions == "velocity" else spaces.Discrete(COUNT)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._ended: np.ndarray | None = None
        self._painters: dict[int, Painter] = {}

    def reset(self, *, seed: int | Sequence[int] | None = None, options: dict | None = None) -> tuple[Arrays, Arrays]:
        """The first episodes are those of `seed`, `seed + 1`, ..., or of a seed for each; later ones follow from it."""
        if options:
            raise InputError(f"reset takes no options, not {', '.join(options)}")
        seeds = None
        if seed is not None:
            seeds = (np.array(seed) + (0 if np.ndim(seed) else np.arange(self.num_envs))).tolist()
            if len(seeds) != self.num_envs:
                raise InputError(f"{len(seeds)} seeds for {self.num_envs} environments")
            super().reset(seed=seeds[0])
        self.restart(np.arange(self.num_envs), seeds)
        self._ended = np.zeros(0, np.int64)
        return self.observe(), _with_masks(self.info())

    def step(self, actions: Any) -> tuple[Arrays, np.ndarray, np.ndarray, np.ndarray, Arrays]:
        rewards, ended = self.act(actions), self._ended
        assert ended is not None
        self.restart(ended)
        rewards[ended], info = 0.0, self.info()
        self._ended = np.flatnonzero(info["outcome"])
        truncated = info["outcome"] == Outcome.TIMEOUT
        return self.observe(), rewards, (info["outcome"] != Outcome.RUNNING) & ~truncated, truncated, _with_masks(info)

    def render(self) -> tuple[np.ndarray, ...] | None:  # type: ignore[override]
        """A picture of each robot. Its path is drawn through the steps that have been rendered."""
        if self.render_mode is None:
            return None
        if self._ended is None:
            raise ResetNeeded("call reset before render")
        task, rows = self.task, range(self.num_envs)
        self._painters = {row: self._painters.get(row) or Painter(task.world.setups[row].robot) for row in rows}
        return tuple(self._painters[row].draw(frame_of(task.fleet, task.commands[row], row)) for row in rows)

    # The parts of a step, for a library that resets at another moment: `act`, `restart`, then `observe` once.

    def act(self, actions: Any) -> np.ndarray:
        """Move every robot on to its next scan, and return the rewards."""
        if self._ended is None:
            raise ResetNeeded("call reset before step")
        actions = np.asarray(actions)
        if isinstance(self.single_action_space, spaces.Discrete):
            if actions.dtype.kind not in "iu" or not self.action_space.contains(actions):
                raise InputError(f"each of the {self.num_envs} actions should be a whole number from 0 to {COUNT - 1}")
            self.task.choose(actions.astype(np.int64))
        else:
            if actions.shape != (self.num_envs, 3) or actions.dtype.kind not in "fiu" or not np.isfinite(actions).all():
                raise InputError(f"each of the {self.num_envs} actions should be three finite numbers: vx, vy and wz")
            limits = self.task.world.limits
            most = np.column_stack([limits["max_speed"], limits["max_speed"], limits["max_turn_rate"]])
            self.task.drive(actions.clip(-1, 1) * most)
        return self.task.step()[0]

    def restart(self, rows: np.ndarray, seeds: Sequence[int] | None = None) -> None:
        self.task.reset(rows, self.np_random.integers(*_DRAWN_SEEDS, len(rows)).tolist() if seeds is None else seeds)
        for row in rows.tolist():
            self._painters.pop(row, None)

    def observe(self) -> Arrays:
        arrays = {name: array.clip(-_BOUND, _BOUND) for name, array in self.task.observe()._asdict().items()}  # copies
        if self._scan:
            world = self.task.world
            lidar = world.setups[0].lidar
            ranges = world.sweeps["ranges"][:, : lidar.beams].reshape(self.num_envs, -1, lidar.beams)
            arrays["scan"] = np.nan_to_num(ranges.clip(0, lidar.range_max), copy=False)
        return arrays

    def info(self) -> Arrays:
        world = self.task.world
        return {
            "is_success": world.episodes["outcome"] == Outcome.SUCCESS,
            "seed": world.seeds.copy(),
            "guarded": self.task.planner.guarded,
            **{name: world.episodes[name].copy() for name in ("outcome", "time", "path_length", "person_gap")},
        }

    def _scan_space(self) -> spaces.Box:
        scenario, setup = self.task.world.scenario, self.task.world.setups[0]
        mixed = scenario.place == "mixed" and not (scenario.hardware or scenario.scenario or scenario.site)
        if scenario.lidar is None and (mixed or scenario.hardware == "varied"):
            raise InputError("scan: the lidar differs between these episodes; give lidar, or hardware such as wheeled")
        return spaces.Box(0, setup.lidar.range_max, (len(setup.lidar.mounted_on(setup.robot)), setup.lidar.beams))


class CrowdNavEnv(gymnasium.Env):
    """One robot. It takes the keywords of `CrowdNavVectorEnv`."""

    metadata = _RENDERING

    def __init__(self, **settings: Any) -> None:
        self._batch = batch = CrowdNavVectorEnv(1, **settings)
        self.task, self.render_mode = batch.task, batch.render_mode
        self.metadata = {name: batch.metadata[name] for name in _RENDERING}
        self.observation_space, self.action_space = batch.single_observation_space, batch.single_action_space

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Arrays, dict[str, Any]]:
        super().reset(seed=seed)
        episode = int(self.np_random.integers(*_DRAWN_SEEDS)) if seed is None else seed
        observations, infos = self._batch.reset(seed=episode, options=options)
        return _first(observations), _plain(infos)

    def step(self, action: Any) -> tuple[Arrays, float, bool, bool, dict[str, Any]]:
        observations, rewards, terminated, truncated, infos = self._batch.step([action])
        return _first(observations), float(rewards[0]), bool(terminated[0]), bool(truncated[0]), _plain(infos)

    def render(self) -> np.ndarray | None:  # type: ignore[override]
        pictures = self._batch.render()
        return pictures[0] if pictures else None


def _check_choice(keyword: str, given: Any, *choices: Any) -> None:
    if given not in choices:
        raise InputError(f"{keyword}: it should be {' or '.join(map(repr, choices))}, not {given!r}")


def _with_masks(info: Arrays) -> Arrays:
    """Gymnasium's masks of presence."""
    return info | {f"_{name}": np.ones(len(values), bool) for name, values in info.items()}


def _first(observations: Arrays) -> Arrays:
    return {name: array[0] for name, array in observations.items()}


def _plain(infos: Arrays) -> dict[str, Any]:
    return {name: values[0].item() for name, values in infos.items() if not name.startswith("_")}


gymnasium.register(ENVIRONMENT_ID, f"{__name__}:CrowdNavEnv", vector_entry_point=f"{__name__}:CrowdNavVectorEnv")
