"""The learning task: choose a manoeuvre at each scan, for a reward."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from crowdnav_occ.control.manoeuvres import COUNT, MANOEUVRES
from crowdnav_occ.navigator import NavigatorConfig
from crowdnav_occ.networks.policy import PolicyDesign
from crowdnav_occ.sim.fleet import Fleet
from crowdnav_occ.sim.rewards import REWARDS
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.world import World


class Inputs(NamedTuple):
    """The policy's inputs, in the order that it takes them. The arrays are overwritten by the next `observe`."""

    robot: np.ndarray
    people: np.ndarray
    outlook: np.ndarray
    latent: np.ndarray


class Task:
    """`observe`, `act`, then `reset` the rows whose outcome is not RUNNING, and again."""

    def __init__(
        self,
        scenario: Scenario,
        robots: int,
        seed: int,
        reward: Literal["lost_time", "paper"] = "lost_time",
        config: NavigatorConfig | None = None,
        design: PolicyDesign | None = None,
        guarded: bool = False,
    ) -> None:
        self.world = World(scenario, robots, seed)
        routing = reward != "paper"
        self.fleet = Fleet(self.world, config, routing=routing, guarded=guarded, batched_tracker=True, design=design)
        self._reward = REWARDS[reward]

    def observe(self) -> Inputs:
        self.fleet.perceive()
        return Inputs(*self.fleet.controller.observe(), self.fleet.latents)

    def act(self, manoeuvres: np.ndarray, scores: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Take indices into `MANOEUVRES`; return each robot's reward and `Outcome`. The guard reads `scores`."""
        scores = np.zeros((len(manoeuvres), COUNT), np.float32) if scores is None else scores
        situations, world = self.fleet.controller.situations, self.world
        before = world.bases["x"] + 1j * world.bases["y"], world.bases["yaw"].copy()
        aims = situations["aim_x"] + 1j * situations["aim_y"]
        world.step(self.fleet.controller.command(MANOEUVRES[manoeuvres], scores))
        change = np.abs(situations["aim_x"] + 1j * situations["aim_y"] - aims)
        return self._reward(world, situations, *before, change), world.episodes["outcome"].copy()

    def reset(self, rows: np.ndarray, seeds: Sequence[int] | None = None) -> None:
        self.fleet.reset(rows, seeds)
