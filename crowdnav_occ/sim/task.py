"""The learning task: choose a manoeuvre at each scan, for a reward."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crowdnav_occ.control.local_planner import LocalPlanner
from crowdnav_occ.control.policy.manoeuvres import intents_of
from crowdnav_occ.control.policy.network import PolicyDesign
from crowdnav_occ.control.status import Objection
from crowdnav_occ.plugins import Plugin
from crowdnav_occ.settings import NavigatorConfig
from crowdnav_occ.sim.fleet import Fleet
from crowdnav_occ.sim.rewards import Reward, Step, load_reward
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.world import World


class Inputs(NamedTuple):
    """The policy's inputs, in the order that it takes them. The arrays are overwritten by the next `observe`."""

    robot: np.ndarray
    people: np.ndarray
    outlook: np.ndarray
    latent: np.ndarray


class Actors(ABC):
    """Robots that are rewarded for their manoeuvres. `choose`, then `step`. Vectors are complex numbers, x + iy."""

    def __init__(self, world: World, planner: LocalPlanner, reward: Reward) -> None:
        self.world, self.planner, self.reward = world, planner, reward
        self.commands = np.zeros((len(world.bases), 3))  # the last that were chosen
        self._viewpoints = world.bases  # whose frames the planner's records are in

    @abstractmethod
    def observe(self) -> Inputs: ...

    def choose(self, manoeuvres: np.ndarray, scores: np.ndarray | None = None) -> None:
        """Take indices of manoeuvres. The guard reads `scores`."""
        aims = self._aims()
        commands = self.planner.guard(self.planner.steer(intents_of(self.planner.states, manoeuvres)), scores)
        self._commit(commands, np.abs(self._aims() - aims))

    def _commit(self, commands: np.ndarray, change: np.ndarray) -> None:
        self.commands, self._change = commands, change
        goals, bases = self.planner.goals, self._viewpoints
        sub_goals = goals["sub_goal_x"] + 1j * goals["sub_goal_y"]
        self._sub_goals = bases["x"] + 1j * bases["y"] + sub_goals * np.exp(1j * bases["yaw"])

    def step(self) -> tuple[np.ndarray, np.ndarray]:
        """Each robot's reward and `Outcome`."""
        before = self._to_go()
        self._move(self.commands)
        ending = (self.world.episodes[name].copy() for name in ("outcome", "period", "person_gap", "obstacle_gap"))
        objections, holonomic = self.planner.verdicts["objection"], self.planner.states["limits"]["holonomic"]
        guarded = (objections == Objection.OBSTACLE) | (objections == Objection.PERSON)
        known = before - self._to_go(), self._change, guarded, holonomic, self.world
        rewards = self.reward(
            Step._make([*ending, *known, self.planner.states["manner"], objections == Objection.PASSING])
        )
        return rewards, self.world.episodes["outcome"].copy()

    @abstractmethod
    def _move(self, commands: np.ndarray) -> None: ...

    def _to_go(self) -> np.ndarray:
        return np.abs(self._sub_goals - self.world.bases["x"] - 1j * self.world.bases["y"])

    def _aims(self) -> np.ndarray:
        return self.planner.histories["aim_x"] + 1j * self.planner.histories["aim_y"]


class Task(Actors):
    """`observe`, `choose`, `step`, then `reset` the rows whose outcome is not RUNNING, and again."""

    def __init__(
        self,
        scenario: Scenario,
        robots: int,
        seed: int,
        reward: Plugin = "lost_time",
        config: NavigatorConfig | None = None,
        design: PolicyDesign | None = None,
        guarded: bool = False,
    ) -> None:
        world, routing = World(scenario, robots, seed), reward != "paper"
        self.fleet = Fleet(world, config, None, routing=routing, guarded=guarded, design=design)
        super().__init__(world, self.fleet.planner, load_reward(reward))

    def observe(self) -> Inputs:
        self.fleet.plan()
        return Inputs(*self.planner.observe(self.fleet.pipeline.encoded.hidden), self.fleet.pipeline.latents)

    def drive(self, velocities: np.ndarray) -> None:
        """In place of `choose`: (robots, 3) of vx, vy and wz."""
        commands = self.fleet.guard(velocities)
        self._commit(commands, np.hypot(*(commands - self.commands)[:, :2].T) / self.world.limits["max_speed"])

    def reset(self, rows: np.ndarray, seeds: Sequence[int] | None = None) -> None:
        self.fleet.reset(rows, seeds)
        self.commands[rows] = 0.0

    def _move(self, commands: np.ndarray) -> None:
        self.world.step(commands)
