"""Runs seeded episodes through the real stages and measures each."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from tqdm import tqdm

from crowdnav_occ.control.controller import Controller
from crowdnav_occ.control.policy.network import PolicyDesign
from crowdnav_occ.control.policy.scorer import PolicyDriver
from crowdnav_occ.control.status import Code
from crowdnav_occ.evaluation.csv_files import Trajectories
from crowdnav_occ.evaluation.metrics import RESULT, Meter
from crowdnav_occ.evaluation.planner import SamplingPlanner
from crowdnav_occ.perception.mapping.encoder import OccupancyEncoder
from crowdnav_occ.settings import NavigatorConfig
from crowdnav_occ.sim.drivers import orca_commands, social_force_commands
from crowdnav_occ.sim.fleet import Fleet
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.world import World

# `stack` is what a robot runs: the policy behind the guard. The last two know where people truly are.
Driver = Literal["stack", "policy", "planner", "orca", "social_force"]
_BATCH = 64  # robots; a larger batch wastes more on waiting for the last episodes


class _Classic:
    """Drives from the simulator's truth."""

    def __init__(self, name: Driver, world: World) -> None:
        self._commands, self._world = orca_commands if name == "orca" else social_force_commands, world

    def reset(self, rows: np.ndarray) -> None:
        """It has no memory."""

    def drive(self, controller: Controller, latents: np.ndarray) -> np.ndarray:
        return self._commands(self._world)


class Trial:
    """A driver in charge of one robot for each seed."""

    def __init__(
        self, scenario: Scenario, driver: Driver, seeds: Sequence[int], config: NavigatorConfig, routing: bool = True
    ) -> None:
        world, design = World(scenario, len(seeds)), None
        self.driver: PolicyDriver | SamplingPlanner | _Classic
        if driver in ("stack", "policy"):
            encoder = OccupancyEncoder(model=config.models.encoder).fingerprint
            self.driver = PolicyDriver(encoder, len(seeds), config.models.policy)
            design = PolicyDesign(**self.driver.header["design"])
        else:
            self.driver = SamplingPlanner(len(seeds)) if driver == "planner" else _Classic(driver, world)
        self.fleet = Fleet(world, config, routing=routing, guarded=driver == "stack", design=design)
        self.reset(np.arange(len(seeds)), seeds)

    def reset(self, rows: np.ndarray, seeds: Sequence[int]) -> None:
        self.fleet.reset(rows, seeds)
        self.driver.reset(rows)

    def decide(self, *, perceive: bool = False) -> np.ndarray:
        """(robots, 3) commands. `perceive` runs the stages even for a driver that does not need them."""
        if perceive or not isinstance(self.driver, _Classic):
            self.fleet.perceive()
        return self.driver.drive(self.fleet.controller, self.fleet.latents)


def run_episodes(
    scenario: Scenario,
    driver: Driver,
    seeds: Sequence[int],
    config: NavigatorConfig | None = None,
    routing: bool = True,
    trajectories: Trajectories | None = None,
) -> np.ndarray:
    """One `RESULT` for each seed, in order."""
    started = min(_BATCH, len(seeds))
    trial = Trial(scenario, driver, seeds[:started], config or NavigatorConfig(), routing)
    world, meter, results = trial.fleet.world, Meter(started), np.zeros(len(seeds), RESULT)
    job = np.arange(started)  # the index of the seed that each row plays; -1 once there are no more
    with tqdm(total=len(seeds), desc=driver, unit="episode", leave=False, disable=None) as progress:
        while (job >= 0).any():
            ended = world.step(trial.decide())
            meter.add(world, trial.fleet.controller.situations["code"] >= Code.OBSTACLE)
            for row in ended[job[ended] >= 0]:
                results[job[row]] = meter.result(world, row)
                job[row], started = started if started < len(seeds) else -1, started + 1
                progress.update()
            trial.reset(ended, [seeds[index] for index in job[ended]])
            meter.reset(ended)
    return results
